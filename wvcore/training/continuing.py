"""Starting a table from an earlier model's rows."""

from collections.abc import Callable

import numpy as np

from wvcore.artifacts.model import Model
from wvcore.vocabulary.table import Vocabulary


def copy_rows(table: np.ndarray, rows: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> None:
    """table[rows[i]] = read(i) wherever rows[i] is not -1, for many i at a time."""
    for start in range(0, len(rows), 1 << 14):
        wanted = start + np.flatnonzero(rows[start : start + (1 << 14)] >= 0)
        table[rows[wanted]] = read(wanted)


def inherit(table: np.ndarray, vocabulary: Vocabulary, start: Model, state: str) -> None:
    """Give each word that `start` knows its row of the named state array. New words keep their initial values.

    A model without that state, such as another tool's vectors, lends its published vectors as "word" and no more.
    """
    if state == "word":
        copy_rows(table, vocabulary.ids_of(start.words), start.trained_words)
    elif state in start.state:
        copy_rows(table, vocabulary.ids_of(start.words), start.state[state].__getitem__)
