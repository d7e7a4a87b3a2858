"""Hashes of tokens that depend on their words alone, so that text can be compared across shards and corpora."""

import numpy as np
import pyarrow as pa

from wvcore.corpus.shards.packs import Shard


def mix(values: np.ndarray) -> np.ndarray:
    """The finalizer of SplitMix64: each bit of the result depends on every bit given."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def hashes_of(words: pa.ChunkedArray) -> np.ndarray:
    from wvcore.kernels.strings import hash_spans, spans_of  # reading shards needs no Numba otherwise

    return hash_spans(*spans_of(words))


def word_hashes(shard: Shard) -> np.ndarray:
    """uint64, by the shard's ids."""
    return hashes_of(shard.words()["word"])


def places_in(bounds: np.ndarray) -> np.ndarray:
    """Each token's place in its sentence, given the sentences' bounds."""
    return np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))


def run_hashes(tokens: np.ndarray, places: np.ndarray, starts: np.ndarray, first: float = np.inf) -> np.ndarray:
    """For each run of tokens, the sum of a hash of (word, place). So a sentence's hash is the sum of its parts'.

    Only the `first` so many places count.
    """
    return np.add.reduceat(mix(tokens + places.astype(np.uint64)) * (places < first), starts)
