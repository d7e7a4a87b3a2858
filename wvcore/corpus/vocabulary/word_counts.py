"""The vocabulary stage: add up the shards' word lists, and rank the frequent words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from wvcore.core import Record, Runner, Stage, UserError, WvError, grouped_by_size
from wvcore.core.parquet import part_file, write_table
from wvcore.core.runner import rows_by_partition
from wvcore.corpus.shards import CorpusStage, Shard
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.kernels.strings import StringTable, hash_spans, spans_of

_ENTRIES_PER_TASK = 4_000_000
_ENTRIES_PER_PARTITION = 10_000_000


def _add_up(lists: Iterable[pa.Table]) -> pa.Table:
    words, counts = StringTable(1 << 17), np.zeros(0, np.int64)
    for table in lists:
        ids = words.add(table["word"])
        counts = np.pad(counts, (0, len(words) - len(counts)))
        np.add.at(counts, ids, table["count"].to_numpy())
    return pa.table({"word": words.strings(), "count": counts}).filter(counts > 0)


def split_counts(shards: Sequence[Shard], partitions: int) -> Iterator[tuple[int, pa.Table]]:
    """Combine some shards' counts, and deal the words out by hash."""
    table = _add_up(shard.words() for shard in shards)
    homes = (hash_spans(*spans_of(table["word"])) >> np.uint64(48)) % np.uint64(partitions)
    return ((home, table.take(rows)) for home, rows in rows_by_partition(homes.astype(np.uint16)))


def by_rank(table: pa.Table) -> pa.Table:
    """Falling count, ties by the word's UTF-8 bytes."""
    return table.sort_by([("count", "descending"), ("word", "ascending")])


@dataclass(frozen=True)
class Counted:
    frequent: pa.Table
    distinct_words: int
    tokens: int
    highest_count: int


def _frequent(table: pa.Table, settings: VocabularySettings) -> pa.Table:
    """Those that the settings keep, in any order. Given a share of the words, it keeps all that the whole would."""
    counts = table["count"].to_numpy()
    size = max(int((counts >= settings.min_count).sum()), settings.min_size)
    size = min(size, settings.max_size or size, len(table))
    table = table.filter(counts >= np.partition(counts, -size)[-size]) if size else table.filter(counts < 0)
    # A slice would carry the whole table's buffers to the driver.
    return by_rank(table).take(np.arange(size)) if len(table) > size else table


def merge_counts(partition: int, blocks: Iterator[pa.Table], settings: VocabularySettings) -> Counted:
    table = _add_up(blocks)
    counts = table["count"].to_numpy()
    return Counted(_frequent(table, settings), len(table), int(counts.sum()), int(counts.max(initial=0)))


class VocabularyStage(Stage):
    algorithm_version = 1

    def __init__(
        self, corpus: CorpusStage, settings: VocabularySettings, name: str = "vocab", may_be_empty: bool = False
    ) -> None:
        super().__init__(name, corpus.out, "vocab", [corpus], settings.keyed() | {"may_be_empty": may_be_empty})
        self.corpus, self.settings, self._may_be_empty = corpus, settings, may_be_empty

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.read(self.location)

    def build(self, runner: Runner) -> Record:
        shards = [shard for pack in self.corpus.packs() for shard in pack.shards]
        tokens, entries = sum(shard.tokens for shard in shards), sum(shard.word_count for shard in shards)
        if not tokens:
            raise UserError("The input has no words in it. See what is read with `wv check`.")
        entries_a_task = min(_ENTRIES_PER_TASK, entries / runner.slots)
        tasks = list(grouped_by_size(shards, lambda shard: shard.word_count, entries_a_task))
        partitions = min(1 << 16, max(min(runner.slots, len(tasks)), entries // _ENTRIES_PER_PARTITION))
        merge = partial(merge_counts, settings=self.settings)
        parts = runner.shuffle(self.name, partial(split_counts, partitions=partitions), tasks, merge, partitions)
        if (counted := sum(part.tokens for part in parts)) != tokens:
            raise WvError(f"The shards hold {tokens:,} tokens, but {counted:,} were counted. Delete {self.out}/tokens.")

        table = by_rank(_frequent(pa.concat_tables(part.frequent for part in parts), self.settings))
        if not len(table) and not self._may_be_empty:
            raise UserError(
                f"The vocabulary is empty: no word occurs {self.settings.min_count} times among the {tokens:,} tokens "
                f"(the most is {max(part.highest_count for part in parts)}). Add text, or lower vocab.min_count."
            )
        ids, counts = np.arange(len(table), dtype=np.int32), table["count"].to_numpy()
        columns = {"id": ids, "word": table["word"].cast("string"), "count": counts}
        write_table(part_file(self.location), pa.table(columns))
        distinct, kept = sum(part.distinct_words for part in parts), int(counts.sum())
        dropped = {"dropped_words": distinct - len(table), "dropped_tokens": tokens - kept}
        return {"summary": {"words": len(table), "tokens": kept, "distinct_words": distinct, **dropped}}
