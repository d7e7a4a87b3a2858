"""What a word that a user types stands for in a model: a row, or a vector composed from its parts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wvcore.artifacts import Model
from wvcore.vectors.index import UnknownWordError, WordIndex, string_array

if TYPE_CHECKING:
    from wvcore.vectors.embedding import Embedder

_BYTE_LEVEL_SPACE = "Ġ"
MISSING = "\0missing"  # stands for None or NaN among words


class Stem(str):
    """A word as a stemmed model lists it. Passed back, it finds its own row, where typed text is stemmed first."""

    def __str__(self) -> str:
        return self


class Lexicon:
    def __init__(self, model: Model) -> None:
        self._model, self._text = model, model.text
        self.index, (self.size, self.dim) = WordIndex(model.words), model.matrix.shape
        # As written, a word may be the stem of another, or the end of one.
        self.respells_all = model.text.bpe is not None or model.text.tokenizer.stem is not None
        self.composes = model.text.bpe is not None or bool(model.ngrams and model.ngrams.scheme.buckets)

    @cached_property
    def embedder(self) -> Embedder:
        from wvcore.vectors.embedding import Embedder

        return Embedder(self._model, self.index)

    def row(self, word: str) -> int:
        """The row of a word as written or else as the model's tokenizer spells it; -1 if there is none."""
        row = self.index.row(word)
        return row if row >= 0 and not self.respells_all else self._respelled(word, row)

    def rows(self, words: Sequence[str]) -> np.ndarray:
        rows = self.index.rows(words)
        for at in range(len(words)) if self.respells_all else np.flatnonzero(rows < 0).tolist():
            rows[at] = self._respelled(words[at], rows[at])
        return rows

    def vectors(self, words: Sequence[str], strict: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """(each word's row or -1, its vector). A word that has none is refused or, unless `strict`, gets zeros."""
        rows = self.rows(words)
        vectors = self._model.matrix[rows]
        if len(others := np.flatnonzero(rows < 0)):
            vectors[others] = self.compose([words[at] for at in others.tolist()])
            vectors[[at for at in others.tolist() if words[at] is MISSING]] = 0
            for at in others[~vectors[others].any(axis=1)].tolist() if strict else ():
                raise self.unknown(words[at])
        return rows, vectors

    def marked(self, words: list[Any]) -> list[Any]:
        """For words that are handed to the user."""
        return list(map(Stem, words)) if self._text.tokenizer.stem and words and isinstance(words[0], str) else words

    def unknown(self, word: str) -> UnknownWordError:
        if word is MISSING:
            return UnknownWordError("a missing value")
        vocab = self._model.manifest.get("run", {}).get("vocab", {})
        is_cut = not vocab.get("min_size") or len(self._model.words) >= vocab["min_size"]
        return UnknownWordError(word, self.index.suggest(word), vocab.get("min_count") if is_cut else 1)

    def compose(self, words: Sequence[str]) -> np.ndarray:
        """Vectors for words that have no row, from BPE pieces or n-grams; zero where the model has neither."""
        if self._text.bpe is not None and words:
            vectors, known = self.embedder.embed(string_array(words), "mean", 1)
            if not known.all():
                vectors[known == 0] = self._mean_vector
            return vectors
        if self._model.ngrams is not None:
            return self._model.ngrams.compose(string_array(list(map(self._text.tokenizer.normalize, words))))
        return np.zeros((len(words), self.dim), np.float32)

    @cached_property
    def _mean_vector(self) -> np.ndarray:
        return np.asarray(self._model.matrix).mean(axis=0, dtype=np.float64)

    def _respelled(self, word: str, row_as_written: int) -> int:
        if word is MISSING or (isinstance(word, Stem) and row_as_written >= 0):
            return row_as_written
        text, word = self._text, word.encode(errors="backslashreplace").decode()
        if text.bpe is not None:
            pieces = text.tokenize([word])[0].as_py()
            # Where pieces carry marks, the listed "king" may be the end of a word, and the word itself is "Ġking".
            is_marked = not word.isalnum() or word.startswith(_BYTE_LEVEL_SPACE)
            if row_as_written >= 0 and (is_marked or "".join(pieces) == word):
                return row_as_written
            return self.index.row(pieces[0]) if len(pieces) == 1 else -1
        if (normal := text.tokenizer.normalize(word)) != word and (row := self.index.row(normal)) >= 0:
            return row
        if row_as_written >= 0:
            return row_as_written
        if text.phrases is not None and len(text.tokenizer.tokenize([word])[0]) > 1:
            tokens = text.tokenize([word])[0].as_py()
            return self.index.row(tokens[0]) if len(tokens) == 1 else -1
        return -1
