"""The [corpus] section."""

import datetime
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from wvcore.core.section import OneOrMore, Section

DEFAULT_FIELD = "text"


def _date_as_text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime.date) else value


def _as_bound(value: Any) -> Any:
    """Compared as text, "10" would come before "9", and 1999-12-05 after "1999-12"."""
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d", value):
        raise ValueError(f"give a whole date, such as {value}-01")
    if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", value):
        return float(value) if "." in value else int(value)
    return value


Value = Annotated[bool | int | float | str, BeforeValidator(_date_as_text)]
Bound = Annotated[Value, BeforeValidator(_as_bound)]
Name = Annotated[str, Field(min_length=1)]


class Condition(Section):
    """What one field of a record must satisfy. `min` and `max` are inclusive."""

    always_keyed = "equals not_equals min max last_days"
    equals: OneOrMore[Value] | None = None
    not_equals: OneOrMore[Value] | None = None
    min: Bound | None = None
    max: Bound | None = None
    last_days: int | None = Field(default=None, ge=1, le=100_000)

    @model_validator(mode="before")
    @classmethod
    def _bare_value_means_equals(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Condition) else {"equals": value}

    @model_validator(mode="after")
    def _is_one_test(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give a value, or one of equals, not_equals, min, max and last_days")
        if self.last_days is not None and self.min is not None:
            raise ValueError("give min or last_days, not both")
        return self


class FileSettings(Section):
    """How files are written, where their names and content do not say."""

    format: Literal["auto", "text", "json", "csv", "tsv", "lists", "parquet", "wikiextractor"] = "auto"
    encoding: str = "utf-8"
    columns: OneOrMore[Name] = Field(default_factory=list)  # of a table that has no header
    delimiter: str | None = Field(default=None, pattern=r'^[^"\r\n]{1,16}$')
    escape: Literal['"', "\\", "none"] = '"'  # what stands before a quote that is inside a quoted cell

    @field_validator("delimiter")
    @classmethod
    def _tab_as_a_shell_spells_it(cls, delimiter: str | None) -> str | None:
        return "\t" if delimiter == r"\t" else delimiter


class ReadingSettings(FileSettings):
    """How files become documents."""

    always_keyed = "format encoding text_field context where group_by order_by max_damaged max_expansion"
    time_format: str | None = None  # as strptime's
    text_field: OneOrMore[Name] = Field(default=[DEFAULT_FIELD], min_length=1)
    context: Literal["line", "paragraph", "record"] = "line"  # what ends a sentence, which no window crosses
    where: dict[str, Condition] = Field(default_factory=dict)
    group_by: Name | None = None
    order_by: Name | None = None
    max_damaged: float = Field(default=0.01, ge=0, le=1)
    max_expansion: int = Field(default=500, ge=1)

    @field_validator("time_format")
    @classmethod
    def _is_in_strptimes_notation(cls, layout: str | None) -> str | None:
        if layout is not None and "%" not in layout:
            raise ValueError("write it as for strptime, such as %m/%d/%Y %H:%M")
        return layout

    def without_effect(self) -> set[str]:
        return {"max_expansion"}


class ReadingBySentence(ReadingSettings):
    """For de-duplication of documents, which takes each sentence of plain text as one. Not in a run file."""

    always_keyed = "by_context"
    by_context: Literal[True] = True  # sets its packs apart from those of plain reading


class SourceSettings(ReadingSettings):
    """One of [[corpus.sources]]. A reading setting that it leaves out is taken from [corpus]."""

    always_keyed = "input table weight"
    input: OneOrMore[Name] = Field(default_factory=list)
    table: Name | None = None
    weight: float = Field(default=1.0, gt=0, le=100)


class CorpusSettings(SourceSettings):
    always_keyed = "sources deduplicate keep_words drop_words keep_words_file drop_words_file"
    sources: list[SourceSettings] = Field(default_factory=list)
    deduplicate: Literal["none", "documents", "lines"] = "none"
    keep_words: OneOrMore[str] = Field(default_factory=list)
    drop_words: OneOrMore[str] = Field(default_factory=list)
    keep_words_file: Name | None = None
    drop_words_file: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _sources_inherit(cls, section: Any) -> Any:
        if not isinstance(section, dict) or not isinstance(section.get("sources"), list):
            return section
        shared = {key: section[key] for key in ReadingSettings.model_fields if key in section}
        return section | {"sources": [shared | one if isinstance(one, dict) else one for one in section["sources"]]}

    def all_sources(self) -> list[SourceSettings]:
        """The section's own input, if it has any, then its other sources."""
        own = SourceSettings(**{key: getattr(self, key) for key in SourceSettings.model_fields})
        return [own, *self.sources] if self.input or self.table or not self.sources else self.sources
