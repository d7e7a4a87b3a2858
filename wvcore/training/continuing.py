"""`init_from`: finding the model that training starts from, and copying its rows."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from wvcore.artifacts import Model, Versions, find_version, read_manifest, read_model
from wvcore.core import Location, UserError
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.vectors import load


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


class Origin:
    """Resolved once, when a run is planned. A model that names its own folder starts from nothing the first time."""

    def __init__(self, name: str, init_from: str, dim: int, own: Versions) -> None:
        self._name, self._dim = name, dim
        named = Location.of(init_from)
        self.is_own = named.real() == own.folder.real()
        self.version = own.promoted() if self.is_own else find_version(named)
        self.place = self.version or (None if self.is_own else named)
        if self.version is not None:
            self._check_dim(read_manifest(self.version)["dim"])
        elif self.place is not None and not named.is_file():
            raise UserError(
                f"models.{name}.init_from is {named}, and no model is there. Name a model or a vector file."
            )

    @cached_property
    def identity(self) -> object:
        """Changes whenever the starting vectors do."""
        if self.version is not None:
            return read_manifest(self.version)["files"]["vectors.npy"]["sha256"]
        return self.place and self.place.identity()

    @cached_property
    def model(self) -> Model | None:
        if self.version is not None:
            return read_model(self.version)
        if self.place is None:
            return None
        model = load(self.place.url).model
        self._check_dim(model.matrix.shape[1])
        return model

    def _check_dim(self, found: int) -> None:
        if found != self._dim:
            raise UserError(
                f"models.{self._name}.dim is {self._dim}, but its init_from, {self.place}, has dim {found}. "
                f"Set dim = {found}, or drop init_from."
            )
