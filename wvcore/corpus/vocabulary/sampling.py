"""How often each word is kept as a token, and how often it is drawn as noise."""

import numpy as np
import pyarrow as pa

from wvcore.core import Record, Runner, Stage
from wvcore.core.parquet import part_file, read_table, write_table
from wvcore.corpus.vocabulary.word_counts import VocabularyStage

# Names `default_sample` in a key: change it with the rule.
DEFAULT_RULE = "default-2"
# sqrt(r) + r reaches 1 at this r, so a word is thinned only once its frequency passes sample / _UNTHINNED.
_UNTHINNED = (3 - 5**0.5) / 2


def default_sample(counts: np.ndarray) -> float:
    """3e-5, raised until it spares the rarest third of the text, and every word seen under about 500 times."""
    tokens = int(counts.sum())
    spared_count = counts[np.searchsorted(np.cumsum(counts), tokens * 2 / 3)]
    return float(max(3e-5, _UNTHINNED * max(spared_count, 500) / tokens))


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
        write_table(
            part_file(self.location), pa.table({"id": ids, "keep_probability": keep, "noise_probability": noise})
        )
        return {"sample": sample, "kept_share": float((keep * counts).sum() / counts.sum())}
