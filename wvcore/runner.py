"""Where a stage's tasks run. Stages are written against `Runner`; Spark and this process both provide one.

A task function must be importable from `wvcore` (a module-level function, or a `partial` of one), since that is all
that executors hold. It may run twice, so it writes the same bytes under fixed names.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from wvcore.progress import track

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
    """Runs tasks on threads of this process, and shuffles in memory."""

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
        blocks: dict[int, list[Any]] = defaultdict(list)
        for pairs in self.map(label, lambda item: list(split(item)), items):
            for partition, block in pairs:
                blocks[partition].append(block)
        if not blocks.keys() <= set(range(partitions)):
            raise IndexError(f"{label} dealt blocks to partitions outside 0 to {partitions - 1}")
        return self.map(label, lambda partition: merge(partition, iter(blocks.pop(partition, []))), range(partitions))
