"""The merge rule: how far one machine would have moved a row, judged from how far each replica did.

Along one direction, descent takes a row a share 1 - exp(-a) of the way to its optimum, where a grows with the row's
updates and the curvature. One machine doing the work of k replicas would go 1 - exp(-k a), so the replicas' summed
move is scaled by

    (1 - exp(-k a)) / (k (1 - exp(-a)))

which is 1 for a rare row and 1/k for a hot one. The curvature differs a hundredfold between directions, so this is
done in each. Nothing about the model is needed to find a: the gradient's covariance equals the curvature, so the
moves' own covariance gives the directions and their shares of a, and a row's squared move, which comes to about
rate * sum(1 - exp(-a)), gives its total.

Each row is thus fitted to the others as they stood when the round began, which is a Jacobi iteration. Like any such,
it converges sooner when over-relaxed. That also magnifies the noise, so only a short run gains by it.
"""

from collections.abc import Sequence

import numpy as np

from wvcore.models.word2vec.replicas.changes import Changes, add_changes

_OVER_RELAXATION = 0.65
_FADING_SHARE = 0.15
_SHORT_RUN, _LONG_RUN = 30, 60
_SAMPLED_ROWS = 4096
_TOTALS = np.geomspace(1e-3, 1e5, 160)


def over_relaxation(effort: float, left: float) -> float:
    """The share by which moves are lengthened: none in a long run, and none once nothing of the run is `left`.

    `effort` is epochs times the outputs trained for each window, times the learning rate over the default one.
    """
    return float(np.interp(effort, [_SHORT_RUN, _LONG_RUN], [_OVER_RELAXATION, 0])) * min(1, left / _FADING_SHARE)


def _directions(moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(each direction's share of the curvature, the directions as columns)."""
    sample = moves[:: max(1, len(moves) // max(_SAMPLED_ROWS, 8 * moves.shape[1]))]
    sample = sample / np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-20)
    shares, directions = np.linalg.eigh(sample.T @ sample / len(sample))
    return np.maximum(shares, 1e-6), directions


def summed(changes: Sequence[Changes], rows: int, dim: int) -> np.ndarray:
    total = np.zeros((rows, dim), np.float32)
    for one in changes:
        add_changes(one, total)
    return total


def merged_moves(changes: Sequence[Changes], rows: int, dim: int, rate: float, excess: float) -> np.ndarray:
    """The move of each row of a slice, from each replica's finite changes at a mean learning rate of `rate`.

    `excess` is from `over_relaxation`.
    """
    moves = summed(changes, rows, dim)
    squares, fourths = np.zeros(rows), np.zeros(rows)
    for one in changes:
        squares[one.rows] += one.squares
        fourths[one.rows] += np.square(one.squares, dtype=np.float64)
    moved = np.flatnonzero(fourths)
    if len(changes) == 1 or not len(moved):
        return moves
    # Replicas count by how much they moved the row: one that met it often outweighs seven that met it once.
    square = fourths[moved] / squares[moved]
    replicas = (squares[moved] / square).astype(np.float32)[:, None]

    touched = moves[moved]
    shares, directions = _directions(touched)
    totals = np.interp(square / rate, -np.expm1(-np.outer(_TOTALS, shares)).sum(axis=1), _TOTALS)
    decays = np.outer(-totals.astype(np.float32), shares)
    scales = np.expm1(decays * replicas) / (replicas * np.expm1(decays))
    scales *= 1 + excess * (1 - 1 / len(changes))
    moves[moved] = (touched @ directions * scales) @ directions.T
    return moves
