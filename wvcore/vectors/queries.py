"""The object that `wvcore.load` and `wvcore.train` return. Its docstrings are the manual's API reference."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model
from wvcore.artifacts.files import vector_table
from wvcore.core import Location, Record, UserError, gensim_names, log
from wvcore.core.frames import as_token
from wvcore.vectors import asking, search
from wvcore.vectors.asking import WORD_TYPES, Query, Word
from wvcore.vectors.index import as_integers, spelled
from wvcore.vectors.lexicon import Lexicon
from wvcore.vectors.saving import check_target, save_copy

if TYPE_CHECKING:
    from wvcore.vectors.prediction import Predictor
    from wvcore.vectors.weighting import Weighting

Neighbors = list[tuple[Any, float]]
Words = Iterable[Word] | None


class Vectors:
    """A model's words and vectors, and the queries on them. Threads may share one, and it can be pickled.

    `vectors[word]` is a word's vector, and `vectors[[word, ...]]` a matrix. Both raise `UnknownWordError`, a
    `KeyError`, for a word that has no vector. `word in vectors`, `len(vectors)` and iteration go by the vocabulary.
    An integer is the word that spells it, never a row number.
    """

    def __init__(self, model: Model, integers: pa.Array | None = None) -> None:
        # The tables of a compact file stay coded until something needs one whole.
        self._stored, self._integers, self.lexicon = model, integers, Lexicon(model)
        self._rows, self._table = {} if self.lexicon.respells_all else self.lexicon.index.known, model.matrix

    @classmethod
    def from_arrays(cls, words: Iterable[Word], matrix: Any, counts: Any = None) -> Vectors:
        """Wrap a copy of any vectors: distinct words, the most frequent first, and a row for each."""
        from wvcore.vectors.exchange.arrays import model_of

        return cls(model_of(words, matrix, counts))

    def __repr__(self) -> str:
        manifest = self._stored.manifest
        named = " ".join(dict.fromkeys(manifest[key] for key in ("kind", "name", "version") if manifest.get(key)))
        facts = [named, f"{len(self):,} words x {self.dim}", "compact" * ("fidelity" in manifest)]
        facts += [f"trained on {manifest['corpus']['tokens']:,} tokens"] if "corpus" in manifest else []
        return f"<Vectors: {', '.join(filter(None, facts))}>"

    def __reduce__(self) -> tuple[type, tuple[Model, pa.Array | None]]:
        return Vectors, (self._stored, self._integers)

    def __deepcopy__(self, memo: Any) -> Vectors:
        return self  # it never changes, and scikit-learn copies each parameter for every fit

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"Vectors has no attribute {name!r}.{gensim_names.pointer(name, gensim_names.ATTRIBUTES)}")

    def __len__(self) -> int:
        return self.lexicon.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, WORD_TYPES) and self.lexicon.row(str(word)) >= 0

    def __getitem__(self, words: Word | Iterable[Word]) -> np.ndarray:
        if type(words) is str and (row := self._rows.get(words)) is not None:
            return self._table[row].copy()
        if isinstance(words, WORD_TYPES):
            row = self.lexicon.row(word := str(words))
            return self._table[row].copy() if row >= 0 else self.lexicon.vectors([word])[1][0]
        return self.lexicon.vectors(asking.as_words(words if isinstance(words, Iterable) else [words], "[]"))[1]

    def get(self, words: Word | Iterable[Word], default: Any = None) -> Any:
        """A word's vector, or `default`. For a list, a matrix with `default` or else NaN in each unknown word's row."""
        if isinstance(words, WORD_TYPES):
            if (row := self._rows.get(word := str(words), -1)) >= 0 or (row := self.lexicon.row(word)) >= 0:
                return self._table[row].copy()
            return vector if self.lexicon.composes and (vector := self.lexicon.compose([word])[0]).any() else default
        if not isinstance(words, Iterable):
            return default if (token := as_token(words)) is None else self.get(token, default)
        rows, matrix = self.lexicon.vectors(asking.as_words(words, "get"), strict=False)
        unknown = np.flatnonzero(rows < 0)
        matrix[unknown[~matrix[unknown].any(axis=1)]] = np.nan if default is None else default
        return matrix

    @cached_property
    def words(self) -> list[Any]:
        """The vocabulary, by row of `matrix`, the most frequent first."""
        return self.lexicon.marked(self.lexicon.index.words) if self._integers is None else self._integers.to_pylist()

    @cached_property
    def matrix(self) -> np.ndarray:
        """The vectors, as float32 [word, dim]. It is read-only: to change them, use `from_arrays` on a copy."""
        (matrix := np.asarray(self._table).view()).flags.writeable = False
        return matrix

    @cached_property
    def context_matrix(self) -> np.ndarray:
        """Each word's vector as a context of others, by row of `matrix`. Not every model has them."""
        return self.model.side("context")

    @property
    def counts(self) -> np.ndarray:
        """How often each word occurs in the corpus, by row of `matrix`. Zeros if an imported file did not say."""
        return self._stored.counts

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.lexicon.dim

    @property
    def losses(self) -> list[float | None]:
        """The mean training loss of each epoch."""
        return list(self._stored.manifest.get("training", {}).get("losses", []))

    @property
    def scores(self) -> Record:
        """The scores that were taken when it was trained, by set, in the form that `wvcore.evaluate` gives."""
        return dict(self._stored.manifest.get("scores", {}))

    @property
    def manifest(self) -> Record:
        """Its settings as they were chosen, figures of its corpus, what was left out, and warnings."""
        return self._stored.manifest

    @cached_property
    def model(self) -> Model:
        stored = self._stored
        if isinstance(stored.matrix, np.ndarray):
            return stored
        ngrams = stored.ngrams and replace(stored.ngrams, matrix=np.asarray(stored.ngrams.matrix))
        return replace(
            stored, matrix=self.matrix, ngrams=ngrams, state={k: np.asarray(v) for k, v in stored.state.items()}
        )

    @cached_property
    def inverse_norms(self) -> np.ndarray:
        return search.inverse_norms(self.matrix)

    @cached_property
    def predictor(self) -> Predictor:
        from wvcore.vectors.prediction import Predictor

        return Predictor(self.model, self.lexicon)

    def similarity(self, first: Query, second: Query) -> float:
        """The cosine of two words or vectors."""
        a, b = (
            self[one] if isinstance(one, WORD_TYPES) else asking.resolve(self.lexicon, [one])[1][0]
            for one in (first, second)
        )
        return max(-1.0, min(1.0, float(a @ b) / ((float(a @ a) * float(b @ b)) ** 0.5 or 1)))

    @asking.pointing_from_gensim
    def neighbors(
        self,
        query: Query | None = None,
        k: int = 10,
        *,
        positive: Iterable[Query] | Word = (),
        negative: Iterable[Query] | Word = (),
        among: Words = None,
        exclude: Words = None,
        top: int | None = None,
        min_similarity: float | None = None,
    ) -> Neighbors:
        """The k nearest words to a word or a vector, as (word, cosine), nearest first. The words given are left out.

        Args:
            positive: Words or vectors to add to the query, each at length 1.
            negative: Those to subtract.
            among: Give only these words.
            exclude: Never give these.
            top: Give only words among this many of the most frequent.
            min_similarity: Give only words with at least this cosine.
        """
        added, taken = asking.as_queries(positive), asking.as_queries(negative)
        added = added if query is None else [query, *added]
        rows, vectors = asking.resolve(self.lexicon, added + taken)
        direction = np.array([1] * len(added) + [-1] * len(taken), np.float32) @ search.unit(vectors)
        if not len(rows) or (len(rows) > 1 and not direction.any()):
            raise UserError("Give a word or a vector, or `positive` and `negative` ones that do not cancel.")
        return self._nearest(direction[None], rows[None], k, among, exclude, top, min_similarity)[0]

    @asking.pointing_from_gensim
    def neighbors_batch(
        self,
        queries: Iterable[Query] | np.ndarray,
        k: int = 10,
        *,
        among: Words = None,
        exclude: Words = None,
        top: int | None = None,
        min_similarity: float | None = None,
    ) -> list[Neighbors]:
        """`neighbors` of each query, in one pass. An unknown word or a zero vector gets an empty list and a warning."""
        queries = asking.listed(queries, "queries")
        rows, vectors = asking.resolve(self.lexicon, queries, strict=False)
        found = self._nearest(vectors, rows[:, None], k, among, exclude, top, min_similarity)
        if empty := np.flatnonzero((rows < 0) & ~vectors.any(axis=1)).tolist():
            log.warning(
                "%d of %d queries are unknown or zero, and get no neighbours; the first is number %d.",
                len(empty),
                len(rows),
                empty[0],
            )
        for at in empty:
            found[at] = []
        return found

    @asking.pointing_from_gensim
    def analogy(
        self, a: Word, b: Word, c: Word, k: int = 10, *, method: Literal["add", "mul"] = "add", top: int | None = None
    ) -> Neighbors:
        """`a` is to `b` as `c` is to what? "add" gives cosines to b - a + c (3CosAdd); "mul" gives 3CosMul scores."""
        if method not in ("add", "mul"):
            raise UserError(f"method is {method!r}; use 'add' or 'mul'.")
        if method == "add":
            return self.neighbors(None, k, positive=[b, c], negative=[a], top=top)
        asking.check_counts(k, top)
        own_rows, vectors = asking.resolve(self.lexicon, [a, b, c])
        rows, scores = search.best_by_cosmul(self.matrix[:top], self.inverse_norms[:top], vectors, k + 3)
        return self._listings(rows, scores, ~np.isin(rows, own_rows), k)[0]

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """Of three or more words, the one that is farthest from their mean direction."""
        if len(words := asking.listed(words, "odd_one_out")) < 3:
            raise UserError(f"odd_one_out needs at least three words, and got {len(words)}.")
        directions = search.unit(self[words])
        return words[(directions @ directions.sum(axis=0)).argmin()]

    @asking.pointing_from_gensim
    def predict(
        self, history: Iterable[Word], k: int = 10, *, among: Words = None, exclude: Words = None, repeats: bool = False
    ) -> Neighbors:
        """The k items most likely to follow a history (oldest first), as (item, score), best first.

        The history's own items are left out unless `repeats` is set. Its unknown items are passed over, but one must
        be known. An empty history gets the most popular items. `among` and `exclude` are as in `neighbors`.
        """
        items = asking.as_words(history, "history")
        if items and (self.lexicon.rows(items) < 0).all():
            raise self.lexicon.unknown(items[-1])
        return self.predict_batch([items], k, among=among, exclude=exclude, repeats=repeats)[0]

    def predict_batch(
        self, histories: Any, k: int = 10, *, among: Words = None, exclude: Words = None, repeats: bool = False
    ) -> list[Neighbors]:
        """`predict` for each history, in one pass. One with no known item gets the most popular, and a warning."""
        asking.check_counts(k)
        known = self.predictor.histories(histories)
        if known.unknown:
            message = "%d items of the histories are not in the vocabulary. %d of %d histories have no known item."
            log.warning(message, known.unknown, (known.lengths == 0).sum(), len(known.lengths))
        rows, scores = self.predictor.rank(known, k, repeats, asking.candidates(self.lexicon, among, exclude, None))
        return self._listings(rows, scores, scores > search.BARRED, k)

    def embed(
        self, texts: Any, weighting: Weighting | None = None, *, text_field: str | list[str] | None = None
    ) -> np.ndarray:
        """A row for each text, made of its known tokens' vectors. One with none gets zeros, and a warning.

        Args:
            texts: Strings or lists of tokens: in a list, a series, or a pandas, Polars or Arrow frame.
            weighting: "mean", "frequency" or "whitened". The default is the one that suits the model.
            text_field: The column to read, or the columns to join, of a frame that has several.
        """
        from wvcore.vectors.embedding import as_texts

        vectors, known = self.embed_and_count(as_texts(texts, text_field), weighting)
        if len(empty := np.flatnonzero(known == 0)):
            message = "%d of %d texts have no token that the model knows, and got zero vectors; the first is number %d."
            log.warning(message, len(empty), len(known), empty[0])
        return vectors

    def embed_and_count(
        self, texts: Any, weighting: Weighting | None = None, threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(what `embed` gives, the number of known tokens in each text). It logs no warning."""
        return self.lexicon.embedder.embed(texts, weighting, threads)

    def as_integers(self) -> Vectors:
        """The same model, whose `words` and results are integers. For a log whose ids all are."""
        return Vectors(self._stored, as_integers(self._stored.words))

    def to_frame(self) -> Any:
        """A pandas frame of its own: the words are its index, and it has a column for each dimension."""
        import pandas as pd

        keys = self._keys().to_numpy(zero_copy_only=False)
        return pd.DataFrame(self.matrix.copy(), pd.Index(keys, keys.dtype, name="word"), copy=False)

    def to_arrow(self) -> pa.Table:
        """A table of `id`, `word`, `count` and `vector`, which `polars.from_arrow` and DuckDB take."""
        return vector_table(replace(self._stored, matrix=self.matrix)).set_column(1, "word", self._keys())

    def save(self, folder: str | os.PathLike[str]) -> str:
        """Store the model as the next, promoted version in a folder such as out/models/NAME. Returns its path."""
        return str(save_copy(self.model, Location.of(folder)))

    def export(self, path: str | os.PathLike[str], format: str, **options: Any) -> Record:
        """Write the model as `wv export` does, with its flags as `options`. Returns what `--json` prints."""
        from wvcore.vectors.exchange.exporting import checked_options, export

        checked, source = checked_options({"format": format, **options}), self.manifest.get("source", {}).get("file")
        check_target(Location.of(path), Location.of(source) if source else None)
        return export(self.model, Location.of(path), checked)

    def _keys(self) -> pa.Array:
        return self._stored.words if self._integers is None else self._integers

    def _nearest(
        self,
        vectors: np.ndarray,
        own: np.ndarray,
        k: int,
        among: Words,
        exclude: Words,
        top: int | None,
        least: float | None,
    ) -> list[Neighbors]:
        """`own` is [query, n]: the rows that each leaves out."""
        asking.check_counts(k, top)
        if least is not None and not -1 <= least <= 1:
            raise UserError(f"min_similarity is {least}; it is a cosine, so it must be from -1 to 1.")
        allowed = asking.candidates(self.lexicon, among, exclude, top)
        rows, cosines = search.nearest(self.matrix[:top], self.inverse_norms[:top], vectors, k + own.shape[1], allowed)
        wanted = (rows[:, :, None] != own[:, None, :]).all(axis=2) & (cosines >= (-1 if least is None else least))
        return self._listings(rows, cosines, wanted, k)

    def _listings(self, rows: np.ndarray, scores: np.ndarray, wanted: np.ndarray, k: int) -> list[Neighbors]:
        wanted &= np.cumsum(wanted, axis=1) <= k
        pairs = list(
            zip(self.lexicon.marked(spelled(self._keys(), rows[wanted])), scores[wanted].tolist(), strict=True)
        )
        counts = wanted.sum(axis=1).tolist()
        return [pairs[end - count : end] for count, end in zip(counts, accumulate(counts), strict=True)]
