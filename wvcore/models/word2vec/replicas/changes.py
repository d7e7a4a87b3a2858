"""What a replica sends to a merge: the rows that it changed, at one byte a value."""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import kernel


class Changes(NamedTuple):
    """Row rows[i] moved by steps[i] * values[i]. The rounding is far smaller than the noise of the descent itself."""

    rows: np.ndarray  # int32
    steps: np.ndarray  # float32
    squares: np.ndarray  # float32: each move's squared length
    values: np.ndarray  # int8 [rows, dim]


@kernel
def _encode(table: np.ndarray, before: np.ndarray, moved: np.ndarray, changes: Changes) -> int:
    count = 0
    for row in range(len(before)):
        square = np.float32(0)
        for column in range(len(moved)):
            moved[column] = table[row, column] - before[row, column]
            square += moved[column] * moved[column]
        if square == 0:
            continue
        # The bits of floats without their sign are ordered as integers are, whose maximum is vectorised.
        bits, largest = moved.view(np.int32), np.int32(0)
        for column in range(len(moved)):
            largest = max(largest, np.int32(bits[column] & 0x7FFFFFFF))
        step = np.int32(largest).view(np.float32) / np.float32(127)
        for column in range(len(moved)):
            changes.values[count, column] = np.int32(np.rint(moved[column] / step))
        changes.rows[count], changes.steps[count], changes.squares[count] = row, step, square
        count += 1
    return count


def changes_between(before: np.ndarray, table: np.ndarray) -> Changes:
    """`table` holds the same rows later, and may be wider by its padding."""
    rows, dim = before.shape
    steps, squares = np.empty((2, rows), np.float32)
    changes = Changes(np.empty(rows, np.int32), steps, squares, np.empty((rows, dim), np.int8))
    count = _encode(table, before, np.empty(dim, np.float32), changes)
    return Changes(*(array[:count] for array in changes))


@kernel
def add_changes(changes: Changes, total: np.ndarray) -> None:
    for index, row in enumerate(changes.rows):
        step = changes.steps[index]
        for column in range(total.shape[1]):
            total[row, column] += step * np.float32(changes.values[index, column])
