"""Skip-gram: each context row of a window predicts the centre word."""

from wvcore.kernels import inlined, kernel, pointer
from wvcore.kernels.rows import prefetch_row
from wvcore.models.word2vec.hot_rows import WINDOWS_BETWEEN_MERGES, View, merge, row_bytes_of, row_of
from wvcore.models.word2vec.near import Near, join_batch, train_batch
from wvcore.models.word2vec.step import OUTPUTS, Pace
from wvcore.models.word2vec.subwords import close_slot, open_slot, prefetch_word, slot_of
from wvcore.models.word2vec.targets import Targets, list_outputs
from wvcore.models.word2vec.windows import (
    Inputs,
    Pass,
    Scratch,
    Text,
    list_contexts,
    pace_at,
    predict,
    reach_of,
    sentence_of,
    slide,
)


@inlined
def _train_near(text: Text, step: int, inputs: Inputs, near: Near, pace: Pace, scratch: Scratch) -> None:
    """One position from each sixth of the text. They lie outside the window, so with n-grams they are composed here."""
    (view, subwords, ring), tokens = inputs, pointer(text.tokens)
    positions, count = range(step, len(text.tokens), (len(text.tokens) + OUTPUTS - 1) // OUTPUTS), 0
    for slot, position in enumerate(positions):
        coming = tokens[min(position + 1, len(text.tokens) - 1)]
        if len(subwords.rows):
            prefetch_word(view, subwords, coming)
            open_slot(view, subwords, tokens[position], ring, slot)
        else:
            prefetch_row(row_of(view, coming), row_bytes_of(view))
        row = slot_of(ring, slot) if len(subwords.rows) else row_of(view, tokens[position])
        count = join_batch(near, count, text, position, row)
    train_batch(near, count, pace, scratch)
    if len(subwords.rows):
        for slot, position in enumerate(positions):
            close_slot(view, subwords, tokens[position], ring, slot)


@kernel
def train_skipgram(
    text: Text, plan: Pass, inputs: Inputs, outputs: View, targets: Targets, near: Near, scratch: Scratch, apart: Inputs
) -> None:
    """`apart` is `inputs` with another ring of slots, in which the near head composes words from their n-grams."""
    tokens, contexts = text.tokens, pointer(scratch.contexts)
    sentence, until_measured = 0, 0
    end = len(tokens) + plan.window + 1  # by then the last slot has closed
    for position in range(-plan.window, end + 1):
        if (position + plan.window) % WINDOWS_BETWEEN_MERGES == 0 or position == end:
            merge(inputs.table, plan.thread_share)
            merge(outputs, plan.thread_share)
            merge(near.table, plan.thread_share)
        slide(inputs, tokens, position, plan.window, 0, len(tokens))
        if not 0 <= position < len(tokens):
            continue
        pace = pace_at(plan, position / len(tokens))
        if near.weight and position % OUTPUTS == 0:
            _train_near(text, position // OUTPUTS, apart, near, pace, scratch)
        sentence = sentence_of(text, position, sentence)
        count = list_contexts(inputs, text, sentence, position, reach_of(plan, position), contexts)
        if count == 0:
            continue
        listed, labels = list_outputs(outputs, targets, text, position, pointer(scratch.outputs))
        predict(contexts, count, listed, labels, pace, until_measured == 0, scratch)
        if until_measured == 0:
            scratch.loss[1] += count
        until_measured = (until_measured or plan.measure_every) - 1
