"""Items and their features: which rows each is made of, and vectors for the items that only the side table lists."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wvcore.artifacts import Model
from wvcore.core import UserError, log
from wvcore.corpus.shards.hashing import hashes_of
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.text.tokenizer import VERBATIM, Tokenizer, as_strings


def shares_of(held: csr_array) -> np.ndarray:
    """So that an item's features weigh about as much together as its own row, however many they are."""
    return (1 / np.sqrt(np.maximum(np.diff(held.indptr), 1))).astype(np.float32)


def summed(held: csr_array, feature_rows: np.ndarray) -> np.ndarray:
    """Each item's features as one vector."""
    return held @ feature_rows * shares_of(held)[:, None]


class Features:
    """A feature is known by a hash of its name, and is stored under that as an n-gram is under its bucket."""

    def __init__(self, name: str, table: pa.Table, vocabulary: Vocabulary, tokenizer: Tokenizer) -> None:
        """`table` has a row for each `item` and `feature`."""
        self._name, encoded = name, as_strings(table["item"]).dictionary_encode()
        self._items, self._item = encoded.dictionary, encoded.indices.to_numpy()
        if tokenizer != VERBATIM:
            spelled = as_strings(list(map(tokenizer.normalize, self._items.to_pylist()))).dictionary_encode()
            self._items, self._item = spelled.dictionary, spelled.indices.to_numpy()[self._item]
        self._hashes = (hashes_of(table["feature"]) >> np.uint64(1)).astype(np.int64)
        ids = vocabulary.ids_of(self._items)[self._item]
        if not (ids >= 0).any():
            raise UserError(
                f"No item of models.{name}.features is in the vocabulary: the table has {self._items[0].as_py()!r}, "
                f"and the corpus {vocabulary.words[0].as_py()!r}. Check its `key`, and that both spell ids alike."
            )
        self.hashes = np.unique(self._hashes[ids >= 0])  # the others could not be trained
        self.held = self._held(ids, len(vocabulary), self.hashes)  # [word, feature]
        self.summary = {"features": len(self.hashes), "items_without": int((np.diff(self.held.indptr) == 0).sum())}

    def _held(self, rows: np.ndarray, count: int, hashes: np.ndarray) -> csr_array:
        """`rows` has a number for each row of the table, or -1."""
        kept = (rows >= 0) & np.isin(self._hashes, hashes)
        cells = rows[kept], np.searchsorted(hashes, self._hashes[kept])
        held = csr_array((np.ones(kept.sum(), np.float32), cells), shape=(count, len(hashes)))
        held.data[:] = 1
        return held

    def with_unseen_items(self, model: Model, weight: float) -> Model:
        """They follow the others, with a count of 0, and are made of their features alone."""
        assert model.ngrams is not None
        order = pc.sort_indices(self._items).to_numpy()
        unseen = order[~pc.is_in(self._items, as_strings(model.words)).to_numpy(zero_copy_only=False)[order]]
        places = np.full(len(self._items), -1)
        places[unseen] = np.arange(len(unseen))
        held = self._held(places[self._item], len(unseen), model.ngrams.buckets)
        is_known = np.diff(held.indptr) > 0
        added = int(is_known.sum())
        self.summary |= {"unseen_items": added, "items_left_out": len(unseen) - added}
        if added < len(unseen):
            message = (
                "%s: %s items of the feature table share no feature with an item of the corpus, and get no vector."
            )
            log.warning(message, self._name, f"{len(unseen) - added:,}")

        def longer(array: np.ndarray) -> np.ndarray:
            return np.pad(array, [(0, added)] + [(0, 0)] * (array.ndim - 1))

        if not added:
            return model
        words = pa.concat_arrays([as_strings(model.words), self._items.take(unseen[is_known])]).cast(pa.string())
        matrix = np.vstack([model.matrix, summed(held[is_known], model.ngrams.matrix) * np.float32(weight)])
        state = model.state | {name: longer(array) for name, array in model.state_by_word.items()}
        return replace(model, words=words, counts=longer(model.counts), matrix=matrix, state=state)
