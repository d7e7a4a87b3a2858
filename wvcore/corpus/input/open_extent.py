"""One extent of an input file, open for a reader."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from wvcore.corpus.input.extents import Extent
from wvcore.corpus.input.ledger import Damage, Ledger
from wvcore.corpus.input.limits import BLOCK_BYTES
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.corpus.input.streams import (
    as_utf8,
    byte_range,
    codec_name,
    compression_by_name,
    compression_of,
    decompressed,
)

HEAD_BYTES = 1 << 16
# Encodings in which the byte 0x0A is always a line feed, and no state outlasts a line.
_CUTTABLE = re.compile(r"utf-8|ascii|iso8859-|cp125|koi8")
_LONGEST_BOUNDARY = 128

# Searches [start, stop) for the first offset where a file may be cut. Neighbouring extents find the same one.
FindCut = Callable[[int, int], int | None]
LINE_FEED = re.compile(rb"\n")


class OpenExtent:
    def __init__(
        self, raw: IO[bytes], extent: Extent, settings: ReadingSettings, ledger: Ledger, stored: IO[bytes] | None = None
    ) -> None:
        """For a file in a zip, `stored` is the zip."""
        self.stored = stored or raw
        self.raw, self.extent, self.settings, self.ledger = raw, extent, settings, ledger
        self.name = str(extent.file)
        self.encoding = codec_name(settings.encoding)
        self.compression = compression_of(raw, self.name)
        self.damage = Damage(self.name, settings.max_damaged, ledger)
        self.head = next(self.content(HEAD_BYTES), b"") if self.compression else raw.read(HEAD_BYTES)
        self.fields: dict[str, None] = {}  # those of its first records, in order
        self.rows: int | None = None  # in the whole file, if its format says
        self._start, self.stops_early = 0, False

    @functools.cached_property
    def suffix(self) -> str:
        """The extension, under that of any compression."""
        name = self.extent.file.location.name.lower()
        stem, _, suffix = (name.rpartition(".")[0] if compression_by_name(name) else name).rpartition(".")
        return suffix if stem else ""

    @functools.cached_property
    def head_text(self) -> bytes:
        """How the file starts, as UTF-8."""
        return b"".join(as_utf8([self.head], self.encoding, self.name))

    def content(self, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The whole file, decompressed, without what was appended after it was listed."""
        size = self.extent.file.size
        if self.compression:
            return decompressed(self.raw, size, self.compression, self.name, self.settings.max_expansion, block_bytes)
        return byte_range(self.raw, 0, size)

    def blocks(self, boundary: re.Pattern[bytes] | FindCut | None) -> Iterator[bytes]:
        """This extent as UTF-8. The file may be cut where a match of `boundary` ends; None keeps it whole."""
        extent, size = self.extent, self.extent.file.size
        if extent.is_whole or boundary is None or self.compression or not _CUTTABLE.match(self.encoding):
            return as_utf8(() if extent.start else self.content(), self.encoding, self.name)
        find_cut = boundary if callable(boundary) else functools.partial(self._next_match, boundary)
        start = find_cut(extent.start, extent.stop) if extent.start else 0
        if start is None:
            return iter(())
        stop = find_cut(extent.stop, size) or size
        self._start, self.stops_early = start, stop < size
        return as_utf8(byte_range(self.raw, start, stop), self.encoding, self.name)

    def line(self, lines_before: int) -> str:
        """Where in the file this extent's line is, for a message."""
        return f"line {self._lines_skipped + lines_before + 1}"

    def lines_at(self, lines_before: Sequence[int]) -> Callable[[int], str]:
        return lambda row: self.line(lines_before[row])

    def undecodable(self, at: str) -> None:
        remedy = "The likely cause is another encoding: set corpus.encoding, for example to cp1252."
        self.damage.add(at, f"not valid {self.encoding}", remedy, systematic=self._seems_otherwise_encoded)

    @functools.cached_property
    def _seems_otherwise_encoded(self) -> bool:
        """In a one-byte encoding few lines may fail as UTF-8, but none has a valid letter beyond ASCII."""
        return self.head_text.decode(errors="ignore").isascii()

    @functools.cached_property
    def _lines_skipped(self) -> int:
        if not self._start:
            return 0
        with self.extent.file.location.open() as again:
            return sum(block.count(b"\n") for block in byte_range(again, 0, self._start))

    def _next_match(self, boundary: re.Pattern[bytes], start: int, stop: int) -> int | None:
        for at in range(start, stop, HEAD_BYTES):
            self.raw.seek(at)
            match = boundary.search(self.raw.read(HEAD_BYTES + _LONGEST_BOUNDARY))
            if match and match.start() < min(HEAD_BYTES, stop - at):
                return at + match.end()
        return None
