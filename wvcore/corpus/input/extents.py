"""Dividing the input among tasks. The division follows the files alone, never the machine."""

from collections.abc import Sequence
from dataclasses import dataclass

from wvcore.core import ceil_div, fingerprint
from wvcore.core.digests import FileState, digests_of
from wvcore.core.output_folder import SAVED_TABLE
from wvcore.corpus.input.listing import InputFile
from wvcore.corpus.input.streams import is_archive, is_zip

PACK_BYTES = 1 << 25
# Opening a file costs about as much as reading this many bytes.
_FILE_BYTES = 1 << 12
_USUAL_EXPANSION = 3


@dataclass(frozen=True)
class Extent:
    """The records of a file that begin in a range of its bytes. If the file cannot be cut, the first has them all."""

    file: InputFile
    start: int
    stop: int

    @property
    def is_whole(self) -> bool:
        return self.stop - self.start == self.file.size

    @property
    def text_bytes(self) -> int:
        """A guess, for an archive."""
        expansion = _USUAL_EXPANSION if is_archive(self.file.location.name) else 1
        return expansion * (self.stop - self.start)


def extents_of(files: Sequence[InputFile]) -> list[Extent]:
    extents = []
    for file in files:
        count = 1 if is_archive(file.location.name) else max(1, ceil_div(file.size, PACK_BYTES))
        extents += [Extent(file, file.size * part // count, file.size * (part + 1) // count) for part in range(count)]
    return extents


def keys_of(extents: Sequence[Extent]) -> dict[Extent, str]:
    """Each changes when its file's content does. Files whose mtime cannot show that may have to be read."""
    doubtful = {
        file: FileState(file.location.url, file.size, file.seen.ctime_ns)
        for file in (extent.file for extent in extents)
        # A saved partition of a Spark table has its digest in its name.
        if file.seen and file.seen.ctime_ns and not SAVED_TABLE.fullmatch(file.location.name)
    }
    digests, keys = digests_of(doubtful.values()), {}
    for extent in extents:
        file = extent.file
        stamp = digests[doubtful[file]] if file in doubtful else file.stamp
        stamp += " members" * is_zip(file.location.name)  # sets it apart from a pack that passed it over
        keys[extent] = fingerprint(str(file), file.size, stamp, file.named, extent.start, extent.stop)
    return keys


def group_extents(extents: Sequence[Extent]) -> list[list[Extent]]:
    """Consecutive extents, grouped into tasks that each come as near as they can to PACK_BYTES."""
    groups: list[list[Extent]] = []
    held = 0
    for extent in extents:
        cost = _FILE_BYTES + extent.text_bytes
        if not groups or held + cost // 2 > PACK_BYTES:
            groups.append([])
            held = 0
        groups[-1].append(extent)
        held += cost
    return groups
