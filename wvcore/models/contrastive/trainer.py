"""The table of a contrastive model, and the training of one unit on it."""

import math
import threading
from typing import NamedTuple

import numpy as np

from wvcore.core import Location, ceil_div
from wvcore.corpus.shards.packs import shard_file
from wvcore.kernels import kernel
from wvcore.kernels.random import alias_table, draw, seeds
from wvcore.kernels.rows import aligned_table
from wvcore.models.contrastive.bags import Bags, Uses, descend, new_bags, new_uses, sum_bags
from wvcore.models.contrastive.pairs import (
    HISTORY_WEIGHTS,
    LONG_CROP,
    MOST_BARRED,
    SHORT_CROP,
    Composition,
    fill_crops,
    fill_next,
)
from wvcore.models.contrastive.pools import Groups, Pool, Pools
from wvcore.models.contrastive.settings import ContrastiveSettings, overlap
from wvcore.models.contrastive.softmax import Batch, find_gradients, new_batch
from wvcore.training.interface import TrainingJob
from wvcore.training.loop import Loss, Turn

# Both are multiples of a product's block on any processor, and so is a row's width.
PAIRS, NOISE, _WIDTH_STEP = 192, 192, 32
PRIOR = 0.35  # times the log of its count, this is added to an item's score
FIRST_SQUARES = 1e-3
_TOKENS_A_PAIR = 64  # about what two crops hold, so that an epoch reads as many tokens as the corpus has
_FEWEST_UNITS, _FEWEST_BATCHES = 128, 2  # in an epoch, and in a unit


class Part(NamedTuple):
    """A unit: one of the equal shares of a pool's pairs."""

    groups: Groups
    number: int
    parts: int


class Workspace(NamedTuple):
    """What one thread trains through."""

    bags: Bags
    batch: Batch
    uses: Uses
    row: np.ndarray


@kernel
def _step(table: np.ndarray, squares: np.ndarray, space: Workspace, temperature: float, rate: float) -> float:
    sum_bags(table, space.bags, space.batch.directions, space.batch.inverse_lengths)
    loss = find_gradients(space.batch, temperature)
    descend(table, squares, space.bags, space.batch.gradients, rate, space.uses, space.row)
    return loss


class ContrastiveTrainer:
    """The table holds the words' own rows, then the features', and for "next" pairs the words' lead rows.

    Threads update it without locks, so only one thread gives the same bytes each time.
    """

    measure = "tokens"

    def __init__(self, settings: ContrastiveSettings, job: TrainingJob, words: Composition, features: int) -> None:
        """The table starts at zero. `settings` has every value filled in."""
        assert settings.epochs and settings.learning_rate and settings.temperature
        self.epochs, self.learning_rate = settings.epochs, settings.learning_rate
        self._temperature, self._dim, self._is_next = settings.temperature, settings.dim, settings.pairs == "next"
        self._words, self._seed, self._local = words, job.seed, threading.local()
        self._pools = Pools(job.packs, job.vocabulary, job.seed, of_documents=not self._is_next)
        counts = job.vocabulary.counts
        self._overlap = overlap(counts)
        self.first_lead = len(counts) + features
        rows = self.first_lead + self._is_next * len(counts)
        self.tables = {
            "rows": aligned_table(rows, ceil_div(settings.dim, _WIDTH_STEP) * _WIDTH_STEP),
            "squares": np.full(rows, FIRST_SQUARES, np.float32),
        }
        if self._is_next:
            # A popular item is a candidate more often. Taking off the log of that chance makes the batch's softmax
            # stand for one over the whole catalogue (Yi and others 2019).
            noise = np.sqrt(counts) / np.sqrt(counts).sum()
            drawn = PAIRS * counts / counts.sum() + NOISE * noise
            self._noise_table = alias_table(noise)
            self._offsets = (PRIOR * np.log1p(counts) - np.log(drawn)).astype(np.float32)

    def rounds(self, epoch: int) -> list[list[Part]]:
        """A small corpus has few pools, so threads share each."""
        pools, units = self._pools.groups(epoch), []
        for groups in pools:
            pairs = sum(group.tokens for group in groups) // (1 if self._is_next else _TOKENS_A_PAIR)
            parts = max(1, min(_FEWEST_UNITS // len(pools), pairs // (_FEWEST_BATCHES * PAIRS)))
            units += [Part(groups, number, parts) for number in range(parts)]
        return [units]

    def size(self, unit: Part) -> int:
        return ceil_div(sum(group.tokens for group in unit.groups), unit.parts)

    def file(self, unit: Part) -> Location:
        shard = unit.groups[unit.number % len(unit.groups)].shard
        return shard_file(shard.pack, "runs", shard.index)

    def train(self, unit: Part, turn: Turn) -> Loss:
        pool, space, total = self._pools.read(unit.groups), self._workspace(), 0.0
        batches = self._anchors(pool, unit, turn.epoch)
        noise_seed, pair_seed, *_ = seeds(self._seed, turn.epoch, unit.groups[0].number, unit.number)
        if self._is_next:
            draw(self._noise_table, noise_seed, noise := np.empty(len(batches) * NOISE, np.int32))
        for number, anchors in enumerate(batches):
            filling = pool, self._words, anchors, pair_seed ^ number << 32, space.bags, space.batch
            if self._is_next:
                fill_next(*filling, noise[number * NOISE :], self._offsets, self.first_lead)
            else:
                fill_crops(*filling, self._overlap)
            rate = self.learning_rate * (1 - turn.start - (turn.stop - turn.start) * number / len(batches))
            total += _step(self.tables["rows"], self.tables["squares"], space, self._temperature, rate)
        # Random rows score by chance, with a variance that adds half of itself to the loss of knowing nothing.
        untrained = math.log(len(space.batch.sources)) + 0.5 / (self._temperature**2 * self._dim) + 1
        return Loss(total, batches.size, batches.size * untrained)

    def _anchors(self, pool: Pool, unit: Part, epoch: int) -> np.ndarray:
        """[batch, PAIRS]. A stride with no factor in common with the number of choices visits each of them once."""
        passages = len(pool.bounds) - 1
        if not passages:
            return np.zeros((0, PAIRS), np.int64)
        choices = len(pool.tokens) - self._is_next * passages  # nothing comes before a history's first item
        pairs = choices if self._is_next else max(choices // _TOKENS_A_PAIR, passages)
        stride, shift, *_ = (seed % choices for seed in seeds(self._seed, epoch, unit.groups[0].number))
        while math.gcd(stride, choices) > 1:
            stride += 1
        batches = ceil_div(pairs, PAIRS)
        first, stop = (batches * part // unit.parts * PAIRS for part in (unit.number, unit.number + 1))
        chosen = (np.arange(first, stop) * stride + shift) % choices
        if self._is_next:
            chosen += np.searchsorted(pool.bounds - np.arange(passages + 1), chosen, "right")
        return chosen.reshape(-1, PAIRS)

    def _workspace(self) -> Workspace:
        if not hasattr(self._local, "workspace"):
            rows, width = self.tables["rows"].shape
            candidates = PAIRS + self._is_next * NOISE
            tokens = len(HISTORY_WEIGHTS) if self._is_next else SHORT_CROP[1] + LONG_CROP[1]
            entries = (PAIRS * tokens + candidates) * (2 + int(np.diff(self._words.offsets).max()))
            batch = new_batch(PAIRS, candidates, width, 1 + MOST_BARRED)
            bags, uses = new_bags(PAIRS + candidates, entries), new_uses(entries, rows)
            self._local.workspace = Workspace(bags, batch, uses, aligned_table(1, width))
        return self._local.workspace
