"""From trained tables to the vectors that are published."""

import numpy as np

from wvcore.models.word2vec.settings import CONTEXT_WEIGHTS
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.text.ngrams import NgramVectors

_UNTRAINED = 0.25  # of the mean's length


def _center(matrix: np.ndarray, ngram_rows: np.ndarray, counts: np.ndarray) -> dict[str, np.ndarray]:
    """Take the mean off in place, and return what undoes that."""
    # Roots of counts, so that neither the many rare words nor the few frequent ones decide the mean.
    weights = np.sqrt(counts)
    mean = np.einsum("w,wd->d", weights / weights.sum(), matrix).astype(np.float32)
    # A word that was hardly ever in a window has not gained the mean. Taking it off would make all such words alike.
    trained = np.vecdot(matrix, matrix) >= _UNTRAINED**2 * (mean @ mean)
    np.subtract(matrix, mean, out=matrix, where=trained[:, None])
    ngram_rows -= mean
    return {"mean": mean, "centered": trained}


def published(
    trainer: WindowTrainer, counts: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray], NgramVectors | None]:
    """(the vectors, the state to go on from, the n-grams). The trainer's tables are changed in place."""
    settings, scheme = trainer.settings, trainer.settings.ngram_scheme
    for table in trainer.tables.values():
        table *= np.float32(trainer.scale(1.0))
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    matrix, ngram_rows = trainer.composed() if scheme else inputs, inputs[len(counts) :]
    state = {"context": outputs} if settings.loss == "negative" else {}
    if settings.published == "centered":
        state |= _center(matrix, ngram_rows, counts)
    elif weight := CONTEXT_WEIGHTS.get(settings.published):
        state["word"], matrix = matrix, outputs * np.float32(weight)
        matrix += state["word"]
    return matrix, state, NgramVectors(scheme, trainer.buckets, ngram_rows) if scheme else None
