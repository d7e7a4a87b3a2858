"""The tables of a GloVe model, and the training of one tile on them."""

import numpy as np

from wvcore.core import Location
from wvcore.corpus.cooccurrence.count_table import CountTable, Tile, Triples
from wvcore.corpus.vocabulary.sampling import is_prose, keep_probability
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import aligned_table
from wvcore.models.glove.settings import GloveSettings
from wvcore.models.glove.step import BIAS, LOG_CHANCE, SCALARS, Chance, Rates, Side, targets_and_weights, train_cells
from wvcore.training.loop import Loss, Turn

SIDES = ("word", "context")
_LAGS = 64  # each epoch takes one at random for a tile, and so other chance pairs


class GloveTrainer:
    """A round is one file, whose tiles share no row: any number of threads gives the same bytes.

    Tables keep each stripe's rows together, in the order of `Tiling.positions`.
    """

    measure = "cells"

    def __init__(self, settings: GloveSettings, table: CountTable, counts: np.ndarray, seed: int) -> None:
        """Vectors and biases start at zero. `counts` are the vocabulary's."""
        self._settings, self._table, self._seed = settings, table, seed
        self.epochs = settings.epochs or settings.default_epochs(is_prose(counts), table.summary["cells"])
        self.learning_rate = settings.learning_rate or settings.default_rate()
        rows = table.tiling.side * table.tiling.stripe_rows
        self.tables: dict[str, np.ndarray] = {}
        # By chance, a pair would hold the table's weight times the product of its words' frequencies.
        kept = counts * keep_probability(counts, settings.sample)
        log_chances = np.log(kept / kept.sum() * np.sqrt(table.summary["weight"]))
        for side in SIDES:
            scalars = np.ones((rows, SCALARS), np.float32)
            scalars[:, BIAS], scalars[table.tiling.positions(), LOG_CHANCE] = 0, log_chances
            self.tables |= {side: aligned_table(rows, settings.dim), f"{side}_scalars": scalars}
            if settings.adagrad == "coordinate":
                self.tables[f"{side}_squares"] = aligned_table(rows, settings.dim)
                self.tables[f"{side}_squares"][:] = 1

    def rounds(self, epoch: int) -> list[list[Tile]]:
        files = self._table.files
        return [files[number] for number in np.random.default_rng([self._seed, epoch]).permutation(len(files))]

    def size(self, unit: Tile) -> int:
        return unit.cells

    def file(self, unit: Tile) -> Location:
        return self._table.file(unit)

    def train(self, unit: Tile, turn: Turn) -> Loss:
        settings, triples = self._settings, self._table.read(unit)
        words, contexts = self.sides(unit, triples)
        targets, weights = targets_and_weights(triples.weights, settings.x_max, settings.alpha)
        # AdaGrad alone leaves frequent words' vectors jittering to the end.
        rates = Rates(self.learning_rate, 1 - (turn.start + turn.stop) / 2 if settings.decay else 1.0)
        shift, chance = self._table.tiling.shift, self.chance(unit, turn.epoch)
        loss, untrained = train_cells(words, contexts, shift, targets, weights, rates, chance, settings.dim)
        return Loss(loss, unit.cells, untrained)

    def chance(self, tile: Tile, epoch: int) -> Chance:
        settings, seed = self._settings, seeds(self._seed, epoch, tile.word_stripe, tile.context_stripe)[0]
        weight_of_one = min(1.0, 1 / settings.x_max) ** settings.alpha
        return Chance(settings.chance_weight * weight_of_one, 2 + seed % _LAGS)

    def sides(self, tile: Tile, triples: Triples) -> tuple[Side, Side]:
        words = self._side("word", tile.word_stripe, triples.word_ids)
        return words, self._side("context", tile.context_stripe, triples.context_ids)

    def _side(self, side: str, stripe: int, ids: np.ndarray) -> Side:
        rows, vectors = self._table.tiling.rows(stripe), self.tables[side]
        squares = self.tables.get(f"{side}_squares", vectors[:0])
        return Side(ids, vectors[rows], self.tables[f"{side}_scalars"][rows], squares[rows])
