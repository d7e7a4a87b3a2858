"""What readers hand to the tokenizer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from wvcore.core import grouped_by_size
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


def coalesced(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Small batches of one type joined, so that a small file does not pay a whole batch's overhead."""
    for _, alike in groupby((batch for batch in batches if len(batch.items)), lambda batch: batch.items.type):
        for group in grouped_by_size(alike, lambda batch: batch.items.nbytes, BLOCK_BYTES // 2):
            items, follows = [batch.items for batch in group], [batch.follows for batch in group]
            yield Batch(pa.concat_arrays(items), np.concatenate(follows)) if group[1:] else group[0]
