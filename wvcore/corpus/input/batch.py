"""What readers hand to the tokenizer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wvcore.corpus.input.limits import BLOCK_BYTES

TEXTS = pa.large_string()
TOKEN_LISTS = pa.large_list(pa.large_string())
# How an item follows the one before: as the rest of a text that was cut, as another field, or as another document.
SAME_TEXT, NEW_FIELD, NEW_DOCUMENT = range(3)


@dataclass(frozen=True)
class Batch:
    items: pa.Array  # TEXTS or TOKEN_LISTS, with no null item
    follows: np.ndarray  # int8 for each item

    @property
    def holds_token_lists(self) -> bool:
        return bool(self.items.type == TOKEN_LISTS)

    @classmethod
    def of_documents(cls, items: pa.Array) -> Batch:
        return cls(items, np.full(len(items), NEW_DOCUMENT, np.int8))

    @classmethod
    def of_bytes(cls, text: bytes, follows: int) -> Batch:
        return cls(one_string(text), np.array([follows], np.int8))


def one_string(text: bytes) -> pa.LargeStringArray:
    """Without a copy, and without validation."""
    return pa.LargeStringArray.from_buffers(1, pa.py_buffer(np.array([0, len(text)], np.int64)), pa.py_buffer(text))


def _join(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    items, follows = zip(*((batch.items, batch.follows) for batch in batches), strict=True)
    return Batch(pa.concat_arrays(items), np.concatenate(follows))


def coalesced(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Small batches joined, so that a small file does not pay a whole batch's overhead."""
    waiting: list[Batch] = []
    size = 0
    for batch in batches:
        if waiting and (size >= BLOCK_BYTES // 2 or batch.items.type != waiting[0].items.type):
            yield _join(waiting)
            waiting, size = [], 0
        if len(batch.items):
            waiting.append(batch)
            size += batch.items.nbytes
    if waiting:
        yield _join(waiting)
