"""The layout of a CSV or TSV file, and where its quoted cells begin and end."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from wvcore.corpus.input.fields import find_column, missing_field, wanted_fields
from wvcore.corpus.input.limits import RECORD_BYTES
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.settings import DEFAULT_FIELD

_ROWS_ABOVE_HEADER = 50
_DELIMITERS = ",;\t|"
_COLUMN_NAME = re.compile(r"(?:[^\W\d][\w.:-]*(?: [\w.:-]+){0,2})?")
# In a table of one column, a comma is text.
_NO_DELIMITER = "\x1f"

csv.field_size_limit(max(csv.field_size_limit(), 2 * RECORD_BYTES))


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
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


def decoded(lines: list[bytes]) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in lines]


class _Row(NamedTuple):
    end: int  # lines up to and including it
    delimiter: str
    cells: list[str]
    follows_a_gap: bool
    starts_a_table: bool  # nearly all of its cells are filled, and the next row has as many


def _first_rows(lines: list[str], delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, cells) for cells in islice(reader, _ROWS_ABOVE_HEADER)]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    for place, (end, cells) in enumerate(rows):
        following = next((later for _, later in rows[place + 1 :] if later), cells)
        starts_a_table = filled[place] >= max(2, len(cells) - 1) and len(following) == len(cells)
        if filled[place]:
            yield _Row(end, delimiter, cells, not place or not filled[place - 1], starts_a_table)


def _header(lines: list[str], delimiters: str, field: str) -> _Row | None:
    """The first row that names the field, unless it is a row of data below some other header."""
    rows = [row for delimiter in dict.fromkeys(delimiters) for row in _first_rows(lines, delimiter)]
    rows.sort(key=lambda row: (row.end, -len(row.cells)))
    first = next((row for row in rows if row.starts_a_table), None)
    for row in rows:
        may_be_header = first is None or row.end <= first.end or (row.follows_a_gap and row.starts_a_table)
        if may_be_header and field.strip().casefold() in (cell.strip().casefold() for cell in row.cells):
            return row
    return first or next(iter(rows), None)


def table_delimiter(file: OpenExtent) -> str | None:
    """For a file whose name does not say that it is a table: the delimiter, if it starts like one.

    Unless the settings name fields, one name must be the default field. That keeps prose from being taken for a table.
    """
    fields = wanted_fields(file.settings)
    is_expected = fields != [DEFAULT_FIELD]
    if not is_expected and DEFAULT_FIELD.encode() not in file.head_text[:1000].partition(b"\n")[0].lower():
        return None
    lines = decoded(file.head_text.splitlines(keepends=True))
    for delimiter in _DELIMITERS:
        rows = list(islice(filter(None, csv.reader(lines, delimiter=delimiter)), _ROWS_ABOVE_HEADER))
        for place, header in enumerate(rows[: None if is_expected else 1]):
            if len(header) < 2:
                continue
            below = [len(row) == len(header) for row in rows[place + 1 :]]
            has_field = fields[0].casefold() in map(str.casefold, header)
            is_all_names = all(map(_COLUMN_NAME.fullmatch, header))
            if is_expected:
                opens_the_file = is_all_names and all(header) and not place
                is_header = opens_the_file or (has_field and not header[1].startswith(" "))
            else:
                is_header = has_field and is_all_names
            if is_header and below and 2 * sum(below) >= len(below):
                return delimiter
    return None


def find_layout(file: OpenExtent, usual_delimiter: str) -> Layout:
    """Whatever is above the header is a title."""
    lines, fields = file.head_text.splitlines(keepends=True), wanted_fields(file.settings)
    row = _header(decoded(lines), usual_delimiter + _DELIMITERS, fields[0])
    end, delimiter, header = (row.end, row.delimiter, row.cells) if row else (0, "", [])
    places = {}
    for field in fields:
        if (place := find_column(field, header, file.name)) is None:
            raise missing_field(file.name, field, header, file.settings)
        places[field] = place
    file.ledger.note_fields(fields)
    return Layout(delimiter if len(header) > 1 else _NO_DELIMITER, header, lines[end - 1].strip(), end, places)


def record_ends(block: bytes, layout: Layout) -> np.ndarray | None:
    """Where each record ends, for a block that starts at one. None unless every quote opens or closes a cell."""
    data = np.frombuffer(block, np.uint8)
    quotes, feeds = np.flatnonzero(data == ord('"')), np.flatnonzero(data == ord("\n"))
    may_touch_quote = np.zeros(256, bool)
    may_touch_quote[list(b'"\r\n' + layout.delimiter.encode())] = True
    neighbours = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1])
    if not may_touch_quote[data.take(neighbours, mode="clip")].all():
        return None
    is_outside = np.searchsorted(quotes, feeds) % 2 == 0
    if layout.delimiter == "\t" and not is_outside.all() and _has_whole_rows_quoted(data, feeds, is_outside, layout):
        return None
    return feeds[is_outside] + 1


def _has_whole_rows_quoted(data: np.ndarray, feeds: np.ndarray, is_outside: np.ndarray, layout: Layout) -> bool:
    """Many writers of TSV quote nothing, so a quote that seems to span two full rows may be text."""
    tabs = np.diff(np.searchsorted(np.flatnonzero(data == ord("\t")), feeds), prepend=0)
    is_full = tabs == len(layout.header) - 1
    return bool((~is_outside[:-1] & is_full[:-1] & is_full[1:]).any())
