"""CSV and TSV. Arrow reads blocks that are well formed; the csv module reads the rest and locates their damage."""

import csv
import functools
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wvcore.core import UserError
from wvcore.corpus.input.batch import TEXTS
from wvcore.corpus.input.fields import Rows
from wvcore.corpus.input.formats.lines import count_lines, is_utf8, too_large, whole_lines
from wvcore.corpus.input.formats.quoting import Layout, decoded, find_layout, record_ends
from wvcore.corpus.input.limits import RECORD_BYTES, ROW_LINES
from wvcore.corpus.input.open_extent import OpenExtent

# A file may be cut near each multiple of this, where as much again reads as whole rows.
CUT_STEP = 1 << 20
_LINES_TRIED = 200
_REMEDY = "A cell that holds the delimiter, a line break or a quote must be quoted, with its own quotes doubled."


def read_delimited(file: OpenExtent, usual_delimiter: str, all_columns: bool) -> Iterator[Rows]:
    layout = find_layout(file, usual_delimiter)
    cut = functools.partial(_next_cut, file, layout) if len(layout.header) > 1 else None
    blocks = whole_lines(file.blocks(cut), file.name)
    held, before = b"", 0
    if not file.extent.start:
        first, before = next(blocks), layout.lines
        titles = first[: len(file.head_text)].splitlines(keepends=True)[:before]
        file.ledger.drop("lines above a table's header", sum(bool(line.strip(b" ,;\t\r\n")) for line in titles[:-1]))
        blocks = chain([first[sum(map(len, titles)) :]], blocks)
    for block in blocks:
        block = held + block
        if block:
            in_bulk = _parse_in_bulk(block, before, layout, file, all_columns)
            rows, used = in_bulk or _parse_each_row(block, before, layout, file)
            yield rows
            held, before = block[used:], before + count_lines(block) - count_lines(block[used:])
        if len(held) > RECORD_BYTES or count_lines(held) > ROW_LINES:
            raise UserError(too_large(f"{file.name}, from {file.line(before)},"))
    if held and file.stops_early:
        raise UserError(
            f"{file.name} cannot be divided among tasks: the quote that opens at {file.line(before)} does not close. "
            "Close it, or compress the file, so that one task reads it all."
        )
    if held:
        yield _parse_each_row(held, before, layout, file, is_last=True)[0]


def _table(block: bytes, layout: Layout, all_columns: bool = False) -> pa.Table | None:
    """The wanted columns, or all; None if a row has too many or too few cells."""
    names = layout.names
    wanted = dict.fromkeys(names if all_columns else (names[place] for place in layout.places.values()), TEXTS)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=wanted, include_columns=list(wanted)),
        )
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
            if record_ends(window[at : at + 4096], layout) is None:
                continue
            ends = record_ends(window[at:], layout)
            if ends is not None and len(ends) > 1 and _table(window[at : at + ends[-1]], layout) is not None:
                return step + at
    return None


def _parse_in_bulk(
    block: bytes, before: int, layout: Layout, file: OpenExtent, all_columns: bool
) -> tuple[Rows, int] | None:
    """The block's whole rows, and how many bytes they take."""
    ends = record_ends(block, layout)
    repeats_header = len(layout.header) > 1 and layout.header_line in block
    if ends is None or not len(ends) or repeats_header or not is_utf8(block):
        return None
    if (table := _table(block[: ends[-1]], layout, all_columns)) is None:
        return None
    file.damage.records += len(table)

    @functools.cache
    def lines() -> list[int]:
        records = [block[start:end] for start, end in zip([0, *ends[:-1]], ends, strict=True)]
        firsts = np.cumsum([before, *map(count_lines, records[:-1])]).tolist()
        return [first for first, record in zip(firsts, records, strict=True) if record.strip(b"\r\n")]

    columns = {field: table[layout.names[place]].combine_chunks() for field, place in layout.places.items()}
    return Rows(columns, lambda row: file.line(lines()[min(row, len(lines()) - 1)]), lambda: table), int(ends[-1])


def _row_at(lines: list[str], first: int, layout: Layout) -> tuple[list[str] | csv.Error, int]:
    """The row that starts at a line, and the line after it."""
    following = map(lines.__getitem__, range(first, len(lines)))
    reader = csv.reader(following, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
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
    raw = block.splitlines(keepends=True)
    lines, width, is_sound = decoded(raw), len(layout.header), is_utf8(block)
    rows, numbers, at = [], [], 0
    while at < len(lines):
        first, (row, at) = at, _row_at(lines, at, layout)
        if isinstance(row, csv.Error) and at == len(lines) and not is_last:
            at = first
            break
        if isinstance(row, list) and not any(map(str.strip, row)):
            continue
        file.damage.records += 1
        if isinstance(row, csv.Error):
            file.damage.add(file.line(before + first), "a quote is not closed where its cell ends", _REMEDY)
            at = first + 1
        elif not is_sound and not is_utf8(b"".join(raw[first:at])):
            file.undecodable(file.line(before + first))
        elif width > 1 and [row[0].lstrip("\ufeff"), *row[1:]] == layout.header:
            file.ledger.drop("repeated header rows")
        elif any(map(str.strip, row[width:] + layout.header[len(row) :])):
            reason = f"the wrong number of cells: {len(row)}, where the header has {width}"
            file.damage.add(file.line(before + first), reason, _REMEDY)
        else:
            rows.append(row + [""] * (width - len(row)))
            numbers.append(before + first)

    def column(place: int) -> pa.Array:
        return pa.array([row[place] for row in rows], TEXTS)

    columns, used = {field: column(place) for field, place in layout.places.items()}, sum(map(len, raw[:at]))
    return Rows(columns, file.lines_at(numbers), lambda: pa.table(list(map(column, range(width))), layout.names)), used
