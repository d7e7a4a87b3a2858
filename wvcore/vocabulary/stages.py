"""The stages that write OUT/vocab and OUT/sampling."""

from functools import partial

import numpy as np
import pyarrow as pa

from wvcore.errors import UserError, WvError
from wvcore.runner import Runner
from wvcore.settings.vocabulary import VocabularySettings
from wvcore.shards.packs import batches_of
from wvcore.shards.stages import CorpusStage
from wvcore.storage.parquet import read_table, write_table
from wvcore.storage.records import Record
from wvcore.storage.stage import Stage
from wvcore.vocabulary.counting import by_rank, merge_counts, split_counts
from wvcore.vocabulary.sampling import DEFAULT_RULE, default_sample, keep_probability, noise_probability
from wvcore.vocabulary.table import PART, Vocabulary

_ENTRIES_PER_TASK = 4_000_000
_ENTRIES_PER_PARTITION = 10_000_000


class VocabularyStage(Stage):
    def __init__(
        self, corpus: CorpusStage, settings: VocabularySettings, name: str = "vocab", may_be_empty: bool = False
    ) -> None:
        super().__init__(name, corpus.out, "vocab", [corpus], settings.model_dump() | {"may_be_empty": may_be_empty})
        self.corpus, self.settings, self._may_be_empty = corpus, settings, may_be_empty

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.read(self.location)

    def build(self, runner: Runner) -> Record:
        shards = [shard for pack in self.corpus.packs() for shard in pack.shards]
        tokens, entries = sum(shard.tokens for shard in shards), sum(shard.word_count for shard in shards)
        if not tokens:
            raise UserError("The input has no words in it. See what is read with `wv check`.")
        tasks = batches_of(shards, lambda shard: shard.word_count, min(_ENTRIES_PER_TASK, entries / runner.slots))
        partitions = min(1 << 16, max(min(runner.slots, len(tasks)), entries // _ENTRIES_PER_PARTITION))
        merge = partial(merge_counts, **self.settings.model_dump())
        parts = runner.shuffle(self.name, partial(split_counts, partitions=partitions), tasks, merge, partitions)
        if (counted := sum(part.tokens for part in parts)) != tokens:
            raise WvError(f"The shards hold {tokens:,} tokens, but {counted:,} were counted. Delete {self.out}/tokens.")

        table = by_rank(pa.concat_tables(part.frequent for part in parts), self.settings.max_size)
        if not len(table) and not self._may_be_empty:
            raise UserError(
                f"The vocabulary is empty: no word occurs {self.settings.min_count} times among the {tokens:,} tokens "
                f"(the most is {max(part.highest_count for part in parts)}). Add text, or lower vocab.min_count."
            )
        ids, counts = np.arange(len(table), dtype=np.int32), table["count"].to_numpy()
        write_table(self.location / PART, pa.table({"id": ids, "word": table["word"].cast("string"), "count": counts}))
        distinct, kept = sum(part.distinct_words for part in parts), int(counts.sum())
        dropped = {"dropped_words": distinct - len(table), "dropped_tokens": tokens - kept}
        return {"summary": {"words": len(table), "tokens": kept, "distinct_words": distinct, **dropped}}


class SamplingStage(Stage):
    """A few operations on one column of counts, so it runs on the driver and never starts Spark."""

    needs_cluster = False

    def __init__(self, vocabulary: VocabularyStage, sample: float | None, noise_power: float) -> None:
        settings = {"sample": DEFAULT_RULE if sample is None else sample, "noise_power": noise_power}
        super().__init__("sampling", vocabulary.out, "sampling", [vocabulary], settings)
        self._vocabulary, self._sample, self._noise_power = vocabulary, sample, noise_power

    def probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """(keep, noise), by id."""
        table = read_table(self.location / PART)
        return table["keep_probability"].to_numpy(), table["noise_probability"].to_numpy()

    def build(self, runner: Runner) -> Record:
        counts = self._vocabulary.vocabulary().counts
        sample = default_sample(counts) if self._sample is None else self._sample
        keep, noise = keep_probability(counts, sample), noise_probability(counts, self._noise_power)
        ids = np.arange(len(counts), dtype=np.int32)
        write_table(self.location / PART, pa.table({"id": ids, "keep_probability": keep, "noise_probability": noise}))
        return {"sample": sample, "kept_share": float((keep * counts).sum() / counts.sum())}
