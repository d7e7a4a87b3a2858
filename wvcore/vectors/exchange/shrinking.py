"""Fewer n-gram rows, and measuring what a smaller model has lost."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model
from wvcore.core import Record, blocks_of
from wvcore.text.ngrams import NgramScheme, NgramVectors
from wvcore.vectors import search
from wvcore.vectors.weighting import frequencies, kept_share_of, weighing_counts

_WORDS_AT_ONCE = 1 << 13  # hashing takes some kilobytes a word
_SAMPLED_WORDS, _QUERIES, _NEIGHBORS = 2000, 200, 10


def _buckets_of(words: pa.Array, scheme: NgramScheme) -> np.ndarray:
    return np.concatenate([scheme.hash(words[block])[1] for block in blocks_of(len(words), _WORDS_AT_ONCE)])


def unseen_words(words: pa.Array) -> pa.Array:
    """Stand-ins for words that the model lacks: rare words, each with two of its letters swapped."""
    rare = words[len(words) // 2 :: max(1, len(words) // (2 * _SAMPLED_WORDS))].to_pylist()
    cuts = [(word, 1 + number % max(len(word) - 2, 1)) for number, word in enumerate(rare)]
    return pa.array([word[:at] + word[at : at + 2][::-1] + word[at + 2 :] for word, at in cuts], pa.string())


def most_useful(ngrams: NgramVectors, words: pa.Array, count: int) -> NgramVectors:
    """The n-grams that should add most to an unseen word: those that are long vectors, and in many known words."""
    uses = np.bincount(_buckets_of(words, ngrams.scheme), minlength=ngrams.scheme.buckets)[ngrams.buckets]
    kept = np.sort(np.argsort(-uses * np.vecdot(ngrams.matrix, ngrams.matrix), kind="stable")[:count])
    return replace(ngrams, buckets=ngrams.buckets[kept], matrix=ngrams.matrix[kept])


def rehashed(ngrams: NgramVectors, words: pa.Array, buckets: int) -> NgramVectors:
    """In fewer buckets. Each holds the mean of the known words' n-grams that now fall in it."""
    from scipy.sparse import csr_array  # slow to import, and reading a run file or a vector file loads this module

    scheme = replace(ngrams.scheme, buckets=buckets)
    old, new = _buckets_of(words, ngrams.scheme), _buckets_of(words, scheme)
    rows = np.minimum(np.searchsorted(ngrams.buckets, old), len(ngrams.buckets) - 1)
    shares = ((ngrams.buckets[rows] == old) / np.bincount(new)[new]).astype(np.float32)
    means = csr_array((shares, (new, rows)), shape=(buckets, len(ngrams.buckets))) @ ngrams.matrix
    return NgramVectors(scheme, np.arange(buckets), means)


def _mean_cosine(before: np.ndarray, after: np.ndarray) -> float | None:
    cosines = np.vecdot(search.unit(before), search.unit(after))[before.any(axis=1)]
    return round(float(cosines.mean()), 4) if len(cosines) else None


def unseen_word_loss(whole: Model, ngrams: NgramVectors | None) -> Record:
    if not (whole.ngrams and ngrams):
        return {}
    words = unseen_words(whole.words)
    return {"unseen_words": _mean_cosine(whole.ngrams.compose(words), ngrams.compose(words))}


def pruning_loss(whole: Model, kept: int, ngrams: NgramVectors | None) -> Record:
    """The share of tokens whose words stay, and how near the n-grams come to the other words' vectors."""
    share = frequencies(weighing_counts(whole), kept_share_of(whole))[:kept].sum()
    pruned = np.arange(kept, len(whole.words), max(1, (len(whole.words) - kept) // _SAMPLED_WORDS))
    if not (len(pruned) and ngrams):
        return {"tokens": round(float(share), 4)}
    return {
        "tokens": round(float(share), 4),
        "pruned_words": _mean_cosine(whole.matrix[pruned], ngrams.compose(whole.words.take(pruned))),
    }


def word_loss(before: np.ndarray, after: np.ndarray) -> Record:
    """Mean cosines of words with their own earlier vectors, and the share of their neighbours that stay."""
    queries = np.arange(0, len(before), max(1, len(before) // _QUERIES))
    old, new = (
        search.neighbors_of_rows(one, search.inverse_norms(one), queries, _NEIGHBORS)[0] for one in (before, after)
    )
    kept = (old[:, :, None] == new[:, None, :]).any(axis=2)
    bands = {"frequent_words": slice(_SAMPLED_WORDS), "rare_words": slice(-_SAMPLED_WORDS, None)}
    cosines = {name: _mean_cosine(before[band], after[band]) for name, band in bands.items()}
    return cosines | {"neighbors": round(float(kept.mean()), 4) if kept.size else None}
