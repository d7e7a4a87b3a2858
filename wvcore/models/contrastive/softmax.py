"""The loss: each query must pick its partner out of the batch's candidates. Candidate i is query i's partner.

With unit vectors q and c, temperature T and a fixed offset o for each candidate:

    s[i, j] = q[i] . c[j] / T + o[j]        L = sum over i of (log sum over j of exp s[i, j]) - s[i, i]

With E = (softmax(s) - I) / T, the gradients are dL/dq = E c and dL/dc = E' q. A unit vector z = x / |x| passes a
gradient g back to x as (g - z (g . z)) / |x|.
"""

import math
from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined, kernel, pointer
from wvcore.kernels.products import BLOCK_COLUMNS, multiply, plain, transposed
from wvcore.kernels.rows import add_scaled, aligned_table, dot, scale
from wvcore.kernels.simd import LANES, WIDE_BYTES, Vector, load, maximum, splat, store, total

_BARRED = -1e4


class Batch(NamedTuple):
    """Arrays by bag hold the queries first, and then the candidates."""

    directions: np.ndarray  # by bag
    inverse_lengths: np.ndarray  # by bag
    gradients: np.ndarray  # by bag
    sources: np.ndarray  # by candidate: its passage or its item. One with the partner's source is no wrong answer
    offsets: np.ndarray  # by candidate
    barred: np.ndarray  # [query, n]: further sources that are no wrong answer; -1 ends the list
    errors: np.ndarray  # [query, candidate]
    panel: np.ndarray


def new_batch(queries: int, candidates: int, width: int, most_barred: int) -> Batch:
    bags = queries + candidates
    return Batch(
        aligned_table(bags, width),
        np.zeros(bags, np.float32),
        aligned_table(bags, width),
        np.zeros(candidates, np.int32),
        np.zeros(candidates, np.float32),
        np.full((queries, most_barred + 1), -1, np.int32),
        aligned_table(queries, candidates),
        aligned_table(max(candidates, width), BLOCK_COLUMNS),
    )


@inlined
def _exp(x: Vector) -> Vector:
    """For x of at most 0: a quartic in x/64, squared six times. Under -25 it gives exp(-25)."""
    one, y = splat(1.0), maximum(x, splat(-25.0)) * splat(1 / 64)
    power = one + y * (one + y * (splat(1 / 2) + y * (splat(1 / 6) + y * splat(1 / 24))))
    for _ in range(6):
        power = power * power
    return power


@inlined
def _scores_to_errors(batch: Batch, query: int, temperature: float) -> float:
    """Turn one query's row of cosines into its row of E. Returns its loss."""
    row, count = batch.errors[query], batch.errors.shape[1]
    scores, sources, first, row_bytes = pointer(row), pointer(batch.sources), address(row), 4 * count
    scale(first, 1 / temperature, row_bytes)
    add_scaled(first, 1.0, address(batch.offsets), row_bytes)
    own = scores[query]
    for source in batch.barred[query]:
        if source < 0:
            break
        for candidate in range(count):
            scores[candidate] = np.float32(_BARRED) if sources[candidate] == source else scores[candidate]
    scores[query] = highest = own

    peaks, sums = splat(own), splat(0.0)
    for at in range(first, first + row_bytes, WIDE_BYTES):
        peaks = maximum(load(at), peaks)
    store(address(batch.panel), peaks)
    for lane in range(LANES):
        highest = max(highest, pointer(batch.panel)[lane])
    for at in range(first, first + row_bytes, WIDE_BYTES):
        store(at, _exp(load(at) - splat(highest)))
        sums = sums + load(at)
    scale(first, 1 / (total(sums) * temperature), row_bytes)
    scores[query] -= 1 / temperature
    return math.log(total(sums)) + highest - own


@kernel
def find_gradients(batch: Batch, temperature: float) -> float:
    """From the bags' directions to the gradients of their sums. Returns the loss."""
    (count, candidate_count), width = batch.errors.shape, batch.directions.shape[1]
    queries, candidates, loss = batch.directions[:count], batch.directions[count:], 0.0
    multiply(plain(queries), transposed(candidates), width, batch.errors, batch.panel)
    for query in range(count):
        loss += _scores_to_errors(batch, query, temperature)
    multiply(plain(batch.errors), plain(candidates), candidate_count, batch.gradients[:count], batch.panel)
    multiply(transposed(batch.errors), plain(queries), count, batch.gradients[count:], batch.panel)
    for bag in range(len(batch.directions)):
        gradient, direction = address(batch.gradients[bag]), address(batch.directions[bag])
        add_scaled(gradient, -dot(gradient, direction, 4 * width), direction, 4 * width)
        scale(gradient, batch.inverse_lengths[bag], 4 * width)
    return loss
