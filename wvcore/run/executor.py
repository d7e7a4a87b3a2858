"""The wrappers that a cluster's executors run around each task."""

import functools
import gc
import hashlib
import importlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

from wvcore.core import Location, UserError, WvError
from wvcore.core.runner import dealt

Work = Callable[[int, Iterator[Any]], Iterator[Any]]
Report = tuple[int, WvError | None]


def package_files(package: str) -> dict[str, bytes]:
    """A package's source and data by their names in a zip, whether it runs from a folder or from a zip."""

    def walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
        for child in sorted(folder.iterdir(), key=lambda child: child.name):
            if child.name.startswith(".") or child.name == "__pycache__":
                continue
            name = f"{prefix}/{child.name}"
            yield from walk(child, name) if child.is_dir() else [(name, child.read_bytes())]

    return dict(walk(resources.files(package), package))


@functools.cache
def package_digest() -> str:
    """Of wvcore's source. A pickled task needs the very code that made it, which a release number cannot show."""
    sources = [(name, data) for name, data in package_files("wvcore").items() if name.endswith(".py")]
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Requirements:
    """What must hold on an executor. Every task checks it, since executors may join at any time."""

    digest: str | None = None
    visible: tuple[tuple[Location, Location], ...] = ()  # a local path, and a file that shows it to be the driver's

    def check(self) -> None:
        if self.digest is not None and self.digest != package_digest():
            raise UserError(
                f"An executor has another build of wvcore ({package_digest()}, in {resources.files('wvcore')}) than "
                f"the driver ({self.digest}). Install the same one on both, or leave spark.ship_package on."
            )
        for path, proof in self.visible:
            if not proof.exists():
                raise UserError(
                    f"{path} is a local path, and the executors do not see what the driver sees there. "
                    "Use a store such as s3://, or a folder that is mounted at that path on every machine."
                )


@dataclass(frozen=True)
class Failed:
    """A known failure travels as a value, so that Spark does not retry it and it keeps its message."""

    error: WvError


class Reports:
    """Spark's accumulator protocol, for the number of finished tasks and the first known failure."""

    def zero(self, _: object) -> Report:
        return 0, None

    def addInPlace(self, report: Report, more: Report) -> Report:
        return report[0] + more[0], report[1] or more[1]


def run_task(
    work: Work, requirements: Requirements, reports: Any, partitions: int | None, index: int, items: Iterator[Any]
) -> Iterator[Any]:
    """In a shuffle, a failure is sent to all `partitions`, so that none merges an incomplete set of blocks."""
    try:
        requirements.check()
        yield from work(index, items)
    except WvError as error:
        reports.add((1, error))
        yield from [Failed(error)] if partitions is None else [(home, Failed(error)) for home in range(partitions)]
    else:
        reports.add((1, None))
        _freeze(len(sys.modules))


@functools.cache
def _freeze(modules: int) -> None:
    """Spark collects garbage after every task, which is slow. Exempt what the imported modules hold from that."""
    gc.collect()
    gc.freeze()


def apply_each(task: Callable[[Any], Any], index: int, items: Iterator[Any]) -> Iterator[Any]:
    return map(task, items)


def split_each(split: Callable[[Any], Any], partitions: int, index: int, items: Iterator[Any]) -> Iterator[Any]:
    return (pair for item in items for pair in dealt(split, partitions, item))


def unless_failed(value: Any) -> Any:
    if isinstance(value, Failed):
        raise value.error
    return value


def merge_all(merge: Callable[[int, Iterator[Any]], Any], index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    yield merge(index, (unless_failed(block) for _, block in pairs))


def warm_up(_: object) -> None:
    """Pay for a worker's imports while the driver is still starting."""
    import pyarrow as pa

    importlib.import_module("wvcore.corpus.tokenizing.from_files")
    importlib.import_module("wvcore.kernels.strings").StringTable().add(pa.array(["word"]))
    pa.array([0]).to_numpy()  # imports pandas
    _freeze(len(sys.modules))
