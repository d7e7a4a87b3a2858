"""From a training job to vectors: U times a power of the singular values."""

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from wvcore.core import UserError, log, track
from wvcore.core.machine import memory_limit
from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage
from wvcore.corpus.cooccurrence.pmi import Pmi, Totals
from wvcore.models.svd.matrix import PpmiMatrix
from wvcore.models.svd.settings import SvdSettings
from wvcore.models.svd.subspace import factorize, passes
from wvcore.training.interface import Fitted, TrainingJob


def _scaled(table: np.ndarray, positions: np.ndarray, values: np.ndarray, power: float, dim: int) -> np.ndarray:
    """The rows by id, each column times a power of its singular value. Columns beyond the rank are zero."""
    scaled = table[positions, : len(values)]
    scaled *= (values**power).astype(np.float32)
    return scaled if len(values) == dim else np.pad(scaled, ((0, 0), (0, dim - len(values))))


def _tile_budget(settings: SvdSettings) -> int:
    """Memory for keeping decoded tiles. `memory_mb` defaults to one Spark task's share, but svd has the machine."""
    if "memory_mb" in settings.model_fields_set:
        return settings.memory_budget
    return max(settings.memory_budget, min(memory_limit() // 8, psutil.virtual_memory().available // 4))


def fit(settings: SvdSettings, job: TrainingJob) -> Fitted:
    assert isinstance(job.source, CooccurrenceStage)
    table = job.source.table()
    pmi = Pmi.smoothed(Totals.of(table, job.threads), settings.smoothing, settings.shift)
    matrix, width = PpmiMatrix(table, pmi, _tile_budget(settings)), settings.sketch_width(len(job.vocabulary))
    # A sketch as wide as the matrix already spans it.
    iterations = settings.iterations if width < len(job.vocabulary) else 0
    # The threads are ours: BLAS's own would sum in an order that depends on their number.
    with threadpool_limits(1, "blas"), track(f"train:{job.name}", passes(iterations), "passes") as advance:
        left, values, right = factorize(matrix, width, iterations, job.seed, job.threads, advance)
    values = values[values > 0][: settings.dim]
    if not len(values):
        raise UserError(
            f"No cell's PMI is above log {settings.shift:g}, so {job.name} has nothing to factorise. "
            f"Nothing was published. Lower models.{job.name}.shift, or add text."
        )

    positions = table.tiling.positions()
    words = _scaled(left, positions, values, settings.exponent, settings.dim)
    contexts = _scaled(right, positions, values, -settings.exponent, settings.dim)
    if empty := int(np.count_nonzero(~words.any(axis=1))):
        log.warning("%s: %s words have no context with a positive PMI, and get zero vectors.", job.name, f"{empty:,}")
    training = {
        "cells": table.summary["cells"],
        "positive_cells": sum(matrix.positive_cells.values()),
        "zero_vectors": empty,
        "singular_values": values.tolist(),
    }
    return Fitted(words, {"context": contexts}, training)
