"""The tables of a word2vec or fastText model, and the training of one unit on them."""

import math

import numpy as np

from wvcore.kernels.random import alias_table, draw
from wvcore.kernels.rows import aligned_table
from wvcore.models.word2vec.settings import WindowSettings
from wvcore.models.word2vec.stream import Order, Reader, Unit
from wvcore.models.word2vec.subwords import NO_SUBWORDS, Ring, index_subwords, new_ring
from wvcore.models.word2vec.targets import NOISE_USES, Targets, huffman_paths, noise_needed
from wvcore.models.word2vec.windows import Pass, new_scratch, train_windows
from wvcore.training.loop import Loss, Turn
from wvcore.vocabulary.table import Vocabulary

_MEASURED_WINDOWS = 500  # in each unit
_FINAL_RATE_SHARE = 1e-4


class WindowTrainer:
    """Threads update shared rows without locks (Hogwild), so only one thread gives the same bytes each time."""

    measure = "tokens"

    def __init__(
        self,
        settings: WindowSettings,
        vocabulary: Vocabulary,
        probabilities: tuple[np.ndarray, np.ndarray],
        order: Order,
        seed: int,
    ) -> None:
        """The tables start at zero. `probabilities` are (keep, noise) by id."""
        self.settings, self._order, self._seed = settings, order, seed
        self.epochs = settings.epochs or settings.default_epochs(int(vocabulary.counts.sum()))
        self.learning_rate = settings.learning_rate or settings.default_rate()
        self._reader = Reader(vocabulary, probabilities[0], order.open_shards)

        scheme = settings.ngram_scheme
        self.subwords, self.buckets = index_subwords(vocabulary.words, scheme) if scheme else (NO_SUBWORDS, np.zeros(0))
        self._most_rows = int(np.diff(self.subwords.offsets).max(initial=1))
        self.tables = {
            "input": aligned_table(len(vocabulary) + len(self.buckets), settings.dim),
            "output": aligned_table(len(vocabulary), settings.dim),
        }
        hierarchical = settings.loss == "hierarchical"
        negatives = 0 if hierarchical else settings.negatives
        self._noise_table = alias_table(probabilities[1])
        paths = huffman_paths(vocabulary.counts if hierarchical else vocabulary.counts[:1])
        fresh, spacing = -(-negatives // NOISE_USES), 2 * settings.window + 1
        self._targets = Targets(self.tables["output"], negatives, fresh, spacing, np.zeros(0, np.int32), *paths)

    def new_ring(self) -> Ring:
        return new_ring(self.settings.window if len(self.subwords.rows) else 0, self.settings.dim, self._most_rows)

    def rounds(self, epoch: int) -> list[list[Unit]]:
        return [self._order.units(epoch)]

    def size(self, unit: Unit) -> int:
        return unit.tokens

    def train(self, unit: Unit, turn: Turn) -> Loss:
        random = np.random.default_rng([self._seed, turn.epoch, unit.number, 1])
        tokens, bounds = self._reader.read(unit, random)
        return self.train_tokens(tokens, bounds, self.draw_noise(len(tokens), random), turn, random)

    def draw_noise(self, windows: int, random: np.random.Generator) -> np.ndarray:
        noise = np.empty(noise_needed(windows, self._targets.fresh, self._targets.spacing), np.int32)
        draw(self._noise_table, int(random.integers(1 << 63)), noise)
        return noise

    def train_tokens(
        self, tokens: np.ndarray, bounds: np.ndarray, noise: np.ndarray, turn: Turn, random: np.random.Generator
    ) -> Loss:
        settings = self.settings
        first, last = (self.learning_rate * max(1 - share, _FINAL_RATE_SHARE) for share in (turn.start, turn.stop))
        measure_every = 1 + len(tokens) // _MEASURED_WINDOWS
        seed = int(random.integers(1 << 63))
        plan = Pass(settings.window, settings.shrink_windows, settings.averaged, first, last, measure_every, seed)
        scratch, targets = (
            new_scratch(settings.window, settings.negatives, settings.dim),
            self._targets._replace(noise=noise),
        )
        train_windows(tokens, bounds, plan, self.tables["input"], self.subwords, targets, self.new_ring(), scratch)
        total, predictions, terms = (scratch.loss * measure_every).tolist()
        return Loss(total, predictions, terms * math.log(2))
