"""A CSV or TSV table of a key and its numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from wvcore.vectors.exchange.table_columns import Kind, layout_of, names_a_key
from wvcore.vectors.exchange.vector_bytes import MAX_LINE_BYTES, NUMBER, ByteReader, Found, Malformed, check_dim

_SAMPLED_ROWS = 20
# It maps each byte to one character, so keys get their bytes back and are decoded as those of any other file.
_AS_BYTES = "latin-1"
_BRACKETS = str.maketrans("[]{}(),", " " * 7)


class Shape(NamedTuple):
    delimiter: str
    first_row: int  # how many records come before the data
    names: list[str]
    kinds: list[Kind]


def _records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells) of those that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    except csv.Error as error:
        raise Malformed(f"has a row at line {reader.line_num:,} that is not CSV ({error}). Mend its quotes.") from None


def _kind(cell: str) -> Kind:
    if NUMBER.fullmatch(cell.strip().replace(",", ".").encode(_AS_BYTES)):
        return "integer" if re.fullmatch(r"\s*-?[0-9]+\s*", cell) else "float"
    if len(parts := cell.translate(_BRACKETS).encode(_AS_BYTES).split()) and all(map(NUMBER.fullmatch, parts[:2])):
        return "list" if len(parts) > 1 or cell.startswith("[") else "text"
    return "text" if cell.strip() else "other"


def _column_kind(cells: Iterable[str]) -> Kind:
    """That of most cells, so that a damaged one is refused where it stands."""
    kinds = list(map(_kind, cells))
    kinds = ["float" if kind == "integer" and "float" in kinds else kind for kind in kinds]
    return max(kinds, key=lambda kind: (kinds.count(kind), kind == "text"))


def _is_header(cells: list[str], kinds: list[Kind]) -> bool:
    """Names stand above the numbers, or else pandas's 0, 1, 2 do."""
    above = [cell.strip() for cell, kind in zip(cells, kinds, strict=True) if kind in ("float", "list")]
    above = above or [cell for cell, kind in zip(cells[1:], kinds[1:], strict=True) if kind == "integer"]
    numbers = [float(cell) for cell in above if NUMBER.fullmatch(cell.encode(_AS_BYTES))]
    if any(numbers == list(range(start, start + len(above))) for start in (0, 1)):
        return not cells[0] or ("float" in kinds and (len(above) > 3 or names_a_key(cells[0])))
    return 2 * sum(_kind(cell) == "text" for cell in above) > len(above)


def shape_of(head: bytes) -> Shape | None:
    """None if the file is no table, or is simply words and numbers between blanks, which is GloVe's format."""
    text = b"".join(islice(io.BytesIO(head), 2000)).decode(_AS_BYTES)
    for delimiter in "\t;,| ":
        try:
            rows = [cells for _, cells in islice(_records(io.StringIO(text), delimiter), _SAMPLED_ROWS)]
        except Malformed:
            continue
        titles = next((at for at, cells in enumerate(rows) if len(list(filter(None, cells))) > 1), len(rows))
        if titles == len(rows) or 2 * titles > len(rows) + 2:
            continue
        first, body = rows[titles], rows[titles + 1 :] or rows[titles:]
        width = max(map(len, body), key=list(map(len, body)).count)
        full = [cells for cells in body if len(cells) == width]
        kinds = list(map(_column_kind, zip(*full, strict=True)))
        # R writes no name above the keys.
        names = [""] * (len(first) == width - 1) + first
        if len(names) != width or 2 * len(full) < len(body) or not {"integer", "float", "list"} & set(kinds):
            continue
        if _is_header(names, kinds):
            names = [f"{float(name):g}" if NUMBER.fullmatch(name.encode(_AS_BYTES)) else name.strip() for name in names]
            return Shape(delimiter, titles + 1, names, kinds)
        is_plain = delimiter == " " or (delimiter == "\t" and not any(re.search(r"[,\[]", row[-1]) for row in full))
        # Decimal commas between spaces would look like lists in the middle of a row.
        if not (is_plain or titles or "list" in kinds[:-1]):
            kinds = list(map(_column_kind, zip(*full, names, strict=True)))
            return Shape(delimiter, 0, [f"column {at + 1}" for at in range(width)], kinds)
    return None


def read(source: ByteReader, shape: Shape, limit: int | None) -> Found:
    layout = layout_of(shape.names, shape.kinds)
    is_list = shape.kinds[layout.vector[0]] == "list"
    lines = (line.decode(_AS_BYTES) for line in iter(lambda: source.until(b"\n", MAX_LINE_BYTES, "a line"), b""))
    records = islice(_records(lines, shape.delimiter), shape.first_row, None)
    words, values, dim = [], bytearray(), 0 if is_list else len(layout.vector)
    for line, cells in islice(records, limit):
        try:
            if len(cells) != len(shape.names):
                raise ValueError(f"it has {len(cells)} cells, not {len(shape.names)}")
            numbers = (
                cells[layout.vector[0]].translate(_BRACKETS).split()
                if is_list
                else [cells[at].replace(",", ".") for at in layout.vector]
            )
            if len(numbers) != (dim := dim or len(numbers)):
                raise ValueError(f"it has {len(numbers)} numbers, not {dim}")
            with np.errstate(over="ignore"):
                values += np.array(numbers, np.float32).data
        except ValueError as error:
            raise Malformed(
                f"has a row at line {line:,} that is not a key and its numbers: {str(error)[:100]}. "
                "If the file is truncated, copy it again; or mend that line."
            ) from None
        words.append(cells[layout.key].strip(" ").encode(_AS_BYTES))
    check_dim(dim)
    matrix = np.frombuffer(values, np.float32).reshape(-1, dim)
    return Found("table", words, matrix, states_layout=layout.is_stated and shape.first_row > 0)
