"""One pass over a unit's windows. Skip-gram, CBOW and fastText differ only in how they compose the input rows."""

from typing import NamedTuple

import numpy as np

from wvcore.kernels.jit import inlined, kernel
from wvcore.kernels.memory import address, pointer
from wvcore.kernels.random import below, random_bits
from wvcore.kernels.rows import add_scaled, aligned_table, average, prefetch_row, subtract
from wvcore.kernels.simd import NARROW_LANES, from_bits, splat_narrow
from wvcore.models.word2vec.hot_rows import WINDOWS_BETWEEN_MERGES, View, merge, row_bytes_of, row_of
from wvcore.models.word2vec.step import INPUTS, OUTPUTS, loss_of, update
from wvcore.models.word2vec.subwords import Ring, Subwords, close_slot, open_slot, prefetch_word, slot_of
from wvcore.models.word2vec.targets import Targets, list_outputs

_LONGEST_PATH = 64


class Pass(NamedTuple):
    window: int
    shrink_windows: bool
    averaged: bool  # CBOW: the context's mean is the one input row
    first_rate: float
    last_rate: float
    measure_every: int  # windows between two whose loss is taken
    thread_share: float  # of each change to a hot row
    seed: int


class Scratch(NamedTuple):
    contexts: np.ndarray  # row addresses
    outputs: np.ndarray  # row addresses
    mean: np.ndarray  # holds the address of rows[0]
    rows: np.ndarray  # the context's mean; its copy; a zero row that pads a block of outputs
    scores: np.ndarray
    pulls: np.ndarray
    loss: np.ndarray  # over measured windows: summed loss, predictions, logistic terms


def new_scratch(window: int, negatives: int, dim: int) -> Scratch:
    rows = aligned_table(3, dim)
    contexts, outputs = np.zeros(2 * window + 1, np.int64), np.zeros(negatives + _LONGEST_PATH + OUTPUTS, np.int64)
    scores, pulls = (np.zeros((INPUTS, NARROW_LANES), np.float32) for _ in range(2))
    return Scratch(contexts, outputs, np.array([rows.ctypes.data], np.int64), rows, scores, pulls, np.zeros(3))


@inlined
def _predict(
    inputs: np.ndarray, count: int, outputs: int, labels: int, rate: float, measure: bool, scratch: Scratch
) -> None:
    """Train `count` input rows against the listed outputs, a block at a time."""
    rows, row_bytes = pointer(scratch.outputs), 4 * scratch.rows.shape[1]
    for padding in range(outputs, outputs + OUTPUTS):
        rows[padding] = address(scratch.rows) + 2 * row_bytes
    for at in range(0, outputs, OUTPUTS):
        block = rows[at], rows[at + 1], rows[at + 2], rows[at + 3], rows[at + 4], rows[at + 5]
        used = min(OUTPUTS, outputs - at)
        rates = splat_narrow(rate) * from_bits((1 << used) - 1)
        for first in range(0, count, INPUTS):
            taken = min(INPUTS, count - first)
            update(inputs, first, taken, block, from_bits(labels), rates, row_bytes, scratch.scores, scratch.pulls)
            if measure:
                scratch.loss[0] += loss_of(scratch.scores, taken, used, labels)
        labels >>= OUTPUTS
    if measure:
        scratch.loss[1] += count
        scratch.loss[2] += count * outputs


@inlined
def _train_window(
    count: int, averaged: bool, outputs: int, labels: int, rate: float, measure: bool, scratch: Scratch
) -> None:
    contexts, row_bytes, mean = pointer(scratch.contexts), 4 * scratch.rows.shape[1], address(scratch.rows)
    if averaged:
        average(contexts, count, mean, mean + row_bytes, row_bytes)
    inputs = pointer(scratch.mean) if averaged else contexts
    _predict(inputs, 1 if averaged else count, outputs, labels, rate, measure, scratch)
    if averaged:
        # The mean moves by 1/count of a move in one context row, so each row takes that share of its gradient.
        subtract(mean, mean + row_bytes, row_bytes)
        for index in range(count):
            add_scaled(contexts[index], 1.0 / count, mean, row_bytes)


@inlined
def _slide_ring(inputs: View, subwords: Subwords, tokens: np.ndarray, ring: Ring, at: int, window: int) -> None:
    """Leave open exactly the slots of the positions within `window` of `at`."""
    words, leaving, entering = pointer(tokens), at - window - 1, at + window
    if entering + 1 < len(tokens):
        prefetch_word(inputs, subwords, words[entering + 1])
    if 0 <= leaving < len(tokens):
        close_slot(inputs, subwords, words[leaving], ring, leaving)
    if entering < len(tokens):
        open_slot(inputs, subwords, words[entering], ring, entering)


@kernel
def train_windows(
    tokens: np.ndarray,
    bounds: np.ndarray,
    plan: Pass,
    inputs: View,
    outputs: View,
    subwords: Subwords,
    targets: Targets,
    ring: Ring,
    scratch: Scratch,
) -> None:
    """Train on every position of `tokens`, whose contexts lie between consecutive `bounds`."""
    words, contexts, row_bytes = pointer(tokens), pointer(scratch.contexts), row_bytes_of(inputs)
    composed, window = len(subwords.rows) > 0, plan.window
    rate_step = (plan.last_rate - plan.first_rate) / max(len(tokens), 1)
    context, until_measured = 0, 0
    end = len(tokens) + window + 1  # by then the last slot has closed
    for position in range(-window, end + 1):
        if position % WINDOWS_BETWEEN_MERGES == 0 or position == end:
            merge(inputs, plan.thread_share)
            merge(outputs, plan.thread_share)
        if composed:
            _slide_ring(inputs, subwords, tokens, ring, position, window)
        elif position + window + 3 < len(tokens):
            prefetch_row(row_of(inputs, words[position + window + 3]), row_bytes)
        if not 0 <= position < len(tokens):
            continue
        while pointer(bounds)[context + 1] <= position:
            context += 1
        reach = 1 + below(random_bits(plan.seed, position), window) if plan.shrink_windows else window
        first = max(position - reach, pointer(bounds)[context])
        count = min(position + reach + 1, pointer(bounds)[context + 1]) - first - 1
        if count == 0:
            continue
        for index in range(count):
            other = first + index + (first + index >= position)
            contexts[index] = slot_of(ring, other) if composed else row_of(inputs, words[other])
        listed, labels = list_outputs(outputs, targets, tokens, position, pointer(scratch.outputs))
        rate = plan.first_rate + rate_step * position
        _train_window(count, plan.averaged, listed, labels, rate, until_measured == 0, scratch)
        until_measured = (until_measured or plan.measure_every) - 1
