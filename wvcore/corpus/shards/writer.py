"""Writing a pack of token shards."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from wvcore.core import STAGE_MANIFEST, Location, Record, ceil_div, write_record
from wvcore.core.parquet import parquet_writer, write_table
from wvcore.corpus.shards.fragments import SCHEMA, Fragments
from wvcore.corpus.shards.packs import Pack, Shard, shard_file

GROUP_TOKENS = 1 << 18
FRAGMENT_TOKENS = 1 << 16
# Storing the ids' bytes plane by plane makes them smaller, and twice as quick to compress.
_OPTIONS: Record = {"write_statistics": False, "column_encoding": {"tokens.list.element": "BYTE_STREAM_SPLIT"}}


def _cut_long_fragments(fragments: Fragments) -> Fragments:
    parts = np.maximum(1, ceil_div(fragments.lengths, FRAGMENT_TOKENS))
    if parts.max() == 1:
        return fragments
    source = np.repeat(np.arange(len(fragments)), parts)
    part = np.arange(len(source)) - (np.cumsum(parts) - parts)[source]
    offsets = np.append(fragments.offsets[source] + part * FRAGMENT_TOKENS, len(fragments.ids))
    return Fragments(fragments.ids, offsets, fragments.documents[source], fragments.continues[source] | (part > 0))


class PackWriter:
    """Use in `with`: `add` fragments, `end_shard` with the words that their ids index, repeat, then `finish`.

    Fragments may be of any length. Empty ones are dropped, and the rest are stored in row groups of about GROUP_TOKENS.
    """

    def __init__(self, location: Location) -> None:
        self._location = location
        self._shards: list[Shard] = []
        self._open_file = ExitStack()
        self._documents, self._last_document = 0, -1
        self._sentence_is_empty = True
        self._start_shard()

    def __enter__(self) -> PackWriter:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._open_file.__exit__(*failure)

    def add(self, fragments: Fragments) -> None:
        fragments = self._without_empty(fragments)
        if not len(fragments):
            return
        self._documents += int(np.count_nonzero(np.diff(fragments.documents, prepend=self._last_document)))
        self._last_document = int(fragments.documents[-1])
        self._waiting.append(_cut_long_fragments(fragments))
        self._waiting_tokens += len(fragments.ids)
        if self._waiting_tokens >= GROUP_TOKENS:
            self._write_groups(keep_remainder=True)

    def following(self, pack: Pack) -> Iterator[Fragments]:
        """For a rewrite that changes no word: each row group of `pack`, with our shards ended where its own are."""
        for shard in pack.shards:
            yield from shard.groups()
            self.end_shard(shard.words()["word"].combine_chunks())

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
        write_record(self._location / STAGE_MANIFEST, "pack", pack.to_record())
        return pack

    def _start_shard(self) -> None:
        self._waiting: list[Fragments] = []
        self._waiting_tokens = 0
        self._group_tokens: list[int] = []
        self._counts = np.zeros(0, np.int64)

    def _without_empty(self, fragments: Fragments) -> Fragments:
        """Drop empty fragments. If a sentence's first fragments are dropped, the next one starts it."""
        if not len(fragments):
            return fragments
        filled = fragments.lengths > 0
        sentences = np.cumsum(~fragments.continues)  # 0 is the sentence that was open before these fragments
        previous = -1 if self._sentence_is_empty else 0
        kept = sentences[filled]
        self._sentence_is_empty = bool((kept[-1] if len(kept) else previous) != sentences[-1])
        offsets = np.append(fragments.offsets[:-1][filled], len(fragments.ids))
        return Fragments(fragments.ids, offsets, fragments.documents[filled], np.diff(kept, prepend=previous) == 0)

    def _write_groups(self, keep_remainder: bool) -> None:
        fragments, start = Fragments.join(self._waiting), 0
        while start < len(fragments):
            stop = int(np.searchsorted(fragments.offsets, fragments.offsets[start] + GROUP_TOKENS))
            if stop > len(fragments) and keep_remainder:
                break
            stop = min(stop, len(fragments))
            self._write_group(fragments.slice(start, stop))
            start = stop
        self._waiting = [fragments.slice(start, len(fragments))]
        self._waiting_tokens = len(self._waiting[0].ids)

    def _write_group(self, fragments: Fragments) -> None:
        if not self._group_tokens:
            file = shard_file(self._location, "runs", len(self._shards))
            self._parquet = self._open_file.enter_context(parquet_writer(file, SCHEMA, **_OPTIONS))
        self._parquet.write_table(fragments.to_table(), row_group_size=len(fragments))
        self._group_tokens.append(len(fragments.ids))
        counts = np.bincount(fragments.ids, minlength=len(self._counts))
        counts[: len(self._counts)] += self._counts
        self._counts = counts
