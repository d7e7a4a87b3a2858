"""The token stream as pools: row groups from all over the corpus, read together so that a batch mixes their text."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wvcore.core import grouped_by_size
from wvcore.corpus.shards import Fragments, Pack, Shard, offsets_of
from wvcore.corpus.transforms.holdout import LONGEST_WHOLE_DOCUMENT
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.training.token_stream import Order, Unit

_POOL_TOKENS = 1 << 20
_OPEN_POOLS = 4

Groups = tuple[Unit, ...]


class Pool(NamedTuple):
    """A passage is the tokens that one pair is drawn from: a document, a line of a long one, or a history."""

    tokens: np.ndarray  # int32 vocabulary ids
    bounds: np.ndarray  # of the passages, each of which has at least two tokens


def _document_bounds(fragments: Fragments) -> np.ndarray:
    """A text file is one document, however many articles it holds. So each sentence of a long one stands alone."""
    starts = np.diff(fragments.documents, prepend=-1) > 0
    document = np.cumsum(starts) - 1
    is_long = np.bincount(document, fragments.lengths)[document] > LONGEST_WHOLE_DOCUMENT
    return fragments.offsets[np.append(starts | (is_long & ~fragments.continues), True)]


class Pools:
    def __init__(self, packs: Sequence[Pack], vocabulary: Vocabulary, seed: int, of_documents: bool) -> None:
        self._order, self._vocabulary, self._of_documents = Order(packs, seed), vocabulary, of_documents
        self._ids_of = functools.lru_cache(self._order.open_shards)(self._read_ids)
        self.read = functools.lru_cache(_OPEN_POOLS)(self._read)

    def groups(self, epoch: int) -> list[Groups]:
        """Each pool's row groups. The last pool takes the remainder, and a small corpus is the same pool each epoch."""
        pools = list(grouped_by_size(self._order.units(epoch), lambda unit: unit.tokens, _POOL_TOKENS))
        if pools[1:] and sum(unit.tokens for unit in pools[-1]) < _POOL_TOKENS:
            pools[-2:] = [pools[-2] + pools[-1]]
        return [tuple(sorted(pool, key=lambda unit: unit.number)) for pool in pools]

    def _read(self, groups: Groups) -> Pool:
        tokens, lengths = zip(*map(self._passages, groups), strict=True)
        return Pool(np.concatenate(tokens), offsets_of(np.concatenate(lengths)))

    def _passages(self, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        fragments = unit.shard.group(unit.group)
        tokens = self._ids_of(unit.shard).take(fragments.ids)
        bounds = _document_bounds(fragments) if self._of_documents else fragments.sentence_offsets()
        lengths = np.diff(bounds - np.searchsorted(np.flatnonzero(tokens < 0), bounds))
        return tokens[tokens >= 0][np.repeat(lengths > 1, lengths)], lengths[lengths > 1]

    def _read_ids(self, shard: Shard) -> np.ndarray:
        return self._vocabulary.ids_of(shard.words()["word"])
