"""A thread's view of a table: private copies of the hottest rows, and the shared table for all others.

Cores that keep writing one row spend their time passing its cache lines around. So each thread trains its own copy of
such a row, and now and then adds 1/threads of its change to the shared row. Averaging the copies in this way slows a
row's learning, so it is done only for rows that get far more updates than they need.
"""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined
from wvcore.kernels.rows import aligned_table
from wvcore.kernels.simd import WIDE_BYTES, load, splat, store

# A row is hot if it is used at least once in _RAREST_HOT windows, and _USES_TO_SPARE times by each thread in all.
_RAREST_HOT, _USES_TO_SPARE = 1024, 12_000
WINDOWS_BETWEEN_MERGES = 1 << 15
_MOST_HOT_ROWS = 512


class View(NamedTuple):
    """Rows are reached by id. An id below len(hot) is that private copy; any other is shared row id - shift."""

    shared: np.ndarray
    hot: np.ndarray  # int32: the shared row behind each copy
    shift: int
    copies: np.ndarray  # the working copies, then how each stood at the last merge


def hottest(uses_per_window: np.ndarray, windows_per_thread: float) -> np.ndarray:
    rows = np.flatnonzero(uses_per_window * min(windows_per_thread / _USES_TO_SPARE, _RAREST_HOT) >= 1)
    return np.sort(rows[np.argsort(-uses_per_window[rows], kind="stable")[:_MOST_HOT_ROWS]]).astype(np.int32)


def leading(hot: np.ndarray) -> np.ndarray:
    """The hot rows that are numbered 0, 1, 2 and so on without a gap. A view of those needs no renumbering."""
    return hot[hot == np.arange(len(hot))]


def renumber(rows: np.ndarray, hot: np.ndarray) -> np.ndarray:
    """Row numbers as ids of a view whose shift is len(hot)."""
    ids = np.arange(rows.max(initial=0) + 1, dtype=np.int32) + np.int32(len(hot))
    ids[hot] = np.arange(len(hot))
    return ids[rows]


def new_view(shared: np.ndarray, hot: np.ndarray, shift: int) -> View:
    """Its first `merge` fills the copies."""
    return View(shared, hot, shift, aligned_table(2 * len(hot), shared.shape[1]))


@inlined
def row_bytes_of(view: View) -> int:
    return 4 * view.shared.shape[1]


@inlined
def row_of(view: View, id_: int) -> int:
    first = address(view.copies) if id_ < len(view.hot) else address(view.shared) - view.shift * row_bytes_of(view)
    return first + id_ * row_bytes_of(view)


@inlined
def merge(view: View, share: float) -> None:
    row_bytes = row_bytes_of(view)
    for index in range(len(view.hot)):
        shared = address(view.shared) + view.hot[index] * row_bytes
        copy = address(view.copies) + index * row_bytes
        before = copy + len(view.hot) * row_bytes
        for at in range(0, row_bytes, WIDE_BYTES):
            merged = load(shared + at) + splat(share) * (load(copy + at) - load(before + at))
            store(shared + at, merged)
            store(copy + at, merged)
            store(before + at, merged)
