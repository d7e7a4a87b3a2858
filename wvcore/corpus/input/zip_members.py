"""Reading the files in a zip as if they lay in a folder."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from wvcore.core import UserError
from wvcore.corpus.input.extents import Extent
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.limits import EXPANSION_FREE_BYTES
from wvcore.corpus.input.listing import InputFile, Listing, pass_over_notes, reason_by_name
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.corpus.input.streams import expands_too_far, is_zip, reading_archive


@contextmanager
def opened_files(
    raw: IO[bytes], extent: Extent, settings: ReadingSettings, ledger: Ledger
) -> Iterator[Iterable[OpenExtent]]:
    """The extent itself or, if it is a zip, each file in it."""
    if not is_zip(extent.file.location.name):
        yield [OpenExtent(raw, extent, settings, ledger)]
        return
    with reading_archive(str(extent.file), "zip"), zipfile.ZipFile(raw) as archive:
        members = _members(archive, extent.file, ledger)
        if sum(file.size for file in members) > max(EXPANSION_FREE_BYTES, settings.max_expansion * extent.file.size):
            raise expands_too_far(str(extent.file), settings.max_expansion)
        streams = ((file, _open(archive, member, file)) for file, member in members.items())
        try:
            yield (OpenExtent(stream, Extent(file, 0, file.size), settings, ledger, raw) for file, stream in streams)
        except UserError as error:
            advice = f" To read only some of its {len(members)} files, unzip {extent.file} and name those."
            raise UserError(f"{error}{advice * (len(members) > 1)}") from None


def _members(archive: zipfile.ZipFile, outer: InputFile, ledger: Ledger) -> dict[InputFile, zipfile.ZipInfo]:
    listing, members = Listing(), {}
    for member in sorted((one for one in archive.infolist() if not one.is_dir()), key=lambda one: one.filename):
        file = InputFile(outer.location / member.filename, member.file_size, str(member.header_offset), False)
        if reason := reason_by_name(*(part for part in member.filename.split("/") if part != ".")):
            listing.pass_over(file.location, reason)
        else:
            members[file] = member
    listing.files = list(members)
    ledger.unzipped_files += len(members) + len(listing.passed_over) - 1
    pass_over_notes(listing)
    ledger.pass_over(listing.passed_over)
    return {file: members[file] for file in listing.files}


def _open(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: InputFile) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError:
        raise UserError(f"{file} is encrypted, or compressed by a method that Python lacks. Unzip it first.") from None
