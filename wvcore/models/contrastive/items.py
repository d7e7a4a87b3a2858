"""Items and their features: which rows each is made of, and vectors for the items that only the side table lists."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wvcore.artifacts import Model
from wvcore.core import Record
from wvcore.corpus.shards.hashing import hashes_of
from wvcore.text.tokenizer import VERBATIM, Tokenizer, as_strings

_MARKS = "feature_marks"


def shares_of(held: csr_array) -> np.ndarray:
    """So that an item's features weigh about as much together as its own row, however many they are."""
    return (1 / np.sqrt(np.maximum(np.diff(held.indptr), 1))).astype(np.float32)


def summed(held: csr_array, feature_rows: np.ndarray) -> np.ndarray:
    """Each item's features as one vector."""
    return held @ feature_rows * shares_of(held)[:, None]


class Features:
    """A feature is known by a hash of its name, and is stored under that as an n-gram is under its bucket."""

    def __init__(self, table: pa.Table, tokenizer: Tokenizer) -> None:
        """`table` has a row for each `item` and `feature`."""
        items = as_strings(table["item"]).dictionary_encode()
        spelled = (
            items.dictionary
            if tokenizer == VERBATIM
            else as_strings(list(map(tokenizer.normalize, items.dictionary.to_pylist())))
        )
        self.items = spelled.unique().sort()
        self._item = pc.index_in(spelled, self.items).to_numpy()[items.indices.to_numpy()]
        self._hashes = (hashes_of(table["feature"]) >> np.uint64(1)).astype(np.int64)

    def _rows_in(self, words: pa.Array) -> np.ndarray:
        """For each row of the table: its item's place in `words`, or -1."""
        return pc.index_in(self.items, as_strings(words)).fill_null(-1).to_numpy()[self._item]

    def hashes(self, words: pa.Array) -> np.ndarray:
        """Of the features that those words have, rising."""
        return np.unique(self._hashes[self._rows_in(words) >= 0])

    def held(self, words: pa.Array, hashes: np.ndarray) -> csr_array:
        """[word, feature]: 1 where it has that one of `hashes`."""
        rows = self._rows_in(words)
        kept = (rows >= 0) & np.isin(self._hashes, hashes)
        cells = rows[kept], np.searchsorted(hashes, self._hashes[kept])
        held = csr_array((np.ones(kept.sum(), np.float32), cells), shape=(len(words), len(hashes)))
        held.data[:] = 1
        return held

    def marks(self, words: pa.Array) -> np.ndarray:
        """A number for each word that changes when its features do."""
        np.add.at(marks := np.zeros(len(words) + 1, np.int64), self._rows_in(words), self._hashes)
        return marks[:-1]

    def changed_since(self, earlier: Model) -> int:
        """How many of the items that it was trained on have other features now."""
        return int(np.count_nonzero((self.marks(earlier.words) != earlier.state.get(_MARKS, 0))[earlier.counts > 0]))

    def with_unseen_items(self, model: Model, weight: float, is_frozen: bool) -> tuple[Model, Record]:
        """They follow the others, with a count of 0, and are made of their features alone. Also counts them."""
        assert model.ngrams is not None
        absent = self.items.filter(pc.invert(pc.is_in(self.items, as_strings(model.words))))
        added = absent.filter(np.diff(self.held(absent, model.ngrams.buckets).indptr) > 0)

        def longer(array: np.ndarray) -> np.ndarray:
            return np.pad(array, [(0, len(added))] + [(0, 0)] * (array.ndim - 1)) if len(added) else array

        words = pa.concat_arrays([as_strings(model.words), added]).cast(pa.string())
        matrix, counts = longer(model.matrix), longer(model.counts)
        # Those that were kept from an earlier model are made anew, since the features have moved.
        unseen = np.arange(len(model.words), len(words)) if is_frozen else np.flatnonzero(counts == 0)
        held = self.held(words.take(unseen), model.ngrams.buckets)
        is_made = np.diff(held.indptr) > 0
        matrix[unseen[is_made]] = summed(held[is_made], model.ngrams.matrix) * np.float32(weight)
        state = model.state | {name: longer(array) for name, array in model.state_by_word.items()}
        counted = {"unseen_items": int(is_made.sum()), "items_left_out": len(absent) - len(added)}
        return replace(
            model, words=words, counts=counts, matrix=matrix, state=state | {_MARKS: self.marks(words)}
        ), counted
