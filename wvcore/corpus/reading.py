"""Reads a piece of any input file."""

from collections.abc import Iterator

from wvcore.corpus.batch import Batch
from wvcore.corpus.formats.text import read_text
from wvcore.corpus.ledger import Ledger
from wvcore.corpus.opened import OpenPiece
from wvcore.corpus.pieces import Piece
from wvcore.settings.corpus import ReadingSettings


def read_piece(piece: Piece, settings: ReadingSettings, ledger: Ledger) -> Iterator[Batch]:
    with piece.file.location.open() as raw:
        file = OpenPiece(raw, piece, settings, ledger)
        yield from read_text(file)
        file.damage.judge()
