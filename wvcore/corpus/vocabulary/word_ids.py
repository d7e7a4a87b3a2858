"""The vocabulary in memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from wvcore.core import Location
from wvcore.core.parquet import part_file, read_table
from wvcore.kernels.strings import StringTable


@dataclass(frozen=True)
class Vocabulary:
    words: pa.Array  # by id
    counts: np.ndarray  # int64 by id, falling

    @classmethod
    def read(cls, folder: Location) -> "Vocabulary":
        table = read_table(part_file(folder), ["word", "count"])
        return cls(table["word"].combine_chunks(), table["count"].to_numpy())

    def __len__(self) -> int:
        return len(self.words)

    def ids_of(self, words: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """int32, with -1 for a word outside the vocabulary. For a shard's words, this maps its ids to ours."""
        return self._index.find(words)

    @cached_property
    def _index(self) -> StringTable:
        index = StringTable(len(self) + 1)
        index.add(self.words)
        return index
