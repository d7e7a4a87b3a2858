import numpy as np
import pytest

from wvcore.vectors.exchange.decimals import format_rows, parse_rows

RANDOM_BITS = np.random.default_rng(0).integers(0, 2**32, (500, 100), dtype=np.uint32).view(np.float32)
POWERS = np.array([[float(f"1e{power}") for power in range(-45, 39)]], np.float32)
EDGES = np.vstack([POWERS, np.nextafter(POWERS, np.float32(0)), np.nextafter(POWERS, np.float32(np.inf))])
EVERY_HALF = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, 256)


@pytest.mark.parametrize("matrix", [RANDOM_BITS, EDGES, EVERY_HALF], ids=["random", "edges", "float16"])
def test_python_and_the_kernel_both_read_back_what_was_written(matrix):
    matrix = np.where(np.isfinite(matrix), matrix, 0)
    lines = [b"w " + bytes(line) for line in format_rows(matrix)]
    assert (np.array([list(map(float, line.split()[1:])) for line in lines]).astype(matrix.dtype) == matrix).all()
    parsed, word_ends = parse_rows(b"".join(lines), np.cumsum([0, *map(len, lines[:-1])]), matrix.shape[1])
    assert (parsed.astype(matrix.dtype) == matrix).all() and (word_ends > 0).all()


def test_round_values_are_short():
    assert bytes(format_rows(np.float32([[0, -1, 0.1, 250, 1e-5]]))[0]) == b"0.0 -1.0 0.1 250.0 0.00001\n"


@pytest.mark.parametrize("number", ["1", "-.5", "5.", "1e-3", "2.5E+2", "1.234567890123456789e-01"])
def test_spellings_of_a_number(number):
    parsed, word_ends = parse_rows(f"w {number} \r\n".encode(), np.array([0]), 1)
    assert (parsed[0, 0], word_ends[0]) == (np.float32(number), 1)


@pytest.mark.parametrize("number", ["", "-", ".", "1e", "1,5", "1-2", "nan", "1e999", "1 2", "0x10"])
def test_anything_else_is_left_to_the_caller(number):
    assert parse_rows(f"w {number}\n".encode(), np.array([0]), 1)[1][0] == -1
