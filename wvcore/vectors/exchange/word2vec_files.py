"""word2vec's text and binary files. GloVe's is the text one without its header, and fastText's .vec is the text one."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wvcore.artifacts import Model
from wvcore.artifacts.files import row_blocks
from wvcore.core import in_parallel
from wvcore.vectors.exchange.containers import known_as_bare_floats
from wvcore.vectors.exchange.vector_bytes import (
    BLOCK_BYTES,
    MAX_LINE_BYTES,
    MAX_WORD_BYTES,
    NUMBER,
    ByteReader,
    Found,
    Malformed,
    check_dim,
    with_option,
)

_HEADER = re.compile(rb"[ \t]*(-?\d{1,30})[ \t]+(-?\d{1,30})[ \t\r]*\n")
# A word may hold spaces and numbers, as "windows 3.1" does, but one that holds this has swallowed part of a vector.
_COORDINATE = re.compile(rb"\s-?\d*\.(\d{3}|\d+e-)|(\s-?\d[\d.]*){3}\s")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
# A float32 that is zero or from 1e-14 to 1e6 in size, told by its last byte. Text and misaligned floats seldom are.
_ORDINARY_FLOAT = rb"(?:...[\x28-\x49\xa8-\xc9]|\0\0\0[\0\x80])"
# In UTF-8, what may follow a binary key's first space, up to and with a later one.
_MORE_OF_KEY = rb"(?:[ -~]|[\xc2-\xf4][\x80-\xbf]{1,3}){0,200}? "
_MORE_OF_KEY_BYTES = 801

Rows = tuple[list[bytes], np.ndarray]


def write_text(sink: IO[bytes], model: Model, header: bool) -> None:
    from wvcore.vectors.exchange.decimals import format_rows

    def lines(block: slice) -> bytes:
        rows = zip(model.words[block].to_pylist(), format_rows(model.matrix[block]), strict=True)
        return b"".join([part for word, numbers in rows for part in (word.encode(), b" ", numbers)])

    if header:
        sink.write(b"%d %d\n" % model.matrix.shape)
    for text in in_parallel(lines, row_blocks(model.matrix)):
        sink.write(text)


def write_binary(sink: IO[bytes], model: Model) -> None:
    sink.write(b"%d %d\n" % model.matrix.shape)
    for block in row_blocks(model.matrix):
        rows = zip(model.words[block].to_pylist(), np.ascontiguousarray(model.matrix[block], "<f4"), strict=True)
        sink.write(b"".join([part for word, row in rows for part in (word.encode(), b" ", row.data, b"\n")]))


def has_header(head: bytes) -> bool:
    return _HEADER.match(head[:4096].lstrip()) is not None


def read(source: ByteReader, limit: int | None) -> Found:
    """Nothing after the first `limit` rows is parsed, so it may be missing or damaged."""
    head, line = source.peek(MAX_LINE_BYTES), 1
    blank = head[: head.rfind(b"\n", 0, len(head) - len(head.lstrip())) + 1]
    head, line = head[len(source.read(len(blank))) :], line + blank.count(b"\n")
    if head.count(b"\r") > 1 and b"\n" not in head and not _CONTROL.search(head):
        raise Malformed("ends its lines with bare carriage returns. Save it with LF or CRLF line ends.")
    if not (header := _HEADER.match(head)):
        if not (dim := _leading_dim(head)):
            unknown = "is not a word2vec, GloVe or fastText file, or a table of a key and its numbers"
            raise Malformed(known_as_bare_floats(head) or f"{unknown}: it starts with {head[:40]!r}. Check the path.")
        check_dim(dim)
        return Found("glove", *_read_text(source, dim, line, limit), states_layout=False)

    count, dim = int(header[1]), int(header[2])
    check_dim(dim)
    head = head[len(source.read(header.end())) :]
    found = _leading_dim(head)
    is_text = found >= dim or (found and not _CONTROL.search(head[:4096]))
    if is_text and found != dim:
        _check_stated_dim(_first_lines(head), dim, found)
    is_text = is_text or (len(head) > 64 and head[:4096].isascii() and not _CONTROL.search(head[:4096]))
    words, matrix = _read_text(source, dim, line + 1, limit) if is_text else _read_binary(source, dim, limit)
    # GloVe's own header leaves out its last row.
    if len(words) not in (count, limit) and not (len(words) == count + 1 and words[-1] == b"<unk>"):
        raise Malformed(
            f"states {count:,} words in its header but holds {len(words):,}, so it is truncated or was edited. "
            f"Copy it again, or take those rows with {with_option('limit', len(words))}."
        )
    return Found("word2vec-text" if is_text else "word2vec-binary", words, matrix)


def _check_stated_dim(lines: list[bytes], dim: int, found: int) -> None:
    """Refuse a header that every row disagrees with, unless the extra numbers end the keys, as in `aisle 7`."""
    if len(set(map(_numbers_at_end, lines))) > 1:
        return
    extra = [field for line in lines for field in line.split()[-found:-dim]]
    coordinates = [field for line in lines for field in line.split()[-dim:]]
    if not extra or not all(map(bytes.isdigit, extra)) or all(field.lstrip(b"-").isdigit() for field in coordinates):
        repair = "Mend the header" + (", or put a word before each row if they have none" * (found == dim - 1))
        raise Malformed(f"states {dim} dimensions in its header, but its rows have {found}. {repair}.")


def _first_lines(head: bytes) -> list[bytes]:
    lines = head.split(b"\n", 20)
    return [line for line in lines[:-1] or lines if line.strip()]


def _numbers_at_end(line: bytes) -> int:
    key, tab, rest = line.rstrip().partition(b"\t")
    # A tab ends a key such as `aisle 7`.
    fields = rest.split() if tab and not _COORDINATE.search(key) else line.split()[0 if line[:1].isspace() else 1 :]
    return next((at for at, field in enumerate(reversed(fields)) if not NUMBER.fullmatch(field)), len(fields))


def _leading_dim(head: bytes) -> int:
    """How many numbers most of the first rows end with."""
    counts = [_numbers_at_end(line) for line in _first_lines(head)]
    return max(counts, key=counts.count, default=0)


def _binary_row(dim: int) -> re.Pattern[bytes]:
    """Captures a row's key and the space after it, or else matches all that is left.

    gensim writes keys such as `red wine` as they are. So a key goes on past its first space if that is followed by
    text in place of ordinary numbers, and a later space is followed by such numbers.
    """
    numbers = _ORDINARY_FLOAT + b"{%d}" % min(dim, 16)
    # The first lookahead only saves time: in most rows a control byte comes before any space.
    more = rb"(?=[^\0- ]*+ )(?!%b)%b(?=%b)" % (numbers, _MORE_OF_KEY, numbers)
    return re.compile(rb"([^ ]{0,%d}+ (?:%b)?).{%d}|.+" % (MAX_WORD_BYTES - 1, more, 4 * dim), re.DOTALL)


def _read_binary(source: ByteReader, dim: int, limit: int | None) -> Rows:
    words, values, size, row = list[bytes](), bytearray(), 4 * dim, _binary_row(dim)
    while len(words) != limit and (block := source.peek(BLOCK_BYTES)) not in (b"", b"\n", b"\r\n", b"\n\n"):
        if not (heads := list(filter(None, row.findall(block)))[: limit and limit - len(words)]):
            # No whole row is left. This raises if an endless word is why.
            source.until(b" ", MAX_WORD_BYTES, "a word")
            raise Malformed(
                f"ends in the middle of row {len(words) + 1:,}, so it is truncated or its header is wrong. Copy it "
                f"again, or take the rows before that with {with_option('limit', len(words))}."
            )
        ends = np.cumsum(np.fromiter(map(len, heads), np.int64) + size)
        if len(block) == BLOCK_BYTES:
            # Near the block's end a key may have been cut short, so those rows wait for the next block.
            ends = ends[: max(1, int(np.searchsorted(ends, BLOCK_BYTES - _MORE_OF_KEY_BYTES)))]
        values += sliding_window_view(np.frombuffer(block, np.uint8), size)[ends - size].data
        # word2vec.c ends each row with a newline, and gensim does not.
        words += [head[:-1].removeprefix(b"\n") for head in heads[: len(ends)]]
        source.read(ends[-1])
    return words, np.frombuffer(values, "<f4").reshape(-1, dim)


def _read_text(source: ByteReader, dim: int, first_line: int, limit: int | None) -> Rows:
    words, values = [], bytearray()
    for block_words, matrix in in_parallel(partial(_parse_block, dim), _blocks(source, first_line, limit)):
        words += block_words
        values += matrix.tobytes()
    return words, np.frombuffer(values, np.float32).reshape(-1, dim)


def _blocks(source: ByteReader, line: int, rows_left: int | None) -> Iterator[tuple[bytes, np.ndarray, int]]:
    """(whole lines, where each ends, the number of the first)."""
    while rows_left != 0 and (block := source.read(BLOCK_BYTES)):
        block += source.until(b"\n", MAX_LINE_BYTES, "a line")
        if not block.endswith(b"\n"):
            block += b"\n"
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == 10)
        if rows_left is not None:
            rows = [at for at, text in enumerate(block.split(b"\n")) if text.strip()]
            ends = ends[: rows[rows_left]] if len(rows) > rows_left else ends
            rows_left = max(0, rows_left - len(rows))
        yield block, ends, line
        line += len(ends)


def _parse_block(dim: int, task: tuple[bytes, np.ndarray, int]) -> Rows:
    from wvcore.vectors.exchange.decimals import parse_rows

    block, ends, first_line = task
    starts = np.append(0, ends[:-1] + 1)
    # A shorter line cannot be a row, so it gets no room in the matrix.
    long_enough = ends - starts >= 2 * dim
    for at in np.flatnonzero(~long_enough & (ends > starts)).tolist():
        _parse_line(block[starts[at] : ends[at]], dim, first_line + at)
    lines = np.flatnonzero(long_enough)
    matrix, word_ends = parse_rows(block, starts[lines], dim)
    words = [block[start:end] for start, end in zip(starts[lines].tolist(), word_ends.clip(0).tolist(), strict=True)]
    blank = set()
    for row in np.flatnonzero(word_ends < 0):
        if parsed := _parse_line(block[starts[lines[row]] : ends[lines[row]]], dim, first_line + lines[row]):
            words[row], matrix[row] = parsed
        else:
            blank.add(row)
    if blank:
        return [word for row, word in enumerate(words) if row not in blank], np.delete(matrix, list(blank), axis=0)
    return words, matrix


def _parse_line(line: bytes, dim: int, number: int) -> tuple[bytes, np.ndarray] | None:
    """A word may hold spaces, or be one, so the numbers are taken from the right."""
    fields = line.rsplit(None, dim)
    if not fields:
        return None
    if len(fields) == dim and line[:1].isspace():
        fields.insert(0, line[: len(line) - len(line.lstrip()) - 1])
    word, *numbers = fields
    if len(numbers) < dim or not all(map(NUMBER.fullmatch, numbers)) or _COORDINATE.search(word):
        raise Malformed(
            f"has a row at line {number:,} that is not a word and {dim} numbers: it ends with {_numbers_at_end(line)}, "
            f"and starts with {line[:40]!r}. If the file is truncated, copy it again; or mend that line, or take "
            f"the N rows before it with `wv import --limit N`."
        )
    with np.errstate(over="ignore"):
        return word, np.array([float(field) for field in numbers], np.float32)
