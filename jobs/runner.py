"""`Runner` on Spark. Tasks exchange Arrow and NumPy blocks, so no row per token or per pair enters the JVM."""

from __future__ import annotations

import tempfile
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs.context import start_context
from wvcore import executor
from wvcore.errors import WvError
from wvcore.progress import track
from wvcore.runner import Item, Merge, Result, Split
from wvcore.settings.run import usable_cpus
from wvcore.settings.spark import SparkSettings

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import SparkSession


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

    def __enter__(self) -> SparkRunner:
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin starting Spark and its workers, and return at once."""
        if self._starting is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="wvcore-spark-", ignore_cleanup_errors=True)
            self._starting = _in_background(self._start_and_warm_up)

    def stop(self) -> None:
        starting, self._starting = self._starting, None
        if starting is not None:
            if starting.exception() is None:
                starting.result().stop()
            self._scratch.cleanup()

    @property
    def context(self) -> SparkContext:
        self.start()
        assert self._starting is not None
        return self._starting.result()

    @property
    def session(self) -> SparkSession:
        from pyspark.sql import SparkSession

        self.context  # noqa: B018  # the builder adopts the running context
        return SparkSession.builder.getOrCreate()

    @property
    def slots(self) -> int:
        return self.context.defaultParallelism

    def map(self, label: str, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        reports = self._new_reports()
        results = self._each(partial(executor.apply_each, task), items, reports)
        return self._collect(label, results, reports, len(items))

    def shuffle(
        self, label: str, split: Split[Item], items: Sequence[Item], merge: Merge[Result], partitions: int
    ) -> list[Result]:
        reports = self._new_reports()
        blocks = self._each(partial(executor.split_each, split), items, reports).partitionBy(partitions, int)
        results = blocks.mapPartitionsWithIndex(
            partial(executor.reporting, partial(executor.merge_all, merge), reports)
        )
        return self._collect(label, results, reports, len(items) + partitions)

    def _start_and_warm_up(self) -> SparkContext:
        context = start_context(self._settings, self._threads, Path(self._scratch.name), self._verbose)
        if context.master.startswith("local"):
            context.parallelize(range(context.defaultParallelism)).foreach(executor.warm_up)
        return context

    def _new_reports(self) -> Any:
        return self.context.accumulator([], executor.Reports())  # type: ignore[arg-type]

    def _each(self, work: Any, items: Sequence[Item], reports: Any) -> RDD[Any]:
        tasks = self.context.parallelize(list(items), max(len(items), 1))
        return tasks.mapPartitionsWithIndex(partial(executor.reporting, work, reports))

    def _collect(self, label: str, results: RDD[Result], reports: Any, tasks: int) -> list[Result]:
        from py4j.protocol import Py4JJavaError

        context, group = self.context, uuid.uuid4().hex

        def collect() -> list[Result]:
            context.setJobGroup(group, label, interruptOnCancel=True)
            return results.collect()

        job, seen = _in_background(collect), 0
        try:
            with track(label, tasks, "tasks") as advance:
                while True:
                    finished = bool(wait([job], timeout=0.1).done)
                    fresh = reports.value[seen:]
                    for error in filter(None, fresh):
                        raise error
                    seen += len(fresh)
                    advance(len(fresh))
                    if finished:
                        return job.result()
        except Py4JJavaError as error:
            raise WvError(
                f"The Spark job {label} failed: {_cause(str(error))}\nRun with --verbose for more."
            ) from error
        finally:
            if not job.done():
                context.cancelJobGroup(group)


def _cause(trace: str) -> str:
    """The last line of a Java trace that is not a stack frame: the innermost error, in Python or in Java."""
    lines = [
        line for line in trace.split("Driver stacktrace:")[0].splitlines() if line.strip() and not line[0].isspace()
    ]
    return lines[-1].removeprefix("Caused by: ")
