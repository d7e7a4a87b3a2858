"""Joining adjacent tokens into phrases. Training and queries share this rule."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.text.tokenizer import as_strings

_FILTER_BITS = 22
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """One uint64 for each pair of 32-bit ids. Its high bits serve as a hash, and `pair_ids` gives the ids back."""
    return (left.astype(np.uint64) << np.uint64(32) | right.astype(np.uint32)) * _MIXER


def pair_ids(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    packed = keys * np.uint64(pow(int(_MIXER), -1, 2**64))
    return (packed >> np.uint64(32)).astype(np.uint32), packed.astype(np.uint32)


def _filter_cells(keys: np.ndarray) -> np.ndarray:
    return (keys >> np.uint64(64 - _FILTER_BITS)).view(np.int64)


class Joiner:
    """One pass's phrases."""

    def __init__(self, table: pa.Table) -> None:
        left, right, phrases = (as_strings(table[name]) for name in ("left", "right", "phrase"))
        parts = pa.concat_arrays([left, right]).dictionary_encode()
        self._parts = parts.dictionary
        keys = pair_keys(*parts.indices.to_numpy().reshape(2, -1))
        order = np.argsort(keys)
        self._keys, self.phrases = keys[order], phrases.take(order)
        self._may_be_phrase = np.zeros(1 << _FILTER_BITS, bool)
        self._may_be_phrase[_filter_cells(keys)] = True

    def part_ids(self, words: pa.Array) -> np.ndarray:
        """Each word's number among the phrases' parts, or -1."""
        return pc.index_in(words.cast(pa.large_string()), self._parts).fill_null(-1).to_numpy()

    def find(self, parts: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(positions where a phrase starts, its index in `phrases`) for tokens given as `part_ids`.

        No phrase crosses one of `bounds`. Pairs are taken from left to right, and a token joins only one.
        """
        keys = pair_keys(parts[:-1], parts[1:])
        possible = self._may_be_phrase[_filter_cells(keys)]
        possible[bounds[(bounds > 0) & (bounds < len(parts))] - 1] = False
        starts = np.flatnonzero(possible)
        found = np.minimum(np.searchsorted(self._keys, keys[starts]), len(self._keys) - 1)
        listed = self._keys[found] == keys[starts]
        starts, found = starts[listed], found[listed]
        # In a chain of overlapping pairs, the first, third, fifth and so on are taken.
        chain_starts = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) > 1, starts, 0))
        taken = (starts - chain_starts) % 2 == 0
        return starts[taken], found[taken]

    def join(self, token_lists: pa.LargeListArray) -> pa.LargeListArray:
        tokens, offsets = token_lists.flatten().dictionary_encode(), token_lists.offsets.to_numpy()
        ids, offsets = tokens.indices.to_numpy(), offsets - offsets[0]
        starts, found = self.find(self.part_ids(tokens.dictionary)[ids], offsets)
        used, found = np.unique(found, return_inverse=True)
        ids, offsets = replace_pairs(ids, offsets, starts, len(tokens.dictionary) + found)
        words = pa.concat_arrays([tokens.dictionary, self.phrases.take(used)])
        return pa.LargeListArray.from_arrays(offsets, words.take(ids))


def replace_pairs(
    ids: np.ndarray, offsets: np.ndarray, starts: np.ndarray, phrase_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(ids, offsets) with the two tokens at each of `starts` made one."""
    ids = ids.copy()
    ids[starts] = phrase_ids
    return np.delete(ids, starts + 1), offsets - np.searchsorted(starts + 1, offsets)


def passes_of(table: pa.Table) -> list[pa.Table]:
    return [table.filter(pc.field("pass") == number) for number in sorted(table["pass"].unique().to_pylist())]
