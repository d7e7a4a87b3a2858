"""Tables whose rows start on cache lines, and whole-row arithmetic on them. A row is known by its address."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wvcore.core import blocks_of, ceil_div, in_parallel
from wvcore.kernels.jit import inlined, kernel
from wvcore.kernels.memory import CACHE_LINE_BYTES, prefetch
from wvcore.kernels.random import random_bits
from wvcore.kernels.simd import WIDE_BYTES, load, splat, store, total

_LINE_FLOATS = CACHE_LINE_BYTES // 4
_BLOCK_ROWS = 1 << 14


def aligned_table(rows: int, dim: int) -> np.ndarray:
    """Zeros, float32 [rows, dim padded to whole cache lines]. The padding stays zero under every update."""
    width = ceil_div(dim, _LINE_FLOATS) * _LINE_FLOATS
    memory = np.zeros(rows * width + _LINE_FLOATS, np.float32)
    start = -memory.ctypes.data % CACHE_LINE_BYTES // 4
    return memory[start : start + rows * width].reshape(rows, width)


def each_block(work: Callable[[int, int], None], rows: int, threads: int) -> None:
    """Call work(start, stop) on all of a table's rows."""
    list(in_parallel(lambda block: work(block.start, block.stop), blocks_of(rows, _BLOCK_ROWS), threads))


@kernel
def _fill_rows(table: np.ndarray, dim: int, limit: float, seed: int, keys: np.ndarray, start: int, stop: int) -> None:
    step = np.float32(limit / 2**31)
    for row in range(start, stop):
        for column in range(dim):
            table[row, column] = np.float32(np.int32(random_bits(seed, keys[row] * dim + column))) * step


def fill_uniform(
    table: np.ndarray, dim: int, limit: float, seed: int, threads: int = 1, keys: np.ndarray | None = None
) -> None:
    """Fill the first `dim` columns with values between -limit and limit, the same on any number of threads.

    A row's values follow from its int64 key, which by default is its number.
    """
    keys = np.arange(len(table)) if keys is None else keys
    each_block(partial(_fill_rows, table, dim, float(limit), seed, keys), len(table), threads)


@inlined
def prefetch_row(row: int, row_bytes: int) -> None:
    for at in range(0, row_bytes, CACHE_LINE_BYTES):
        prefetch(row + at)


@inlined
def average(rows: np.ndarray, count: int, into: int, copy: int, row_bytes: int) -> None:
    """Write the mean of `count` rows twice: `into` will be trained, and `copy` then shows by how much it moved."""
    share = splat(1.0 / count)
    for at in range(0, row_bytes, WIDE_BYTES):
        sum_ = splat(0.0)
        for index in range(count):
            sum_ = sum_ + load(rows[index] + at)
        store(into + at, sum_ * share)
        store(copy + at, sum_ * share)


@inlined
def spread(rows: np.ndarray, count: int, mean: int, copy: int, row_bytes: int) -> None:
    """Share out among `count` rows how far their `average` has moved."""
    share = splat(1.0 / count)
    for at in range(0, row_bytes, WIDE_BYTES):
        change = (load(mean + at) - load(copy + at)) * share
        for index in range(count):
            store(rows[index] + at, load(rows[index] + at) + change)


@inlined
def add_each_other(first: int, second: int, to_first: float, to_second: float, row_bytes: int) -> None:
    """Add to each of two rows that multiple of the other."""
    u, v = splat(to_first), splat(to_second)
    for at in range(0, row_bytes, WIDE_BYTES):
        x, y = load(first + at), load(second + at)
        store(first + at, x + u * y)
        store(second + at, y + v * x)


@inlined
def subtract(row: int, other: int, row_bytes: int) -> None:
    for at in range(0, row_bytes, WIDE_BYTES):
        store(row + at, load(row + at) - load(other + at))


@inlined
def add_scaled(row: int, scale: float | np.float32, other: int, row_bytes: int) -> None:
    scales = splat(scale)
    for at in range(0, row_bytes, WIDE_BYTES):
        store(row + at, load(row + at) + scales * load(other + at))


@inlined
def clear(row: int, row_bytes: int) -> None:
    for at in range(0, row_bytes, WIDE_BYTES):
        store(row + at, splat(0.0))


@inlined
def scale(row: int, factor: float, row_bytes: int) -> None:
    for at in range(0, row_bytes, WIDE_BYTES):
        store(row + at, load(row + at) * splat(factor))


@inlined
def dot(first: int, second: int, row_bytes: int) -> float:
    sums = splat(0.0)
    for at in range(0, row_bytes, WIDE_BYTES):
        sums = sums + load(first + at) * load(second + at)
    return total(sums)
