"""What comes next after a history of items, or goes with them.

A history is a weighted sum of its items' rows, the latest weighing most. A candidate's score is then

    contrastive       cos(history, candidate) / temperature + prior * log(1 + count)
    any other kind    history . context[candidate] + prior * log(1 + count)
"""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wvcore.artifacts import Model
from wvcore.artifacts.model import LEAD
from wvcore.core import UserError, blocks_of
from wvcore.vectors import search
from wvcore.vectors.embedding import as_texts
from wvcore.vectors.lexicon import Lexicon

_FADING = (0.5 ** np.arange(20)).tolist()
_HISTORIES_AT_ONCE = 1024


def can_predict(model: Model) -> bool:
    return bool(model.manifest.get("prediction")) or "context" in model.state


def _prior(model: Model) -> float:
    """A window model's scores are relative to how often a word was drawn as noise. GloVe's biases hold the counts."""
    return 0.0 if "context_bias" in model.state else max(model.manifest["settings"].get("noise_power", 0.3) - 0.1, 0)


class Histories:
    """The items that a model knows, oldest first."""

    def __init__(self, rows: np.ndarray, offsets: np.ndarray) -> None:
        """`rows` has -1 for an unknown item."""
        self.rows, self.offsets = rows[rows >= 0], np.append(0, np.cumsum(rows >= 0))[offsets - offsets[0]]
        self.lengths, self.unknown = np.diff(self.offsets), len(rows) - len(self.rows)
        self.owners = np.repeat(np.arange(len(self.lengths)), self.lengths)

    def part(self, some: slice) -> "Histories":
        offsets = self.offsets[some.start : some.stop + 1]
        return Histories(self.rows[offsets[0] : offsets[-1]], offsets)

    def weighted(self, weights: list[float] | None) -> tuple[csr_array, np.ndarray]:
        """([history, item] weights, those items' rows). weights[n] is for n places before the end; None is all ones."""
        back = self.offsets[1:][self.owners] - 1 - np.arange(len(self.rows))
        values = np.ones(len(back)) if weights is None else np.append(weights, 0)[np.minimum(back, len(weights))]
        rows, columns = np.unique(self.rows[values > 0], return_inverse=True)
        cells = values[values > 0].astype(np.float32), (self.owners[values > 0], columns)
        return csr_array(cells, shape=(len(self.lengths), len(rows))), rows

    def without_own(self, scores: search.BlockScores, start: int, stop: int) -> np.ndarray:
        block, own = scores(start, stop), (self.rows >= start) & (self.rows < stop)
        block[self.owners[own], self.rows[own] - start] = search.BARRED
        return block


class Predictor:
    def __init__(self, model: Model, lexicon: Lexicon) -> None:
        if not can_predict(model):
            raise UserError(
                "This model has no context vectors to predict with: it is imported or compact, or has hierarchical "
                "softmax. Use neighbors, or train a contrastive model."
            )
        self._model, self._lexicon, self._rule = model, lexicon, model.manifest.get("prediction")
        prior = self._rule["prior"] if self._rule else _prior(model)
        self._biases = (prior * np.log1p(model.counts) + model.state.get("context_bias", 0)).astype(np.float32)
        self._candidates = model.matrix if self._rule else model.state["context"]
        self._scales = search.inverse_norms(model.matrix) / self._rule["temperature"] if self._rule else None

    def histories(self, lists: Any) -> Histories:
        """From lists of items, or from texts."""
        if isinstance(lists, list | tuple) and lists and isinstance(lists[0], int | np.integer):
            raise UserError("predict_batch takes a list of histories, and got one. Use predict.")
        tokens = self._model.text.tokens_of(lists := as_texts(lists))
        encoded = pc.dictionary_encode(tokens.flatten().fill_null(""))
        is_tokenized = lists.type == pa.large_string() or self._model.text.bpe is not None
        rows = (self._lexicon.index if is_tokenized else self._lexicon).rows(encoded.dictionary.to_pylist())
        return Histories(rows[encoded.indices.to_numpy()], tokens.offsets.to_numpy())

    def rank(self, histories: Histories, k: int, repeats: bool, allowed: np.ndarray | None = None) -> search.Ranking:
        """Where fewer than k items may be given, the rest score `search.BARRED` or less. `allowed` is by row."""
        biases = self._biases if allowed is None else np.where(allowed, self._biases, search.BARRED)
        rows = np.empty((len(histories.lengths), min(k, len(biases))), np.int64)
        scores = np.empty(rows.shape, np.float32)
        for batch in blocks_of(len(rows), _HISTORIES_AT_ONCE):
            some = histories.part(batch)
            block = partial(self._scores, self._queries(some), biases)
            block = block if repeats else partial(some.without_own, block)
            rows[batch], scores[batch] = search.top_k(block, len(biases), len(some.lengths), k)
        return rows, scores

    def _queries(self, histories: Histories) -> np.ndarray:
        model = self._model
        if not self._rule:
            weights, rows = histories.weighted(_FADING)
            return weights @ model.trained_words(rows) / np.maximum(weights.sum(axis=1), 1)[:, None]
        weights, rows = histories.weighted(self._rule["weights"])
        sums = weights @ model.matrix[rows]
        if LEAD in model.state:
            weights, rows = histories.weighted(self._rule["lead_weights"])
            sums += model.rotated(weights @ model.state[LEAD][rows])
        return search.unit(sums)

    def _scores(self, queries: np.ndarray, biases: np.ndarray, start: int, stop: int) -> np.ndarray:
        if self._scales is None:
            scores = queries @ self._candidates[start:stop].T
        else:
            scores = search.scaled_products(queries, self._candidates, self._scales, start, stop)
        return np.add(scores, biases[start:stop], out=scores)
