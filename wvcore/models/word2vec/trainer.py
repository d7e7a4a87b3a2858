"""The tables of a word2vec or fastText model, and the training of one unit on them."""

import math
import threading
from typing import NamedTuple

import numpy as np

from wvcore.core import Location, ceil_div
from wvcore.corpus.shards.packs import shard_file
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.kernels.random import alias_table, draw, seeds
from wvcore.kernels.rows import aligned_table, each_block
from wvcore.models.word2vec.cbow import STRETCHES, WindowBatch, new_batch, stretch_length, train_cbow
from wvcore.models.word2vec.hot_rows import View, hottest, leading, new_view, renumber
from wvcore.models.word2vec.near import Near, near_table, near_uses, new_near
from wvcore.models.word2vec.settings import WindowSettings
from wvcore.models.word2vec.skipgram import train_skipgram
from wvcore.models.word2vec.step import OUTPUTS, Pace
from wvcore.models.word2vec.subwords import NO_SUBWORDS, compose_words, index_subwords, new_ring, ring_slots
from wvcore.models.word2vec.targets import NOISE_USES, Targets, huffman_paths, noise_needed
from wvcore.models.word2vec.windows import Inputs, Pass, Scratch, Text, new_scratch
from wvcore.training.loop import Loss, Turn
from wvcore.training.token_stream import Order, Reader, Unit

_MEASURED_WINDOWS = 500  # in each unit
_FINAL_RATE_SHARE = 1e-4
_MOST_DECAY = 8.0  # stored values grow by e to this power
_NO_ROWS = np.zeros(0, np.int32)


class Workspace(NamedTuple):
    """What one thread trains through."""

    inputs: Inputs
    outputs: View
    near: Near
    scratch: Scratch
    batch: WindowBatch  # for CBOW
    apart: Inputs  # for skip-gram


def _uses(offsets: np.ndarray, rows: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """How often a window uses each row, where word w uses rows[offsets[w]:offsets[w + 1]]. Rare words are left out."""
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
        keep, noise = self.probabilities = probabilities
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
        if near_words := settings.near_words(len(vocabulary)):
            self.tables["near"] = near_table(near_words, settings.dim)
        negatives = settings.negatives if settings.loss == "negative" else 0
        paths = huffman_paths(vocabulary.counts[:1] if negatives else vocabulary.counts)
        self._targets = Targets(negatives, ceil_div(negatives, NOISE_USES), 2 * settings.window + 1, *paths)

        units, self._local = order.units(0), threading.local()
        self._threads = max(1, min(threads, len(units)))
        self._hot_inputs, self._hot_outputs, self._hot_near, self._shift = _NO_ROWS, _NO_ROWS, _NO_ROWS, 0
        if self._threads > 1:
            kept = keep * vocabulary.counts
            windows = sum(unit.tokens for unit in units) * kept.sum() / vocabulary.counts.sum() * self.epochs
            self._choose_hot_rows(kept / kept.sum(), noise, windows / self._threads)
            if near_words:
                uses = near_uses(vocabulary.counts[:near_words] / vocabulary.counts.sum())
                self._hot_near = leading(hottest(uses, windows / self._threads))

    def rounds(self, epoch: int) -> list[list[Unit]]:
        return [self._order.units(epoch)]

    def size(self, unit: Unit) -> int:
        return unit.tokens

    def file(self, unit: Unit) -> Location:
        return shard_file(unit.shard.pack, "runs", unit.shard.index)

    def train(self, unit: Unit, turn: Turn) -> Loss:
        order_seed, keep_seed, noise_seed, window_seed = seeds(self._seed, turn.epoch, unit.number)
        thinned = self._reader.read(unit, order_seed, keep_seed, "near" in self.tables)
        draw(self._noise_table, noise_seed, noise := np.empty(self.noise_draws(len(thinned.tokens)), np.int32))
        return self.train_text(Text(*thinned, noise), turn, window_seed)

    def noise_draws(self, tokens: int) -> int:
        if self.settings.averaged:
            return (stretch_length(tokens, self.settings.window) + 1) * self._targets.negatives
        return noise_needed(tokens, self._targets.fresh, self._targets.spacing)

    def train_text(self, text: Text, turn: Turn, seed: int) -> Loss:
        """The loss is the windows' alone, so that it can be compared between two values of `near_weight`."""
        settings, measure_every = self.settings, 1 + len(text.tokens) // _MEASURED_WINDOWS
        first, last = self.pace(turn.start), self.pace(turn.stop)
        plan = Pass(settings.window, settings.shrink_windows, first, last, measure_every, 1 / self._threads, seed)
        inputs, outputs, near, scratch, batch, apart = self._workspace()
        scratch.loss.fill(0)
        if settings.averaged:
            stretch = stretch_length(len(text.tokens), settings.window)
            train_cbow(text, plan, inputs, outputs, self._targets, near, scratch, batch, stretch)
        else:
            train_skipgram(text, plan, inputs, outputs, self._targets, near, scratch, apart)
        total, predictions, terms = (measure_every * amount for amount in scratch.loss.tolist())
        return Loss(total, predictions, terms * math.log(2))

    def scale(self, progress: float) -> float:
        """Weight decay shrinks all rows alike, so only this factor records it: true row = scale * stored row."""
        whole = min((self.settings.weight_decay or 0) * self.learning_rate * self.epochs / 2, _MOST_DECAY)
        return math.exp(-whole * (1 - (1 - progress) ** 2))

    def pace(self, progress: float) -> Pace:
        rate = self.learning_rate * self.settings.step_per_rate * max(1 - progress, _FINAL_RATE_SHARE)
        return Pace(rate, self.scale(progress) ** 2)

    def composed(self) -> np.ndarray:
        """For a model with n-grams, each word's mean of its rows."""
        vectors = np.empty((len(self.part_counts), self.settings.dim), np.float32)

        def compose(start: int, stop: int) -> None:
            view = new_view(self.tables["input"], self._hot_inputs, self._shift)
            compose_words(view, self._subwords, new_ring(1, self.settings.dim, self._most_parts), vectors, start, stop)

        each_block(compose, len(vectors), self._threads)
        return vectors

    def _workspace(self) -> Workspace:
        """Scratch space, made once a thread. Allocating it for each unit would hold the interpreter lock."""
        if not hasattr(self._local, "workspace"):
            window, dim = self.settings.window, self.settings.dim
            slots = ring_slots(window, STRETCHES if self.settings.averaged else 1) if self.settings.ngram_scheme else 1
            view = new_view(self.tables["input"], self._hot_inputs, self._shift)
            inputs = Inputs(view, self._subwords, new_ring(slots, dim, self._most_parts))
            outputs = new_view(self.tables["output"], self._hot_outputs, 0)
            sides = new_view(self.tables.get("near", near_table(0, dim)), self._hot_near, 0)
            near, scratch = new_near(self.settings.near, sides), new_scratch(window, self.settings.negatives, dim)
            apart = inputs._replace(ring=new_ring(ring_slots(0, OUTPUTS), dim, self._most_parts))
            self._local.workspace = Workspace(inputs, outputs, near, scratch, new_batch(dim), apart)
        return self._local.workspace

    def _choose_hot_rows(self, frequencies: np.ndarray, noise: np.ndarray, windows: float) -> None:
        targets, subwords = self._targets, self._subwords
        if targets.negatives:
            self._hot_outputs = leading(hottest(frequencies + targets.negatives * noise, windows))
        else:
            self._hot_outputs = leading(hottest(_uses(targets.path_offsets, targets.path_nodes, frequencies), windows))
        if self.settings.ngram_scheme is None:
            self._hot_inputs = leading(hottest(frequencies * self.settings.window, windows))
        else:
            self._hot_inputs = hottest(_uses(subwords.offsets, subwords.rows, frequencies), windows)
            self._shift = len(self._hot_inputs)
            self._subwords = subwords._replace(rows=renumber(subwords.rows, self._hot_inputs))
