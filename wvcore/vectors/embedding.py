"""One vector for each text: a weighted mean of its tokens' vectors."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wvcore.artifacts import Model
from wvcore.core import UserError, blocks_of, in_parallel
from wvcore.core.frames import as_array, columns_of, is_frame
from wvcore.vectors.index import WordIndex
from wvcore.vectors.weighting import Weighting, centre_and_whitening, default_weighting, token_weights_of

_BATCH_BYTES = 4 << 20


def _column_of(frame: Any, fields: str | Sequence[str] | None) -> pa.Array:
    columns = columns_of(frame, with_index=fields is not None)
    names = [name for name, _ in columns]
    wanted = names if fields is None else [fields] if isinstance(fields, str) else fields
    if not wanted or (fields is None and names[1:]) or any(names.count(name) != 1 for name in wanted):
        listed = ", ".join(map(repr, names[:40]))
        raise UserError(f"The frame has the columns {listed}. Pass one of them, or name it in embed's text_field.")
    first, *others = (columns[names.index(name)][1]() for name in wanted)
    if not others:
        return first
    texts = [column.cast(pa.large_string()) for column in (first, *others)]
    return pc.binary_join_element_wise(*texts, pa.scalar("\n", pa.large_string()), null_handling="replace")


def as_texts(texts: Any, field: str | Sequence[str] | None = None) -> pa.Array:
    """Texts or token lists, from any iterable or from a frame's column. A missing one is an empty one."""
    if isinstance(texts, str | bytes | Mapping) or not (isinstance(texts, Iterable) or is_frame(texts)):
        raise UserError(f"Give a list of texts, not one {type(texts).__name__}. For one string, write embed([text]).")
    if field is not None and not is_frame(texts):
        raise UserError(f"text_field names a column of a data frame, and this is a {type(texts).__name__}. Drop it.")
    if isinstance(texts, np.ndarray) and texts.shape[1:] == (1,):  # a frame's values, and no lists of one token
        texts = texts[:, 0]
    try:
        array = _column_of(texts, field) if is_frame(texts) else as_array(texts)
        if isinstance(array.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            return array.cast(pa.large_list(pa.large_string())).fill_null([])
        return array.cast(pa.large_string()).fill_null("")
    except (pa.ArrowException, UnicodeError) as error:
        raise UserError(f"Only texts or lists of tokens can be embedded ({error}). Check what was passed.") from None


class Embedder:
    def __init__(self, model: Model, index: WordIndex) -> None:
        self._model, self._index = model, index

    def embed(self, texts: Any, weighting: Weighting | None, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """(vectors, how many tokens of each text had a vector)."""
        texts = as_texts(texts)
        weighting = default_weighting(self._model) if weighting is None else weighting
        if weighting not in get_args(Weighting):
            raise UserError(f"weighting is {weighting!r}; use 'mean', 'frequency' or 'whitened'.")
        vectors = np.empty((len(texts), self._model.matrix.shape[1]), np.float32)
        known = np.empty(len(texts), np.int32)
        step = max(1, min(1 << 15, len(texts) * _BATCH_BYTES // max(texts.nbytes, 1)))

        def embed_batch(batch: slice) -> None:
            vectors[batch], known[batch] = self._average(self._model.text.tokens_of(texts[batch]), weighting)

        list(in_parallel(embed_batch, blocks_of(len(texts), step), threads))
        return vectors, known

    @cached_property
    def _frequency_weights(self) -> np.ndarray:
        return token_weights_of(self._model)

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        return centre_and_whitening(self._model)

    def _average(self, tokens: pa.LargeListArray, weighting: Weighting) -> tuple[np.ndarray, np.ndarray]:
        encoded = pc.dictionary_encode(tokens.flatten().fill_null(""))
        distinct, ids = encoded.dictionary, encoded.indices.to_numpy()
        offsets = tokens.offsets.to_numpy()
        offsets = offsets - offsets[0]
        if pieces := self._model.text.pieces:
            from wvcore.text.pieces import expand

            stand_ins = [pieces.stand_ins(piece, lambda p: self._index.row(p) >= 0) for piece in distinct.to_pylist()]
            listed = pa.array(stand_ins, pa.large_list(pa.large_string()))
            numbered = pa.LargeListArray.from_arrays(listed.offsets, np.arange(len(listed.values)))
            distinct, (ids, offsets) = listed.values, expand(numbered, ids, offsets)
        rows = self._index.rows(distinct.to_pylist())
        seen = rows >= 0
        weights = np.where(seen, 1 if weighting == "mean" else self._frequency_weights[rows], 0).astype(np.float32)
        table = self._model.matrix
        ngrams = None if seen.all() else self._model.ngrams
        # A product would first copy the whole of a table that is padded or coded.
        if ngrams or not (isinstance(table, np.ndarray) and table.flags.c_contiguous):
            table, rows = table[rows], np.arange(len(rows))
        if ngrams:
            table[~seen] = ngrams.compose(distinct.filter(~seen))
            weights[~seen] = table[~seen].any(axis=1)

        token_weights = weights[ids]
        kept = token_weights > 0
        offsets = np.append(0, np.cumsum(kept))[offsets]
        token_weights, known = token_weights[kept], np.diff(offsets)
        totals = np.diff(np.append(0, np.cumsum(token_weights, dtype=np.float64))[offsets])
        token_weights /= np.repeat(totals.astype(np.float32), known)
        shares = csr_array((token_weights, rows[ids[kept]], offsets), shape=(len(tokens), len(table)))
        if weighting != "whitened":
            return shares @ table, known
        # Divided by the number of tokens and not by their weight, it is a plain mean of fixed rows, as model2vec needs.
        centre, transform = self._whitening
        return (shares @ table - centre) @ transform * (totals / np.maximum(known, 1))[:, None], known
