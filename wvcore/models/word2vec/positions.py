"""CBOW's position weights (Mnih and Kavukcuoglu 2013; Mikolov and others 2018).

Each offset p from the centre has a row d_p, and the context is h = mean over its n words of d_p * x, elementwise.
If descent moves h by m, the chain rule moves x by d_p * m / n, and d_p by x * m / n.
"""

import numpy as np

from wvcore.kernels.jit import inlined
from wvcore.kernels.simd import WIDE_BYTES, load, splat, store


@inlined
def weighted_average(rows: np.ndarray, count: int, weights: int, into: int, copy: int, row_bytes: int) -> None:
    """As `average`. `weights` is the first row's d_p, and the other rows' follow it."""
    share = splat(1.0 / count)
    for at in range(0, row_bytes, WIDE_BYTES):
        sum_ = splat(0.0)
        for index in range(count):
            sum_ = sum_ + load(rows[index] + at) * load(weights + index * row_bytes + at)
        store(into + at, sum_ * share)
        store(copy + at, sum_ * share)


@inlined
def spread_move(rows: np.ndarray, count: int, weights: int, move: int, weight_rate: float, row_bytes: int) -> None:
    """The weights are in every window, so they learn at `weight_rate` times the others' rate."""
    for at in range(0, row_bytes, WIDE_BYTES):
        share = load(move + at) * splat(1.0 / count)
        for index in range(count):
            row, weight = rows[index] + at, weights + index * row_bytes + at
            x, d = load(row), load(weight)
            store(row, x + d * share)
            store(weight, d + x * share * splat(weight_rate))
