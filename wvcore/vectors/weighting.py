"""How the tokens of a text are weighted, and how their mean is whitened."""

from typing import Literal

import numpy as np

from wvcore.artifacts import Model
from wvcore.artifacts.model import WEIGHING_COUNTS, WHITENING

Weighting = Literal["mean", "frequency", "whitened"]

# A token of corpus frequency f weighs a / (a + f): the smooth inverse frequency of Arora, Liang and Ma (2017).
_SMOOTHING = 1e-3
_MEASURED_WORDS = 30_000  # rarer ones add little to statistics that are weighted by frequency
_FLOOR = 0.05  # of the mean variance. Without it, whitening would blow up directions that hold only noise


def frequencies(counts: np.ndarray, kept_share: float = 1.0) -> np.ndarray:
    """An imported file has no counts, but lists its words by falling count: Zipf's law stands in."""
    counts = counts if counts.any() else 1 / np.arange(1, len(counts) + 1)
    return counts / counts.sum() * kept_share


def frequency_weights(counts: np.ndarray, kept_share: float = 1.0) -> np.ndarray:
    """`kept_share` of the tokens belong to these words, if others were pruned."""
    return (_SMOOTHING / (_SMOOTHING + frequencies(counts, kept_share))).astype(np.float32)


def whitening(rows: np.ndarray, shares: np.ndarray, power: float = 0.5) -> np.ndarray:
    """The matrix that evens out the rows' variance in all directions, each row counting by its share (Yokoi and others
    2024). A lower `power` goes part of the way.

    It is symmetric, so it moves vectors as little as it can, and turns with a model that is aligned.
    """
    scaled = rows[:_MEASURED_WORDS] * np.sqrt(shares[:_MEASURED_WORDS] / shares.sum()).astype(np.float32)[:, None]
    variances, directions = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
    relative = variances / (variances.mean() or 1)
    return ((directions * (relative + _FLOOR) ** -power) @ directions.T).astype(np.float32)


def default_weighting(model: Model) -> Weighting:
    """A version keeps the default that it was made with, so that text vectors stored from it stay comparable."""
    return model.manifest.get("embedding", "mean")


def weighing_counts(model: Model) -> np.ndarray:
    return model.state.get(WEIGHING_COUNTS, model.counts)


def kept_share_of(model: Model) -> float:
    """The share of the corpus's tokens whose words a pruned model still has."""
    return model.manifest.get("fidelity", {}).get("tokens", 1.0)


def token_weights_of(model: Model) -> np.ndarray:
    return frequency_weights(weighing_counts(model), kept_share_of(model))


def centre_and_whitening(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Those of the "whitened" weighting. A word counts by its share of the weight in a typical text."""
    if WHITENING in model.state:
        return model.state[WHITENING][0], model.state[WHITENING][1:]
    counts = weighing_counts(model)
    measured = np.argsort(-counts, kind="stable")[:_MEASURED_WORDS]
    rows, shares = model.matrix[measured], (frequencies(counts) * frequency_weights(counts))[measured]
    centre = (shares / shares.sum()).astype(np.float32) @ rows
    return centre, whitening(rows - centre, shares)


def rows_to_average(model: Model) -> np.ndarray:
    """Rows whose plain mean over a text's tokens is what `embed` gives by default."""
    if default_weighting(model) == "mean":
        return model.matrix
    centre, transform = centre_and_whitening(model)
    return (model.matrix - centre) @ transform * token_weights_of(model)[:, None]
