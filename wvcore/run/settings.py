"""A whole run file, and its [spark] and [schedule] sections."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from wvcore.core import without_secrets
from wvcore.core.section import Section
from wvcore.release.settings import ReleaseSections

_SECRET_WORDS = r"secret|passw(?:or)?d|token|credential|[._]key\b|(?:access|api|account)_?key|connection_?string"
_SECRET_KEY = re.compile(rf"{_SECRET_WORDS}|fsspec_", re.I)
# As in -Dssl.keyStorePassword=x, or a JDBC address.
_SECRET_IN_VALUE = re.compile(rf"(?:{_SECRET_WORDS})\w*=", re.I)
# These only say where a secret is kept, and Kubernetes needs them when the job is submitted.
_NAMES_A_SECRET = re.compile(r"^spark\.kubernetes\..*(?:\.secretKeyRef\.|\.secrets\.|\.pullSecrets$|File$)")


def is_secret(key: str, value: object) -> bool:
    """Whether a Spark option must stay off command lines and out of logs."""
    by_key = _SECRET_KEY.search(key) and not _NAMES_A_SECRET.search(key)
    return bool(by_key or _SECRET_IN_VALUE.search(str(value))) or without_secrets(str(value)) != str(value)


def is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


def _flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


class SparkSettings(Section):
    master: str | None = Field(default=None, min_length=1)
    launch: Literal["attach", "submit"] = "attach"
    ship_package: bool = True
    share_credentials: bool = True
    wait_seconds: float = Field(default=300, gt=0)
    conf: dict[str, str | bool | int | float] = Field(default_factory=dict, repr=False)

    @property
    def names_a_cluster(self) -> bool:
        return not is_local(str(self.master or self.conf.get("spark.master", "local")))

    @field_validator("conf", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: Any) -> Any:
        """TOML reads an unquoted spark.executor.memory as nested tables."""
        return _flatten(table) if isinstance(table, dict) else table


class ScheduleSettings(Section):
    """These apply to a schedule's firings alone, and enter no stage's key."""

    time_limit_minutes: float | None = Field(default=None, gt=0, le=525_600)


class RunSettings(ReleaseSections):
    out: str = Field("out", min_length=1)
    spark: SparkSettings = Field(default_factory=SparkSettings)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
