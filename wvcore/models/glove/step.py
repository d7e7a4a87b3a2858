"""GloVe's update. A cell with count x has the loss f(x) e², where e = w·c + b + b' - log x.

With g = f(x) e, half its gradient is g c for w, g w for c, and g for each bias. AdaGrad divides each step by the root
of 1 plus the sum of the squares of all such steps so far. As in Stanford's tool, a vector's steps include the rate
before they are squared, and a bias has a rate of 1. `pace` then scales every step, and leaves the sums alone.

The table holds only pairs that were seen. So for a rare word every cell lies far above chance, its bias absorbs that,
and its vector learns little. *Chance pairs* supply the missing contrast: a cell's word with another cell's context,
trained like a cell whose count is what chance would give them.
"""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined, kernel, pointer
from wvcore.kernels.rows import add_each_other, prefetch_row
from wvcore.kernels.simd import WIDE_BYTES, load, splat, sqrt, store, total

# The columns of `Side.scalars`. A word's and a context's LOG_CHANCE add up to the target of their chance pair.
SCALARS = 4
BIAS, BIAS_SQUARES, ROW_SQUARES, LOG_CHANCE = range(SCALARS)
CELLS_PER_CHANCE = 3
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


class Chance(NamedTuple):
    weight: float  # in place of f(x); 0 for no chance pairs
    lag: int  # 2 or more: the context is that of the cell so many places back, whose row is still in the cache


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


@inlined
def _step_pair(
    words: Side, contexts: Side, i: int, j: int, target: float, weight: np.float32, rates: Rates, dim: int
) -> float:
    """Returns the pair's loss."""
    row_bytes, rate, pace = 4 * words.vectors.shape[1], np.float32(rates.rate), np.float32(rates.pace)
    word, context = address(words.vectors) + i * row_bytes, address(contexts.vectors) + j * row_bytes
    wc, ww, cc = _products(word, context, row_bytes)
    error = wc + pointer(words.scalars)[SCALARS * i] + pointer(contexts.scalars)[SCALARS * j] - target
    gradient = weight * error
    step = rate * gradient
    if len(words.squares):
        sums = address(words.squares) + i * row_bytes, address(contexts.squares) + j * row_bytes
        _step_coordinates(word, context, sums, step, pace, row_bytes)
    else:
        # One sum a row: the mean of what its coordinates would each have had.
        square = step * step * np.float32(1 / dim)
        word_step = pace * step * _accumulate(words, SCALARS * i + ROW_SQUARES, square * cc)
        context_step = pace * step * _accumulate(contexts, SCALARS * j + ROW_SQUARES, square * ww)
        # The two steps reduce the error by about this much. Overshooting it can diverge, so scale them down.
        change = abs(word_step * cc + context_step * ww)
        if change > abs(error):
            word_step, context_step = word_step * abs(error) / change, context_step * abs(error) / change
        add_each_other(word, context, -word_step, -context_step, row_bytes)
    _step_bias(words, i, gradient, pace)
    _step_bias(contexts, j, gradient, pace)
    return gradient * error


@kernel
def train_cells(
    words: Side,
    contexts: Side,
    shift: int,
    targets: np.ndarray,
    weights: np.ndarray,
    rates: Rates,
    chance: Chance,
    dim: int,
) -> tuple[float, float]:
    """One step for each cell in turn. Returns the loss, and what it would be for all-zero tables."""
    row_bytes, last = 4 * words.vectors.shape[1], len(targets) - 1
    loss = untrained = 0.0
    next_chance = chance.lag if chance.weight else -1
    for cell in range(len(targets)):
        coming = min(cell + _AHEAD, last)
        prefetch_row(address(words.vectors) + (pointer(words.ids)[coming] >> shift) * row_bytes, row_bytes)
        prefetch_row(address(contexts.vectors) + (pointer(contexts.ids)[coming] >> shift) * row_bytes, row_bytes)
        i, j = pointer(words.ids)[cell] >> shift, pointer(contexts.ids)[cell] >> shift
        target, weight = pointer(targets)[cell], pointer(weights)[cell]
        loss += _step_pair(words, contexts, i, j, target, weight, rates, dim)
        untrained += weight * target * target
        if cell == next_chance:
            # The word is the previous cell's, so that this step need not wait for the result of the last one.
            i, j = pointer(words.ids)[cell - 1] >> shift, pointer(contexts.ids)[cell - chance.lag] >> shift
            target = pointer(words.scalars)[SCALARS * i + LOG_CHANCE]
            target += pointer(contexts.scalars)[SCALARS * j + LOG_CHANCE]
            loss += _step_pair(words, contexts, i, j, target, np.float32(chance.weight), rates, dim)
            untrained += chance.weight * target * target
            next_chance += CELLS_PER_CHANCE
    return loss, untrained
