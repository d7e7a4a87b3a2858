"""A shard's rows in memory. Each is a fragment: the token ids of a sentence, or of a part of one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

SCHEMA = pa.schema(
    [
        pa.field("document", pa.int64(), nullable=False),
        pa.field("continues", pa.bool_(), nullable=False),
        pa.field("tokens", pa.list_(pa.field("element", pa.int32(), nullable=False)), nullable=False),
    ]
)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@dataclass(frozen=True)
class Fragments:
    """Fragment r is ids[offsets[r]:offsets[r + 1]]. A sentence is one fragment, or several if it is very long."""

    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64, from 0 to len(ids)
    documents: np.ndarray  # int64 by fragment: its document's number in the pack, never falling
    continues: np.ndarray  # bool by fragment: it is in the same sentence as the one before, even across shards

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def sentence_offsets(self) -> np.ndarray:
        """Bounds in `ids` of whole sentences. The first may have begun earlier, and the last may go on later."""
        is_bound = np.ones(len(self.offsets), bool)
        np.logical_not(self.continues[1:], out=is_bound[1:-1])
        return self.offsets[is_bound]

    def slice(self, start: int, stop: int) -> Fragments:
        offsets = self.offsets[start : stop + 1]
        ids = self.ids[offsets[0] : offsets[-1]]
        return Fragments(ids, offsets - offsets[0], self.documents[start:stop], self.continues[start:stop])

    def select(self, keep: np.ndarray) -> Fragments:
        """Those where `keep` is true. Keep or drop a sentence's fragments together."""
        ids = self.ids[np.repeat(keep, self.lengths)]
        return Fragments(ids, offsets_of(self.lengths[keep]), self.documents[keep], self.continues[keep])

    @classmethod
    def join(cls, parts: Sequence[Fragments]) -> Fragments:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.ids for part in parts]),
            offsets_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.documents for part in parts]),
            np.concatenate([part.continues for part in parts]),
        )

    def to_table(self) -> pa.Table:
        tokens = pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.ids, SCHEMA.field("tokens").type)
        return pa.table([self.documents, self.continues, tokens], schema=SCHEMA)

    @classmethod
    def from_table(cls, table: pa.Table) -> Fragments:
        documents, continues, tokens = (column.chunk(0) for column in table.combine_chunks().columns)
        offsets = tokens.offsets.to_numpy().astype(np.int64)
        return cls(tokens.values.to_numpy(), offsets, documents.to_numpy(), continues.to_numpy(zero_copy_only=False))
