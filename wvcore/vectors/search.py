"""Exact top-k search, a block of rows at a time, so that memory stays flat for any model size."""

from collections.abc import Callable, Sequence

import numpy as np

# Scores of rows [start, stop) for each query, as [row, query].
BlockScores = Callable[[int, int], np.ndarray]
# (rows, scores), each [query, k], best first and ties by row.
Ranking = tuple[np.ndarray, np.ndarray]

COSMUL_EPSILON = 1e-6
_QUERIES_AT_ONCE = 1024
_SCORES_AT_ONCE = 1 << 21
_ROWS_AT_ONCE = 1 << 16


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
    """After the first blocks, hardly any score beats a query's k-th best, so one comparison discards nearly all."""
    k = min(k, rows)
    best = np.zeros((queries, 0), np.int64), np.zeros((queries, 0), np.float32)
    floor = np.full(queries, -np.inf, np.float32)
    waiting: list[tuple[np.ndarray, np.ndarray]] = []
    step = max(k, min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // queries), 1)
    for start in range(0, rows if k else 0, step):
        scores = block_scores(start, min(start + step, rows))
        better = scores > floor
        if np.count_nonzero(better) > 4 * k * queries:
            better &= scores >= np.partition(np.ascontiguousarray(scores.T), -k)[:, -k]
        cells = np.flatnonzero(better)
        waiting.append((cells + start * queries, scores.reshape(-1)[cells]))
        if sum(len(cells) for cells, _ in waiting) >= k * queries or start + step >= rows:
            best, waiting = _merge(best, waiting, k), []
            floor = np.ascontiguousarray(best[1][:, -1])
    return best


def _merge(best: Ranking, waiting: list[tuple[np.ndarray, np.ndarray]], k: int) -> Ranking:
    queries, held = best[0].shape
    new_rows, new_queries = np.divmod(np.concatenate([cells for cells, _ in waiting]), queries)
    query = np.concatenate([np.repeat(np.arange(queries), held), new_queries])
    rows = np.concatenate([best[0].reshape(-1), new_rows])
    scores = np.concatenate([best[1].reshape(-1), *(scores for _, scores in waiting)])
    counts = np.bincount(query, minlength=queries)
    if counts.min() < k:
        raise FloatingPointError("Some vectors are not finite, so they have no order of nearness.")
    order = np.lexsort((-scores, query))[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]
    return rows[order], scores[order]


def nearest(matrix: np.ndarray, scales: np.ndarray, queries: np.ndarray, k: int) -> Ranking:
    """The k rows with the highest cosine to each query; `scales` is `inverse_norms(matrix)`."""
    rows = np.empty((len(queries), min(k, len(matrix))), np.int64)
    cosines = np.empty(rows.shape, np.float32)
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = slice(first, first + _QUERIES_AT_ONCE)
        directions = unit(queries[batch]).T

        def block_cosines(start: int, stop: int, directions: np.ndarray = directions) -> np.ndarray:
            products = matrix[start:stop] @ directions
            products *= scales[start:stop, None]
            return products

        rows[batch], cosines[batch] = top_k(block_cosines, len(matrix), directions.shape[1], k)
    return rows, np.clip(cosines, -1, 1)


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
