"""What a pass over a unit's windows needs in any architecture: a window's context rows, and their prediction."""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined, pointer
from wvcore.kernels.random import below, random_bits
from wvcore.kernels.rows import aligned_table, prefetch_row
from wvcore.kernels.simd import NARROW_LANES
from wvcore.models.word2vec.hot_rows import View, row_bytes_of, row_of
from wvcore.models.word2vec.step import INPUTS, OUTPUTS, Pace, add_loss, block_at, goal_of, update
from wvcore.models.word2vec.subwords import Ring, Subwords, close_slot, open_slot, prefetch_word, slot_of

_LONGEST_PATH = 64


class Pass(NamedTuple):
    window: int
    shrink_windows: bool
    first: Pace
    last: Pace
    measure_every: int  # steps between two whose loss is taken
    thread_share: float  # of each change to a hot row
    seed: int


class Text(NamedTuple):
    tokens: np.ndarray
    bounds: np.ndarray  # of the sentences, which no window crosses
    neighbours: np.ndarray  # int32 [tokens, 2]: the ids on each side before subsampling; empty with no near head
    noise: np.ndarray  # int32 word ids, drawn for these tokens


class Inputs(NamedTuple):
    table: View
    subwords: Subwords
    ring: Ring


class Scratch(NamedTuple):
    contexts: np.ndarray  # row addresses, for up to OUTPUTS windows
    outputs: np.ndarray  # row addresses
    zero: np.ndarray  # a row that pads a block
    scores: np.ndarray
    pulls: np.ndarray
    loss: np.ndarray  # over measured windows: summed loss, predictions, logistic terms


def new_scratch(window: int, negatives: int, dim: int) -> Scratch:
    contexts = np.zeros((OUTPUTS, 2 * window + 1), np.int64)
    outputs = np.zeros(negatives + _LONGEST_PATH + OUTPUTS, np.int64)
    scores, pulls = (np.zeros((INPUTS, NARROW_LANES), np.float32) for _ in range(2))
    return Scratch(contexts, outputs, aligned_table(1, dim), scores, pulls, np.zeros(3))


@inlined
def slide(inputs: Inputs, tokens: np.ndarray, at: int, window: int, start: int, stop: int) -> None:
    """Move the window to position `at`: prefetch the word that comes next and, with n-grams, compose the word that
    enters and update the one that leaves. Only positions from `start` up to `stop` are touched."""
    view, subwords, ring = inputs
    words, leaving, entering = pointer(tokens), at - window - 1, at + window
    if len(subwords.rows) == 0:
        if start <= entering + 3 < stop:
            prefetch_row(row_of(view, words[entering + 3]), row_bytes_of(view))
        return
    if start <= entering + 1 < stop:
        prefetch_word(view, subwords, words[entering + 1])
    if start <= leaving < stop:
        close_slot(view, subwords, words[leaving], ring, leaving)
    if start <= entering < stop:
        open_slot(view, subwords, words[entering], ring, entering)


@inlined
def pace_at(plan: Pass, share: float) -> Pace:
    first, last = plan.first, plan.last
    return Pace(first.rate + (last.rate - first.rate) * share, first.gain + (last.gain - first.gain) * share)


@inlined
def reach_of(plan: Pass, step: int) -> int:
    return 1 + below(random_bits(plan.seed, step), plan.window) if plan.shrink_windows else plan.window


@inlined
def sentence_of(text: Text, position: int, earlier: int) -> int:
    while pointer(text.bounds)[earlier + 1] <= position:
        earlier += 1
    return earlier


@inlined
def input_row(inputs: Inputs, text: Text, position: int) -> int:
    """The address of the row that stands for a position within the window."""
    if len(inputs.subwords.rows):
        return slot_of(inputs.ring, position)
    return row_of(inputs.table, pointer(text.tokens)[position])


@inlined
def list_contexts(inputs: Inputs, text: Text, sentence: int, position: int, reach: int, rows: np.ndarray) -> int:
    """Put the context rows' addresses in `rows`, and return their number."""
    first = max(position - reach, pointer(text.bounds)[sentence])
    count = min(position + reach + 1, pointer(text.bounds)[sentence + 1]) - first - 1
    for index in range(count):
        rows[index] = input_row(inputs, text, first + index + (first + index >= position))
    return count


@inlined
def predict(
    inputs: np.ndarray, count: int, outputs: int, labels: int, pace: Pace, measure: bool, scratch: Scratch
) -> None:
    """Train `count` input rows against the first `outputs` of `scratch.outputs`, a block at a time."""
    rows, row_bytes = pointer(scratch.outputs), 4 * scratch.zero.shape[1]
    for padding in range(outputs, outputs + OUTPUTS):
        rows[padding] = address(scratch.zero)
    for at in range(0, outputs, OUTPUTS):
        block, used = block_at(rows, at), (1 << min(OUTPUTS, outputs - at)) - 1
        goal = goal_of(pace, used, labels)
        for first in range(0, count, INPUTS):
            taken = min(INPUTS, count - first)
            update(inputs, first, taken, block, goal, row_bytes, scratch.scores, scratch.pulls)
            if measure:
                add_loss(scratch.loss, scratch.scores, taken, used, labels)
        labels >>= OUTPUTS
