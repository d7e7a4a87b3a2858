"""The wrappers that a cluster's executors run around each task."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

from wvcore.errors import WvError


class Reports:
    """Spark's accumulator protocol, for a list with one entry a finished task: None, or the error that it met."""

    def zero(self, _: object) -> list[WvError | None]:
        return []

    def addInPlace(self, reports: list[WvError | None], more: list[WvError | None]) -> list[WvError | None]:
        return reports + more


def reporting(
    work: Callable[[int, Iterator[Any]], Iterator[Any]], reports: Any, index: int, items: Any
) -> Iterator[Any]:
    """A known failure travels to the driver as a value, so that it is not retried and keeps its message."""
    try:
        yield from work(index, items)
    except WvError as error:
        reports.add([error])
    else:
        reports.add([None])


def apply_each(task: Callable[[Any], Any], index: int, items: Iterator[Any]) -> Iterator[Any]:
    return map(task, items)


def split_each(split: Callable[[Any], Any], index: int, items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        yield from split(item)


def merge_all(merge: Callable[[int, Iterator[Any]], Any], index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    yield merge(index, (block for _, block in pairs))


def warm_up(_: object) -> None:
    """Pay for a worker's imports while the driver is still starting."""
    import pyarrow as pa

    importlib.import_module("wvcore.corpus.stages")
    importlib.import_module("wvcore.kernels.strings").StringTable().add(pa.array(["word"]))
