"""From a training job to vectors: start the tables, run the epochs, and put the rows back in order of id."""

from functools import partial

import numpy as np

from wvcore.corpus.cooccurrence.count_table import CountTable
from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage
from wvcore.corpus.cooccurrence.tiling import Tiling
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import fill_uniform
from wvcore.models.glove.settings import GloveSettings
from wvcore.models.glove.step import BIAS, BIAS_SQUARES, ROW_SQUARES
from wvcore.models.glove.trainer import SIDES, GloveTrainer
from wvcore.training.interface import Fitted, TrainingJob
from wvcore.training.loop import Losses, train_job


def _state_views(trainer: GloveTrainer, dim: int) -> dict[str, np.ndarray]:
    """The trainer's tables under the names that a model stores them by."""
    views = {}
    for side in SIDES:
        scalars, squares = trainer.tables[f"{side}_scalars"], trainer.tables.get(f"{side}_squares")
        views[side] = trainer.tables[side][:, :dim]
        views |= {f"{side}_bias": scalars[:, BIAS], f"{side}_bias_squares": scalars[:, BIAS_SQUARES]}
        if squares is None:
            views[f"{side}_row_squares"] = scalars[:, ROW_SQUARES]
        else:
            views[f"{side}_squares"] = squares[:, :dim]
    return views


def _start_tables(trainer: GloveTrainer, views: dict[str, np.ndarray], tiling: Tiling, job: TrainingJob) -> None:
    positions, dim = tiling.positions(), views["word"].shape[1]
    for side, seed in zip(SIDES, seeds(job.seed), strict=False):
        fill_uniform(trainer.tables[side], dim, 0.5 / dim, seed, job.threads)
    if job.start is not None:
        for name, view in views.items():
            by_id = view[positions]
            job.start.inherit(by_id, name)
            # A word that was kept from another tool's file has no AdaGrad sums, and those start at 1.
            view[positions] = np.maximum(by_id, 1) if name.endswith("squares") else by_id


def fit(settings: GloveSettings, job: TrainingJob) -> Fitted:
    assert isinstance(job.source, CooccurrenceStage)
    table = job.source.table()
    trainer = GloveTrainer(settings, table, job.vocabulary.counts, job.seed)
    _start_tables(trainer, _state_views(trainer, settings.dim), table.tiling, job)
    return train_job(job, trainer, partial(_result, settings, table, trainer))


def _result(settings: GloveSettings, table: CountTable, trainer: GloveTrainer, losses: Losses) -> Fitted:
    views = _state_views(trainer, settings.dim)
    # Each table is freed as soon as it is copied.
    trainer.tables.clear()
    positions = table.tiling.positions()
    state = {name: views.pop(name)[positions] for name in list(views)}
    matrix = state["word"] + state["context"] if settings.vectors == "sum" else state.pop("word")
    training = {"losses": losses, "cells": table.summary["cells"]}
    return Fitted(matrix, state, training, {"epochs": trainer.epochs, "learning_rate": trainer.learning_rate})
