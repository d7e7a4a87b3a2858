"""From what a user passes to a query (words, vectors, lists of them) to rows and directions."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from wvcore.core import UserError, gensim_names, log
from wvcore.core.frames import as_token, is_frame
from wvcore.vectors.lexicon import MISSING, Lexicon

# An integer is the word that spells it, as in a model of product numbers; it is never a row number.
Word = str | int
Query = Word | np.ndarray | Sequence[float]
WORD_TYPES = (str, int, np.integer)
Method = TypeVar("Method", bound=Callable[..., Any])


def listed(items: Iterable[Any], name: str) -> list[Any]:
    if isinstance(items, WORD_TYPES):
        raise UserError(f"{name} takes a list, and got {items!r} alone. Write [{items!r}].")
    if isinstance(items, list):
        return items

    if is_frame(items):
        raise UserError(f"{name} takes a list, and got a data frame. Pass one of its columns.")
    return items.to_pylist() if isinstance(items, pa.Array | pa.ChunkedArray) else list(items)


def as_words(words: Iterable[Word], name: str) -> list[str]:
    """A missing value becomes a string that is no word."""
    return [word if type(word) is str else _or_nothing(as_token(word)) for word in listed(words, name)]


def _or_nothing(word: str | None) -> str:
    return MISSING if word is None else word


def as_queries(queries: Any) -> list[Any]:
    """For `positive` and `negative`, which also take one word or one vector."""
    is_vector = isinstance(queries, np.ndarray) and queries.ndim == 1 and queries.dtype.kind == "f"
    return [queries] if is_vector or isinstance(queries, WORD_TYPES) else listed(queries, "positive")


def check_counts(k: int, top: int | None = None) -> None:
    for name, count in (("k", k), ("top", top)):
        if count is not None and count < 1:
            raise UserError(f"{name} is {count}; it must be at least 1.")


def resolve(lexicon: Lexicon, queries: Sequence[Any], strict: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """(each query's row or -1, its vector). Unless `strict`, an unknown or missing word gets zeros."""
    words = [at for at, query in enumerate(queries) if isinstance(query, str) or not hasattr(query, "__len__")]
    if len(words) == len(queries):
        return lexicon.vectors(as_words(queries, "queries"), strict)
    rows, vectors = np.full(len(queries), -1), np.zeros((len(queries), lexicon.dim), np.float32)
    rows[words], vectors[words] = lexicon.vectors(as_words([queries[at] for at in words], "queries"), strict)
    for at in set(range(len(queries))).difference(words):
        vectors[at] = _checked(np.asarray(queries[at]), lexicon.dim, strict)
    return rows, vectors


def _checked(vector: np.ndarray, dim: int, strict: bool) -> np.ndarray:
    if vector.shape != (dim,) or vector.dtype.kind not in "fiu":
        raise UserError(
            f"A query is one word or {dim} numbers, not {vector.dtype.name} of shape {vector.shape}. "
            "To add words up, write neighbors(positive=[...]); for several queries, use neighbors_batch."
        )
    if not strict and np.isnan(vector).all():  # what `get` gives an unknown word
        return np.zeros(dim)
    if not np.isfinite(vector).all() or (strict and not vector.any()):
        raise UserError("A query vector is zero or not finite, so it has no direction. Did embed know any token?")
    return vector


def candidates(
    lexicon: Lexicon, among: Iterable[Word] | None, exclude: Iterable[Word] | None, top: int | None
) -> np.ndarray | None:
    """By row, whether it may be given. None if all may."""
    if among is None and exclude is None:
        return None
    allowed = np.full(lexicon.size + 1, among is None)  # the last stands for unknown words
    if among is not None:
        words = as_words(among, "among")
        allowed[rows := lexicon.rows(words)] = True
        if len(unknown := np.flatnonzero(rows < 0)):
            message = "%d of %d candidates are not in the vocabulary, such as %r."
            log.warning(message, len(unknown), len(words), words[unknown[0]])
    if exclude is not None:
        allowed[lexicon.rows(as_words(exclude, "exclude"))] = False
    return allowed[:-1][:top]


def pointing_from_gensim(method: Method) -> Method:
    """Explains gensim's keywords, such as `topn`."""

    @functools.wraps(method)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() & gensim_names.KEYWORDS.keys():
            raise TypeError(f"{method.__name__} has no {name}.{gensim_names.pointer(name, gensim_names.KEYWORDS)}")
        return method(*arguments, **keywords)

    return checked  # type: ignore[return-value]
