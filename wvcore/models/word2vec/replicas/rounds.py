"""The driver's part: dealing an epoch's units to rounds and replicas, and running each round as one shuffle.

The model passes through the driver only before the first round and after the last.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from wvcore.core import Location, ceil_div, log
from wvcore.core.disk_cache import cache_settings
from wvcore.core.scratch import scratch_folder
from wvcore.models.word2vec.replicas.merge_rule import over_relaxation
from wvcore.models.word2vec.replicas.slices import cut
from wvcore.models.word2vec.replicas.tasks import Round, Share, merge_slice, train_replica, write_words
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.training.checkpoints import Checkpoints, Cursor
from wvcore.training.interface import TrainingJob
from wvcore.training.loop import Turn, check_result, end_epoch, plan_epoch
from wvcore.training.token_stream import Unit

Planned = tuple[Unit, Turn]

_UNITS_PER_REPLICA = 8  # the fewest in an epoch, by default, so that there can be as many merges
_FEWEST_ROUNDS = 10
_MOST_MERGES = 64
# With this many tokens for each row of the model, a replica trains for about as long as it takes to exchange them.
_TOKENS_PER_ROW = 16


def count_replicas(asked: int | None, slots: int, units: int) -> int:
    return max(1, min(asked, units) if asked else min(slots, units // _UNITS_PER_REPLICA))


def count_merges(asked: int | None, epoch: int, epochs: int, tokens_per_row: float) -> int:
    """`tokens_per_row` is one replica's in an epoch. Rows change fastest in the first, which merges twice as often."""
    if asked:
        return asked
    merges = max(2, ceil_div(_FEWEST_ROUNDS, epochs + 1), min(int(tokens_per_row / _TOKENS_PER_ROW), _MOST_MERGES))
    return merges if epoch else 2 * merges


def _even_parts(planned: Sequence[Planned], parts: int) -> list[Sequence[Planned]]:
    """Consecutive units, in at most `parts` parts of about equal tokens, none of them empty."""
    sizes = np.array([unit.tokens for unit, _ in planned])
    homes = (np.cumsum(sizes) - sizes / 2) * parts // sizes.sum()
    bounds = [0, *(np.flatnonzero(np.diff(homes)) + 1).tolist(), len(planned)]
    return [planned[start:stop] for start, stop in pairwise(bounds)]


def deal(planned: Sequence[Planned], replicas: int, merges: int) -> list[list[list[Planned]]]:
    """An epoch's units by round and replica. A replica takes neighbouring row groups, and so reads few shards."""
    rounds = []
    for units in _even_parts(planned, max(1, min(merges, len(planned) // replicas))):
        shares = _even_parts(sorted(units, key=lambda one: one[0].number), replicas)
        rounds.append([sorted(share, key=lambda one: one[1].start) for share in shares])
    return rounds


def _model_at(folder: Location, cursor: Cursor) -> Location:
    return folder / f"model-{cursor.epoch}-{cursor.units}"


class _Rounds:
    """After each round the model is whole in a folder, and only then does the cursor move to it."""

    def __init__(self, trainer: WindowTrainer, job: TrainingJob, checkpoints: Checkpoints) -> None:
        self._trainer, self._job, self._folder = trainer, job, checkpoints.folder
        self._marks = Checkpoints(self._folder / "cursor", 0, checkpoints.plan)
        units = sum(map(len, trainer.rounds(0)))
        # A run that carries on keeps its replicas, whatever the cluster's size by then.
        self._layout = {"replicas": np.array([count_replicas(trainer.settings.replicas, job.runner.slots, units)])}
        restored = self._marks.restore(self._layout)
        self.cursor, self.replicas = restored or Cursor(), int(self._layout["replicas"][0])
        self._slices = cut(trainer.tables, trainer.settings.dim, self.replicas)
        if restored:
            log.info("train:%s: carrying on from a checkpoint in epoch %d", job.name, restored.epoch + 1)
            return
        write_words(self._folder, job.vocabulary, trainer.probabilities)
        for part in self._slices:
            part.write(_model_at(self._folder, self.cursor), part.of(trainer.tables))

    def run_epoch(self) -> None:
        trainer, epoch, started = self._trainer, self.cursor.epoch, time.perf_counter()
        [planned] = plan_epoch(trainer, epoch)
        tokens, rows = sum(unit.tokens for unit, _ in planned), sum(map(len, trainer.tables.values()))
        merges = count_merges(trainer.settings.merges, epoch, trainer.epochs, tokens / self.replicas / rows)
        rounds, done = deal(planned, self.replicas, merges), 0
        for number, shares in enumerate(rounds):
            done += sum(map(len, shares))
            if done > self.cursor.units:
                label = f"train:{self._job.name}: epoch {epoch + 1}, round {number + 1} of {len(rounds)}"
                following = Cursor(epoch + 1) if done == len(planned) else Cursor(epoch, done)
                loss = self._run_round(label, [Share(*share) for share in enumerate(shares)], following)
                cursor = replace(self.cursor, units=done, loss=np.add(self.cursor.loss, loss).tolist())
                if done == len(planned):
                    cursor = end_epoch(self._job.name, trainer, cursor, time.perf_counter() - started)
                self._move_to(cursor)

    def read_model(self) -> None:
        for part in self._slices:
            part.of(self._trainer.tables)[:] = part.read(_model_at(self._folder, self.cursor))

    def _run_round(self, label: str, shares: list[Share], following: Cursor) -> list[float]:
        trainer, job = self._trainer, self._job
        resolved = {"epochs": trainer.epochs, "learning_rate": trainer.learning_rate}
        settings = trainer.settings.model_copy(update=resolved)
        turns = [turn for share in shares for _, turn in share.units]
        start, stop = min(turn.start for turn in turns), max(turn.stop for turn in turns)
        folders = _model_at(self._folder, self.cursor), _model_at(self._folder, following)
        pace = trainer.pace((start + stop) / 2)
        rate = pace.rate / pace.gain  # as it acts on the stored rows
        effort = trainer.epochs * (1 + settings.negatives) * trainer.learning_rate / settings.default_rate()
        excess = over_relaxation(effort, 1 - stop)
        round_ = Round(job.name, settings, job.seed, cache_settings(), self._slices, *folders, rate, excess)
        split, merge = partial(train_replica, round_), partial(merge_slice, round_)
        return job.runner.shuffle(label, split, shares, merge, len(self._slices))[0]

    def _move_to(self, cursor: Cursor) -> None:
        self._marks.save(self._layout, cursor)
        _model_at(self._folder, self.cursor).remove()
        self.cursor = cursor


def run_distributed(trainer: WindowTrainer, job: TrainingJob) -> list[float | None]:
    """Train `trainer.tables` to the end, from the last round if there was one. Returns each epoch's mean loss.

    Afterwards `trainer.settings.replicas` is the number that trained.
    """
    with scratch_folder("rounds") as scratch:
        rounds = _Rounds(trainer, job, job.checkpoints or Checkpoints(Location.of(scratch), 0, ""))
        log.info("train:%s: %d replicas", job.name, rounds.replicas)
        trainer.settings = trainer.settings.model_copy(update={"replicas": rounds.replicas})
        while rounds.cursor.epoch < trainer.epochs:
            rounds.run_epoch()
        rounds.read_model()
    check_result(job.name, trainer, rounds.cursor.losses)
    return rounds.cursor.losses
