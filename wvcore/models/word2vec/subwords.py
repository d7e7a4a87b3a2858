"""fastText's input rows: a word is the mean of its own row and its n-grams' rows.

A position is composed once, when it enters the window, into a slot of a ring. The slot is trained like any input row,
and when the position leaves the window its change is added to each of its rows, undivided, as in fastText.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wvcore.core import blocks_of
from wvcore.kernels import address, inlined, kernel, pointer
from wvcore.kernels.rows import add_scaled, aligned_table, average, prefetch_row, subtract
from wvcore.models.word2vec.hot_rows import View, merge, row_bytes_of, row_of
from wvcore.text.ngrams import NgramScheme

# A slot does not see the other slots' updates. An n-gram that many of them share, as item_000123 and its like do,
# would get the same correction many times over, so it gets at most this many slots' worth. The rest goes to the
# word's own row, since such words would otherwise be slow to grow apart.
MAX_SHARES = 2.0
_WORDS_AT_ONCE = 1 << 12  # hashing takes some kilobytes a word
_HOLDER_CELLS = 1 << 13


class Subwords(NamedTuple):
    offsets: np.ndarray  # int64 by word: its bounds in `rows`; empty for a model without n-grams
    rows: np.ndarray  # int32 rows of the input table: the word's own, then its n-grams'


class Ring(NamedTuple):
    slots: np.ndarray  # a power of two of them, each followed by a copy of how it began
    holders: np.ndarray  # how often the open slots hold each row, by the row's low bits
    parts: np.ndarray  # room for one word's row addresses


NO_SUBWORDS = Subwords(np.zeros(0, np.int64), np.zeros(0, np.int32))


def index_subwords(words: pa.Array, scheme: NgramScheme) -> tuple[Subwords, np.ndarray]:
    """Each word's rows, and the buckets that the vocabulary reaches: row len(words) + i is the i-th of those."""
    lengths, hashed = [], []
    for block in blocks_of(len(words), _WORDS_AT_ONCE):
        offsets, buckets = scheme.hash(words[block])
        lengths.append(np.diff(offsets) + 1)
        hashed.append(np.insert(buckets.astype(np.int32), offsets[:-1], scheme.buckets))
    rows, offsets = np.concatenate(hashed), np.append(0, np.cumsum(np.concatenate(lengths)))
    reached = np.zeros(scheme.buckets + 1, bool)
    reached[rows] = True
    rows = (np.cumsum(reached, dtype=np.int32) + np.int32(len(words) - 1))[rows]
    rows[offsets[:-1]] = np.arange(len(words))
    return Subwords(offsets, rows), np.flatnonzero(reached[:-1])


def ring_slots(window: int, windows_at_once: int) -> int:
    return 1 << (windows_at_once * (2 * window + 2) - 1).bit_length()


def new_ring(slot_count: int, dim: int, most_rows: int) -> Ring:
    slots = aligned_table(2 * slot_count, dim)
    return Ring(slots, np.zeros(_HOLDER_CELLS, np.int32), np.zeros(most_rows, np.int64))


@inlined
def slot_of(ring: Ring, position: int) -> int:
    return address(ring.slots) + (2 * position & len(ring.slots) - 1) * 4 * ring.slots.shape[1]


@inlined
def prefetch_word(view: View, subwords: Subwords, word: int) -> None:
    offsets, row_bytes = pointer(subwords.offsets), row_bytes_of(view)
    for part in range(offsets[word], offsets[word + 1]):
        prefetch_row(row_of(view, pointer(subwords.rows)[part]), row_bytes)


@inlined
def open_slot(view: View, subwords: Subwords, word: int, ring: Ring, position: int) -> None:
    offsets, row_bytes = pointer(subwords.offsets), row_bytes_of(view)
    count, slot = offsets[word + 1] - offsets[word], slot_of(ring, position)
    for part in range(count):
        row = pointer(subwords.rows)[offsets[word] + part]
        pointer(ring.parts)[part] = row_of(view, row)
        pointer(ring.holders)[row & _HOLDER_CELLS - 1] += 1
    average(pointer(ring.parts), count, slot, slot + row_bytes, row_bytes)


@inlined
def _share_of(ring: Ring, row: int) -> np.float32:
    most = np.float32(MAX_SHARES)
    return most / max(np.float32(pointer(ring.holders)[row & _HOLDER_CELLS - 1]), most)


@inlined
def close_slot(view: View, subwords: Subwords, word: int, ring: Ring, position: int) -> None:
    offsets, rows, holders = pointer(subwords.offsets), pointer(subwords.rows), pointer(ring.holders)
    row_bytes, slot = row_bytes_of(view), slot_of(ring, position)
    subtract(slot, slot + row_bytes, row_bytes)
    own, forgone = rows[offsets[word]], np.float32(0)
    for part in range(offsets[word] + 1, offsets[word + 1]):
        share = _share_of(ring, rows[part])
        add_scaled(row_of(view, rows[part]), share, slot, row_bytes)
        forgone += np.float32(1) - share
    add_scaled(row_of(view, own), _share_of(ring, own) * (1 + forgone), slot, row_bytes)
    for part in range(offsets[word], offsets[word + 1]):
        holders[rows[part] & _HOLDER_CELLS - 1] -= 1


@kernel
def compose_words(view: View, subwords: Subwords, ring: Ring, vectors: np.ndarray, start: int, stop: int) -> None:
    merge(view, 0.0)
    for word in range(start, stop):
        prefetch_word(view, subwords, min(word + 1, stop - 1))
        open_slot(view, subwords, word, ring, 0)
        for column in range(vectors.shape[1]):
            vectors[word, column] = ring.slots[0, column]
