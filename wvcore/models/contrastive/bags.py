"""A batch of bags: each is a weighted sum of table rows. This sums them, and hands their gradients back to the rows."""

import math
from typing import NamedTuple

import numpy as np

from wvcore.kernels import address, inlined, kernel, pointer
from wvcore.kernels.rows import add_scaled, clear, dot, prefetch_row, scale

_SHORTEST = 1e-2  # a shorter sum, such as an empty bag's, is divided by this instead
_AHEAD = 4  # rows that are fetched from memory before they are needed


class Bags(NamedTuple):
    """Bag b holds the entries from bounds[b] to bounds[b + 1]. An entry is a row and its weight."""

    bounds: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


class Uses(NamedTuple):
    """Scratch space that chains together the entries of each distinct row."""

    last: np.ndarray  # a hash table by row: its last entry, or -1
    slots: np.ndarray  # those in use
    earlier: np.ndarray  # by entry: the one before it with the same row, or -1
    bags: np.ndarray  # by entry


def new_bags(bags: int, entries: int) -> Bags:
    return Bags(np.zeros(bags + 1, np.int64), np.zeros(entries + _AHEAD, np.int32), np.zeros(entries, np.float32))


def new_uses(entries: int, table_rows: int) -> Uses:
    last = np.full(1 << min(2 * entries, table_rows).bit_length(), -1, np.int32)
    return Uses(last, *np.zeros((3, entries + _AHEAD), np.int32))


@kernel
def sum_bags(table: np.ndarray, bags: Bags, directions: np.ndarray, inverse_lengths: np.ndarray) -> None:
    """Fill in each bag's sum at unit length, and the factor that made it so."""
    row_bytes, rows = 4 * table.shape[1], pointer(bags.rows)
    for bag in range(len(directions)):
        into = address(directions) + bag * row_bytes
        clear(into, row_bytes)
        for entry in range(bags.bounds[bag], bags.bounds[bag + 1]):
            prefetch_row(address(table) + rows[entry + _AHEAD] * row_bytes, row_bytes)
            add_scaled(into, pointer(bags.weights)[entry], address(table) + rows[entry] * row_bytes, row_bytes)
        inverse_lengths[bag] = 1 / max(math.sqrt(dot(into, into, row_bytes)), _SHORTEST)
        scale(into, inverse_lengths[bag], row_bytes)


@inlined
def _chain_uses(bags: Bags, uses: Uses) -> int:
    """Returns the number of distinct rows."""
    rows, last, mask, distinct = pointer(bags.rows), pointer(uses.last), len(uses.last) - 1, 0
    for bag in range(len(bags.bounds) - 1):
        for entry in range(bags.bounds[bag], bags.bounds[bag + 1]):
            slot = rows[entry] & mask
            while last[slot] >= 0 and rows[last[slot]] != rows[entry]:
                slot = slot + 1 & mask
            pointer(uses.slots)[distinct] = slot
            distinct += last[slot] < 0
            pointer(uses.earlier)[entry], pointer(uses.bags)[entry], last[slot] = last[slot], bag, entry
    return distinct


@kernel
def descend(
    table: np.ndarray, squares: np.ndarray, bags: Bags, gradients: np.ndarray, rate: float, uses: Uses, sum_: np.ndarray
) -> None:
    """One AdaGrad step for each row in the batch, given the gradient of each bag's sum. A row has one sum of squares.

    A frequent word is written once a batch, however often it occurs, so threads seldom meet on a row.
    """
    row_bytes, rows, last, slots = 4 * table.shape[1], pointer(bags.rows), pointer(uses.last), pointer(uses.slots)
    distinct = _chain_uses(bags, uses)
    for index in range(distinct):
        prefetch_row(address(table) + rows[last[slots[min(index + _AHEAD, distinct - 1)]]] * row_bytes, row_bytes)
        entry, last[slots[index]] = last[slots[index]], -1
        row = rows[entry]
        clear(address(sum_), row_bytes)
        while entry >= 0:
            gradient = address(gradients) + pointer(uses.bags)[entry] * row_bytes
            add_scaled(address(sum_), pointer(bags.weights)[entry], gradient, row_bytes)
            entry = pointer(uses.earlier)[entry]
        pointer(squares)[row] = summed = pointer(squares)[row] + dot(address(sum_), address(sum_), row_bytes)
        add_scaled(address(table) + row * row_bytes, -rate / math.sqrt(summed), address(sum_), row_bytes)
