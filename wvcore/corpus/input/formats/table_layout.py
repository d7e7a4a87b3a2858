"""The layout of a delimited file: its delimiter and header, from the settings or else from its first rows."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from wvcore.corpus.input.fields import EACH, find_column, missing_field, wanted_fields
from wvcore.corpus.input.limits import RECORD_BYTES
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.settings import DEFAULT_FIELD

_ROWS_ABOVE_HEADER = 50
_DELIMITERS = ",;\t|"
_COLUMN_NAME = re.compile(r"(?:[^\W\d][\w.:-]*(?: [\w.:-]+){0,2})?")
# Stands in for a delimiter of several bytes, and serves in a table of one column, where a comma is text.
STAND_IN = "\x1f"
_NO_HEADER = (
    " If its first row is data, name the columns in corpus.columns; if each row is a list of items, set "
    'corpus.format = "lists". If its cells were split wrongly, set corpus.delimiter.'
)

csv.field_size_limit(max(csv.field_size_limit(), 2 * RECORD_BYTES))


@dataclass(frozen=True)
class Layout:
    delimiter: str
    quote: str | None  # None if a quote is text like any other
    header: list[str]  # empty if each row is a list
    header_line: bytes
    lines: int  # up to and including the header
    places: dict[str, int]  # each wanted field's column

    @cached_property
    def names(self) -> list[str]:
        """The header, with a column's place added to a name that is blank or taken, much as Spark does."""
        names: dict[str, str] = {}
        for place, name in enumerate(self.header):
            name = name.encode(errors="backslashreplace").decode() or f"_c{place}"
            while name.lower() in names:
                name += str(place)
            names[name.lower()] = name
        return list(names.values())


class _Row(NamedTuple):
    end: int  # lines up to and including it
    delimiter: str
    cells: list[str]
    follows_a_gap: bool
    starts_a_table: bool  # nearly all of its cells are filled, and the next row has as many
    is_typical: bool  # half of the rows below have as many, and no space follows its delimiters as in prose


def decoded(text: bytes) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in text.splitlines(keepends=True)]


def one_byte_delimited(text: bytes, delimiter: str | None) -> bytes:
    """Neither Arrow nor the csv module takes a longer delimiter."""
    return text.replace(delimiter.encode(), STAND_IN.encode()) if delimiter and delimiter.encode()[1:] else text


def _first_rows(file: OpenExtent, usual: str) -> Iterator[_Row]:
    given = file.settings.delimiter
    lines = decoded(one_byte_delimited(file.head_text, given))
    for delimiter in [STAND_IN if given.encode()[1:] else given] if given else dict.fromkeys(usual + _DELIMITERS):
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, cells) for cells in islice(reader, _ROWS_ABOVE_HEADER)]
        filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
        for place, (end, cells) in enumerate(rows):
            alike = [len(later) == len(cells) for _, later in rows[place + 1 :] if later]
            starts_a_table = filled[place] >= max(2, len(cells) - 1) and all(alike[:1])
            is_typical = 2 * sum(alike) >= max(len(alike), 1) and f"{delimiter} " not in lines[end - 1]
            if filled[place]:
                yield _Row(end, delimiter, cells, not place or not filled[place - 1], starts_a_table, is_typical)


def _names(row: _Row, field: str) -> bool:
    return field.strip().casefold() in (cell.strip().casefold() for cell in row.cells)


def starts_like_a_table(file: OpenExtent) -> str | None:
    """The delimiter, if so. Unless the settings name fields, the first row must name the default one, unlike prose."""
    field, is_expected = file.settings.text_field[0], wanted_fields(file.settings) != [DEFAULT_FIELD]
    if not is_expected and DEFAULT_FIELD.encode() not in file.head_text[:1000].partition(b"\n")[0].lower():
        return None
    for row in (row for row in _first_rows(file, "") if row.cells[1:] and row.is_typical):
        is_first = row.end == 1 and all(map(_COLUMN_NAME.fullmatch, row.cells))
        if (is_first or is_expected) if _names(row, field) else (is_first and is_expected and all(row.cells)):
            return row.delimiter
    return None


def _header(rows: list[_Row], field: str) -> _Row:
    """The first row that names the field, unless it is a row of data below some other header."""
    first = next((row for row in rows if row.starts_a_table), None)
    above = (row for row in rows if not first or row.end <= first.end or (row.follows_a_gap and row.starts_a_table))
    return next((row for row in above if _names(row, field)), first or rows[0])


def find_layout(file: OpenExtent, kind: str) -> Layout:
    """Whatever is above the header is a title."""
    settings, fields, usual = file.settings, wanted_fields(file.settings), "\t" if "tsv" in (kind, file.suffix) else ","
    rows = sorted(_first_rows(file, usual), key=lambda row: (row.end, -len(row.cells)))
    rows = rows or [_Row(0, usual, [], False, False, False)]
    quote = None if settings.escape == "none" or (settings.delimiter or "")[1:] else '"'
    file.ledger.note_fields(fields)
    if kind == "lists":
        return Layout(rows[0].delimiter if settings.delimiter else usual, quote, [], b"", 0, {fields[0]: 0})
    if header := settings.columns:
        row, end = max(rows, key=lambda row: (len(row.cells) == len(header), row.is_typical, -row.end)), 0
    else:
        end, _, header, *_ = row = _header(rows, fields[0])
    places = {}
    for field in fields:
        if (place := find_column(field.removesuffix(EACH), header, file.name)) is None:
            raise missing_field(file.name, field, header, settings, "" if settings.columns else _NO_HEADER)
        places[field] = place
    lines = one_byte_delimited(file.head_text, settings.delimiter).splitlines()
    line = lines[end - 1].strip() if end else row.delimiter.join(header).encode()
    return Layout(row.delimiter if header[1:] else STAND_IN, quote, header, line, end, places)
