"""Two models side by side, over the words that they share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.artifacts import Model
from wvcore.core import blocks_of, ceil_div
from wvcore.vectors import search

# Rare words' vectors are mostly noise, so only this many of the most frequent decide a rotation.
ANCHORS = 20_000
# Fewer shared words than this say nothing of how two spaces lie.
FEWEST_ANCHORS = 10
_BLOCK = 4096


def rows_in(words: pa.Array, others: pa.Array) -> np.ndarray:
    """Each word's row among `others`, or -1."""
    return pc.index_in(words.cast(pa.large_string()), others.cast(pa.large_string())).fill_null(-1).to_numpy()


def spread(start: int, stop: int, most: int) -> np.ndarray:
    """At most `most` places from start to stop, evenly apart."""
    return np.arange(start, stop, max(1, ceil_div(stop - start, most)))


@dataclass(frozen=True)
class Pairing:
    """A shared word's "place" is its index in both lists of rows. Places follow the new model's order of frequency."""

    old: Model
    new: Model
    old_rows: np.ndarray
    new_rows: np.ndarray

    @classmethod
    def of(cls, old: Model, new: Model, most: int | None = None) -> Self:
        rows = rows_in(new.words, old.words)
        shared = np.flatnonzero(rows >= 0)[:most]
        return cls(old, new, rows[shared], shared)

    def __len__(self) -> int:
        return len(self.new_rows)

    def _directions(self, places: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        return search.unit(self.old.matrix[self.old_rows[places]]), search.unit(self.new.matrix[self.new_rows[places]])

    def rotation(self) -> np.ndarray:
        """The orthogonal R, [new dim, old dim], that gives new @ R the highest mean cosine with old.

        That mean is trace(R' N' O) over unit rows; with N' O = U S V', it is largest at R = U V' (Schönemann 1966).
        """
        # A trace of the identity leaves alone any direction that the words do not decide.
        product = 1e-9 * np.eye(self.new.matrix.shape[1], self.old.matrix.shape[1])
        for old, new in map(self._directions, blocks_of(min(len(self), ANCHORS), _BLOCK)):
            product += new.T.astype(np.float64) @ old
        left, _, right = np.linalg.svd(product, full_matrices=False)
        return (left @ right).astype(np.float32)

    def cosines(self, places: np.ndarray, rotation: np.ndarray | None = None) -> np.ndarray:
        """Of each word's new vector, rotated if asked, with its old one."""
        pairs = (self._directions(places[block]) for block in blocks_of(len(places), _BLOCK))
        parts = [np.vecdot(old, new if rotation is None else new @ rotation) for old, new in pairs]
        return np.clip(np.concatenate(parts), -1, 1)

    def neighbors(self, places: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(in the old model, in the new): each word's k nearest shared words, as places."""
        return _nearest(self.old.matrix, self.old_rows, places, k), _nearest(self.new.matrix, self.new_rows, places, k)

    def overlaps(self, places: np.ndarray, k: int) -> np.ndarray:
        """The share of each word's neighbours that both models give it. Needs two shared words."""
        old, new = self.neighbors(places, k)
        return np.array([np.isin(before, after).mean() for before, after in zip(old, new, strict=True)])


def _nearest(matrix: np.ndarray, rows: np.ndarray, places: np.ndarray, k: int) -> np.ndarray:
    queries = search.unit(matrix[rows[places]])

    def cosines(start: int, stop: int) -> np.ndarray:
        return queries @ search.unit(matrix[rows[start:stop]]).T

    return search.without_self(search.top_k(cosines, len(rows), len(places), k + 1), places)[0]
