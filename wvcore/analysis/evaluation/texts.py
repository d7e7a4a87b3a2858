"""Scoring a model's vectors of whole texts, and scoring the baselines that only match words.

The baselines split text with the model's own tokenizer, so they have stems if it has.
"""

from functools import partial

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wvcore.analysis.evaluation.search_sets import SearchSet
from wvcore.analysis.evaluation.sets import SentenceSet
from wvcore.core import blocks_of
from wvcore.text.tokenizer import Tokenizer
from wvcore.vectors import Vectors, search

_DEPTH = 10
_DISCOUNTS = 1 / np.log2(np.arange(2, _DEPTH + 2))
_K1, _B = 1.2, 0.75  # Lucene's defaults


def _sentences(labelled: SentenceSet) -> list[str]:
    return [sentence for pair in labelled.pairs for sentence in pair]


def sentence_cosines(vectors: Vectors, labelled: SentenceSet) -> tuple[np.ndarray, np.ndarray]:
    """By pair: (its cosine, whether both sentences have a known token). Without one, the cosine is 0."""
    matrix, known = vectors.embed_and_count(_sentences(labelled))
    matrix = search.unit(matrix).astype(np.float64)
    return np.vecdot(matrix[::2], matrix[1::2]).round(6), np.minimum(known[::2], known[1::2]) > 0


def search_gains(vectors: Vectors, labelled: SearchSet) -> tuple[np.ndarray, np.ndarray]:
    """By query: (its nDCG@10, whether it has a known token)."""
    documents, (queries, known) = (
        vectors.embed_and_count(labelled.documents)[0],
        vectors.embed_and_count(labelled.queries),
    )
    rows = search.nearest(documents, search.inverse_norms(documents), queries, _DEPTH + 1)[0]
    return _ndcg(rows, labelled) * (known > 0), known > 0


def _ndcg(rows: np.ndarray, labelled: SearchSet) -> np.ndarray:
    found = []
    for best_rows, judged, copy in zip(rows.tolist(), labelled.judgments, labelled.copies, strict=True):
        ranked = [row for row in best_rows if row != copy][:_DEPTH]
        gains, best = dict(judged), sorted((gain for _, gain in judged), reverse=True)[:_DEPTH]
        found.append(
            _DISCOUNTS[: len(ranked)] @ [gains.get(row, 0) for row in ranked] / (_DISCOUNTS[: len(best)] @ best)
        )
    return np.array(found)


def _term_counts(tokenizer: Tokenizer, texts: list[str]) -> csr_array:
    """[text, term]."""
    tokens = tokenizer.tokenize(texts)
    terms = pc.dictionary_encode(tokens.flatten())
    cells = np.ones(len(terms), np.float32), (pc.list_parent_indices(tokens).to_numpy(), terms.indices.to_numpy())
    return csr_array(cells, shape=(len(texts), len(terms.dictionary)))


def tfidf_cosines(tokenizer: Tokenizer, labelled: SentenceSet) -> np.ndarray:
    """Document frequencies are those of the set's own sentences, smoothed as scikit-learn does."""
    counts = _term_counts(tokenizer, _sentences(labelled))
    counts.data *= 1 + np.log((1 + counts.shape[0]) / (1 + np.bincount(counts.indices)[counts.indices]))
    lengths = np.maximum(np.sqrt((counts * counts).sum(axis=1)), 1e-9)
    return ((counts[::2] * counts[1::2]).sum(axis=1) / (lengths[::2] * lengths[1::2])).round(6)


def bm25_gains(tokenizer: Tokenizer, labelled: SearchSet) -> np.ndarray:
    """Each query's nDCG@10."""
    counts, size = _term_counts(tokenizer, labelled.documents + labelled.queries), len(labelled.documents)
    held, asked = counts[:size], counts[size:]
    lengths, holders = held.sum(axis=1), np.bincount(held.indices)[held.indices]
    relative = np.repeat(lengths / (lengths.mean() or 1), np.diff(held.indptr))
    held.data *= np.log1p((size - holders + 0.5) / (holders + 0.5)) / (held.data + _K1 * (1 - _B + _B * relative))

    def scores(queries: csr_array, start: int, stop: int) -> np.ndarray:
        return (queries @ held[start:stop].T).toarray()

    batches = [asked[some] for some in blocks_of(asked.shape[0], 256)]
    ranked = [search.top_k(partial(scores, queries), size, queries.shape[0], _DEPTH + 1) for queries in batches]
    rows, found = map(np.vstack, zip(*ranked, strict=True))
    return _ndcg(rows, labelled) * (found[:, 0] > 0)
