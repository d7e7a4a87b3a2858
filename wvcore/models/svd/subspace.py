"""Randomized SVD by subspace iteration (Halko, Martinsson and Tropp 2011).

Each step multiplies an orthonormal basis Q by M Mᵀ - s I. The shift s, half the smallest eigenvalue that the basis has
found, shrinks the unwanted eigenvalues on both sides of zero, and so saves passes.
All work is done a stripe at a time and summed in order, so the number of threads changes no byte.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.linalg

from wvcore.core import in_parallel
from wvcore.core.progress import Advance
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import aligned_table, fill_uniform
from wvcore.models.svd.matrix import PpmiMatrix

Result = TypeVar("Result")

# A direction this much weaker than the strongest is float32 rounding, left where the matrix has run out of rank.
_NOISE = 1e-6


class Factors(NamedTuple):
    """M is close to left @ right.T. Rows are in the order of `Tiling.positions`."""

    left: np.ndarray  # U: orthonormal columns, or zero ones beyond the rank
    values: np.ndarray  # the singular values, falling
    right: np.ndarray  # V times the singular values


class _Stripes:
    """Operations on tall tables, a stripe to a thread."""

    def __init__(self, matrix: PpmiMatrix, threads: int, advance: Advance) -> None:
        self._matrix, self._threads, self._advance = matrix, threads, advance

    def _each(self, work: Callable[[slice], Result]) -> list[Result]:
        tiling = self._matrix.tiling
        return list(in_parallel(work, map(tiling.rows, range(tiling.side)), self._threads))

    def add_product(self, operand: np.ndarray, into: np.ndarray, transposed: bool = False) -> None:
        side = self._matrix.tiling.side
        self._matrix.announce_pass(transposed)
        for _ in in_parallel(
            lambda stripe: self._matrix.add_product(stripe, transposed, operand, into), range(side), self._threads
        ):
            self._advance(1 / side)

    def singular_pairs(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A tall table's singular values, falling, and its right singular vectors as columns."""

        def gram(rows: slice) -> np.ndarray:
            block = table[rows].astype(np.float64)
            return block.T @ block

        squares, vectors = scipy.linalg.eigh(sum(self._each(gram)))
        values = np.sqrt(np.maximum(squares[::-1], 0))
        return np.where(values > _NOISE * values[0], values, 0), vectors[:, ::-1]

    def transform(self, table: np.ndarray, square: np.ndarray) -> None:
        square = np.ascontiguousarray(square)
        self._each(lambda rows: np.copyto(table[rows], table[rows].astype(np.float64) @ square))

    def orthonormalize(self, table: np.ndarray) -> np.ndarray:
        """Returns the singular values that the table had."""
        values, vectors = self.singular_pairs(table)
        self.transform(table, vectors / np.where(values > 0, values, np.inf))
        return values


def passes(iterations: int) -> int:
    return 2 * iterations + 2


def factorize(matrix: PpmiMatrix, width: int, iterations: int, seed: int, threads: int, advance: Advance) -> Factors:
    """`width` or more singular triples. `advance` is told of each part of a pass over the table."""
    stripes, rows = _Stripes(matrix, threads, advance), matrix.tiling.side * matrix.tiling.stripe_rows
    left, right, shift = aligned_table(rows, width), aligned_table(rows, width), 0.0
    fill_uniform(right, right.shape[1], 1.0, seeds(seed)[0], threads)
    stripes.add_product(right, left)
    stripes.orthonormalize(left)
    for _ in range(iterations):
        right[:] = 0
        stripes.add_product(left, right, transposed=True)
        left *= np.float32(-shift)
        stripes.add_product(right, left)
        shift = max(shift, (shift + stripes.orthonormalize(left)[-1]) / 2)
    right[:] = 0
    stripes.add_product(left, right, transposed=True)
    values, rotation = stripes.singular_pairs(right)
    # A singular vector's sign is arbitrary; this choice makes models of like corpora look alike.
    signs = np.where(left.sum(axis=0, dtype=np.float64) @ rotation < 0, -1.0, 1.0)
    for table in (left, right):
        stripes.transform(table, rotation * signs * (values > 0))
    return Factors(left, values, right)
