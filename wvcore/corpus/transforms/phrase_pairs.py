"""The tasks that count adjacent pairs, and the scores that pick phrases among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wvcore.core import Location, grouped_by_size
from wvcore.core.parquet import part_file, read_table
from wvcore.corpus.shards import Pack, Shard
from wvcore.corpus.transforms.settings import PhraseSettings
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.kernels.strings import hash_spans, spans_of
from wvcore.text.phrases import pair_ids, pair_keys

Block = tuple[np.ndarray, np.ndarray]  # rising pair keys, and their counts

PAIRS_AT_ONCE = 1 << 24
_RARE = np.uint32(1 << 31)


def _word_ids(shard: Shard, vocabulary: Vocabulary) -> np.ndarray:
    """Mikolov's score counts all distinct pairs, so a word outside the vocabulary gets a hash as its id."""
    words = shard.words()["word"]
    ids = vocabulary.ids_of(words)
    hashed = (hash_spans(*spans_of(words)) >> np.uint64(33)).astype(np.uint32) | _RARE
    return np.where(ids >= 0, ids.view(np.uint32), hashed)


def _adjacent_pairs(pack: Pack, vocabulary: Vocabulary) -> Iterator[np.ndarray]:
    last = np.zeros(1, np.uint32)
    for shard in pack.shards:
        word_ids = _word_ids(shard, vocabulary)
        for fragments in shard.groups():
            ids = np.concatenate([last, word_ids[fragments.ids]])
            yield np.delete(pair_keys(ids[:-1], ids[1:]), fragments.offsets[:-1][~fragments.continues])
            last = ids[-1:]


def _firsts(rising: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, rising[1:] != rising[:-1]))


def _deal(keys: np.ndarray, partitions: int) -> Iterator[tuple[int, Block]]:
    if not len(keys):
        return
    keys.sort()
    firsts = _firsts(keys)
    keys, counts = keys[firsts], np.diff(firsts, append=len(keys)).astype(np.int32)
    edges = np.arange(partitions, dtype=np.uint64) * np.uint64((2**64 - 1) // partitions)
    bounds = np.append(np.searchsorted(keys, edges), len(keys))
    for partition in np.flatnonzero(np.diff(bounds)):
        part = slice(bounds[partition], bounds[partition + 1])
        yield int(partition), (keys[part], counts[part])


def split_pairs(packs: Sequence[Pack], vocabulary: Location, partitions: int) -> Iterator[tuple[int, Block]]:
    words = Vocabulary.read(vocabulary)
    for held in grouped_by_size((keys for pack in packs for keys in _adjacent_pairs(pack, words)), len, PAIRS_AT_ONCE):
        yield from _deal(np.concatenate(held), partitions)


def scores(score: str, min_count: int, pairs: np.ndarray, products: np.ndarray, tokens: int, types: int) -> np.ndarray:
    """`products` are the two words' counts multiplied. `types` counts distinct words and pairs, as gensim does."""
    if score == "mikolov":
        return (pairs - min_count) / products * types
    return np.log(pairs / products * tokens) / -np.log(pairs / tokens)


@dataclass(frozen=True)
class Candidates:
    left: np.ndarray
    right: np.ndarray
    counts: np.ndarray
    distinct_pairs: int  # in the partition, candidates or not


def merge_pairs(
    partition: int, blocks: Iterator[Block], vocabulary: Location, settings: PhraseSettings, tokens: int
) -> Candidates:
    """Keep the pairs that could pass. The number of types is not known yet, but is below twice the tokens."""
    keys, counts = np.zeros(0, np.uint64), np.zeros(0, np.int64)
    if received := list(blocks):
        keys, counts = (np.concatenate(column) for column in zip(*received, strict=True))
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = _firsts(keys)
        keys, counts = keys[firsts], np.add.reduceat(counts[order], firsts, dtype=np.int64)
    frequent = np.flatnonzero(counts >= settings.min_count)
    left, right = pair_ids(keys[frequent])
    known = (left | right) < _RARE
    left, right, counts = left[known], right[known], counts[frequent[known]]
    word_counts = read_table(part_file(vocabulary), ["count"])["count"].to_numpy().astype(np.float64)
    products = word_counts[left] * word_counts[right]
    kept = scores(settings.score, settings.min_count, counts, products, tokens, 2 * tokens) > settings.cutoff
    return Candidates(left[kept], right[kept], counts[kept], len(keys))
