"""Filling a batch with partners: two crops of one passage, or a history and its next item.

Each pair is drawn at an anchor, a position in the pool. Rows are left out of the bags at random, so that no bag can
lean on one of them.
"""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import inlined, kernel, pointer
from wvcore.kernels.random import below, random_bits
from wvcore.models.contrastive.bags import Bags
from wvcore.models.contrastive.pools import Pool
from wvcore.models.contrastive.softmax import Batch

SHORT_CROP, LONG_CROP = (4, 32), (32, 128)  # tokens: at least, and fewer than
_REACH = 256  # both crops lie in this many tokens around the anchor
# By how far back an item is. Its own vector says what the user likes; its lead row says what comes right after it.
HISTORY_WEIGHTS = (1 / np.arange(1, 21)).astype(np.float32)
LEAD_WEIGHTS = (0.5 * 0.65 ** np.arange(8)).astype(np.float32)
# Items that a user already has are not offered again, so this many of the latest are not trained against.
MOST_BARRED = 100
_DROPPED_TOKENS, _DROPPED_PARTS = 0.1, 0.2


class Composition(NamedTuple):
    """Word w is weights[w] * (its own row + shares[w] * the sum of its features' rows)."""

    weights: np.ndarray
    shares: np.ndarray
    offsets: np.ndarray  # by word: its bounds in `features`
    features: np.ndarray  # rows of the table


@inlined
def _is_kept(seed: int, counter: int, dropped: float) -> bool:
    return below(random_bits(seed, counter), 1000) >= 1000 * dropped


@inlined
def _add_row(bags: Bags, size: int, row: int, weight: float, is_kept: bool) -> int:
    pointer(bags.rows)[size], pointer(bags.weights)[size] = row, weight
    return size + is_kept


@inlined
def _add_word(bags: Bags, size: int, words: Composition, word: int, weight: float, seed: int) -> int:
    """An item with features loses its own row now and then. They must stand for it, as they will for a new item."""
    weight *= pointer(words.weights)[word]
    if len(words.features) == 0:
        return _add_row(bags, size, word, weight, True)
    first, stop = pointer(words.offsets)[word], pointer(words.offsets)[word + 1]
    size = _add_row(bags, size, word, weight, first == stop or _is_kept(seed, -1, _DROPPED_PARTS))
    for at in range(first, stop):
        row, share = pointer(words.features)[at], pointer(words.shares)[word]
        size = _add_row(bags, size, row, weight * share, _is_kept(seed, at, _DROPPED_PARTS))
    return size


@inlined
def _passage_at(pool: Pool, anchor: int) -> tuple[int, int]:
    low, high = 0, len(pool.bounds) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if pool.bounds[middle] <= anchor else (low, middle)
    return pool.bounds[low], pool.bounds[high]


@inlined
def _seed_of(seed: int, counter: int) -> int:
    return int(np.int64(random_bits(seed, counter)))


@inlined
def _crop(seed: int, lengths: tuple[int, int], longest: int, tokens: int) -> tuple[int, int]:
    """(where it starts among that many tokens, its length)."""
    length = min(lengths[0] + below(random_bits(seed, -1), lengths[1] - lengths[0]), longest)
    return below(random_bits(seed, -2), tokens - length + 1), length


@kernel
def fill_crops(
    pool: Pool, words: Composition, anchors: np.ndarray, seed: int, bags: Bags, batch: Batch, overlap: float
) -> None:
    """A query is a short crop of a passage, and its partner a longer one.

    A share `overlap` of the partners are drawn from the whole passage. The others skip over the query's tokens.
    """
    count, size = len(anchors), 0
    for bag in range(2 * count):
        pair, own_seed = bag % count, _seed_of(seed, bag)
        start, stop = _passage_at(pool, anchors[pair])
        # Far parts of a long passage may be about other things, so they can serve as each other's wrong answers.
        batch.sources[pair] = batch.barred[pair, 0] = anchors[pair] - (anchors[pair] - start) % (2 * _REACH)
        start = max(start, min(anchors[pair] - _REACH // 2, stop - _REACH))
        stop = min(stop, start + _REACH)
        first, length = _crop(_seed_of(seed, pair), SHORT_CROP, (stop - start) // 2, stop - start)
        gap_start, gap = 0, 0
        if bag >= count:
            gap_start, gap = first, length * _is_kept(own_seed, -3, overlap)
            first, length = _crop(own_seed, LONG_CROP, (stop - start + 1) // 2, stop - start - gap)
        for at in range(first, first + length):
            if _is_kept(own_seed, at, _DROPPED_TOKENS):
                word = pointer(pool.tokens)[start + at + gap * (at >= gap_start)]
                size = _add_word(bags, size, words, word, 1.0, own_seed + at)
        bags.bounds[bag + 1] = size


@kernel
def fill_next(
    pool: Pool,
    words: Composition,
    anchors: np.ndarray,
    seed: int,
    bags: Bags,
    batch: Batch,
    noise: np.ndarray,
    offsets: np.ndarray,
    first_lead: int,
) -> None:
    """A query is what came before its anchor. The candidates are the items at the anchors, and then `noise`."""
    count, size, tokens = len(anchors), 0, pointer(pool.tokens)
    for pair, anchor in enumerate(anchors):
        earlier, own_seed = anchor - _passage_at(pool, anchor)[0], _seed_of(seed, pair)
        for back in range(min(earlier, len(HISTORY_WEIGHTS))):
            item = tokens[anchor - 1 - back]
            size = _add_word(bags, size, words, item, HISTORY_WEIGHTS[back], own_seed + back)
            if back < len(LEAD_WEIGHTS):
                weight = LEAD_WEIGHTS[back] * words.weights[item]
                size = _add_row(bags, size, first_lead + item, weight, _is_kept(own_seed, back, _DROPPED_TOKENS))
        bags.bounds[pair + 1] = size
        barred = 1 + min(earlier, MOST_BARRED)
        for back in range(barred):
            batch.barred[pair, back] = tokens[anchor - back]
        batch.barred[pair, barred] = -1
    for candidate in range(len(batch.sources)):
        item = tokens[anchors[candidate]] if candidate < count else noise[candidate - count]
        size = _add_word(bags, size, words, item, 1.0, _seed_of(seed, count + candidate))
        bags.bounds[count + candidate + 1] = size
        batch.sources[candidate], batch.offsets[candidate] = item, offsets[item]
