"""The [vocab] section."""

from pydantic import Field

from wvcore.core.section import Section


class VocabularySettings(Section):
    always_keyed = "min_count max_size"
    min_count: int = Field(5, ge=1, lt=2**63)
    max_size: int | None = Field(None, ge=1, lt=2**31)
