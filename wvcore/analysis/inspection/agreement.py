"""How closely a model's inner products follow the values that its loss would give them at unlimited dim."""

from collections.abc import Callable

import numpy as np

from wvcore.analysis.inspection.subject import Subject
from wvcore.artifacts import Model
from wvcore.core import Record, blocks_of, in_parallel
from wvcore.corpus.cooccurrence.count_table import Tile, Triples
from wvcore.corpus.cooccurrence.pmi import Pmi
from wvcore.corpus.vocabulary.sampling import noise_probability

_MOST_CELLS = 200_000
_BLOCK_CELLS = 8192

Target = tuple[str, Callable[[Triples], np.ndarray]]


def _target(subject: Subject, model: Model) -> Target | None:
    kind, settings, state = model.manifest["kind"], subject.settings, model.state
    if kind == "glove":
        word_bias, context_bias = state["word_bias"], state["context_bias"]
        return (
            "log X less the biases",
            lambda c: np.log(c.weights) - word_bias[c.word_ids] - context_bias[c.context_ids],
        )
    if kind == "svd":
        return "shifted PPMI", lambda cells: np.maximum(subject.shifted_pmi().of(cells), 0)
    is_skipgram = kind == "sgns" or settings.get("architecture") == "skipgram"
    if is_skipgram and settings["loss"] == "negative":
        # Levy and Goldberg 2014, with the noise distribution standing for P(context).
        noise = noise_probability(model.counts, settings["noise_power"])
        return "PMI - log k", Pmi(subject.totals.words, noise, settings["negatives"]).of
    return None


def _sample_cells(subject: Subject, min_weight: float) -> Triples:
    """Each cell that weighs enough has the same chance: those with the lowest random keys stay."""

    def draw(numbered: tuple[int, Tile]) -> list[np.ndarray]:
        triples = subject.table.read(numbered[1])
        heavy = np.flatnonzero(triples.weights >= min_weight)
        return [np.random.default_rng(numbered[0]).random(len(heavy)), *(column[heavy] for column in triples)]

    drawn = in_parallel(draw, enumerate(subject.table.tiles))
    held = next(drawn)
    for more in drawn:
        held = [np.concatenate(pair) for pair in zip(held, more, strict=True)]
        if len(held[0]) > _MOST_CELLS:
            lowest = np.argpartition(held[0], _MOST_CELLS)[:_MOST_CELLS]
            held = [column[lowest] for column in held]
    return Triples(*held[1:])


def _inner_products(model: Model, cells: Triples) -> np.ndarray:
    contexts, products = model.state["context"], []
    for block in blocks_of(len(cells.weights), _BLOCK_CELLS):
        products.append(np.vecdot(model.trained_words(cells.word_ids[block]), contexts[cells.context_ids[block]]))
    return np.concatenate(products, dtype=np.float64)


def agreement(subject: Subject, min_weight: float) -> Record | None:
    """Over cells that weigh `min_weight` or more. None for a model whose loss implies no value for a pair."""
    if subject.model is None or (target := _target(subject, subject.model)) is None:
        return None
    cells = _sample_cells(subject, min_weight)
    found: Record = {"target": target[0], "cells": len(cells.weights)}
    # The target is that of the textbook loss. These settings add terms that pull the vectors elsewhere.
    if added := [name for name in ("near_weight", "weight_decay", "chance_weight") if subject.settings.get(name)]:
        found["target_needs"] = " and ".join(f"{name} = 0" for name in added)
    found |= dict.fromkeys(("correlation", "slope", "mean_error", "rms_error"))
    if len(cells.weights):
        products, wanted = _inner_products(subject.model, cells), target[1](cells)
        errors = products - wanted
        found |= {"mean_error": float(errors.mean()), "rms_error": float(np.sqrt(np.mean(errors**2)))}
        if np.ptp(products) and np.ptp(wanted):
            correlation = float(np.corrcoef(products, wanted)[0, 1])
            found |= {"correlation": correlation, "slope": correlation * float(products.std() / wanted.std())}
    return found
