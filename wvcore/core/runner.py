"""Where a stage's tasks run. Stages are written against `Runner`; Spark and this process both provide one.

A task function must be importable from `wvcore` (a module-level function, or a `partial` of one), since that is all
that executors hold. It may run twice, so it writes the same bytes under fixed names.
"""

import os
import pickle
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from typing import Any, Protocol, TypeVar

from wvcore.core.machine import memory_limit
from wvcore.core.progress import track

TASK_CPUS = "WVCORE_TASK_CPUS"  # the environment variable that tells a task how many cores are its own

Item = TypeVar("Item")
Result = TypeVar("Result")
Split = Callable[[Item], Iterable[tuple[int, Any]]]
Merge = Callable[[int, Iterator[Any]], Result]


class Runner(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks run at once. It may shape tasks, never their results."""

    def map(self, label: str, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Run `task` on each item; results come in the items' order. A `UserError` stops the job at once."""

    def shuffle(
        self, label: str, split: Split[Item], items: Sequence[Item], merge: Merge[Result], partitions: int
    ) -> list[Result]:
        """`split(item)` yields (partition, block) pairs; `merge(partition, blocks)` then runs once a partition.

        Blocks are picklable, a few megabytes each, and arrive in no fixed order. Results come in partition order.
        """


class LocalRunner:
    """Runs tasks on threads of this process, and spills a large shuffle to the temporary folder."""

    def __init__(self, slots: int = 1) -> None:
        self.slots = slots

    def map(self, label: str, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results = []
        with track(label, len(items), "tasks") as advance, ThreadPoolExecutor(self.slots) as pool:
            for result in pool.map(task, items):
                results.append(result)
                advance(1)
        return results

    def shuffle(
        self, label: str, split: Split[Item], items: Sequence[Item], merge: Merge[Result], partitions: int
    ) -> list[Result]:
        def store(item: Item) -> None:
            for partition, block in dealt(split, partitions, item):
                blocks.add(partition, block)

        with closing(BlockStore(memory_limit() // 8)) as blocks:
            self.map(label, store, items)
            return self.map(label, lambda partition: merge(partition, blocks.read(partition)), range(partitions))


class BlockStore:
    """Picklable blocks by number: in memory up to a budget, and then in a temporary file. Threads may share it."""

    def __init__(self, memory_bytes: int) -> None:
        self._room, self._lock = memory_bytes, threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115  # made only once it is written to
        self._held: dict[int, list[Any]] = defaultdict(list)
        self._offsets: dict[int, list[int]] = defaultdict(list)

    def add(self, number: int, block: Any) -> None:
        arrays: list[pickle.PickleBuffer] = []  # pickle hands these over uncopied, so measuring is cheap
        size = len(pickle.dumps(block, 5, buffer_callback=arrays.append)) + sum(one.raw().nbytes for one in arrays)
        with self._lock:
            self._room -= size
            if self._room >= 0:
                self._held[number].append(block)
            else:
                self._offsets[number].append(self._file.seek(0, os.SEEK_END))
                pickle.dump(block, self._file, 5)

    def read(self, number: int) -> Iterator[Any]:
        yield from self._held[number]
        for offset in self._offsets[number]:
            with self._lock:
                self._file.seek(offset)
                block = pickle.load(self._file)
            yield block

    def close(self) -> None:
        self._file.close()


def rows_by_partition(homes: Any) -> Iterator[tuple[int, Any]]:
    """Given each row's partition as a NumPy array: each partition that has any rows, and those rows in order."""
    order = homes.argsort(kind="stable")
    bounds = homes[order].searchsorted(range(int(homes.max(initial=0)) + 2))
    return ((home, order[start:stop]) for home, (start, stop) in enumerate(pairwise(bounds)) if stop > start)


def dealt(split: Split[Item], partitions: int, item: Item) -> Iterator[tuple[int, Any]]:
    """`split(item)`, checked, since a block that went to no partition would be lost in silence."""
    for partition, block in split(item):
        if not 0 <= partition < partitions:
            raise IndexError(f"A block was dealt to a partition outside 0 to {partitions - 1}")
        yield int(partition), block
