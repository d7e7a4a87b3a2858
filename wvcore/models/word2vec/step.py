"""The update step: a few input rows against a block of six output rows, as small matrix products in registers.

Negative sampling and hierarchical softmax are both sums of logistic losses. With score s = x . c for input row x and
output row c, and label y of 1 or 0:

    L = log(1 + exp(s)) - y s        dL/dx = (sigmoid(s) - y) c        dL/dc = (sigmoid(s) - y) x

So with g = rate (y - sigmoid(s)), descent adds g c to x and g x to c. All scores are taken before any row moves.
"""

import math
from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined, pointer
from wvcore.kernels.rows import add_each_other
from wvcore.kernels.simd import (
    NARROW_BYTES,
    NARROW_LANES,
    WIDE_BYTES,
    Vector,
    absolute,
    from_bits,
    load,
    load_narrow,
    maximum,
    minimum,
    splat,
    splat_narrow,
    store,
    total,
    totals,
)

# Six outputs and their six changes, an input and a coefficient fit in AVX2's sixteen registers.
OUTPUTS = 6
# Rows in one step do not see each other's moves. These two bounds keep such blind moves from overshooting together,
# as they otherwise do with a wide window, a repeated token or a high rate.
INPUTS = 10
MAX_PULL = 0.25

Block = tuple[Vector, ...]


class Pace(NamedTuple):
    rate: float
    gain: float  # a score is this times the product of two stored rows


class Goal(NamedTuple):
    label_bits: int  # the outputs whose label is 1, for the first input
    label_shift: int  # how far those bits move with each further input
    rates: Vector  # by output; 0 for padding
    gain: Vector


@inlined
def goal_of(pace: Pace, used_bits: int, label_bits: int) -> Goal:
    return Goal(label_bits, 0, splat_narrow(pace.rate) * from_bits(used_bits), splat_narrow(pace.gain))


@inlined
def diagonal_goal(pace: Pace, count: int) -> Goal:
    """Each of `count` inputs has the label 1 for the output of its own number, and 0 for the others."""
    return Goal(1, 1, splat_narrow(pace.rate) * from_bits((1 << count) - 1), splat_narrow(pace.gain))


@inlined
def sigmoid(scores: Vector) -> Vector:
    """exp(-s) is a cubic in -s/32, squared five times. The result is within 2e-5 of the true sigmoid."""
    one = splat_narrow(1.0)
    x = minimum(maximum(scores, splat_narrow(-16.0)), splat_narrow(16.0)) * splat_narrow(-1 / 32)
    power = one + x * (one + x * (splat_narrow(1 / 2) + x * splat_narrow(1 / 6)))
    for _ in range(5):
        power = power * power
    return one / (one + power)


@inlined
def block_at(rows: np.ndarray, at: int) -> tuple[int, ...]:
    return rows[at], rows[at + 1], rows[at + 2], rows[at + 3], rows[at + 4], rows[at + 5]


@inlined
def _load_block(rows: tuple[int, ...], at: int) -> Block:
    a, b, c, d, e, f = rows
    return load(a + at), load(b + at), load(c + at), load(d + at), load(e + at), load(f + at)


@inlined
def _add_to_block(rows: tuple[int, ...], at: int, changes: Block) -> None:
    """One row after another, since a word may be drawn twice in one block."""
    for output in range(OUTPUTS):
        store(rows[output] + at, load(rows[output] + at) + changes[output])


@inlined
def _splat_block(numbers: np.ndarray, at: int) -> Block:
    g = numbers
    return splat(g[at]), splat(g[at + 1]), splat(g[at + 2]), splat(g[at + 3]), splat(g[at + 4]), splat(g[at + 5])


@inlined
def _accumulate(s: Block, x: Block, c: Block) -> Block:
    low = s[0] + x[0] * c[0], s[1] + x[1] * c[1], s[2] + x[2] * c[2]
    return (*low, s[3] + x[3] * c[3], s[4] + x[4] * c[4], s[5] + x[5] * c[5])


@inlined
def _repeat(x: Vector) -> Block:
    return x, x, x, x, x, x


@inlined
def update(
    inputs: np.ndarray,
    first: int,
    count: int,
    outputs: tuple[int, ...],
    goal: Goal,
    row_bytes: int,
    scores: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """Train rows inputs[first:first + count] against `outputs`.

    `scores` and `pulls` are float32 [INPUTS, NARROW_LANES]; they are left holding s and g.
    """
    net_pull = splat_narrow(0.0)
    for i in range(count):
        sums = _repeat(splat(0.0))
        for at in range(0, row_bytes, WIDE_BYTES):
            sums = _accumulate(sums, _repeat(load(inputs[first + i] + at)), _load_block(outputs, at))
        score = totals(sums) * goal.gain
        pull = goal.rates * (from_bits(goal.label_bits << i * goal.label_shift) - sigmoid(score))
        store(address(scores) + i * NARROW_BYTES, score)
        store(address(pulls) + i * NARROW_BYTES, pull)
        net_pull = net_pull + pull

    bounded = maximum(absolute(net_pull), splat_narrow(MAX_PULL))
    if total(bounded) > NARROW_LANES * MAX_PULL:
        for i in range(count):
            at = address(pulls) + i * NARROW_BYTES
            store(at, load_narrow(at) * splat_narrow(MAX_PULL) / bounded)

    for at in range(0, row_bytes, WIDE_BYTES):
        c = _load_block(outputs, at)
        changes = _repeat(splat(0.0))
        for i in range(count):
            row = inputs[first + i] + at
            x, g = load(row), _splat_block(pointer(pulls), i * NARROW_LANES)
            store(row, x + g[0] * c[0] + g[1] * c[1] + g[2] * c[2] + g[3] * c[3] + g[4] * c[4] + g[5] * c[5])
            changes = _accumulate(changes, _repeat(x), g)
        _add_to_block(outputs, at, changes)


@inlined
def update_pairs(
    inputs: tuple[int, ...],
    outputs: tuple[int, ...],
    goal: Goal,
    row_bytes: int,
    scores: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """As `update`, but each of six input rows meets only its own output row. The first row of `scores` holds s."""
    s = _repeat(splat(0.0))
    for at in range(0, row_bytes, WIDE_BYTES):
        s = _accumulate(s, _load_block(inputs, at), _load_block(outputs, at))
    score = totals(s) * goal.gain
    store(address(scores), score)
    store(address(pulls), goal.rates * (from_bits(goal.label_bits) - sigmoid(score)))
    for pair in range(OUTPUTS):
        add_each_other(inputs[pair], outputs[pair], pointer(pulls)[pair], pointer(pulls)[pair], row_bytes)


@inlined
def add_loss(sums: np.ndarray, scores: np.ndarray, inputs: int, used_bits: int, label_bits: int) -> None:
    """Add the loss of the scores that an update left to sums[0], and their number to sums[2]."""
    for i in range(inputs):
        for output in range(OUTPUTS):
            if used_bits >> output & 1:
                against = -scores[i, output] if label_bits >> output & 1 else scores[i, output]
                sums[0] += (against + abs(against)) / 2 + math.log1p(math.exp(-abs(against)))
                sums[2] += 1
