"""The tasks that add up the shards' word lists."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wvcore.kernels.strings import StringTable, hash_spans, spans_of
from wvcore.shards.packs import Shard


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
    order = np.argsort(homes.astype(np.uint16), kind="stable")
    bounds = np.searchsorted(homes[order], np.arange(partitions + 1, dtype=np.uint64))
    for partition in np.flatnonzero(np.diff(bounds)):
        yield int(partition), table.take(order[bounds[partition] : bounds[partition + 1]])


def by_rank(table: pa.Table, max_size: int | None) -> pa.Table:
    """Falling count, ties by the word's UTF-8 bytes."""
    return table.sort_by([("count", "descending"), ("word", "ascending")]).slice(0, max_size)


@dataclass(frozen=True)
class Counted:
    frequent: pa.Table
    distinct_words: int
    tokens: int
    highest_count: int


def merge_counts(partition: int, blocks: Iterator[pa.Table], min_count: int, max_size: int | None) -> Counted:
    table = _add_up(blocks)
    counts = table["count"].to_numpy()
    frequent = table.filter(counts >= min_count)
    if max_size is not None and len(frequent) > max_size:
        # A slice would carry the whole table's buffers to the driver.
        frequent = by_rank(frequent, None).take(np.arange(max_size))
    return Counted(frequent, len(table), int(counts.sum()), int(counts.max(initial=0)))
