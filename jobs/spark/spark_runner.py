"""`Runner` on Spark. Tasks exchange Arrow and NumPy blocks, so no row per token or per pair enters the JVM."""

from __future__ import annotations

import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs.spark.credentials import store_environment
from jobs.spark.preflight import PYTHON_ADVICE, judge_survey, survey_task
from jobs.spark.session import cause_of, start_spark, stop_spark
from jobs.spark.shipping import write_package
from wvcore.core import Location, UserError, WvError, track
from wvcore.core.machine import usable_cpus
from wvcore.core.runner import TASK_CPUS, Item, Merge, Result, Split
from wvcore.core.scratch import scratch_folder
from wvcore.run import executor
from wvcore.run.settings import SparkSettings, is_local

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import SparkSession

_SURVEYS = 64
_WRONG_PYTHON = ("PYTHON_VERSION_MISMATCH", "Cannot run program", "No such file or directory")


def _in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a daemon thread, unlike a pool's, so that an interrupted command need not wait for it."""
    future: Future[Result] = Future()

    def resolve() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=resolve, daemon=True).start()
    return future


class SparkRunner:
    """Spark starts on first use, or earlier with `start`. As a context manager it is stopped at the end."""

    def __init__(
        self, settings: SparkSettings | None = None, threads: int | None = None, verbose: bool = False
    ) -> None:
        self._settings, self._threads, self._verbose = settings or SparkSettings(), threads or usable_cpus(), verbose
        self._starting: Future[SparkContext] | None = None
        self._shared: dict[Location, bool] = {}  # whether tasks write there
        self._requirements: executor.Requirements | None = None
        self._probes, self._scratch = ExitStack(), ExitStack()
        self.seconds_waited = 0.0  # by stages, for Spark to finish starting

    def __enter__(self) -> SparkRunner:
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin starting Spark and its workers, and return at once."""
        if self._starting is None:
            scratch = self._scratch.enter_context(scratch_folder("spark"))
            self._starting = _in_background(partial(self._start_and_warm_up, scratch))

    def stop(self) -> None:
        starting, self._starting, self._requirements = self._starting, None, None
        with self._probes, self._scratch:
            if starting is not None and starting.exception() is None:
                stop_spark(starting.result())

    def require_shared(self, written: Location, read: Iterable[Location] = ()) -> None:
        """Name the folder that tasks write, and files that they read. An executor that lacks them refuses tasks."""
        self._shared |= dict.fromkeys(read, False) | {written: True}
        self._requirements = None

    @property
    def sc(self) -> SparkContext:
        """On a cluster, its executors have been found fit."""
        self.start()
        assert self._starting is not None
        asked = time.perf_counter()
        sc = self._starting.result()
        self.seconds_waited += time.perf_counter() - asked
        local = is_local(str(sc.master))
        if not local and self._settings.share_credentials:
            # These go with each task, and so reach neither Spark's options nor its event log.
            sc.environment.update(store_environment(self._shared))
        if self._requirements is None:
            self._requirements = executor.Requirements() if local else self._check_executors(sc)
        return sc

    @property
    def session(self) -> SparkSession:
        from pyspark.sql import SparkSession

        self.sc  # noqa: B018  # the builder adopts the running context
        return SparkSession.builder.getOrCreate()

    @property
    def slots(self) -> int:
        sc = self.sc
        return max(1, sc.defaultParallelism // int(sc.environment[TASK_CPUS]))

    def map(self, label: str, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        job = _Job(self.sc, label, self._requirements, self._settings.wait_seconds)
        return job.collect(job.step(job.spread(items), partial(executor.apply_each, task)))

    def shuffle(
        self, label: str, split: Split[Item], items: Sequence[Item], merge: Merge[Result], partitions: int
    ) -> list[Result]:
        job = _Job(self.sc, label, self._requirements, self._settings.wait_seconds)
        pairs = job.step(job.spread(items), partial(executor.split_each, split, partitions), partitions)
        blocks = pairs.partitionBy(partitions, int)
        results = job.collect(job.step(blocks, partial(executor.merge_all, merge)))
        # Spark would keep the blocks on disk until its next full garbage collection.
        blocks.cleanShuffleDependencies()
        return results

    def _start_and_warm_up(self, scratch: Path) -> SparkContext:
        sc = start_spark(self._settings, self._threads, scratch, self._verbose)
        try:
            if is_local(str(sc.master)):
                sc.parallelize(range(sc.defaultParallelism)).foreach(executor.warm_up)
            elif self._settings.ship_package:
                # Spark puts the zip on this process's path too, where it would outlast its file.
                path = sys.path[:]
                sc.addPyFile(str(write_package(scratch / f"wvcore-{executor.package_digest()}.zip")))
                sys.path[:] = path
        except BaseException:
            stop_spark(sc)
            raise
        return sc

    def _check_executors(self, sc: SparkContext) -> executor.Requirements:
        visible, stores = [], []
        for place, written in self._shared.items():
            if not place.is_local:
                stores.append(place)
                continue
            # An executor may have its own folder of this name. Seeing a file made just now shows that it is ours.
            proof = place / f".{uuid.uuid4().hex}.probe" if written else place
            if written:
                proof.write_bytes(b"")
                self._probes.callback(proof.remove)
            visible.append((place, proof))
        requirements = executor.Requirements(executor.package_digest(), tuple(visible))
        job = _Job(sc, "check executors", requirements, self._settings.wait_seconds)
        tasks = range(min(sc.defaultParallelism, _SURVEYS))
        try:
            reports = job.collect(job.spread(tasks).map(survey_task(stores)))
        except WvError as error:
            if any(sign in str(error) for sign in _WRONG_PYTHON):
                cause = str(error).splitlines()[0].partition(": ")[2]
                raise UserError(f"The executors cannot use {sc.pythonExec}: {cause}\n{PYTHON_ADVICE}") from None
            raise
        for report in reports:
            judge_survey(report)
        job.collect(job.step(job.spread(tasks), partial(executor.apply_each, int)))
        return requirements


class _Job:
    """One Spark job, with progress, which ends at the first known failure."""

    def __init__(
        self, sc: SparkContext, label: str, requirements: executor.Requirements | None, patience: float
    ) -> None:
        self._sc, self._label, self._requirements = sc, label, requirements or executor.Requirements()
        self._reports: Any = sc.accumulator((0, None), executor.Reports())  # type: ignore[arg-type]
        self._tasks, self._patience = 0, patience

    def spread(self, items: Sequence[Any]) -> RDD[Any]:
        return self._sc.parallelize(list(items), max(len(items), 1))

    def step(self, source: RDD[Any], work: executor.Work, partitions: int | None = None) -> RDD[Any]:
        self._tasks += source.getNumPartitions()
        task: Any = partial(executor.run_task, work, self._requirements, self._reports, partitions)
        return source.mapPartitionsWithIndex(task)

    def _last_busy(self, before: float) -> float:
        """When a task was last seen to run. Without executors, Spark itself would wait for ever."""
        tracker, now = self._sc.statusTracker(), time.monotonic()
        if any(stage and stage.numActiveTasks for stage in map(tracker.getStageInfo, tracker.getActiveStageIds())):
            return now
        if now - before > self._patience and not is_local(str(self._sc.master)):
            raise WvError(
                f"No executor of {self._sc.master} took a task in {self._patience:g} s. Check that it has "
                "workers with the cores and memory asked for that can reach this machine, or raise spark.wait_seconds."
            )
        return before

    def collect(self, results: RDD[Any]) -> list[Any]:
        from py4j.protocol import Py4JError

        group, last_busy = uuid.uuid4().hex, time.monotonic()

        def collect() -> list[Any]:
            self._sc.setJobGroup(group, self._label, interruptOnCancel=True)
            return results.collect()

        job, seen = _in_background(collect), 0
        try:
            with track(self._label, self._tasks, "tasks") as advance:
                while not wait([job], timeout=0.1).done:
                    finished, error = self._reports.value
                    if error is not None:
                        raise error
                    if time.monotonic() > last_busy + 1:
                        last_busy = self._last_busy(last_busy)
                    # A task that is run again reports again.
                    advance(min(finished, self._tasks) - seen)
                    seen = min(finished, self._tasks)
                return [executor.unless_failed(result) for result in job.result()]
        except (Py4JError, ConnectionError) as error:
            cause = cause_of(error)
            raise WvError(f"The Spark job {self._label} failed: {cause}\nRun with --verbose for more.") from None
        finally:
            if not job.done():
                with suppress(Py4JError, ConnectionError):
                    self._sc._jsc.sc().cancelJobGroupAndFutureJobs(group)
