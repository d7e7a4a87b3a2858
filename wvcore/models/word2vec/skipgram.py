"""Skip-gram: each context row of a window predicts the centre word."""

from wvcore.kernels import kernel, pointer
from wvcore.models.word2vec.hot_rows import WINDOWS_BETWEEN_MERGES, View, merge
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


@kernel
def train_skipgram(text: Text, plan: Pass, inputs: Inputs, outputs: View, targets: Targets, scratch: Scratch) -> None:
    tokens, contexts = text.tokens, pointer(scratch.contexts)
    sentence, until_measured = 0, 0
    end = len(tokens) + plan.window + 1  # by then the last slot has closed
    for position in range(-plan.window, end + 1):
        if (position + plan.window) % WINDOWS_BETWEEN_MERGES == 0 or position == end:
            merge(inputs.table, plan.thread_share)
            merge(outputs, plan.thread_share)
        slide(inputs, tokens, position, plan.window, 0, len(tokens))
        if not 0 <= position < len(tokens):
            continue
        sentence = sentence_of(text, position, sentence)
        count = list_contexts(inputs, text, sentence, position, reach_of(plan, position), contexts)
        if count == 0:
            continue
        listed, labels = list_outputs(outputs, targets, text, position, pointer(scratch.outputs))
        predict(contexts, count, listed, labels, pace_at(plan, position / len(tokens)), until_measured == 0, scratch)
        if until_measured == 0:
            scratch.loss[1] += count
        until_measured = (until_measured or plan.measure_every) - 1
