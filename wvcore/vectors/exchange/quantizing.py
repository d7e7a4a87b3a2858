"""Product quantisation (Jégou, Douze and Schmid 2011): a row's direction is cut into short parts, and each part is
stored as one byte, the number of the nearest of 256 learned points."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wvcore.core import blocks_of, ceil_div, in_parallel
from wvcore.vectors import search

_POINTS, _SAMPLED_ROWS, _ROUNDS = 256, 16_384, 12
_BLOCK_ROWS = 1024  # their scores stay in the cache


@dataclass(frozen=True)
class CodedRows:
    """Stands in for a float32 matrix, and decodes the rows that are asked for."""

    codes: np.ndarray  # uint8 [row, part]
    points: np.ndarray  # float32 [part, point, the part's width]
    scales: np.ndarray  # float32 by row
    dim: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.dim

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> np.ndarray:
        parts, points, width = self.points.shape
        chosen = self.codes[rows] + np.arange(0, parts * points, points, dtype=np.int32)
        joined = self.points.reshape(-1, width).take(chosen, axis=0).reshape(*chosen.shape[:-1], parts * width)
        return joined[..., : self.dim] * self.scales[rows][..., None]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        matrix = np.empty(self.shape, dtype or np.float32)
        for block in blocks_of(len(self), 4 * _BLOCK_ROWS):
            matrix[block] = self[block]
        return matrix


def _nearest(parts: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The nearest point p has the highest x . p - p . p / 2. A column of ones makes that one product."""
    rows = np.column_stack([parts, np.ones(len(parts), np.float32)])
    columns = np.vstack([points.T, -0.5 * np.vecdot(points, points)])
    return np.concatenate([(rows[some] @ columns).argmax(axis=1) for some in blocks_of(len(rows), _BLOCK_ROWS)])


def _quantize_part(matrix: np.ndarray, scales: np.ndarray, width: int, first: int) -> tuple[np.ndarray, np.ndarray]:
    """(each row's code, the points), by Lloyd's algorithm on a sample."""
    parts = matrix[:, first : first + width] * scales[:, None]
    parts, random = np.pad(parts, ((0, 0), (0, width - parts.shape[1]))), np.random.default_rng(first)
    sample = parts[random.permutation(len(parts))[:_SAMPLED_ROWS]]
    points = np.resize(sample, (min(_POINTS, len(sample)), width))
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, points)
        sizes = np.bincount(nearest, minlength=len(points))
        sums = np.column_stack([np.bincount(nearest, column, len(points)) for column in sample.T])
        points[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return _nearest(parts, points).astype(np.uint8), points


def quantize(matrix: np.ndarray, bits: int) -> CodedRows:
    """To that many bits a number: 1, 2, 4 or 8. Each row keeps its length exactly."""
    dim, width = matrix.shape[1], 8 // bits
    work = partial(_quantize_part, matrix, search.inverse_norms(matrix), width)
    with threadpool_limits(1, "blas"):
        codes, points = zip(*in_parallel(work, range(0, ceil_div(dim, width) * width, width)), strict=True)
    coded = CodedRows(np.column_stack(codes), np.stack(points), np.ones(len(matrix), np.float32), dim)
    for block in blocks_of(len(matrix), 4 * _BLOCK_ROWS):
        coded.scales[block] = np.linalg.norm(matrix[block], axis=1) * search.inverse_norms(coded[block])
    return coded
