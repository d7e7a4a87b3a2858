"""From words to row numbers."""

import difflib
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import UserError

# Building a dictionary costs about as much as this many scans, and a single command never needs that many.
_SCANS_BEFORE_DICTIONARY = 12
_SPELLING_SHORTLIST = 2000
# The ending of river-n, river.n.01, river_NOUN or river/NN.
POS_TAG = re.compile(
    r"(?<=.)[-_/|.#:](?:[nvjars](?:[.#]\d+)?|[NVJARS]|NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB"
    r"|(?i:noun|propn|verb|adj|adv|adp|num|pron|det|intj))$"
)


class UnknownWordError(UserError, KeyError):
    """The model has no vector for a word. It is a `KeyError`, and has the `word` and its `suggestions`."""

    def __init__(self, word: str, suggestions: Sequence[str] = (), min_count: int | None = None) -> None:
        super().__init__(word, suggestions, min_count)
        self.word, self.suggestions, self._min_count = word, list(suggestions), min_count

    def __str__(self) -> str:
        limit = f"vocab.min_count = {self._min_count}" if self._min_count else "vocab.min_count"
        advice = f"It is not in the corpus, or too rare for {limit}."
        if self.suggestions:
            advice = (
                f"Did you mean {', '.join(map(repr, self.suggestions))}?"
                + f" Or it is too rare for {limit}." * bool(self._min_count)
            )
        return f"The model does not know {self.word!r}. {advice}"


def as_integers(words: pa.Array) -> pa.Array:
    """int64. Refuses a word that would not come back from its number, such as 007."""
    others = words.filter(pc.invert(pc.match_substring_regex(words, r"^(0|-?[1-9][0-9]*)$")))
    with suppress(pa.ArrowInvalid):
        if not len(others):
            return words.cast(pa.int64())
    example = f", such as {others[0].as_py()[:80]!r}" if len(others) else ""
    raise UserError(f"Some of the model's ids are not 64-bit integers{example}. Ask for them as strings.")


def string_array(words: Sequence[str]) -> pa.LargeStringArray:
    """As `pa.array`, without its import of pandas, which takes longer than a query does."""
    encoded = [word.encode(errors="backslashreplace") for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(words), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def spelled(words: pa.Array, rows: np.ndarray) -> list[Any]:
    """Those rows of `words`, again without importing pandas."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))]
    return words.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers)).to_pylist()


class WordIndex:
    """Exact lookups that cost nothing to set up: the first few scan the words, and later ones use a dictionary."""

    def __init__(self, words: pa.Array) -> None:
        self._words = words
        self._scans = 0
        self.known: dict[str, int] = {}  # empty until it is filled, in one step
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[pa.Array]]:
        return WordIndex, (self._words,)

    @cached_property
    def words(self) -> list[str]:
        return self._words.to_pylist()

    def row(self, word: str) -> int:
        return self.known.get(word, -1) if self.known else int(self.rows([word])[0])

    def rows(self, words: Sequence[str]) -> np.ndarray:
        """Each word's row, or -1."""
        self._scans += 1
        is_early = self._scans <= _SCANS_BEFORE_DICTIONARY and 4 * len(words) < len(self._words)
        known = self._scan(words) if is_early and not self.known else self._dictionary()
        return np.fromiter(map(known.get, words, repeat(-1)), np.int64, len(words))

    def spell(self, rows: np.ndarray) -> list[str]:
        return spelled(self._words, rows)

    def suggest(self, word: str, count: int = 3) -> list[str]:
        """The same word with or without a part-of-speech tag, and then near spellings. An id has none of those."""
        word = word.encode(errors="backslashreplace").decode().lower()[:100]
        plain = POS_TAG.sub("", word)
        starting = self._words.filter(pc.starts_with(self._words, plain, ignore_case=True)).to_pylist()
        retagged = [other for other in starting if POS_TAG.sub("", other).lower() == plain]
        near = [] if re.search(r"\d", plain) else self._near_spellings(word, count)
        return list(dict.fromkeys(retagged + near))[:count]

    def _near_spellings(self, word: str, count: int) -> list[str]:
        """Chosen from the words of about the same length that share most letter pairs with it."""
        near = np.flatnonzero(abs(pc.utf8_length(self._words).to_numpy() - len(word)) <= 2)
        words = pc.utf8_lower(self._words.take(near))
        shared = np.zeros(len(near), np.int16)
        for letters in {word[at : at + 2] for at in range(min(len(word), 16))} | set(word[:6]):
            shared += pc.match_substring(words, letters).to_numpy(zero_copy_only=False)
        shortlist = self.spell(near[np.argsort(-shared, kind="stable")[:_SPELLING_SHORTLIST]])
        likeness = {other: difflib.SequenceMatcher(None, word, other.lower()).ratio() for other in shortlist}
        return [other for other in sorted(likeness, key=lambda w: -likeness[w])[:count] if likeness[other] >= 0.65]

    def _scan(self, words: Sequence[str]) -> dict[str, int]:
        wanted = string_array(words).cast(self._words.type)
        rows = pc.indices_nonzero(pc.is_in(self._words, wanted))
        return dict(zip(self._words.take(rows).to_pylist(), rows.to_pylist(), strict=True))

    def _dictionary(self) -> dict[str, int]:
        with self._building:
            if not self.known:
                self.known.update(dict(zip(self.words, range(len(self.words)), strict=True)))
        return self.known
