"""The tables of a word2vec or fastText model, and the training of one unit on them."""

import math

import numpy as np

from wvcore.kernels.random import alias_table, draw
from wvcore.kernels.rows import aligned_table
from wvcore.models.word2vec.hot_rows import hottest, leading, new_view, renumber
from wvcore.models.word2vec.settings import WindowSettings
from wvcore.models.word2vec.stream import Order, Reader, Unit
from wvcore.models.word2vec.subwords import NO_SUBWORDS, compose_words, index_subwords, new_ring
from wvcore.models.word2vec.targets import NOISE_USES, Targets, huffman_paths, noise_needed
from wvcore.models.word2vec.windows import Pass, new_scratch, train_windows
from wvcore.shards.packs import shard_file
from wvcore.storage.location import Location
from wvcore.training.loop import Loss, Turn
from wvcore.vocabulary.table import Vocabulary

_MEASURED_WINDOWS = 500  # in each unit
_FINAL_RATE_SHARE = 1e-4
# Copies of hot rows learn slowly at first, which a short run would feel; it is over quickly anyway.
_UNITS_PER_THREAD_FOR_COPIES = 4
_NO_ROWS = np.zeros(0, np.int32)


def _uses(offsets: np.ndarray, rows: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """How often a window uses each row, where word w uses rows[offsets[w]:offsets[w + 1]]. Rare words add nothing."""
    words = min(len(frequencies), 100_000)
    return np.bincount(rows[: offsets[words]], np.repeat(frequencies[:words], np.diff(offsets[: words + 1])))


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
        threads: int = 1,
    ) -> None:
        """The tables start at zero. `probabilities` are (keep, noise) by id; `threads` will call `train` at once."""
        self.settings, self._order, self._seed = settings, order, seed
        self.epochs = settings.epochs or settings.default_epochs(float(vocabulary.counts.mean()))
        self.learning_rate = settings.learning_rate or settings.default_rate()
        keep, noise = probabilities
        self._reader, self._noise_table = Reader(vocabulary, keep, order.open_shards), alias_table(noise)

        scheme = settings.ngram_scheme
        self.buckets: np.ndarray
        self._subwords, self.buckets = index_subwords(vocabulary.words, scheme) if scheme else (NO_SUBWORDS, _NO_ROWS)
        self.part_counts = np.diff(self._subwords.offsets)
        self._most_parts = int(self.part_counts.max(initial=1))
        self.tables = {
            "input": aligned_table(len(vocabulary) + len(self.buckets), settings.dim),
            "output": aligned_table(len(vocabulary), settings.dim),
        }
        negatives = settings.negatives if settings.loss == "negative" else 0
        paths = huffman_paths(vocabulary.counts[:1] if negatives else vocabulary.counts)
        self._targets = Targets(negatives, -(-negatives // NOISE_USES), 2 * settings.window + 1, _NO_ROWS, *paths)

        units = len(order.units(0))
        self._threads = max(1, min(threads, units))
        self._hot_inputs, self._hot_outputs, self._shift = _NO_ROWS, _NO_ROWS, 0
        if 1 < threads <= units // _UNITS_PER_THREAD_FOR_COPIES:
            kept = keep * vocabulary.counts
            self._choose_hot_rows(kept / kept.sum(), noise)

    def rounds(self, epoch: int) -> list[list[Unit]]:
        return [self._order.units(epoch)]

    def size(self, unit: Unit) -> int:
        return unit.tokens

    def file(self, unit: Unit) -> Location:
        return shard_file(unit.shard.pack, "runs", unit.shard.index)

    def train(self, unit: Unit, turn: Turn) -> Loss:
        random = np.random.default_rng([self._seed, turn.epoch, unit.number, 1])
        tokens, bounds = self._reader.read(unit, random)
        noise = np.empty(noise_needed(len(tokens), self._targets.fresh, self._targets.spacing), np.int32)
        draw(self._noise_table, int(random.integers(1 << 63)), noise)
        return self.train_tokens(tokens, bounds, noise, turn, int(random.integers(1 << 63)))

    def train_tokens(self, tokens: np.ndarray, bounds: np.ndarray, noise: np.ndarray, turn: Turn, seed: int) -> Loss:
        settings, measure_every = self.settings, 1 + len(tokens) // _MEASURED_WINDOWS
        first, last = (self.learning_rate * max(1 - share, _FINAL_RATE_SHARE) for share in (turn.start, turn.stop))
        shape = settings.window, settings.shrink_windows, settings.averaged
        plan = Pass(*shape, first, last, measure_every, 1 / self._threads, seed)
        inputs = new_view(self.tables["input"], self._hot_inputs, self._shift)
        outputs = new_view(self.tables["output"], self._hot_outputs, 0)
        ring = new_ring(settings.window if settings.ngram_scheme else 0, settings.dim, self._most_parts)
        scratch = new_scratch(settings.window, settings.negatives, settings.dim)
        targets = self._targets._replace(noise=noise)
        train_windows(tokens, bounds, plan, inputs, outputs, self._subwords, targets, ring, scratch)
        total, predictions, terms = (scratch.loss * measure_every).tolist()
        return Loss(total, predictions, terms * math.log(2))

    def composed(self) -> np.ndarray:
        """For a model with n-grams, each word's mean of its rows."""
        vectors = np.empty((len(self.part_counts), self.settings.dim), np.float32)
        inputs = new_view(self.tables["input"], self._hot_inputs, self._shift)
        compose_words(inputs, self._subwords, new_ring(0, self.settings.dim, self._most_parts), vectors)
        return vectors

    def _choose_hot_rows(self, frequencies: np.ndarray, noise: np.ndarray) -> None:
        targets, subwords = self._targets, self._subwords
        if targets.negatives:
            self._hot_outputs = leading(hottest(frequencies + targets.negatives * noise))
        else:
            self._hot_outputs = leading(hottest(_uses(targets.path_offsets, targets.path_nodes, frequencies)))
        if self.settings.ngram_scheme is None:
            self._hot_inputs = leading(hottest(frequencies * self.settings.window))
        else:
            self._hot_inputs = hottest(_uses(subwords.offsets, subwords.rows, frequencies))
            self._shift = len(self._hot_inputs)
            self._subwords = subwords._replace(rows=renumber(subwords.rows, self._hot_inputs))
