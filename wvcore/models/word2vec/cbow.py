"""CBOW: the mean of a window's context rows predicts the centre word.

One mean is too little work to keep a processor busy. So the unit is cut into six stretches, and a step takes one
window from each. The six share their noise words, which makes a small matrix product as in skip-gram, and lie far
enough apart to share no context word.
"""

from typing import NamedTuple

import numpy as np

from wvcore.core import ceil_div
from wvcore.kernels import address, inlined, kernel, pointer
from wvcore.kernels.rows import aligned_table, average, prefetch_row, spread
from wvcore.models.word2vec.hot_rows import WINDOWS_BETWEEN_MERGES, View, merge, row_bytes_of, row_of
from wvcore.models.word2vec.near import Near, join_batch, train_batch
from wvcore.models.word2vec.step import OUTPUTS, Pace, add_loss, block_at, goal_of, update_pairs
from wvcore.models.word2vec.subwords import ring_slots
from wvcore.models.word2vec.targets import Targets, prefetch_target
from wvcore.models.word2vec.windows import (
    Inputs,
    Pass,
    Scratch,
    Text,
    input_row,
    list_contexts,
    pace_at,
    predict,
    reach_of,
    sentence_of,
    slide,
)

STRETCHES = OUTPUTS


class WindowBatch(NamedTuple):
    """The six windows that one step trains."""

    starts: np.ndarray  # by stretch: its first position, and one more for the end of the last
    sentences: np.ndarray  # by stretch: the sentence that it has reached
    centres: np.ndarray  # by window: its word
    counts: np.ndarray  # by window: its context rows
    means: np.ndarray  # by window: the address of its mean; the next row is a copy of it
    rows: np.ndarray  # the memory behind `means`


def stretch_length(tokens: int, window: int) -> int:
    """A sixth of the tokens, rounded up to a window's span plus whole rings, so that no two stretches share a slot."""
    span, ring = 2 * window + 2, ring_slots(window, STRETCHES)
    beyond_span = max(0, ceil_div(tokens, STRETCHES) - span)
    return span + ceil_div(beyond_span, ring) * ring


def new_batch(dim: int) -> WindowBatch:
    rows = aligned_table(2 * STRETCHES, dim)
    starts, sentences, centres, counts = np.zeros((4, STRETCHES + 1), np.int64)
    means = rows.ctypes.data + 2 * rows.strides[0] * np.arange(STRETCHES)
    return WindowBatch(starts, sentences, centres, counts, means, rows)


@inlined
def _contexts_of(scratch: Scratch, window: int) -> np.ndarray:
    return pointer(scratch.contexts[window])


@inlined
def _predict_own(
    windows: int, outputs: View, targets: Targets, pace: Pace, measure: bool, batch: WindowBatch, scratch: Scratch
) -> None:
    """Train each mean against its own centre word, or against each node of that word's Huffman path in turn."""
    rows, offsets, depth = pointer(scratch.outputs), pointer(targets.path_offsets), 0
    while depth == 0 or targets.negatives == 0:
        used = labels = 0
        for window in range(STRETCHES):
            word, rows[window] = pointer(batch.centres)[window], address(scratch.zero)
            if window < windows and targets.negatives:
                rows[window], used, labels = row_of(outputs, word), used | 1 << window, labels | 1 << window
            elif window < windows and offsets[word] + depth < offsets[word + 1]:
                rows[window] = row_of(outputs, pointer(targets.path_nodes)[offsets[word] + depth])
                used, labels = used | 1 << window, labels | (pointer(targets.path_labels)[word] >> depth & 1) << window
        if used == 0:
            return
        means, goal = block_at(pointer(batch.means), 0), goal_of(pace, used, labels)
        update_pairs(means, block_at(rows, 0), goal, row_bytes_of(outputs), scratch.scores, scratch.pulls)
        if measure:
            add_loss(scratch.loss, scratch.scores, 1, used, labels)
        depth += 1


@inlined
def _gather(
    text: Text,
    plan: Pass,
    step: int,
    inputs: Inputs,
    outputs: View,
    targets: Targets,
    batch: WindowBatch,
    scratch: Scratch,
) -> int:
    """Move each stretch on to `step`, and average the contexts there. Returns how many windows have any."""
    tokens, row_bytes, reach, windows = text.tokens, row_bytes_of(outputs), reach_of(plan, step), 0
    for stretch in range(STRETCHES):
        start, stop = pointer(batch.starts)[stretch], pointer(batch.starts)[stretch + 1]
        if start == stop:
            break
        position = start + step
        slide(inputs, tokens, position, plan.window, max(start - plan.window, 0), min(stop + plan.window, len(tokens)))
        if not start <= position < stop:
            continue
        prefetch_target(outputs, targets, pointer(tokens)[min(position + 1, stop - 1)])
        sentence = pointer(batch.sentences)[stretch] = sentence_of(text, position, pointer(batch.sentences)[stretch])
        count = list_contexts(inputs, text, sentence, position, reach, _contexts_of(scratch, windows))
        if count:
            pointer(batch.centres)[windows], pointer(batch.counts)[windows] = pointer(tokens)[position], count
            mean = pointer(batch.means)[windows]
            average(_contexts_of(scratch, windows), count, mean, mean + row_bytes, row_bytes)
            windows += 1
    return windows


@inlined
def _train_near(
    text: Text, step: int, inputs: Inputs, near: Near, pace: Pace, batch: WindowBatch, scratch: Scratch
) -> None:
    count = 0
    for stretch in range(STRETCHES):
        position = pointer(batch.starts)[stretch] + step
        if position < pointer(batch.starts)[stretch + 1]:
            count = join_batch(near, count, text, position, input_row(inputs, text, position))
    train_batch(near, count, pace, scratch)


@kernel
def train_cbow(
    text: Text,
    plan: Pass,
    inputs: Inputs,
    outputs: View,
    targets: Targets,
    near: Near,
    scratch: Scratch,
    batch: WindowBatch,
    length: int,
) -> None:
    """`length` is the `stretch_length`."""
    for stretch in range(STRETCHES + 1):
        batch.starts[stretch], batch.sentences[stretch] = min(stretch * length, len(text.tokens)), 0
    row_bytes, noise, negatives = row_bytes_of(outputs), pointer(text.noise), targets.negatives
    until_measured = 0
    end = length + 2 * plan.window + 1  # by then the last slot has closed
    for step in range(-2 * plan.window, end + 1):
        if (step + 2 * plan.window) % (WINDOWS_BETWEEN_MERGES // STRETCHES) == 0 or step == end:
            merge(inputs.table, plan.thread_share)
            merge(outputs, plan.thread_share)
            merge(near.table, plan.thread_share)
        windows = _gather(text, plan, step, inputs, outputs, targets, batch, scratch)
        pace, measure = pace_at(plan, step / length), until_measured == 0
        if near.weight and step >= 0:
            _train_near(text, step, inputs, near, pace, batch, scratch)
        if windows == 0:
            continue
        _predict_own(windows, outputs, targets, pace, measure, batch, scratch)
        for negative in range(negatives):
            pointer(scratch.outputs)[negative] = row_of(outputs, noise[step * negatives + negative])
            prefetch_row(row_of(outputs, noise[(step + 1) * negatives + negative]), row_bytes)
        predict(pointer(batch.means), windows, negatives, 0, pace, measure, scratch)
        for window in range(windows):
            # The mean moves by 1/count of a move in one context row, so each row takes that share of its gradient.
            mean = pointer(batch.means)[window]
            spread(_contexts_of(scratch, window), pointer(batch.counts)[window], mean, mean + row_bytes, row_bytes)
        if measure:
            scratch.loss[1] += windows
        until_measured = (until_measured or plan.measure_every) - 1
