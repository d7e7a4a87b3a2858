"""Exact top-k search, a block of rows at a time, so that memory stays flat for any model size."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from wvcore.core import blocks_of

# Scores of rows [start, stop) for each query, as [query, row].
BlockScores = Callable[[int, int], np.ndarray]
# (rows, scores), each [query, k], best first and ties by row.
Ranking = tuple[np.ndarray, np.ndarray]
_Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # queries, rows, scores

COSMUL_EPSILON = 1e-6
BARRED = np.float32(-1e30)  # the score of a row that must not be given
_QUERIES_AT_ONCE = 1024
_SCORES_AT_ONCE = 1 << 21
_ROWS_AT_ONCE = 1 << 16
_GROUP = 64
_NOT_FINITE = "Some vectors are not finite, so they have no order of nearness."


def inverse_norms(matrix: np.ndarray) -> np.ndarray:
    """1 / length of each row, and 0 for a zero row: its cosine with anything is 0."""
    norms = np.sqrt(np.vecdot(matrix, matrix))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def unit(matrix: np.ndarray) -> np.ndarray:
    return matrix * inverse_norms(matrix)[:, None]


def cosmul_ratio(cosine_a: np.ndarray, cosine_b: np.ndarray) -> np.ndarray:
    """3CosMul (Levy and Goldberg 2014) scores x by p(x, b) p(x, c) / (p(x, a) + epsilon), with p = (1 + cos) / 2.

    This is all of that but the factor 1 + cos(x, c).
    """
    return (1 + cosine_b) / (2 * (1 + cosine_a) + 4 * COSMUL_EPSILON)


def top_k(block_scores: BlockScores, rows: int, queries: int, k: int) -> Ranking:
    """After the first blocks few scores beat a query's k-th best, so one comparison discards nearly all the rest."""
    k = min(k, rows)
    if queries == 1 and 0 < k <= rows // _GROUP:
        return _top_of_one(block_scores(0, rows)[0], k)
    best = np.zeros((queries, 0), np.int64), np.zeros((queries, 0), np.float32)
    floor = np.full(queries, -np.inf, np.float32)
    waiting: list[_Entries] = []
    step = max(k, min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // queries), 1)
    for start in range(0, rows if k else 0, step):
        scores = block_scores(start, min(start + step, rows))
        improved = np.flatnonzero(scores.max(axis=1) > floor)
        scores = scores[improved]
        better = scores > floor[improved, None]
        if np.count_nonzero(better) > 4 * k * len(improved):
            better &= scores >= np.partition(scores, -k)[:, -k, None]
        query, row = np.divmod(np.flatnonzero(better), scores.shape[1])
        waiting.append((improved[query], start + row, scores[query, row]))
        if sum(len(entries[0]) for entries in waiting) >= k * queries or start + step >= rows:
            best, waiting = _merge(best, waiting, k), []
            floor = best[1][:, -1]
    return best


def _top_of_one(scores: np.ndarray, k: int) -> Ranking:
    """k groups of scores have maxima of at least the k-th highest maximum, so no lower score is among the best."""
    maxima = scores[: len(scores) // _GROUP * _GROUP].reshape(_GROUP, -1).max(axis=0)
    floor = np.partition(maxima, -k)[-k]
    if np.isnan(maxima.max()):
        raise FloatingPointError(_NOT_FINITE)
    rows = np.flatnonzero(scores >= floor)
    rows = rows[np.argsort(-scores[rows], kind="stable")[:k]]
    return rows[None], scores[rows][None]


def _merge(best: Ranking, waiting: list[_Entries], k: int) -> Ranking:
    queries, held = best[0].shape
    earlier = np.repeat(np.arange(queries), held), best[0].reshape(-1), best[1].reshape(-1)
    query, rows, scores = map(np.concatenate, zip(earlier, *waiting, strict=True))
    counts = np.bincount(query, minlength=queries)
    if counts.min() < k:
        raise FloatingPointError(_NOT_FINITE)
    order = np.lexsort((-scores, query))[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]
    return rows[order], scores[order]


def scaled_products(
    directions: np.ndarray, matrix: np.ndarray, scales: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Scales whichever is smaller: the rows, or their products with the directions."""
    if len(directions) > matrix.shape[1]:
        return directions @ (matrix[start:stop] * scales[start:stop, None]).T
    products = directions @ matrix[start:stop].T
    return np.multiply(products, scales[start:stop], out=products)


def _only(allowed: np.ndarray, block_scores: BlockScores, start: int, stop: int) -> np.ndarray:
    scores = block_scores(start, stop)
    scores[:, np.flatnonzero(~allowed[start:stop])] = BARRED
    return scores


def nearest(
    matrix: np.ndarray, scales: np.ndarray, queries: np.ndarray, k: int, allowed: np.ndarray | None = None
) -> Ranking:
    """The k rows with the highest cosine to each query; `scales` is `inverse_norms(matrix)`. `allowed` is by row."""
    if allowed is not None and 2 * (count := np.count_nonzero(allowed)) < len(matrix):
        kept = np.flatnonzero(allowed)
        rows, cosines = nearest(matrix[kept], scales[kept], queries, k)
        return kept[rows], cosines
    k = k if allowed is None else min(k, int(count))
    rows = np.empty((len(queries), min(k, len(matrix))), np.int64)
    cosines = np.empty(rows.shape, np.float32)
    for batch in blocks_of(len(queries), _QUERIES_AT_ONCE):
        directions = unit(queries[batch])
        block_cosines = partial(scaled_products, directions, matrix, scales)
        block_cosines = block_cosines if allowed is None else partial(_only, allowed, block_cosines)
        rows[batch], cosines[batch] = top_k(block_cosines, len(matrix), len(directions), k)
    return rows, cosines.clip(-1, 1)


def best_by_cosmul(matrix: np.ndarray, scales: np.ndarray, given: np.ndarray, k: int) -> Ranking:
    """The k best answers to one analogy, whose a, b and c are `given`."""

    def scores(start: int, stop: int) -> np.ndarray:
        to_a, to_b, to_c = scaled_products(unit(given), matrix, scales, start, stop).clip(-1, 1)
        return (cosmul_ratio(to_a, to_b) * (1 + to_c))[None]

    return top_k(scores, len(matrix), 1, k)


def without_self(ranking: Ranking, own_rows: np.ndarray) -> Ranking:
    """One column fewer: each query loses its own row or, where that was not ranked, its last."""
    rows, scores = ranking
    dropped = rows == own_rows[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    shape = len(rows), rows.shape[1] - 1
    return rows[~dropped].reshape(shape), scores[~dropped].reshape(shape)


def neighbors_of_rows(matrix: np.ndarray, scales: np.ndarray, rows: Sequence[int] | np.ndarray, k: int) -> Ranking:
    own = np.asarray(rows, np.int64)
    return without_self(nearest(matrix, scales, matrix[own], k + 1), own)
