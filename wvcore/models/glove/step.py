"""GloVe's update. A cell with count x has the loss f(x) e², where e = w·c + b + b' - log x.

With g = f(x) e, half its gradient is g c for w, g w for c, and g for each bias. AdaGrad divides each step by the root
of 1 plus the sum of the squares of all such steps so far. As in Stanford's tool, a vector's steps include the rate
before they are squared, and a bias has a rate of 1. `pace` then scales every step, and leaves the sums alone.
"""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined, kernel, pointer
from wvcore.kernels.rows import add_each_other, prefetch_row
from wvcore.kernels.simd import WIDE_BYTES, load, splat, sqrt, store, total

# The columns of `Side.scalars`. A fourth is unused, so that no row straddles a cache line.
BIAS, BIAS_SQUARES, ROW_SQUARES = range(3)
SCALARS = 4
_AHEAD = 8  # cells between a prefetch and its use


class Side(NamedTuple):
    """One stripe of the words or of the contexts, and the tile's ids on that side."""

    ids: np.ndarray
    vectors: np.ndarray
    scalars: np.ndarray
    squares: np.ndarray  # shaped like `vectors` under per-coordinate AdaGrad, and otherwise empty


class Rates(NamedTuple):
    rate: float
    pace: float


def targets_and_weights(counts: np.ndarray, x_max: float, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """log x, and f(x) = min(1, (x / x_max) ** alpha), in float32."""
    targets = np.log(counts, dtype=np.float32)
    weights = np.minimum(targets - np.float32(np.log(x_max)), 0)
    weights *= alpha
    return targets, np.exp(weights, out=weights)


@inlined
def _accumulate(side: Side, at: int, square: float) -> float:
    """Add to a sum of squares, and return the factor for the step."""
    squares = pointer(side.scalars)[at] + square
    pointer(side.scalars)[at] = squares
    return np.float32(1) / np.sqrt(squares)


@inlined
def _step_bias(side: Side, row: int, gradient: float, pace: np.float32) -> None:
    factor = _accumulate(side, SCALARS * row + BIAS_SQUARES, gradient * gradient)
    pointer(side.scalars)[SCALARS * row + BIAS] -= pace * gradient * factor


@inlined
def _products(word: int, context: int, row_bytes: int) -> tuple[float, float, float]:
    """w·c, w·w and c·c."""
    wc = ww = cc = splat(0.0)
    for at in range(0, row_bytes, WIDE_BYTES):
        w, c = load(word + at), load(context + at)
        wc, ww, cc = wc + w * c, ww + w * w, cc + c * c
    return total(wc), total(ww), total(cc)


@inlined
def _step_coordinates(
    word: int, context: int, sums: tuple[int, int], step: float, pace: np.float32, row_bytes: int
) -> None:
    steps, paces, (word_sums, context_sums) = splat(step), splat(pace), sums
    for at in range(0, row_bytes, WIDE_BYTES):
        w, c = load(word + at), load(context + at)
        u, v = steps * c, steps * w
        uu, vv = load(word_sums + at) + u * u, load(context_sums + at) + v * v
        store(word_sums + at, uu)
        store(context_sums + at, vv)
        store(word + at, w - paces * u / sqrt(uu))
        store(context + at, c - paces * v / sqrt(vv))


@kernel
def train_cells(
    words: Side, contexts: Side, shift: int, targets: np.ndarray, weights: np.ndarray, rates: Rates, dim: int
) -> tuple[float, float]:
    """One step for each cell in turn. Returns the loss, and what it would be for all-zero tables."""
    row_bytes, last = 4 * words.vectors.shape[1], len(targets) - 1
    rate, pace, per_coordinate = np.float32(rates.rate), np.float32(rates.pace), np.float32(1 / dim)
    loss = untrained = 0.0
    for cell in range(len(targets)):
        coming = min(cell + _AHEAD, last)
        prefetch_row(address(words.vectors) + (pointer(words.ids)[coming] >> shift) * row_bytes, row_bytes)
        prefetch_row(address(contexts.vectors) + (pointer(contexts.ids)[coming] >> shift) * row_bytes, row_bytes)
        i, j = pointer(words.ids)[cell] >> shift, pointer(contexts.ids)[cell] >> shift
        word, context = address(words.vectors) + i * row_bytes, address(contexts.vectors) + j * row_bytes
        target, weight = pointer(targets)[cell], pointer(weights)[cell]

        wc, ww, cc = _products(word, context, row_bytes)
        error = wc + pointer(words.scalars)[SCALARS * i] + pointer(contexts.scalars)[SCALARS * j] - target
        gradient = weight * error
        step = rate * gradient
        if len(words.squares):
            sums = address(words.squares) + i * row_bytes, address(contexts.squares) + j * row_bytes
            _step_coordinates(word, context, sums, step, pace, row_bytes)
        else:
            # One sum a row: the mean of what its coordinates would each have had.
            square = step * step * per_coordinate
            word_step = pace * step * _accumulate(words, SCALARS * i + ROW_SQUARES, square * cc)
            context_step = pace * step * _accumulate(contexts, SCALARS * j + ROW_SQUARES, square * ww)
            # The two steps reduce the error by about this much. Overshooting it can diverge, so scale them down.
            change = abs(word_step * cc + context_step * ww)
            if change > abs(error):
                word_step, context_step = word_step * abs(error) / change, context_step * abs(error) / change
            add_each_other(word, context, -word_step, -context_step, row_bytes)
        _step_bias(words, i, gradient, pace)
        _step_bias(contexts, j, gradient, pace)
        loss += gradient * error
        untrained += weight * target * target
    return loss, untrained
