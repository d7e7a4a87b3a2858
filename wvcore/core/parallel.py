"""Cutting work into parts, and running them on threads. NumPy and Arrow release the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def ceil_div(dividend: Any, divisor: int) -> Any:
    return -(-dividend // divisor)


def blocks_of(length: int, size: int) -> list[slice]:
    """Slices of `size` that cover range(length). The last may be shorter."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def grouped_by_size(items: Iterable[Item], size_of: Callable[[Item], float], target: float) -> Iterator[list[Item]]:
    """Consecutive items in groups, each closed as soon as its size reaches `target`."""
    group, held = list[Item](), 0.0
    for item in items:
        group.append(item)
        if (held := held + size_of(item)) >= target:
            yield group
            group, held = [], 0.0
    if group:
        yield group


def in_parallel(task: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None) -> Iterator[Result]:
    """Like `map`. Unlike a pool's own, it reads only a few items ahead, so a stream is never held whole."""
    import pyarrow as pa

    threads = threads or min(pa.cpu_count(), 16)
    if threads == 1:
        yield from map(task, items)
        return
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(task, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
