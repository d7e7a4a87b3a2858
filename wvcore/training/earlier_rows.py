"""An earlier model's rows: copied into a trainer's tables, and blended with what training made of them.

A trainer knows nothing of which rows are new. It moves all of them at one rate, and each row then keeps only its
share of that move: row = earlier + share * (trained - earlier). So this serves every kind of model, on any cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model
from wvcore.artifacts.model import CORPUS_COUNTS, LEAD, NEAR_STATE
from wvcore.core import blocks_of
from wvcore.corpus.vocabulary.word_counts import by_rank

Read = Callable[[np.ndarray], np.ndarray]
_PUBLISHED = "published"  # names `Model.matrix` among the state arrays
_BLOCK_ROWS = 1 << 14
_GUIDES, _RIDGE = 20_000, 0.1


def _blend_rows(table: np.ndarray, earlier: np.ndarray, read: Read, shares: np.ndarray | float = 0.0) -> None:
    """Wherever earlier[i] is not -1, set table[i] to read(earlier[i]) plus shares[i] of the difference from that."""
    shares = np.broadcast_to(np.float32(shares), len(earlier)).reshape(-1, *[1] * (table.ndim - 1))
    for block in blocks_of(len(earlier), _BLOCK_ROWS):
        rows = block.start + np.flatnonzero(earlier[block] >= 0)
        before = read(earlier[rows])
        table[rows] = before + shares[rows] * (table[rows] - before)


@dataclass(frozen=True)
class Start:
    """Rows are read in the orientation that `model` was published in, so what goes on from it needs no aligning."""

    model: Model
    rows: np.ndarray  # for each word of the present vocabulary, its row in `model`, or -1

    def by_word(self, counts: np.ndarray) -> np.ndarray:
        """Counts by the earlier model's rows, as counts by the present words."""
        return np.where(self.rows >= 0, counts[self.rows], 0)

    def inherit(self, table: np.ndarray, state: str, shares: np.ndarray | float = 0.0) -> None:
        """Give each known word its row of that state array, if there is one. New words keep their values."""
        if read := self._reader(state):
            kept = np.broadcast_to(shares, len(self.rows))[: len(table)]
            _blend_rows(table, self._within(state, self.rows[: len(table)]), read, kept)

    def inherit_ngrams(self, table: np.ndarray, buckets: np.ndarray) -> None:
        if ngrams := self.model.ngrams:
            _blend_rows(table, _places_in(ngrams.buckets, buckets), self._rotated(self.model.trained_ngrams))

    def blend(self, trained: Model, shares: np.ndarray, ngram_share: float, move_new_words: bool) -> None:
        """Take back, in place, all but each word's share of its move.

        New words were placed among the known words as those stood after training. With `move_new_words` they follow
        them back, by the affine map that best describes how the most frequent known words went.
        """
        for name, table in ({_PUBLISHED: trained.matrix} | trained.state_by_word).items():
            if table.dtype == bool or not self._reader(name):
                continue
            rows = self._within(name, self.rows[: len(table)])
            guides, new = np.flatnonzero(rows >= 0)[:_GUIDES], np.flatnonzero(rows < 0)
            before = table[guides]
            self.inherit(table, name, shares)
            if move_new_words and table.ndim == 2 and len(guides):
                _follow(table, new, before, table[guides])
        if trained.ngrams and (ngrams := self.model.ngrams):
            earlier = _places_in(ngrams.buckets, trained.ngrams.buckets)
            _blend_rows(trained.ngrams.matrix, earlier, ngrams.matrix.__getitem__, ngram_share)
        # Most rows are still mostly the earlier ones, and so were centred by the earlier mean.
        if "mean" in trained.state and "mean" in self.model.state:
            mean = self._rotated(self.model.state["mean"][None].__getitem__)
            _blend_rows(trained.state["mean"][None], np.zeros(1, int), mean, ngram_share)

    def with_absent_words(self, trained: Model) -> Model:
        """Add the earlier words and n-grams that the present corpus lacks, unchanged."""
        earlier = self.model
        absent = np.setdiff1d(np.arange(len(earlier.words)), self.rows)
        words = pa.concat_arrays([one.cast(pa.string()) for one in (trained.words, earlier.words.take(absent))])
        counts, rows = np.append(trained.counts, earlier.counts[absent]), np.append(self.rows, absent)
        if earlier.counts.any():
            numbered = pa.table({"word": words, "count": counts, "at": np.arange(len(rows))})
            order = by_rank(numbered)["at"].to_numpy()
        else:  # another tool's file has only the order of its words to show their frequency
            counts, order = np.zeros_like(counts), np.argsort(np.where(rows < 0, len(rows), rows), kind="stable")
        is_present = order < len(self.rows)
        ours, theirs = np.where(is_present, order, -1), np.where(is_present, -1, rows[order])
        state = {
            name: self._joined_state(name, table, ours, rows[order]) for name, table in trained.state_by_word.items()
        }
        matrix, ngrams = _joined(trained.matrix, ours, earlier.matrix.__getitem__, theirs), trained.ngrams
        if ngrams and earlier.ngrams:
            buckets = np.union1d(ngrams.buckets, earlier.ngrams.buckets)
            ours, theirs = _places_in(ngrams.buckets, buckets), _places_in(earlier.ngrams.buckets, buckets)
            table = _joined(ngrams.matrix, ours, earlier.ngrams.matrix.__getitem__, theirs)
            ngrams = replace(ngrams, buckets=buckets, matrix=table)
        return Model(words.take(order), counts[order], matrix, trained.text, ngrams, trained.state | state)

    def _joined_state(self, name: str, table: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Each word's row of `table` if it has one there, and otherwise its row in the earlier model."""
        if name in NEAR_STATE:
            length = max(len(table), len(self.model.state.get(name, ())))
            ours, theirs = np.where(ours < len(table), ours, -1)[:length], theirs[:length]
        # An absent word's count in the present corpus is zero, whatever it was in the earlier one.
        return _joined(table, ours, None if name == CORPUS_COUNTS else self._reader(name), self._within(name, theirs))

    def _within(self, state: str, rows: np.ndarray) -> np.ndarray:
        """The earlier model's `rows`, with -1 for those that its array of that name stops short of."""
        return np.where(rows < len(self.model.state.get(state, self.model.matrix)), rows, -1)

    def _reader(self, state: str) -> Read | None:
        """A model with no state, such as another tool's file, lends its vectors as "word" and no more."""
        if state == _PUBLISHED:
            return self.model.matrix.__getitem__
        if state == "word":
            return self._rotated(self.model.trained_words)
        if state not in self.model.state:
            return None
        read = self.model.state[state].__getitem__
        return self._rotated(read) if state in ("context", LEAD, *NEAR_STATE) else read

    def _rotated(self, read: Read) -> Read:
        rotation = self.model.state.get("rotation")
        return read if rotation is None else lambda rows: read(rows) @ rotation


def _follow(table: np.ndarray, rows: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """Move `rows` as other rows moved from `before` to `after`, by ridge regression."""
    centre, moves = before.mean(axis=0), after - before
    spread = (before - centre).astype(np.float64)
    gram = spread.T @ spread
    ridge = (_RIDGE * np.trace(gram) / len(gram) + 1e-12) * np.eye(len(gram))
    slopes = np.linalg.solve(gram + ridge, spread.T @ moves).astype(np.float32)
    for block in blocks_of(len(rows), _BLOCK_ROWS):
        table[rows[block]] += (table[rows[block]] - centre) @ slopes + moves.mean(axis=0)


def _joined(table: np.ndarray, rows: np.ndarray, read: Read | None, earlier: np.ndarray) -> np.ndarray:
    """Row i is table[rows[i]] or, where that is -1, read(earlier[i]). With neither it is zero."""
    joined = np.zeros((len(rows), *table.shape[1:]), table.dtype)
    for block in blocks_of(len(rows), _BLOCK_ROWS):
        is_ours = rows[block] >= 0
        is_theirs = ~is_ours & (earlier[block] >= 0)
        joined[block][is_ours] = table[rows[block][is_ours]]
        if read:
            joined[block][is_theirs] = read(earlier[block][is_theirs])
    return joined


def _places_in(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's index in `rising`, or -1."""
    places = np.searchsorted(rising, values)
    return np.where(np.append(rising, -1)[places] == values, places, -1)
