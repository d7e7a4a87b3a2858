"""Noticing that a file is no longer what was listed, before its tokens are stored under the listed key."""

import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wvcore.core import Location
from wvcore.core.errors import LastingError
from wvcore.core.location import TAGS, stamp_field

_TAIL_BYTES = 1 << 10
# Listing opens only the files that were written this recently. Any other is not expected to grow.
_LIVE_SECONDS = 7 * 24 * 3600


class InputChangedError(LastingError):
    """The same plan would fail again, but a new listing gets past it."""


@dataclass(frozen=True)
class Sighting:
    """What listing saw of a file."""

    size: int
    field: str | None  # of its description, which holds its tag or time
    value: str
    ctime_ns: int | None  # of a local file, if it differs from the mtime
    tail: int | None  # a checksum of the last bytes of a local file, which an append leaves as they are

    @classmethod
    def of(cls, file: Location, description: dict[str, Any]) -> "Sighting":
        size, field = description["size"], stamp_field(description)
        is_live = file.is_local and time.time() - int(description["mtime"]) / 1e9 < _LIVE_SECONDS
        value = _comparable(description[field]) if field else ""
        return cls(size, field, value, description.get("ctime_ns"), _tail(file, size) if is_live else None)

    def change_in(self, file: Location, may_grow: bool) -> str | None:
        """What has happened to the file since, unless the bytes that were listed are still there."""
        now = file.describe()
        if now["type"] != "file":
            return "was deleted"
        size = self.size if now["size"] is None else now["size"]
        if size < self.size:
            return f"shrank from {self.size:,} to {size:,} bytes"
        if size > self.size:
            return None if may_grow and self._was_appended_to(file) else "was rewritten"
        if self.field and now.get(self.field) and _comparable(now[self.field]) != self.value:
            return "was rewritten"
        return None if now.get("ctime_ns") == self.ctime_ns else "was modified"

    def _was_appended_to(self, file: Location) -> bool:
        if file.is_local:
            return self.tail is not None and _tail(file, self.size) == self.tail
        # Object stores tag each object, and replace it whole. The others, such as HDFS, append.
        return self.field not in TAGS


def _comparable(stamp: object) -> str:
    """A driver may give the same tag or time in one form when it lists a folder, and in another for one file."""
    return str(stamp.timestamp() if isinstance(stamp, datetime) else stamp).strip('"')


def _tail(file: Location, size: int) -> int | None:
    with suppress(OSError), open(file.url, "rb", buffering=0) as stream:
        start = stream.seek(max(0, size - _TAIL_BYTES))
        return zlib.crc32(stream.read(size - start))
    return None
