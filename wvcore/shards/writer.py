"""Writing a pack of token shards."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from wvcore.shards.packs import Pack, Shard, shard_file
from wvcore.shards.runs import SCHEMA, Runs
from wvcore.storage.location import Location
from wvcore.storage.parquet import parquet_writer, write_table
from wvcore.storage.records import Record, write_record
from wvcore.storage.stage import MANIFEST

GROUP_TOKENS = 1 << 18
RUN_TOKENS = 1 << 16
# Storing the ids' bytes plane by plane makes them smaller, and twice as quick to compress.
_OPTIONS: Record = {"write_statistics": False, "column_encoding": {"tokens.list.element": "BYTE_STREAM_SPLIT"}}


def _cut_long_runs(runs: Runs) -> Runs:
    pieces = np.maximum(1, -(-runs.lengths // RUN_TOKENS))
    if pieces.max() == 1:
        return runs
    source = np.repeat(np.arange(len(runs)), pieces)
    piece = np.arange(len(source)) - (np.cumsum(pieces) - pieces)[source]
    offsets = np.append(runs.offsets[source] + piece * RUN_TOKENS, len(runs.ids))
    return Runs(runs.ids, offsets, runs.documents[source], runs.continues[source] | (piece > 0))


class PackWriter:
    """Use in `with`: `add` runs, `end_shard` with the words that their ids index, repeat, then `finish`.

    Runs may be of any length, or empty. What is stored has no empty run, and row groups of about GROUP_TOKENS.
    """

    def __init__(self, location: Location) -> None:
        self._location = location
        self._shards: list[Shard] = []
        self._open_file = ExitStack()
        self._documents, self._last_document = 0, -1
        self._context_is_empty = True
        self._start_shard()

    def __enter__(self) -> PackWriter:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._open_file.__exit__(*failure)

    def add(self, runs: Runs) -> None:
        runs = self._without_empty(runs)
        if not len(runs):
            return
        self._documents += int(np.count_nonzero(np.diff(runs.documents, prepend=self._last_document)))
        self._last_document = int(runs.documents[-1])
        self._waiting.append(_cut_long_runs(runs))
        self._waiting_tokens += len(runs.ids)
        if self._waiting_tokens >= GROUP_TOKENS:
            self._write_groups(keep_remainder=True)

    def end_shard(self, words: pa.Array) -> None:
        """Close the open shard, if it has any token. The ids added next index a new word list."""
        if self._waiting_tokens:
            self._write_groups(keep_remainder=False)
        if self._group_tokens:
            self._open_file.close()
            counts = np.pad(self._counts, (0, len(words) - len(self._counts)))
            table = pa.table({"word": words.cast(pa.string()), "count": counts})
            write_table(shard_file(self._location, "words", len(self._shards)), table, write_statistics=False)
            self._shards.append(Shard(self._location, len(self._shards), len(words), tuple(self._group_tokens)))
        self._start_shard()

    def finish(self, details: Record) -> Pack:
        if self._waiting_tokens or self._group_tokens:
            raise RuntimeError("The last shard has no word list: call end_shard before finish.")
        pack = Pack(self._location, tuple(self._shards), self._documents, details)
        write_record(self._location / MANIFEST, "pack", pack.to_record())
        return pack

    def _start_shard(self) -> None:
        self._waiting: list[Runs] = []
        self._waiting_tokens = 0
        self._group_tokens: list[int] = []
        self._counts = np.zeros(0, np.int64)

    def _without_empty(self, runs: Runs) -> Runs:
        """Drop empty runs. A run that only empty ones precede in its context then starts that context."""
        if not len(runs):
            return runs
        filled = runs.lengths > 0
        contexts = np.cumsum(~runs.continues)  # 0 is the context that was open before these runs
        previous = -1 if self._context_is_empty else 0
        kept = contexts[filled]
        self._context_is_empty = bool((kept[-1] if len(kept) else previous) != contexts[-1])
        offsets = np.append(runs.offsets[:-1][filled], len(runs.ids))
        return Runs(runs.ids, offsets, runs.documents[filled], np.diff(kept, prepend=previous) == 0)

    def _write_groups(self, keep_remainder: bool) -> None:
        runs, start = Runs.join(self._waiting), 0
        while start < len(runs):
            stop = int(np.searchsorted(runs.offsets, runs.offsets[start] + GROUP_TOKENS))
            if stop > len(runs) and keep_remainder:
                break
            stop = min(stop, len(runs))
            self._write_group(runs.slice(start, stop))
            start = stop
        self._waiting = [runs.slice(start, len(runs))]
        self._waiting_tokens = len(self._waiting[0].ids)

    def _write_group(self, runs: Runs) -> None:
        if not self._group_tokens:
            file = shard_file(self._location, "runs", len(self._shards))
            self._parquet = self._open_file.enter_context(parquet_writer(file, SCHEMA, **_OPTIONS))
        self._parquet.write_table(runs.to_table(), row_group_size=len(runs))
        self._group_tokens.append(len(runs.ids))
        counts = np.bincount(runs.ids, minlength=len(self._counts))
        counts[: len(self._counts)] += self._counts
        self._counts = counts
