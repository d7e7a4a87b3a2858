"""Reads an extent of any input file."""

from collections.abc import Callable, Generator, Iterator
from typing import IO, TypeVar

from wvcore.core import UserError
from wvcore.corpus.input.batch import Batch
from wvcore.corpus.input.changes import InputChangedError
from wvcore.corpus.input.extents import Extent
from wvcore.corpus.input.fields import Rows
from wvcore.corpus.input.formats import wikiextractor
from wvcore.corpus.input.formats.delimited import read_delimited
from wvcore.corpus.input.formats.detection import NotText, detect_format
from wvcore.corpus.input.formats.json_records import read_json
from wvcore.corpus.input.formats.lines import in_blocks
from wvcore.corpus.input.formats.parquet_rows import read_parquet
from wvcore.corpus.input.formats.plain_text import read_plain_text
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.selection import documents_of
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.corpus.input.streams import is_archive
from wvcore.corpus.input.zip_members import opened_files

T = TypeVar("T")

_TEXT_READERS = {"text": read_plain_text, "wikiextractor": wikiextractor.read_docs}


def read_extent(extent: Extent, settings: ReadingSettings, ledger: Ledger) -> Iterator[Batch]:
    return read_with(batches_of, extent, settings, ledger)


def read_with(
    read: Callable[[OpenExtent, str], Iterator[T]], extent: Extent, settings: ReadingSettings, ledger: Ledger
) -> Generator[T, None, None]:
    """What `read(file, format)` yields, unless the file is passed over.

    A file that is mostly damaged is refused at the end, and so is a file that has changed since it was listed.
    """
    kind = None
    with _open(extent) as raw:
        try:
            with opened_files(raw, extent, settings, ledger) as files:
                for file in files:
                    if (kind := _format_to_read(file)) is not None:
                        yield from read(file, kind)
                        file.damage.judge()
        except Exception:
            # A file that changed looks damaged, as does an archive or a Parquet file that was listed half written.
            is_packed = kind == "parquet" or is_archive(extent.file.location.name)
            extent.file.require_unchanged(may_grow=not is_packed)
            raise
    # A Parquet file that grows has its rows dealt to other extents.
    extent.file.require_unchanged(may_grow=kind != "parquet")


def _format_to_read(file: OpenExtent) -> str | None:
    try:
        kind = detect_format(file)
    except NotText as found:
        if file.extent.file.named:
            raise UserError(
                f"{file.name} is {found}. Extract its text first; if it is text after all, set corpus.encoding "
                "or corpus.format."
            ) from None
        file.ledger.pass_over([] if file.extent.start else [{"file": file.name, "reason": str(found)}])
        return None
    return None if kind == "empty" else kind


def _open(extent: Extent) -> IO[bytes]:
    try:
        return extent.file.location.open()
    except FileNotFoundError:
        raise InputChangedError(
            f"Cannot read {extent.file}: it is not there. If it was deleted after the input was listed, run again. "
            "Otherwise, see that every executor can open the input."
        ) from None
    except PermissionError:
        raise UserError(
            f"Cannot read {extent.file}: permission is denied. Every executor must be able to open the input."
        ) from None


def batches_of(file: OpenExtent, kind: str) -> Iterator[Batch]:
    if kind in _TEXT_READERS and not file.settings.where:
        batches = _TEXT_READERS[kind](file)
    else:
        batches = (documents_of(rows, file) for rows in rows_of(file, kind))
    for batch in batches:
        yield from [batch] if kind == "text" else in_blocks(batch, file.name)


def rows_of(file: OpenExtent, kind: str, all_columns: bool = False) -> Iterator[Rows]:
    """Pass `all_columns` if `Rows.whole` will be called. Otherwise a table's other columns are not even read."""
    if kind in _TEXT_READERS:
        raise UserError(
            f"{file.name} is text without fields, so corpus.where and corpus.group_by cannot apply to it. "
            "Give it a source of its own, or set corpus.format if it is a table."
        )
    if kind == "parquet":
        return read_parquet(file, all_columns)
    if kind != "json":
        return read_delimited(file, kind, all_columns)
    if file.settings.format == "wikiextractor" or wikiextractor.JSON_START.match(file.head_text):
        return (wikiextractor.clean_rows(rows, file) for rows in read_json(file))
    return read_json(file)
