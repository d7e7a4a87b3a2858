"""Subsampling and noise: how often each word is kept or drawn, the stage that stores that, and the thinning itself."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wvcore.core import Record, Runner, Stage
from wvcore.core.parquet import part_file, read_table, write_table
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.kernels import inlined, kernel, pointer
from wvcore.kernels.random import random_bits, thresholds

# Names `default_sample` in a key: change it with the rule.
DEFAULT_RULE = "default-3"
# sqrt(r) + r reaches 1 at this r, so a word is thinned only once its frequency passes sample / _UNTHINNED.
_UNTHINNED = (3 - 5**0.5) / 2
_LEADING_WORDS = 100
# Neighbours that have no id.
RARE_WORD, LINE_END = -1, -2


class Thinned(NamedTuple):
    tokens: np.ndarray  # int32 vocabulary ids
    bounds: np.ndarray  # of the sentences
    neighbours: np.ndarray  # int32 [tokens, 2]: the ids to the left and right before thinning, if they were asked for


def is_prose(counts: np.ndarray) -> bool:
    """Whether token lists hold language and not a log. In most languages, ten words make up a tenth of the text."""
    return len(counts) >= 1000 and counts[:10].sum() > 0.1 * counts.sum()


def default_sample(counts: np.ndarray) -> float:
    """2e-5, raised until it spares the rarer 40% of the text, and every word seen under about 500 times.

    The text is taken without its 100 most frequent words, or the top half of a smaller vocabulary.
    Otherwise padding, or any flood of a few tokens, would raise the threshold until it was spared itself.
    """
    rest = counts[min(_LEADING_WORDS, len(counts) // 2) :]
    spared_count = rest[np.searchsorted(np.cumsum(rest), 0.6 * rest.sum())]
    return float(max(2e-5 * rest.sum(), _UNTHINNED * max(spared_count, 500)) / counts.sum())


def keep_probability(counts: np.ndarray, sample: float) -> np.ndarray:
    """sqrt(t/f) + t/f for frequency f, as in word2vec. A `sample` of 0 keeps every token."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1.0)


def noise_probability(counts: np.ndarray, power: float) -> np.ndarray:
    weights = counts.astype(np.float64) ** power
    return weights / weights.sum()


class SamplingStage(Stage):
    """A few operations on one column of counts, so it runs on the driver and never starts Spark."""

    algorithm_version = 1
    needs_cluster = False

    def __init__(self, vocabulary: VocabularyStage, sample: float | None, noise_power: float) -> None:
        settings = {"sample": DEFAULT_RULE if sample is None else sample, "noise_power": noise_power}
        super().__init__("sampling", vocabulary.out, "sampling", [vocabulary], settings)
        self._vocabulary, self._sample, self._noise_power = vocabulary, sample, noise_power

    def probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """(keep, noise), by id."""
        table = read_table(part_file(self.location))
        return table["keep_probability"].to_numpy(), table["noise_probability"].to_numpy()

    def build(self, runner: Runner) -> Record:
        counts = self._vocabulary.vocabulary().counts
        sample = default_sample(counts) if self._sample is None else self._sample
        keep, noise = keep_probability(counts, sample), noise_probability(counts, self._noise_power)
        ids = np.arange(len(counts), dtype=np.int32)
        columns = {"id": ids, "keep_probability": keep, "noise_probability": noise}
        write_table(part_file(self.location), pa.table(columns))
        return {"sample": sample, "kept_share": float((keep * counts).sum() / counts.sum())}


def keep_table(ids: np.ndarray, keep_probability: np.ndarray) -> np.ndarray:
    """For each of a shard's words, given its vocabulary id or -1: int32 [id, threshold below which it is kept]."""
    return np.column_stack([ids.astype(np.int32), thresholds(keep_probability[ids]).view(np.int32)])


@inlined
def _word_at(ids: np.ndarray, table: np.ndarray, position: int) -> int:
    return pointer(table)[2 * np.int64(pointer(ids)[position])]


@kernel
def _subsample(
    ids: np.ndarray, offsets: np.ndarray, order: np.ndarray, table: np.ndarray, seed: int, into: Thinned
) -> None:
    tokens, neighbours, kept = pointer(into.tokens), pointer(into.neighbours), 0
    for index, sentence in enumerate(order):
        left, stop = LINE_END, offsets[sentence + 1]
        for position in range(offsets[sentence], stop):
            word = tokens[kept] = _word_at(ids, table, position)
            threshold = np.uint32(pointer(table)[2 * np.int64(pointer(ids)[position]) + 1])
            if len(into.neighbours):
                neighbours[2 * kept], left = left, word
                neighbours[2 * kept + 1] = _word_at(ids, table, position + 1) if position + 1 < stop else LINE_END
            kept += int((word >= 0) & (np.uint32(random_bits(seed, position)) <= threshold))
        into.bounds[index + 1] = kept


def subsample(
    ids: np.ndarray, offsets: np.ndarray, order: np.ndarray, table: np.ndarray, seed: int, neighbours: bool = False
) -> Thinned:
    """The sentences in `order`, less rare words and subsampled tokens.

    Whether a token is kept depends on `seed` and on its position in `ids` alone.
    """
    tokens, bounds = np.empty(len(ids), np.int32), np.zeros(len(order) + 1, np.int64)
    beside = np.empty((len(ids) if neighbours else 0, 2), np.int32)
    ids = ids.view()
    ids.flags.writeable = False
    _subsample(ids, offsets, order, table, seed, Thinned(tokens, bounds, beside))
    return Thinned(tokens[: bounds[-1]], bounds, beside[: bounds[-1]])
