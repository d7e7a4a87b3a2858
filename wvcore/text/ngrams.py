"""Character n-grams, hashed into buckets exactly as fastText hashes them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_FNV_OFFSET, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
END_OF_SENTENCE = "</s>"


@dataclass(frozen=True)
class NgramScheme:
    min_n: int
    max_n: int
    buckets: int

    def hash(self, words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """(offsets, buckets): word w's n-grams fall in buckets[offsets[w]:offsets[w + 1]], in fastText's order.

        N-grams run over the code points of `<word>`. Repeats are kept, a lone bracket is not, and `</s>` has none.
        """
        if not len(words) or not self.buckets or self.max_n < max(self.min_n, 1):
            return np.zeros(len(words) + 1, np.int64), np.zeros(0, np.int64)
        words = words.cast(pa.large_string())
        opening, closing, nothing = (pa.scalar(text, pa.large_string()) for text in ("<", ">", ""))
        wrapped = pc.binary_join_element_wise(opening, words, closing, nothing)
        byte_offsets = np.frombuffer(wrapped.buffers()[1], np.int64, len(words) + 1)
        data = np.frombuffer(wrapped.buffers()[2], np.int8, byte_offsets[-1])
        starts = np.flatnonzero(data >= -64)  # continuation bytes are 0x80 to 0xBF
        bounds = np.searchsorted(starts, byte_offsets)
        hashes = _hashes_by_length(data, starts, self.max_n)

        word = np.repeat(np.arange(len(words)), np.diff(bounds))
        remaining = bounds[1:][word] - np.arange(len(starts))
        remaining[pc.equal(words, END_OF_SENTENCE).to_numpy(zero_copy_only=False)[word]] = 0
        lengths = np.arange(1, self.max_n + 1)
        wanted = (lengths >= self.min_n) & (lengths <= remaining[:, None])
        wanted[bounds[:-1], 0] = wanted[bounds[1:] - 1, 0] = False
        offsets = np.append(0, np.cumsum(wanted.sum(axis=1)))[bounds]
        return offsets, hashes[wanted].astype(np.int64) % self.buckets


# Finds no n-gram in any word. A model with this scheme holds its items' features instead, each under its hash.
FEATURES = NgramScheme(0, 0, 0)


def _hashes_by_length(data: np.ndarray, starts: np.ndarray, max_n: int) -> np.ndarray:
    """[c, n - 1] is the 32-bit FNV-1a hash of the n characters from c on. fastText sign-extends each byte."""
    extended = data.astype(np.int32).view(np.uint32)
    widths = np.diff(starts, append=len(data))
    later_bytes = [np.flatnonzero(widths > byte) for byte in range(1, 4)]
    hashes = np.zeros((len(starts), max_n), np.uint32)
    state = np.full(len(starts), _FNV_OFFSET)
    for n in range(min(max_n, len(starts))):
        state = (state[: len(starts) - n] ^ extended[starts[n:]]) * _FNV_PRIME
        for byte, wide in enumerate(later_bytes, start=1):
            wide = wide[wide >= n]
            state[wide - n] = (state[wide - n] ^ extended[starts[wide] + byte]) * _FNV_PRIME
        hashes[: len(state), n] = state
    return hashes


@dataclass(frozen=True)
class NgramVectors:
    """The trained buckets only. Every other bucket is a zero vector."""

    scheme: NgramScheme
    buckets: np.ndarray  # int64, rising
    matrix: np.ndarray  # float32, a row for each of `buckets`

    def compose(self, words: pa.Array) -> np.ndarray:
        """Vectors for unseen words: the mean over each word's n-grams, all zero where none of them was trained."""
        vectors = np.zeros((len(words), self.matrix.shape[1]), np.float32)
        if not len(self.buckets):
            return vectors
        offsets, buckets = self.scheme.hash(words)
        rows = np.minimum(np.searchsorted(self.buckets, buckets), len(self.buckets) - 1)
        trained = self.buckets[rows] == buckets
        bounds = np.append(0, np.cumsum(trained))[offsets]
        rows = rows[trained]
        for word in np.flatnonzero(np.diff(bounds)):
            self.matrix[rows[bounds[word] : bounds[word + 1]]].sum(axis=0, out=vectors[word])
        return vectors / np.maximum(np.diff(offsets), 1).astype(np.float32)[:, None]
