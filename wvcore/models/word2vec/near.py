"""The near head: a word's input row must also pick out its own left and right neighbours, as they were written.

A window is wide and is formed after subsampling, so it teaches what a word is about. The two neighbours are mostly
the small words that subsampling removes, and they teach its grammar.

A word has one row for when it stands on the left and one for the right. A position's *surround* is the mean of its
two neighbours' rows. Up to six positions that lie far apart are trained at once: each word against all six surrounds,
with the label 1 for its own. So the other positions are the noise, and none has to be drawn or fetched.
"""

from typing import NamedTuple

import numpy as np

from wvcore.artifacts.model import NEAR_STATE
from wvcore.corpus.vocabulary.sampling import LINE_END, RARE_WORD
from wvcore.kernels import address, inlined, pointer
from wvcore.kernels.rows import aligned_table, average, prefetch_row, spread
from wvcore.models.word2vec.hot_rows import View, row_bytes_of, row_of
from wvcore.models.word2vec.step import OUTPUTS, Pace, block_at, diagonal_goal, update
from wvcore.models.word2vec.windows import Scratch, Text

_SIDES = len(NEAR_STATE)
_MARKERS = 2  # LINE_END and RARE_WORD, whose ids are -2 and -1, have the table's first rows


class Near(NamedTuple):
    weight: float  # of its loss, beside one prediction in a window
    table: View  # a left and a right row for the end of a line, for any word too rare to have its own, then by id
    words: np.ndarray  # by position in the batch: the address of its input row
    sides: np.ndarray  # by position in the batch: the addresses of its neighbours' rows
    surrounds: np.ndarray  # row addresses, a block of them
    rows: np.ndarray  # the memory behind `surrounds`: each is followed by a copy of how it began


def near_table(words: int, dim: int) -> np.ndarray:
    return aligned_table(_SIDES * (_MARKERS + words) if words else 0, dim)


def side_rows(table: np.ndarray) -> dict[str, np.ndarray]:
    """Views by id. They leave out the markers' rows, which are used so often that they are learned again at once."""
    return {name: table[_SIDES * _MARKERS + side :: _SIDES] for side, name in enumerate(NEAR_STATE)}


def near_uses(frequencies: np.ndarray) -> np.ndarray:
    """How often a position uses each row of the table, from words' frequencies. The markers' rows count as hot."""
    return np.repeat(np.append(np.ones(_MARKERS), frequencies), _SIDES)


def new_near(weight: float, table: View) -> Near:
    words, surrounds = np.zeros((2, OUTPUTS), np.int64)
    sides, rows = np.zeros((OUTPUTS, _SIDES), np.int64), aligned_table(2 * OUTPUTS, table.shared.shape[1])
    return Near(weight, table, words, sides, surrounds, rows)


@inlined
def _side_row(near: Near, text: Text, position: int, side: int) -> int:
    word = pointer(text.neighbours)[2 * position + side]
    row = 2 * (_MARKERS + word)
    return row_of(near.table, (row if row < len(near.table.shared) else 2 * (_MARKERS + RARE_WORD)) + side)


@inlined
def join_batch(near: Near, count: int, text: Text, position: int, word_row: int) -> int:
    """Add a position to the `count` in the batch, and return the new count. A word alone on its line is left out."""
    neighbours = pointer(text.neighbours)
    if neighbours[2 * position] == neighbours[2 * position + 1] == LINE_END:
        return count
    pointer(near.words)[count] = word_row
    for side in range(2):
        pointer(near.sides)[2 * count + side] = _side_row(near, text, position, side)
        prefetch_row(_side_row(near, text, min(position + 1, len(text.tokens) - 1), side), row_bytes_of(near.table))
    return count + 1


@inlined
def train_batch(near: Near, count: int, pace: Pace, scratch: Scratch) -> None:
    if count < 2:  # there is no noise
        return
    surrounds, row_bytes = pointer(near.surrounds), row_bytes_of(near.table)
    for index in range(OUTPUTS):
        surrounds[index] = address(near.rows) + 2 * index * row_bytes if index < count else address(scratch.zero)
    for index in range(count):
        average(pointer(near.sides[index]), 2, surrounds[index], surrounds[index] + row_bytes, row_bytes)
    goal = diagonal_goal(Pace(pace.rate * near.weight, pace.gain), count)
    update(pointer(near.words), 0, count, block_at(surrounds, 0), goal, row_bytes, scratch.scores, scratch.pulls)
    for index in range(count):
        spread(pointer(near.sides[index]), 2, surrounds[index], surrounds[index] + row_bytes, row_bytes)
