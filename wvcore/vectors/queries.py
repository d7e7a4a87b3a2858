"""The object that `wvcore.load` and `wvcore.train` return."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model
from wvcore.core import Location, UserError, log
from wvcore.vectors import search
from wvcore.vectors.index import as_integers
from wvcore.vectors.lexicon import Lexicon
from wvcore.vectors.saving import check_target, save_version

if TYPE_CHECKING:
    from wvcore.vectors.prediction import Histories, Predictor
    from wvcore.vectors.weighting import Weighting

# An integer is the word that spells it, as in a model of product numbers; it is never a row number.
Word = str | int
Query = Word | np.ndarray | Sequence[float]
Neighbors = list[tuple[Any, float]]

_OF_ITS_FOLDER = ("keys", "stages", "packs", "uses", "exports")


def _text(word: Word) -> str:
    if not isinstance(word, str | int | np.integer):
        raise TypeError(f"A word is a string or an integer, not {type(word).__name__}.")
    return str(word)


class Vectors:
    """A model's words and vectors, and the queries on them. Threads may share one."""

    def __init__(self, model: Model, integers: pa.Array | None = None) -> None:
        self.model, self._integers = model, integers
        self.lexicon = Lexicon(model)

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words x {self.dim}>"

    def __len__(self) -> int:
        return len(self.model.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        """Whether the word is in the vocabulary. N-grams and BPE give vectors to other words too."""
        return isinstance(word, str | int | np.integer) and self.lexicon.row(str(word)) >= 0

    def __getitem__(self, word: Word) -> np.ndarray:
        return self._resolve(word)[1]

    @cached_property
    def words(self) -> list[Any]:
        """By row of `matrix`, the most frequent first."""
        return self.lexicon.index.words if self._integers is None else self._integers.to_pylist()

    @property
    def matrix(self) -> np.ndarray:
        return self.model.matrix

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def inverse_norms(self) -> np.ndarray:
        return search.inverse_norms(self.matrix)

    @cached_property
    def predictor(self) -> Predictor:
        from wvcore.vectors.prediction import Predictor

        return Predictor(self.model)

    def as_integers(self) -> Vectors:
        """The same model, whose `words` and results are integers. For a log whose ids all are."""
        return Vectors(self.model, as_integers(self.model.words))

    def save(self, folder: str | os.PathLike[str]) -> str:
        """Store the model as the next, promoted version in a folder such as out/models/NAME; return its path."""
        check_target(Location.of(folder) / "LATEST", Location.of(folder))
        # These describe the folder that the model came from, and would not hold in the new one.
        manifest = {key: value for key, value in self.model.manifest.items() if key not in _OF_ITS_FOLDER}
        return str(save_version(replace(self.model, manifest=manifest), Location.of(folder)))

    def similarity(self, first: Query, second: Query) -> float:
        """The cosine of two words or vectors."""
        a, b = search.unit(self._resolve_all([first, second])[1])
        return float(np.clip(a @ b, -1, 1))

    def neighbors(
        self,
        query: Query,
        k: int = 10,
        *,
        among: Iterable[Word] | None = None,
        top: int | None = None,
        min_similarity: float | None = None,
    ) -> Neighbors:
        """The k nearest words to a word (itself left out) or a vector, as (word, cosine), nearest first.

        Only words listed in `among`, among the `top` most frequent, and at least `min_similarity` near are given.
        """
        return self.neighbors_batch([query], k, among=among, top=top, min_similarity=min_similarity)[0]

    def neighbors_batch(
        self,
        queries: Iterable[Query] | np.ndarray,
        k: int = 10,
        *,
        among: Iterable[Word] | None = None,
        top: int | None = None,
        min_similarity: float | None = None,
    ) -> list[Neighbors]:
        """`neighbors` of each query, in one pass over the model."""
        _check_counts(k, top)
        if min_similarity is not None and not -1 <= min_similarity <= 1:
            raise UserError(f"min_similarity is {min_similarity}; it is a cosine, so it must be from -1 to 1.")
        own_rows, vectors = self._resolve_all(_listed(queries, "queries"))
        candidates = self._candidates(among, top)
        rows, cosines = search.nearest(self.matrix[candidates], self.inverse_norms[candidates], vectors, k + 1)
        if not isinstance(candidates, slice):
            rows = candidates[rows]
        wanted = rows != own_rows[:, None]
        if min_similarity is not None:
            wanted &= cosines >= min_similarity
        return self._listings(rows, cosines, wanted, k)

    def analogy(
        self, a: Word, b: Word, c: Word, k: int = 10, *, method: Literal["add", "mul"] = "add", top: int | None = None
    ) -> Neighbors:
        """`a` is to `b` as `c` is to what? "add" gives cosines to b - a + c (3CosAdd); "mul" gives 3CosMul scores."""
        _check_counts(k, top)
        own_rows, vectors = self._resolve_all([a, b, c])
        given, matrix, scales = search.unit(vectors), self.matrix[:top], self.inverse_norms[:top]

        def cosmul(start: int, stop: int) -> np.ndarray:
            to_a, to_b, to_c = np.clip(given @ matrix[start:stop].T * scales[start:stop], -1, 1)
            return (search.cosmul_ratio(to_a, to_b) * (1 + to_c))[None]

        if method == "add":
            rows, scores = search.nearest(matrix, scales, (given[1] - given[0] + given[2])[None], k + 3)
        elif method == "mul":
            rows, scores = search.top_k(cosmul, len(matrix), 1, k + 3)
        else:
            raise UserError(f"method is {method!r}; use 'add' or 'mul'.")
        return self._listings(rows, scores, ~np.isin(rows, own_rows), k)[0]

    def predict(
        self, history: Iterable[Word], k: int = 10, *, among: Iterable[Word] | None = None, repeats: bool = False
    ) -> Neighbors:
        """The k items most likely to follow a history (oldest first), as (item, score), best first.

        The history's own items are left out unless `repeats` is set. Its unknown items are passed over, but one must
        be known. An empty history gets the most popular items.
        """
        items = [_text(item) for item in _listed(history, "history")]
        if items and (self.lexicon.rows(items) < 0).all():
            raise self.lexicon.unknown(items[-1])
        return self.predict_batch([items], k, among=among, repeats=repeats)[0]

    def predict_batch(
        self, histories: Iterable[Any], k: int = 10, *, among: Iterable[Word] | None = None, repeats: bool = False
    ) -> list[Neighbors]:
        """`predict` for each history, in one pass over the model. One with no known item gets the most popular."""
        from wvcore.vectors.embedding import as_texts

        _check_counts(k, None)
        known, barred = self.histories(as_texts(histories)), np.ones(len(self), bool)
        if known.unknown:
            message = "%d items of the histories are not in the vocabulary. %d of %d histories have no known item."
            log.warning(message, known.unknown, (known.lengths == 0).sum(), len(known.lengths))
        barred[self._candidates(among, None)] = False
        rows, scores = self.predictor.rank(known, k, repeats, barred if among is not None else None)
        return self._listings(rows, scores, scores > search.BARRED, k)

    def histories(self, lists: pa.Array) -> Histories:
        from wvcore.vectors.prediction import Histories

        return Histories.of(self.model.text.tokens_of(lists), self.lexicon)

    def embed(self, texts: Iterable[str] | pa.Array, weighting: Weighting | None = None) -> np.ndarray:
        """A row for each text, from its known tokens' vectors. By default they are weighted as suits the model.

        A text with no known token gets zeros, and a warning is logged. A list of tokens is taken as it is.
        """
        vectors, known = self.embed_and_count(texts, weighting)
        if len(empty := np.flatnonzero(known == 0)):
            message = "%d of %d texts have no token that the model knows, and got zero vectors; the first is number %d."
            log.warning(message, len(empty), len(known), empty[0])
        return vectors

    def embed_and_count(
        self, texts: Iterable[str] | pa.Array, weighting: Weighting | None = None, threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`embed`, with the number of known tokens in each text in place of the warning."""
        from wvcore.vectors.embedding import as_texts

        return self.lexicon.embedder.embed(as_texts(texts), weighting, threads)

    def _resolve(self, word: Word) -> tuple[int, np.ndarray]:
        word = _text(word)
        if (row := self.lexicon.row(word)) >= 0:
            return row, self.matrix[row].copy()
        if (vector := self.lexicon.compose([word])[0]).any():
            return -1, vector
        raise self.lexicon.unknown(word)

    def _resolve_all(self, queries: Sequence[Query]) -> tuple[np.ndarray, np.ndarray]:
        """(each query's row or -1, its vector)."""
        rows, vectors = np.full(len(queries), -1), np.empty((len(queries), self.dim), np.float32)
        words = {at: str(query) for at, query in enumerate(queries) if isinstance(query, str | int | np.integer)}
        rows[list(words)] = self.lexicon.rows(list(words.values()))
        for at, query in enumerate(queries):
            if rows[at] >= 0:
                vectors[at] = self.matrix[rows[at]]
            elif at in words:
                rows[at], vectors[at] = self._resolve(words[at])
            else:
                vectors[at] = self._checked(np.asarray(query))
        return rows, vectors

    def _checked(self, vector: np.ndarray) -> np.ndarray:
        if vector.shape != (self.dim,) or vector.dtype.kind not in "fiu":
            raise UserError(
                f"A query is one word or {self.dim} numbers, not {vector.dtype.name} of shape {vector.shape}. "
                "For several queries, use neighbors_batch."
            )
        if not np.isfinite(vector).all() or not vector.any():
            raise UserError("A query vector is zero or not finite, so it has no direction. Did embed know any token?")
        return vector

    def _candidates(self, among: Iterable[Word] | None, top: int | None) -> slice | np.ndarray:
        if among is None:
            return slice(top)
        words = [_text(word) for word in _listed(among, "among")]
        rows = self.lexicon.rows(words)
        if len(unknown := np.flatnonzero(rows < 0)):
            message = "%d of %d candidates are not in the vocabulary, such as %r."
            log.warning(message, len(unknown), len(words), words[unknown[0]])
        return np.unique(rows[(rows >= 0) & (rows < (top or len(self)))])

    def _listings(self, rows: np.ndarray, scores: np.ndarray, wanted: np.ndarray, k: int) -> list[Neighbors]:
        wanted &= np.cumsum(wanted, axis=1) <= k
        found = rows[wanted]
        words = self.lexicon.index.spell(found) if self._integers is None else self._integers.take(found).to_pylist()
        pairs = list(zip(words, scores[wanted].tolist(), strict=True))
        counts = wanted.sum(axis=1)
        return [pairs[end - count : end] for count, end in zip(counts, np.cumsum(counts), strict=True)]


def _listed(items: Iterable, name: str) -> list:
    if isinstance(items, str | int):
        raise UserError(f"{name} takes a list, and got {items!r} alone. Write [{items!r}].")
    return list(items)


def _check_counts(k: int, top: int | None) -> None:
    for name, count in (("k", k), ("top", top)):
        if count is not None and count < 1:
            raise UserError(f"{name} is {count}; it must be at least 1.")
