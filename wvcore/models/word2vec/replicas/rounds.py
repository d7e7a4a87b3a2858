"""The driver's part: one shuffle a round. The model passes through here only before the first and after the last."""

import tempfile
import time
from dataclasses import replace
from functools import partial

import numpy as np

from wvcore.core import Location, log
from wvcore.core.disk_cache import cache_settings
from wvcore.models.word2vec.replicas.dealing import count_merges, count_replicas, deal
from wvcore.models.word2vec.replicas.merge_rule import over_relaxation
from wvcore.models.word2vec.replicas.slices import cut
from wvcore.models.word2vec.replicas.tasks import Round, Share, merge_slice, train_replica, write_words
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.training.checkpoints import Checkpoints, Cursor
from wvcore.training.interface import TrainingJob
from wvcore.training.loop import check_result, end_epoch, plan_epoch, run_epochs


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
        settings = trainer.settings.model_copy(
            update={"epochs": trainer.epochs, "learning_rate": trainer.learning_rate}
        )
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
    if not any(trainer.rounds(0)):
        return run_epochs(job.name, trainer, 1, None)
    with tempfile.TemporaryDirectory(prefix="wvcore-") as scratch:
        rounds = _Rounds(trainer, job, job.checkpoints or Checkpoints(Location.of(scratch), 0, ""))
        log.info("train:%s: %d replicas", job.name, rounds.replicas)
        trainer.settings = trainer.settings.model_copy(update={"replicas": rounds.replicas})
        while rounds.cursor.epoch < trainer.epochs:
            rounds.run_epoch()
        rounds.read_model()
    check_result(job.name, trainer, rounds.cursor.losses)
    return rounds.cursor.losses
