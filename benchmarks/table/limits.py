"""What one core can do at best, and how long the interpreter lock is held."""

import resource
import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.table.processes import best_of
from wvcore.kernels.jit import kernel
from wvcore.kernels.memory import address, pointer
from wvcore.kernels.rows import prefetch_row
from wvcore.kernels.simd import LANES, WIDE_BYTES, load, splat, store, total

_CHAINS, _AHEAD = 12, 8


@kernel
def _multiply_add(rounds: int, seeds: np.ndarray) -> float:
    """Twelve chains keep both units busy, and each squares its value so that no compiler can shorten it."""
    a, b, c, d, e, f = splat(seeds[0]), splat(seeds[1]), splat(seeds[2]), splat(seeds[3]), splat(seeds[4]), splat(seeds[5])  # fmt: skip
    g, h, i, j, k, m = a * a, b * b, c * c, d * d, e * e, f * f
    add = splat(seeds[6])
    for _ in range(rounds):
        a, b, c, d, e, f = a * a + add, b * b + add, c * c + add, d * d + add, e * e + add, f * f + add
        g, h, i, j, k, m = g * g + add, h * h + add, i * i + add, j * j + add, k * k + add, m * m + add
    return total(a + b + c + d + e + f + g + h + i + j + k + m)


_spin = partial(_multiply_add, seeds=np.linspace(0.2, 0.1, 7, dtype=np.float32))


def peak_multiply_adds() -> float:
    """In a nanosecond."""
    rounds = 50_000_000
    return rounds * _CHAINS * LANES / best_of(3, partial(_spin, rounds)) / 1e9


@kernel
def _touch(rows: np.ndarray, table: np.ndarray) -> None:
    row_bytes, last = 4 * table.shape[1], len(rows) - 1
    for index in range(len(rows)):
        prefetch_row(address(table) + pointer(rows)[min(index + _AHEAD, last)] * row_bytes, row_bytes)
        row = address(table) + pointer(rows)[index] * row_bytes
        for at in range(row, row + row_bytes, WIDE_BYTES):
            store(at, load(at) + splat(1.0))


def touching_seconds(rows: np.ndarray, table: np.ndarray) -> float:
    """To read and write these rows in this order, and do nothing else."""
    return best_of(3, partial(_touch, rows.astype(np.int64), table))


def locked_share(work: Callable[[], object]) -> float:
    """A second thread asks for the lock several thousand times a second, and counts how often it has to sleep."""
    done, shares = threading.Event(), []

    def probe() -> None:
        asked, before = 0, resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        while not done.is_set():
            _spin(100_000)
            asked += 1
        shares.append((resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before) / asked)

    _spin(1)
    (thread := threading.Thread(target=probe)).start()
    try:
        work()
    finally:
        done.set()
        thread.join()
    return shares[0]
