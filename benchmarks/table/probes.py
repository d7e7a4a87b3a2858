"""Time each kernel on one core, on data already in memory: probes.py CORPUS MODELS_JSON [LARGE]. Prints JSON."""

import json
import math
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.table.limits import locked_share, peak_multiply_adds, touching_seconds
from benchmarks.table.processes import best_of
from wvcore.core import LocalRunner, in_order
from wvcore.corpus.cooccurrence.pmi import Pmi, Totals
from wvcore.kernels.random import alias_table, draw
from wvcore.kernels.rows import aligned_table, fill_uniform
from wvcore.models.glove.step import Rates, targets_and_weights, train_cells
from wvcore.models.glove.trainer import GloveTrainer
from wvcore.models.svd.matrix import PpmiMatrix
from wvcore.models.word2vec.subwords import index_subwords
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.models.word2vec.windows import Text
from wvcore.run.plan import plan_run
from wvcore.run.run_file import run_settings
from wvcore.training.loop import Turn, run_epochs
from wvcore.training.token_stream import Order, Reader, groups_per_unit

_UNITS, _LOCK_UNITS, _START = 8, 24, Turn(0, 0.0, 0.0)


def _prepared(corpus: str, out: str, model: dict):
    table = {"out": out, "corpus": {"input": corpus}, "tokenizer": {"kind": "whitespace"}, "models": {"m": model}}
    trained = plan_run(run_settings(table)).publishing["m"].candidate.trained
    for stage in in_order(trained.sources):
        if not stage.done():
            stage.run(LocalRunner(2))
    return trained


def _trainer(trained):
    settings = trained.settings.model_copy(update={"epochs": 1})
    if settings.kind == "glove":
        trainer, side = (
            GloveTrainer(settings, trained.source.table(), trained.vocabulary.vocabulary().counts, 1),
            "word",
        )
    else:
        packs, vocabulary = trained.vocabulary.corpus.packs(), trained.vocabulary.vocabulary()
        order = Order(packs, 1, longest=groups_per_unit(packs))
        trainer, side = WindowTrainer(settings, vocabulary, trained.source.probabilities(), order, 1), "input"
    fill_uniform(trainer.tables[side], settings.dim, 0.01, 0)
    return trainer


def _measured(seconds: float, steps: int, adds: float, touching: float) -> dict:
    return {"nanoseconds": seconds / steps * 1e9, "adds": adds / seconds / 1e9, "memory": touching / seconds}


def _windows(trained) -> dict:
    """A logistic term takes 3 x dim multiply-adds. A window touches its new word's rows, its centre, and its draws."""
    trainer, settings, vocabulary = _trainer(trained), trained.settings, trained.vocabulary.vocabulary()
    keep, noise = trainer.probabilities
    reader, inputs = Reader(vocabulary, keep, _UNITS), len(trainer.tables["input"])
    texts = [reader.read(unit, 1, unit.number, bool(settings.near)) for unit in trainer.rounds(0)[0][:_UNITS]]
    draws = [np.empty(trainer.noise_draws(len(text.tokens)), np.int32) for text in texts]
    for seed, drawn in enumerate(draws):
        draw(alias_table(noise), seed, drawn)

    def train() -> float:
        losses = [trainer.train_text(Text(*text, ids), _START, 1) for text, ids in zip(texts, draws, strict=True)]
        return sum(loss.untrained for loss in losses) / math.log(2)

    terms, tokens = train(), np.concatenate([text.tokens for text in texts])
    rows = tokens
    if settings.ngram_scheme:
        offsets, parts = index_subwords(vocabulary.words, settings.ngram_scheme)[0]
        counts = np.diff(offsets)[tokens]
        rows = parts[np.arange(counts.sum()) + np.repeat(offsets[tokens] - (np.cumsum(counts) - counts), counts)]
    table = aligned_table(inputs + len(vocabulary), settings.dim)
    touching = touching_seconds(np.concatenate([rows, inputs + tokens, inputs + np.concatenate(draws)]), table)
    return _measured(best_of(2, train), len(tokens), terms * 3 * settings.dim, touching)


def _touching_cells(tiles: list, tiling, width: int, write_all: bool = True) -> float:
    positions, side = tiling.positions(), tiling.side * tiling.stripe_rows
    rows = [np.column_stack([positions[tile.word_ids], side + positions[tile.context_ids]]) for tile in tiles]
    return touching_seconds(np.concatenate(rows).ravel(), aligned_table(2 * side, width), write_all)


def _glove(trained) -> dict:
    """A cell takes 5 x dim multiply-adds, and touches two rows."""
    trainer, settings, table = _trainer(trained), trained.settings, trained.source.table()
    calls, read = [], [table.read(tile) for tile in table.files[0]]
    for tile, cells in zip(table.files[0], read, strict=True):
        targets = targets_and_weights(cells.weights, settings.x_max, settings.alpha)
        steps = Rates(0.05, 1.0), trainer.chance(tile, 0)
        calls.append((*trainer.sides(tile, cells), table.tiling.shift, *targets, *steps, settings.dim))
    seconds, cells = best_of(3, lambda: [train_cells(*call) for call in calls]), sum(t.cells for t in table.files[0])
    return _measured(seconds, cells, cells * 5 * settings.dim, _touching_cells(read, table.tiling, settings.dim))


def _svd(trained) -> dict:
    """A positive cell takes one multiply-add for each column of the sketch, reads one row and writes another."""
    table = trained.source.table()
    pmi, width = Pmi.smoothed(Totals.of(table)), trained.settings.sketch_width(table.tiling.words)
    operand, into = (aligned_table(table.tiling.side * table.tiling.stripe_rows, width) for _ in range(2))
    operand[:] = 1
    seconds = best_of(3, partial(PpmiMatrix(table, pmi, 1 << 40).add_product, 0, False, operand, into))
    read = [pmi.positive(table.read(tile)) for tile in table.tiles if tile.word_stripe == 0]
    cells = sum(len(tile.weights) for tile in read)
    return _measured(seconds, cells, cells * width, _touching_cells(read, table.tiling, width, write_all=False))


def _locked(trained) -> float:
    """Over some units on one thread, once their shards' word lists have been read."""
    trainer = _trainer(trained)
    rounds = [sorted(units, key=trainer.file)[:_LOCK_UNITS] for units in trainer.rounds(0)[:4]]
    trainer.rounds = lambda epoch: rounds
    for unit in {trainer.file(unit): unit for unit in rounds[0]}.values():
        trainer.train(unit, _START)
    return locked_share(partial(run_epochs, "probe", trainer, 1, None))


if __name__ == "__main__":
    found = {"peak": peak_multiply_adds()}
    with tempfile.TemporaryDirectory() as scratch:
        usual = partial(_prepared, sys.argv[1], scratch)
        for kind, model in json.loads(sys.argv[2]).items():
            found[kind] = {"glove": _glove, "svd": _svd}.get(kind, _windows)(usual(model))
            for large in sys.argv[3:] if kind != "svd" else []:
                found[kind]["locked"] = _locked(usual(model)), _locked(_prepared(large, scratch, {"kind": kind}))
    print(json.dumps(found))
