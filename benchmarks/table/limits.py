"""What one core can do at best, and how long the interpreter lock is held."""

import resource
import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.table.processes import best_of
from wvcore.kernels import address, kernel, pointer
from wvcore.kernels.rows import prefetch_row
from wvcore.kernels.simd import LANES, WIDE_BYTES, load, splat, store, total

_CHAINS, _AHEAD = 12, 16


@kernel
def _multiply_add(rounds: int, seeds: np.ndarray) -> float:
    """Twelve chains keep both units busy, and each squares its value so that no compiler can shorten it."""
    a, b, c, add = splat(seeds[0]), splat(seeds[1]), splat(seeds[2]), splat(seeds[3])
    d, e, f = a * b, b * c, c * a
    g, h, i, j, k, m = a * a, b * b, c * c, d * d, e * e, f * f
    for _ in range(rounds):
        a, b, c, d, e, f = a * a + add, b * b + add, c * c + add, d * d + add, e * e + add, f * f + add
        g, h, i, j, k, m = g * g + add, h * h + add, i * i + add, j * j + add, k * k + add, m * m + add
    return total(a + b + c + d + e + f + g + h + i + j + k + m)


_spin = partial(_multiply_add, seeds=np.linspace(0.2, 0.1, 4, dtype=np.float32))


def peak_multiply_adds() -> float:
    """In a nanosecond."""
    rounds = 50_000_000
    return rounds * _CHAINS * LANES / best_of(3, partial(_spin, rounds)) / 1e9


@kernel
def _touch(rows: np.ndarray, table: np.ndarray, skip: int) -> float:
    sums = splat(0.0)
    row_bytes, last = 4 * table.shape[1], len(rows) - 1
    for index in range(len(rows)):
        prefetch_row(address(table) + pointer(rows)[min(index + _AHEAD, last)] * row_bytes, row_bytes)
        row = address(table) + pointer(rows)[index] * row_bytes
        for at in range(row, row + row_bytes, WIDE_BYTES):
            if index & skip == 0:
                store(at, load(at) + splat(1.0))
        sums = sums + load(row)
    return total(sums)


def touching_seconds(rows: np.ndarray, table: np.ndarray, write_all: bool = True) -> float:
    """To fetch these rows in this order, write all or every second one, and do nothing else."""
    return best_of(3, partial(_touch, rows.astype(np.int64), table, int(not write_all)))


def locked_share(work: Callable[[], object]) -> float:
    """A second thread asks for the lock several thousand times a second, and counts how often it has to sleep."""
    done, sleeps = threading.Event(), []

    def probe() -> None:
        while not done.is_set():
            _spin(100_000)
            sleeps.append(resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw)

    _spin(1)
    (thread := threading.Thread(target=probe)).start()
    try:
        work()
    finally:
        done.set()
        thread.join()
    return float(np.mean(np.diff(sleeps) > 0))
