"""A blocked matrix product for use inside kernels, where BLAS's own threads would fight with the trainer's."""

from typing import NamedTuple

import numpy as np

from wvcore.kernels.jit import inlined, kernel
from wvcore.kernels.memory import address, pointer
from wvcore.kernels.simd import LANES, WIDE_BYTES, Vector, load, splat, store

# Twelve sums, two vectors of the right side and a number of the left fit in AVX2's sixteen registers.
BLOCK_ROWS, BLOCK_COLUMNS = 6, 2 * LANES

Pair = tuple[Vector, Vector]


class Strided(NamedTuple):
    """A matrix or its transpose: cell (i, j) is cells.flat[i * down + j * across]."""

    cells: np.ndarray
    down: int
    across: int


@inlined
def plain(matrix: np.ndarray) -> Strided:
    return Strided(matrix, matrix.shape[1], np.int64(1))  # type: ignore[arg-type]


@inlined
def transposed(matrix: np.ndarray) -> Strided:
    return Strided(matrix, np.int64(1), matrix.shape[1])  # type: ignore[arg-type]


@inlined
def _add_multiple(sums: Pair, number: float, vectors: Pair) -> Pair:
    return sums[0] + splat(number) * vectors[0], sums[1] + splat(number) * vectors[1]


@kernel
def multiply(left: Strided, right: Strided, depth: int, product: np.ndarray, panel: np.ndarray) -> None:
    """product = left @ right, where `depth` is the length of the sums. The product's shape is a multiple of a block's.

    `panel` has room for BLOCK_COLUMNS columns of `right`. Copied there, they stay in the nearest cache.
    """
    cells, down, row_bytes = pointer(left.cells), left.down, 4 * product.shape[1]
    for column in range(0, product.shape[1], BLOCK_COLUMNS):
        for k in range(depth):
            first = k * right.down + column * right.across
            for offset in range(BLOCK_COLUMNS):
                pointer(panel)[k * BLOCK_COLUMNS + offset] = pointer(right.cells)[first + offset * right.across]
        for row in range(0, product.shape[0], BLOCK_ROWS):
            a = b = c = d = e = f = splat(0.0), splat(0.0)
            for k in range(depth):
                at, cell = address(panel) + 2 * k * WIDE_BYTES, row * down + k * left.across
                vectors = load(at), load(at + WIDE_BYTES)
                a = _add_multiple(a, cells[cell], vectors)
                b = _add_multiple(b, cells[cell + down], vectors)
                c = _add_multiple(c, cells[cell + 2 * down], vectors)
                d = _add_multiple(d, cells[cell + 3 * down], vectors)
                e = _add_multiple(e, cells[cell + 4 * down], vectors)
                f = _add_multiple(f, cells[cell + 5 * down], vectors)
            at = address(product) + row * row_bytes + 4 * column
            for sums in (a, b, c, d, e, f):
                store(at, sums[0])
                store(at + WIDE_BYTES, sums[1])
                at += row_bytes
