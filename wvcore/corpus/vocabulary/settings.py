"""The [vocab] section, and a model's `features`."""

from typing import Self

from pydantic import Field, model_validator

from wvcore.core.section import MinCount, OneOrMore, Section
from wvcore.corpus.input.settings import FileSettings, Name


class VocabularySettings(Section):
    always_keyed = "min_count max_size"
    min_count: MinCount = Field(5, ge=1, lt=2**63)
    max_size: int | None = Field(default=None, ge=1, lt=2**31)
    min_size: int = Field(default=0, ge=0, lt=2**31)  # rarer words are kept too, until there are this many


class FeatureSettings(FileSettings):
    """A side table with a row for each item, or several."""

    input: OneOrMore[Name] = Field(min_length=1)
    key: Name
    fields: OneOrMore[Name] = Field(min_length=1)
    separator: Name | None = None  # between several values in one cell

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.key in self.fields:
            raise ValueError(f"{self.key!r} is the key, so it cannot be one of the fields too")
        return self
