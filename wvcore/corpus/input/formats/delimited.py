"""Delimited tables. Arrow reads blocks that are well formed; the csv module reads the rest and locates their damage."""

import csv
import functools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from wvcore.core import UserError
from wvcore.corpus.input.batch import TEXTS, TOKEN_LISTS
from wvcore.corpus.input.fields import Rows
from wvcore.corpus.input.formats.lines import count_lines, is_utf8, too_large, whole_lines
from wvcore.corpus.input.formats.table_layout import STAND_IN, Layout, decoded, find_layout, one_byte_delimited
from wvcore.corpus.input.limits import RECORD_BYTES, ROW_LINES
from wvcore.corpus.input.open_extent import LINE_FEED, OpenExtent

# A file may be cut near each multiple of this, where as much again reads as whole rows.
CUT_STEP = 1 << 20
_LINES_TRIED = 200
_QUOTED_CELL = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_REMEDY = (
    "A cell that holds the delimiter, a line break or a quote must be quoted, with its own quotes doubled. Set "
    'corpus.escape = \'\\\' if those are written as \\", or "none" if no cell is quoted; see also corpus.delimiter.'
)


def read_delimited(file: OpenExtent, kind: str, all_columns: bool) -> Iterator[Rows]:
    layout, settings = find_layout(file, kind), file.settings
    can_be_cut = layout.delimiter != STAND_IN and layout.header and settings.escape == '"'
    cut = LINE_FEED if not layout.quote else functools.partial(_next_cut, file, layout) if can_be_cut else None
    held, before = b"", 0
    for number, block in enumerate(whole_lines(file.blocks(cut), file.name)):
        if not number and not file.extent.start:
            titles, before = block[: len(file.head_text)].splitlines(keepends=True)[: layout.lines], layout.lines
            file.ledger.drop("lines above a table's header", sum(bool(one.strip(b" ,;\t\r\n")) for one in titles[:-1]))
            block = block[sum(map(len, titles)) :]
        if block := held + one_byte_delimited(block, settings.delimiter):
            text = _with_doubled_quotes(block, file)
            in_bulk = _parse_in_bulk(text, before, layout, file, all_columns)
            rows, used = in_bulk or _parse_each_row(text, before, layout, file)
            yield rows
            lines = count_lines(text) - count_lines(text[used:])
            held, before = block[used:] if text is block else b"".join(block.splitlines(True)[lines:]), before + lines
        if len(held) > RECORD_BYTES or count_lines(held) > ROW_LINES:
            raise UserError(too_large(f"{file.name}, from {file.line(before)},"))
    if held and file.stops_early:
        raise UserError(
            f"{file.name} cannot be divided among tasks: the quote that opens at {file.line(before)} does not close. "
            "Close it, or compress the file, so that one task reads it all."
        )
    if held:
        yield _parse_each_row(_with_doubled_quotes(held, file), before, layout, file, is_last=True)[0]


def _with_doubled_quotes(block: bytes, file: OpenExtent) -> bytes:
    """Spark escapes with a backslash, but only inside quotes. Arrow and the csv module would drop it everywhere."""

    def doubled(cell: re.Match[bytes]) -> bytes:
        return b"\\".join(part.replace(b'\\"', b'""') for part in cell[0].split(b"\\\\"))

    return _QUOTED_CELL.sub(doubled, block) if file.settings.escape == "\\" and b"\\" in block else block


def _record_ends(block: bytes, layout: Layout) -> np.ndarray | None:
    """Where each record ends, for a block that starts at one. None unless every quote opens or closes a cell."""
    data = np.frombuffer(block, np.uint8)
    feeds = np.flatnonzero(data == ord("\n"))
    quotes = np.flatnonzero(data == ord('"')) if layout.quote else feeds[:0]
    neighbours = data.take(np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1]), mode="clip")
    if neighbours.tobytes().translate(None, b'"\r\n' + layout.delimiter.encode()):
        return None
    is_outside = np.searchsorted(quotes, feeds) % 2 == 0
    if layout.delimiter == "\t" and not is_outside.all():
        # Many writers of TSV quote nothing, so a quote that seems to span two full rows may be text.
        tabs = np.diff(np.searchsorted(np.flatnonzero(data == ord("\t")), feeds), prepend=0)
        is_full = tabs == len(layout.header) - 1
        if (~is_outside[:-1] & is_full[:-1] & is_full[1:]).any():
            return None
    return feeds[is_outside] + 1


def _table(block: bytes, layout: Layout, all_columns: bool = False) -> pa.Table | None:
    """The wanted columns, or all; None if a row has too many or too few cells."""
    names = layout.names
    wanted = dict.fromkeys(names if all_columns else (names[place] for place in layout.places.values()), TEXTS)
    reading = ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names)
    parsing = ParseOptions(delimiter=layout.delimiter, quote_char=layout.quote or False, newlines_in_values=True)
    converting = ConvertOptions(check_utf8=False, column_types=wanted, include_columns=list(wanted))
    try:
        return read_csv(pa.BufferReader(block), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None


def _next_cut(file: OpenExtent, layout: Layout, start: int, stop: int) -> int | None:
    """A line that seems to start a row. The extent before checks that guess, since it must end outside quotes."""
    for step in range(start + -start % CUT_STEP, stop, CUT_STEP):
        file.raw.seek(step)
        window, at = file.raw.read(CUT_STEP), 0
        for _ in range(_LINES_TRIED):
            if not (at := window.find(b"\n", at) + 1):
                break
            if _record_ends(window[at : at + 4096], layout) is None:
                continue
            ends = _record_ends(window[at:], layout)
            if ends is not None and len(ends) > 1 and _table(window[at : at + ends[-1]], layout) is not None:
                return step + at
    return None


def _parse_in_bulk(
    block: bytes, before: int, layout: Layout, file: OpenExtent, all_columns: bool
) -> tuple[Rows, int] | None:
    """The block's whole rows, and how many bytes they take."""
    if not layout.header or (layout.header[1:] and layout.header_line in block) or not is_utf8(block):
        return None
    ends = _record_ends(block, layout)
    if ends is None or not len(ends) or (table := _table(block[: ends[-1]], layout, all_columns)) is None:
        return None
    columns = {field: table[layout.names[place]].combine_chunks() for field, place in layout.places.items()}
    file.damage.count(len(table))

    @functools.cache
    def lines() -> list[int]:
        records = [block[start:end] for start, end in zip([0, *ends[:-1]], ends, strict=True)]
        firsts = np.cumsum([before, *map(count_lines, records[:-1])]).tolist()
        return [first for first, record in zip(firsts, records, strict=True) if record.strip(b"\r\n")]

    return Rows(columns, lambda row: file.line(lines()[min(row, len(lines()) - 1)]), lambda: table), int(ends[-1])


def _row_at(lines: list[str], first: int, layout: Layout) -> tuple[list[str] | csv.Error, int]:
    """The row that starts at a line, and the line after it."""
    rest = map(lines.__getitem__, range(first, len(lines)))
    reader = csv.reader(rest, delimiter=layout.delimiter, quotechar=layout.quote, skipinitialspace=True, strict=True)
    row: list[str] | csv.Error
    try:
        row = next(reader)
    except csv.Error as error:
        row = error
        if len(layout.header) == 1 and reader.line_num == 1 and lines[first].count('"') % 2 == 0:
            # With no other column to keep apart, a line such as `"Hello," he said` has one reading.
            return [lines[first].rstrip("\r\n")], first + 1
    if layout.delimiter == "\t" and '"' in lines[first]:
        # Many writers of TSV quote nothing. Where quotes make no sense and the tabs do, the quotes are text.
        width, spanned = len(layout.header), lines[first : first + min(2, reader.line_num)]
        is_sensible = reader.line_num == 1 and isinstance(row, list) and len(row) == width
        if not is_sensible and all(line.count("\t") == width - 1 for line in spanned):
            return lines[first].rstrip("\r\n").split("\t"), first + 1
    return row, first + reader.line_num


def _parse_each_row(
    block: bytes, before: int, layout: Layout, file: OpenExtent, is_last: bool = False
) -> tuple[Rows, int]:
    raw, lines, width, is_sound = block.splitlines(keepends=True), decoded(block), len(layout.header), is_utf8(block)
    rows, numbers, at = [], [], 0
    while at < len(lines):
        first, (row, at) = at, _row_at(lines, at, layout)
        if isinstance(row, csv.Error) and at == len(lines) and not is_last:
            at = first
            break
        if isinstance(row, list) and not any(map(str.strip, row)):
            continue
        file.damage.count(1)
        if isinstance(row, csv.Error):
            file.damage.add(file.line(before + first), "a quote is not closed where its cell ends", _REMEDY)
            at = first + 1
        elif not is_sound and not is_utf8(b"".join(raw[first:at])):
            file.undecodable(file.line(before + first))
        elif width > 1 and [row[0].lstrip("\ufeff"), *row[1:]] == layout.header:
            file.ledger.drop("repeated header rows")
        elif width and any(map(str.strip, row[width:] + layout.header[len(row) :])):
            reason = f"the wrong number of cells: {len(row)}, where the header or corpus.columns has {width}"
            file.damage.add(file.line(before + first), reason, _REMEDY)
        else:
            rows.append(row + [""] * (width - len(row)) if width else list(filter(None, map(str.strip, row))))
            numbers.append(before + first)

    def column(place: int) -> pa.Array:
        return pa.array([row[place] for row in rows], TEXTS) if width else pa.array(rows, TOKEN_LISTS)

    columns, used = {field: column(place) for field, place in layout.places.items()}, sum(map(len, raw[:at]))
    names = layout.names or list(columns)
    return Rows(columns, file.lines_at(numbers), lambda: pa.table(list(map(column, range(len(names)))), names)), used
