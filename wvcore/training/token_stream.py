"""The token stream: row groups in a seeded order, mapped to the vocabulary and subsampled."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wvcore.corpus.shards import Pack, Shard
from wvcore.corpus.vocabulary.sampling import Thinned, keep_table, subsample
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.kernels.random import permute

# Row groups are shuffled among shards whose id maps (8 bytes a word) fit in this, so memory does not follow the corpus.
_MAP_BYTES = 160 << 20
_PLENTY, _MOST_GROUPS = 64, 4


class Unit(NamedTuple):
    """One row group, or a few in a row."""

    number: int
    shard: Shard
    group: int
    groups: int = 1

    @property
    def tokens(self) -> int:
        return sum(self.shard.group_tokens[self.group : self.group + self.groups])


def groups_per_unit(packs: Sequence[Pack]) -> int:
    """Each unit costs half a millisecond under the interpreter lock. So a large corpus gets longer units."""
    groups = sum(len(shard.group_tokens) for pack in packs for shard in pack.shards)
    return max(1, min(groups // _PLENTY, _MOST_GROUPS))


def _units_of(shard: Shard, first_number: int, longest: int) -> list[Unit]:
    groups = len(shard.group_tokens)
    starts = enumerate(range(0, groups, longest), first_number)
    return [Unit(number, shard, start, min(longest, groups - start)) for number, start in starts]


class Order:
    """The order in which each epoch visits the units."""

    def __init__(self, packs: Sequence[Pack], seed: int, longest: int = 1) -> None:
        self._seed, number = seed, 0
        self._by_shard: list[list[Unit]] = []
        for shard in (shard for pack in packs for shard in pack.shards):
            self._by_shard.append(_units_of(shard, number, longest))
            number += len(self._by_shard[-1])
        self.open_shards = max(2, _MAP_BYTES // max(8 * units[0].shard.word_count for units in self._by_shard))

    def units(self, epoch: int) -> list[Unit]:
        random = np.random.default_rng([self._seed, epoch])
        shards, ordered = random.permutation(len(self._by_shard)), []
        for start in range(0, len(shards), self.open_shards):
            pool = [unit for shard in shards[start : start + self.open_shards] for unit in self._by_shard[shard]]
            ordered += [pool[index] for index in random.permutation(len(pool))]
        return ordered


class Reader:
    def __init__(self, vocabulary: Vocabulary, keep_probability: np.ndarray, open_shards: int) -> None:
        self._vocabulary, self._keep_probability = vocabulary, keep_probability
        self._table_of = functools.lru_cache(open_shards)(self._read_table)

    def read(self, unit: Unit, order_seed: int, keep_seed: int, neighbours: bool = False) -> Thinned:
        """The unit's sentences, shuffled."""
        fragments = unit.shard.group(unit.group, unit.groups)
        offsets = fragments.sentence_offsets()
        permute(order_seed, order := np.empty(len(offsets) - 1, np.int64))
        return subsample(fragments.ids, offsets, order, self._table_of(unit.shard), keep_seed, neighbours)

    def _read_table(self, shard: Shard) -> np.ndarray:
        return keep_table(self._vocabulary.ids_of(shard.words()["word"]), self._keep_probability)
