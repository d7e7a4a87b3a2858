"""The outer loop of every iterative model: epochs of units on a thread pool, with loss checks and checkpoints."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import numpy as np

from wvcore.core import Location, UserError, log, track
from wvcore.core.disk_cache import read_ahead
from wvcore.core.errors import DivergedError
from wvcore.training.checkpoints import Checkpoints, Cursor
from wvcore.training.interface import Fitted, TrainingJob

# Training has diverged if the loss is this many times an untrained model's: in a unit, an epoch, or the last epoch.
_UNIT_LIMIT, _EPOCH_LIMIT, _FINAL_LIMIT = 20.0, 1.5, 1.08


Losses = list[float | None]  # by epoch


class Loss(NamedTuple):
    total: float
    pairs: float  # the predictions or cells that `total` sums over
    untrained: float  # what `total` would be for all-zero tables


@dataclass(frozen=True)
class Turn:
    """A unit's planned place in the run. Rates follow it, so they depend on neither timing nor threads."""

    epoch: int
    start: float  # share of the whole run that comes before the unit
    stop: float


class Trainer(Protocol):
    tables: dict[str, np.ndarray]  # all that training changes; contiguous
    epochs: int
    learning_rate: float
    measure: str  # what `size` counts, such as "tokens"

    def rounds(self, epoch: int) -> Sequence[Sequence[Any]]:
        """An epoch's units in order, decided by the seed. Those of a round may run at once; rounds never overlap."""

    def size(self, unit: Any) -> int: ...

    def file(self, unit: Any) -> Location:
        """What `train` will read, so that it can be fetched from a store ahead of time."""

    def train(self, unit: Any, turn: Turn) -> Loss:
        """Read one unit and train on it. Runs on a worker thread."""


def plan_epoch(trainer: Trainer, epoch: int) -> list[list[tuple[Any, Turn]]]:
    rounds = trainer.rounds(epoch)
    sizes = [trainer.size(unit) for units in rounds for unit in units]
    marks = ((epoch + np.cumsum([0, *sizes]) / max(sum(sizes), 1)) / trainer.epochs).tolist()
    turns = (Turn(epoch, start, stop) for start, stop in pairwise(marks))
    return [[(unit, next(turns)) for unit in units] for units in rounds]


def _run_units(
    pool: ThreadPoolExecutor, ahead: int, trainer: Trainer, units: list[tuple[Any, Turn]], pause: Callable[[], bool]
) -> Iterator[tuple[Any, Loss]]:
    """Yield results in the units' order. Once `pause()` holds, finish those already begun and stop."""
    futures: list[Future[Loss]] = []
    running: set[Future[Loss]] = set()
    # Unlike `wait`, a queue costs no more for many threads than for one.
    finished: SimpleQueue[Future[Loss]] = SimpleQueue()
    reported = 0
    try:
        while True:
            while len(running) < ahead and len(futures) < len(units) and not (futures and pause()):
                futures.append(pool.submit(trainer.train, *units[len(futures)]))
                running.add(futures[-1])
                futures[-1].add_done_callback(finished.put)
            if not running:
                return
            running.remove(finished.get())
            while reported < len(futures) and futures[reported] not in running:
                yield units[reported][0], futures[reported].result()
                reported += 1
    finally:
        for future in running:
            future.cancel()


def diverged(name: str, trainer: Trainer, epoch: int, evidence: str) -> DivergedError:
    return DivergedError(
        f"Training {name} diverged in epoch {epoch + 1}: {evidence}. Nothing was published. "
        f"Lower models.{name}.learning_rate from {trainer.learning_rate:g}."
    )


def check_loss(name: str, trainer: Trainer, epoch: int, loss: Loss, limit: float = _UNIT_LIMIT) -> None:
    # The added 100 keeps a tiny unit, whose loss is mostly chance, from being taken for divergence.
    if not math.isfinite(loss.total) or loss.total > limit * loss.untrained + 100:
        mean, untrained = loss.total / max(loss.pairs, 1), loss.untrained / max(loss.pairs, 1)
        raise diverged(name, trainer, epoch, f"its loss is {mean:.3g}, and an untrained model's {untrained:.3g}")


def is_finite(table: np.ndarray) -> bool:
    return table.size == 0 or math.isfinite(float(table.max()) - float(table.min()))


def end_epoch(name: str, trainer: Trainer, cursor: Cursor, seconds: float) -> Cursor:
    loss = Loss(*cursor.loss)
    check_loss(name, trainer, cursor.epoch, loss, _FINAL_LIMIT if cursor.epoch + 1 == trainer.epochs else _EPOCH_LIMIT)
    mean = loss.total / loss.pairs if loss.pairs else None
    shown = "no pairs" if mean is None else f"loss {mean:.4f}"
    # Many quick epochs share about ten lines. The manifest has every loss.
    if seconds >= 1 or (trainer.epochs - cursor.epoch - 1) % max(trainer.epochs // 10, 1) == 0:
        log.info("train:%s: epoch %d of %d, %s, %.1f s", name, cursor.epoch + 1, trainer.epochs, shown, seconds)
    return Cursor(cursor.epoch + 1, losses=[*cursor.losses, mean])


def check_result(name: str, trainer: Trainer, losses: Losses) -> None:
    if not all(map(is_finite, trainer.tables.values())):
        raise diverged(name, trainer, trainer.epochs - 1, "some of its values are not finite")
    if all(loss is None for loss in losses):
        raise UserError(
            f"{name} saw no training pair: no line holds two vocabulary words. Nothing was published. "
            f"Put each sentence or document on one line, or lower vocab.min_count or raise models.{name}.sample."
        )


def run_epochs(
    name: str,
    trainer: Trainer,
    threads: int,
    checkpoints: Checkpoints | None,
    stops: Callable[[Losses], bool] | None = None,
) -> Losses:
    """Train to the end, from the last checkpoint if there is one. Returns each epoch's mean loss."""
    cursor = (checkpoints and checkpoints.restore(trainer.tables)) or Cursor()
    if cursor != Cursor():
        log.info("train:%s: carrying on from a checkpoint in epoch %d", name, cursor.epoch + 1)
    due = checkpoints.due if checkpoints else lambda: False
    epoch_size = sum(trainer.size(unit) for units in trainer.rounds(0) for unit in units)
    progress = track(f"train:{name}", epoch_size * (trainer.epochs - cursor.epoch), trainer.measure)
    with progress as advance, ThreadPoolExecutor(threads, "trainer") as pool:
        while cursor.epoch < trainer.epochs:
            started, earlier = time.perf_counter(), 0
            rounds = plan_epoch(trainer, cursor.epoch)
            read_ahead([trainer.file(unit) for units in rounds for unit, _ in units][cursor.units :])
            for units in rounds:
                while waiting := units[max(0, cursor.units - earlier) :]:
                    for unit, loss in _run_units(pool, 2 * threads, trainer, waiting, due):
                        check_loss(name, trainer, cursor.epoch, loss)
                        cursor.advance(loss)
                        advance(trainer.size(unit))
                    if checkpoints and due():
                        checkpoints.save(trainer.tables, cursor)
                earlier += len(units)
            cursor = end_epoch(name, trainer, cursor, time.perf_counter() - started)
            if stops and stops(cursor.losses):
                break
    check_result(name, trainer, cursor.losses)
    return cursor.losses


def train_job(job: TrainingJob, trainer: Trainer, result: Callable[[Losses], Fitted]) -> Fitted:
    """`result` makes the model of `trainer.tables`, and may use them up."""

    def preview(losses: Losses) -> Fitted:
        tables, trainer.tables = trainer.tables, {name: table.copy() for name, table in trainer.tables.items()}
        try:
            return result(losses)
        finally:
            trainer.tables = tables

    def stops(losses: Losses) -> bool:
        return bool(job.after_epoch and job.after_epoch(losses, trainer.epochs, lambda: preview(losses)))

    return result(run_epochs(job.name, trainer, job.threads, job.checkpoints, stops))
