"""Reads a piece of any input file."""

from collections.abc import Callable, Generator, Iterator
from typing import IO, TypeVar

from wvcore.corpus.batch import Batch
from wvcore.corpus.formats import wikiextractor
from wvcore.corpus.formats.delimited import read_delimited
from wvcore.corpus.formats.detection import NotText, detect_format
from wvcore.corpus.formats.json_records import read_json
from wvcore.corpus.formats.lines import in_blocks
from wvcore.corpus.formats.parquet import read_parquet
from wvcore.corpus.formats.text import read_text
from wvcore.corpus.ledger import Ledger
from wvcore.corpus.opened import OpenPiece
from wvcore.corpus.pieces import Piece
from wvcore.corpus.rows import Rows
from wvcore.corpus.selection import documents_of
from wvcore.errors import UserError
from wvcore.settings.corpus import ReadingSettings

T = TypeVar("T")

_TEXT_READERS = {"text": read_text, "wikiextractor": wikiextractor.read_docs}


def read_piece(piece: Piece, settings: ReadingSettings, ledger: Ledger) -> Iterator[Batch]:
    return read_with(batches_of, piece, settings, ledger)


def read_with(
    read: Callable[[OpenPiece, str], Iterator[T]], piece: Piece, settings: ReadingSettings, ledger: Ledger
) -> Generator[T, None, None]:
    """What `read(file, format)` yields, unless the file is passed over. Too much damage is refused at the end."""
    with _open(piece) as raw:
        file = OpenPiece(raw, piece, settings, ledger)
        try:
            kind = detect_format(file)
        except NotText as found:
            if piece.file.named:
                raise UserError(
                    f"{file.name} is {found}. Extract its text first; if it is text after all, set corpus.encoding "
                    "or corpus.format."
                ) from None
            ledger.pass_over([] if piece.start else [{"file": file.name, "reason": str(found)}])
            return
        if kind != "empty":
            yield from read(file, kind)
            file.damage.judge()


def _open(piece: Piece) -> IO[bytes]:
    try:
        return piece.file.location.open()
    except (FileNotFoundError, PermissionError) as error:
        cause = "it is not there" if isinstance(error, FileNotFoundError) else "permission is denied"
        raise UserError(f"Cannot read {piece.file}: {cause}. Every executor must be able to open the input.") from None


def batches_of(file: OpenPiece, kind: str) -> Iterator[Batch]:
    if kind in _TEXT_READERS and not file.settings.where:
        batches = _TEXT_READERS[kind](file)
    else:
        batches = (documents_of(rows, file) for rows in rows_of(file, kind))
    for batch in batches:
        yield from [batch] if kind == "text" else in_blocks(batch, file.name)


def rows_of(file: OpenPiece, kind: str) -> Iterator[Rows]:
    if kind in _TEXT_READERS:
        raise UserError(
            f"{file.name} is text without fields, so corpus.where and corpus.group_by cannot apply to it. "
            "Give it a source of its own, or set corpus.format if it is a table."
        )
    if kind == "parquet":
        return read_parquet(file)
    if kind != "json":
        return read_delimited(file, "\t" if kind == "tsv" else ",")
    if file.settings.format == "wikiextractor" or wikiextractor.JSON_START.match(file.head_text):
        return (wikiextractor.clean_rows(rows, file) for rows in read_json(file))
    return read_json(file)
