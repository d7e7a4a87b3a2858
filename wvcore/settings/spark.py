"""The [spark] section."""

from typing import Any

from pydantic import Field, field_validator

from wvcore.settings.section import Section


def _flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


class SparkSettings(Section):
    master: str | None = Field(None, min_length=1)
    conf: dict[str, str | bool | int | float] = Field(default_factory=dict, repr=False)

    @field_validator("conf", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: Any) -> Any:
        """TOML reads an unquoted spark.executor.memory as nested tables."""
        return _flatten(table) if isinstance(table, dict) else table
