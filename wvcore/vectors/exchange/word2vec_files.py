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
from wvcore.vectors.exchange.vector_bytes import BLOCK_BYTES, MAX_WORD_BYTES, ByteReader, Malformed, check_dim

_MAX_LINE_BYTES = 4 << 20
_HEADER = re.compile(rb"[ \t]*(-?\d{1,30})[ \t]+(-?\d{1,30})[ \t\r]*\n")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
# A word may hold spaces and numbers, as "windows 3.1" does, but one that holds this has swallowed part of a vector.
_COORDINATE = re.compile(rb"\s-?\d*\.(\d{3}|\d+e-)|(\s-?\d[\d.]*){3}\s")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_UNKNOWN = "is not a word2vec, GloVe or fastText vector file"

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


def read(source: ByteReader) -> tuple[str, list[bytes], np.ndarray]:
    """(the format's name, words, vectors)."""
    if source.peek(2) in (b"\xff\xfe", b"\xfe\xff"):
        raise Malformed("is UTF-16 text. Save it as UTF-8.")
    if source.peek(3) == b"\xef\xbb\xbf":
        source.read(3)
    head, line = source.peek(_MAX_LINE_BYTES), 1
    blank = head[: head.rfind(b"\n", 0, len(head) - len(head.lstrip())) + 1]
    head, line = head[len(source.read(len(blank))) :], line + blank.count(b"\n")
    if head.count(b"\r") > 1 and b"\n" not in head and not _CONTROL.search(head):
        raise Malformed("ends its lines with bare carriage returns. Save it with LF or CRLF line ends.")
    if not (header := _HEADER.match(head)):
        if not (dim := _leading_dim(head)):
            pickled = "It is a pickle; from gensim, use save_word2vec_format." if head.startswith(b"\x80") else ""
            raise Malformed(f"{_UNKNOWN}: it starts with {head[:40]!r}. {pickled or 'Check the path.'}")
        check_dim(dim)
        return "glove", *_read_text(source, dim, line)

    count, dim = int(header[1]), int(header[2])
    check_dim(dim)
    head = head[len(source.read(header.end())) :]
    found = _leading_dim(head)
    is_text = found >= dim or (found and not _CONTROL.search(head[:4096]))
    if is_text and found != dim and len(set(map(_numbers_at_end, _first_lines(head)))) == 1:
        raise Malformed(f"states {dim} dimensions in its header, but its rows have {found}. Mend the header.")
    is_text = is_text or (len(head) > 64 and head[:4096].isascii() and not _CONTROL.search(head[:4096]))
    words, matrix = _read_text(source, dim, line + 1) if is_text else _read_binary(source, dim, count)
    # GloVe's own header leaves out its last row.
    if len(words) != count and not (len(words) == count + 1 and words[-1] == b"<unk>"):
        raise Malformed(
            f"states {count:,} words in its header but holds {len(words):,}, so it is truncated or was edited. "
            "Copy it again, or mend the header."
        )
    return "word2vec-text" if is_text else "word2vec-binary", words, matrix


def _first_lines(head: bytes) -> list[bytes]:
    lines = head.split(b"\n", 20)
    return [line for line in lines[:-1] or lines if line.strip()]


def _numbers_at_end(line: bytes) -> int:
    fields = line.split()[0 if line[:1].isspace() else 1 :]
    return next((at for at, field in enumerate(reversed(fields)) if not _NUMBER.fullmatch(field)), len(fields))


def _leading_dim(head: bytes) -> int:
    """How many numbers most of the first rows end with."""
    counts = [_numbers_at_end(line) for line in _first_lines(head)]
    return max(counts, key=counts.count, default=0)


def _read_binary(source: ByteReader, dim: int, count: int) -> Rows:
    words, values, size = list[bytes](), bytearray(), 4 * dim
    row = re.compile(rb"([^ ]{0,%d}+ ).{%d}|.+" % (MAX_WORD_BYTES - 1, size), re.DOTALL)
    while (block := source.peek(BLOCK_BYTES)) not in (b"", b"\n", b"\r\n", b"\n\n"):
        if not (heads := list(filter(None, row.findall(block)))):
            # No whole row is left, and one of these says why.
            source.until(b" ", MAX_WORD_BYTES, "a word")
            source.exactly(size, "a vector")
        if len(words) + len(heads) > count + 1:
            raise Malformed(f"holds more than the {count:,} words that its header states. Mend the header.")
        ends = np.cumsum(np.fromiter(map(len, heads), np.int64) + size)
        values += sliding_window_view(np.frombuffer(block, np.uint8), size)[ends - size].data
        # word2vec.c ends each row with a newline, and gensim does not.
        words += [head[:-1].removeprefix(b"\n") for head in heads]
        source.read(ends[-1])
    return words, np.frombuffer(values, "<f4").reshape(-1, dim)


def _read_text(source: ByteReader, dim: int, first_line: int) -> Rows:
    words, values = [], bytearray()
    for block_words, matrix in in_parallel(partial(_parse_block, dim), _blocks(source, first_line)):
        words += block_words
        values += matrix.tobytes()
    return words, np.frombuffer(values, np.float32).reshape(-1, dim)


def _blocks(source: ByteReader, line: int) -> Iterator[tuple[bytes, np.ndarray, int]]:
    """(whole lines, where each ends, the number of the first)."""
    while block := source.read(BLOCK_BYTES):
        block += source.until(b"\n", _MAX_LINE_BYTES, "a line")
        if not block.endswith(b"\n"):
            block += b"\n"
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == 10)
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
    if len(numbers) < dim or not all(map(_NUMBER.fullmatch, numbers)) or _COORDINATE.search(word):
        raise Malformed(
            f"has a row at line {number:,} that is not a word and {dim} numbers: it ends with {_numbers_at_end(line)}, "
            f"and starts with {line[:40]!r}. If the file is truncated, copy it again; or mend that line."
        )
    with np.errstate(over="ignore"):
        return word, np.array([float(field) for field in numbers], np.float32)
