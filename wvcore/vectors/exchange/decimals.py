"""Rows of floats to decimal text and back. These two loops are nearly all the work of a text vector file."""

from itertools import pairwise

import numpy as np

from wvcore.kernels import inlined, kernel, pointer

_SPACE, _NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _LETTER_E = b" \n+-.0e"
_REACH = 64
_POWERS = np.array([float(f"1e{power}") for power in range(-_REACH, _REACH + 1)])
# The smallest float32 takes a sign, "0.", 44 zeros, nine digits and a space.
_LONGEST_NUMBER = 57
_TEN = np.uint32(10)


@inlined
def _power(exponent: int) -> float:
    return _POWERS[np.uint64(_REACH + exponent)]


@inlined
def _write_number(text: np.ndarray, at: int, value: float, fewest: int, most: int) -> int:
    """Write the fewest significant digits, within those bounds, that read back as `value`; return the next position."""
    text[at] = _MINUS
    at += value < 0
    size = abs(np.float64(value))
    exponent = 0
    if size:
        # 1233 / 4096 is log10(2), so this is the decimal exponent, or one too many.
        exponent = ((int(np.float64(size).view(np.int64) >> 52) - 1022) * 1233) >> 12
        exponent -= 1 if size < _power(exponent) else 0
    digits = most
    for fewer in range(most - 1, fewest - 1, -1):
        rounded = np.rint(size * _power(fewer - 1 - exponent)) * _power(exponent + 1 - fewer)
        digits = fewer if np.float32(rounded) == np.float32(size) else digits
    decimals = digits - 1 - exponent
    mantissa = np.uint32(np.rint(size * _power(decimals)))
    # Written from the right, with a digit on each side of the point. The exponent is rounded up, for a carry.
    whole = max(exponent + 1, 1) + (1 if exponent >= 0 and mantissa >= _power(digits) else 0)
    end = at + whole + 1 + max(decimals, 1)
    for place in range(end - 1, at - 1, -1):
        if place == at + whole:
            text[place] = _POINT
        elif place > at + whole + decimals - (decimals < 0):
            text[place] = _ZERO
        else:
            text[place] = _ZERO + mantissa % _TEN
            mantissa = np.uint32(mantissa // _TEN)
    while text[end - 1] == _ZERO and text[end - 2] != _POINT:
        end -= 1
    return end


@kernel
def _write_rows(matrix: np.ndarray, fewest: int, most: int, separator: int, text: np.ndarray, ends: np.ndarray) -> None:
    at, out = 0, pointer(text)
    for row in range(len(matrix)):
        for value in matrix[row]:
            at = _write_number(out, at, value, fewest, most)
            out[at] = separator
            at += 1
        out[at - 1] = _NEWLINE
        ends[row] = at


def format_rows(matrix: np.ndarray, separator: bytes = b" ") -> list[memoryview]:
    """A line for each row of finite float32 or float16 values, which reads back as exactly those values."""
    digits = (5, 5) if matrix.dtype == np.float16 else (7, 9)
    text, ends = np.empty(matrix.size * _LONGEST_NUMBER, np.uint8), np.empty(len(matrix), np.int64)
    _write_rows(np.array(matrix, np.float32, order="C"), *digits, separator[0], text, ends)
    lines, bounds = text.data, [0, *ends.tolist()]
    return [lines[start:end] for start, end in pairwise(bounds)]


@inlined
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == 9) | (byte == 13)


@inlined
def _read_digits(text: np.ndarray, at: int, number: float) -> tuple[int, float]:
    while np.uint8(text[at] - _ZERO) < 10:
        number = number * 10 + (text[at] - _ZERO)
        at += 1
    return at, number


@inlined
def _read_number(text: np.ndarray, at: int) -> tuple[int, float, bool]:
    """(the next position, the value, whether it was a plain decimal of moderate size)."""
    sign = 1.0 - 2 * (text[at] == _MINUS)
    start = at + (text[at] == _MINUS)
    at, mantissa = _read_digits(text, start, 0.0)
    digits, exponent = at - start, 0
    if text[at] == _POINT:
        start = at + 1
        at, mantissa = _read_digits(text, start, mantissa)
        digits, exponent = digits + at - start, start - at
    plain = 0 < digits < _REACH
    if text[at] | 32 == _LETTER_E:
        negative = text[at + 1] == _MINUS
        start = at + 1 + (negative or text[at + 1] == _PLUS)
        at, written = _read_digits(text, start, 0.0)
        plain &= at > start
        exponent += int(min(written, 1000)) * (-1 if negative else 1)
    plain &= abs(exponent) <= _REACH and (_is_blank(text[at]) or text[at] == _NEWLINE)
    return at, sign * mantissa * _power(exponent if plain else 0), plain


@kernel
def _read_rows(block: np.ndarray, starts: np.ndarray, matrix: np.ndarray, word_ends: np.ndarray) -> None:
    text = pointer(block)
    for row in range(len(matrix)):
        at = starts[row]
        while not _is_blank(text[at]) and text[at] != _NEWLINE:
            at += 1
        word_end, plain = at, at > starts[row]
        for column in range(matrix.shape[1]):
            while _is_blank(text[at]):
                at += 1
            at, matrix[row, column], is_number = _read_number(text, at)
            plain &= is_number
            if not plain:
                break
        while _is_blank(text[at]):
            at += 1
        word_ends[row] = word_end if plain and text[at] == _NEWLINE else -1


def parse_rows(block: bytes, starts: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """(vectors, where each word ends) for the lines at `starts`, in a block that ends with a newline.

    The end is -1 for a line that is not simply a word and `dim` decimals; the caller reads such a line itself.
    """
    matrix, word_ends = np.empty((len(starts), dim), np.float32), np.empty(len(starts), np.int64)
    _read_rows(np.frombuffer(block, np.uint8), starts, matrix, word_ends)
    return matrix, word_ends
