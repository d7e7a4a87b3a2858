"""Reading token shards. A pack is one task's output: its shards hold consecutive text, each with its own word list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from wvcore.core import STAGE_MANIFEST, Location, Record, read_record
from wvcore.core.output_folder import PACK_FOLDER
from wvcore.core.parquet import open_parquet, part_file, read_table
from wvcore.corpus.shards.fragments import Fragments


def pack_location(out: Location, key: str) -> Location:
    return out / PACK_FOLDER / key


def shard_file(pack: Location, part: str, index: int) -> Location:
    """`part` is "words" for the shard's word list, or "runs" for its fragments."""
    return part_file(pack / part, index)


@dataclass(frozen=True)
class Shard:
    pack: Location
    index: int
    word_count: int
    group_tokens: tuple[int, ...]  # tokens in each row group

    @property
    def tokens(self) -> int:
        return sum(self.group_tokens)

    def words(self) -> pa.Table:
        """Columns `word` and `count`. A token's id is its row here; a word may have count 0."""
        return read_table(shard_file(self.pack, "words", self.index))

    def group(self, number: int, count: int = 1) -> Fragments:
        """That row group, joined with those after it up to `count` in all."""
        with open_parquet(shard_file(self.pack, "runs", self.index)) as parquet:
            return Fragments.from_table(parquet.read_row_groups(range(number, number + count), use_threads=False))

    def groups(self) -> Iterator[Fragments]:
        with open_parquet(shard_file(self.pack, "runs", self.index)) as parquet:
            for number in range(len(self.group_tokens)):
                yield Fragments.from_table(parquet.read_row_group(number, use_threads=False))


@dataclass(frozen=True)
class Pack:
    """No document or sentence spans two packs."""

    location: Location
    shards: tuple[Shard, ...]
    documents: int
    details: Record  # what made it: its input, and what was dropped

    @property
    def key(self) -> str:
        return self.location.name

    @property
    def tokens(self) -> int:
        return sum(shard.tokens for shard in self.shards)

    def to_record(self) -> Record:
        shards = [{"words": shard.word_count, "row_groups": shard.group_tokens} for shard in self.shards]
        return {"key": self.key, "documents": self.documents, "shards": shards, "details": self.details}

    @classmethod
    def from_record(cls, location: Location, record: Record) -> Pack:
        shards = tuple(
            Shard(location, index, shard["words"], tuple(shard["row_groups"]))
            for index, shard in enumerate(record["shards"])
        )
        return cls(location, shards, record["documents"], record["details"])

    @classmethod
    def open(cls, location: Location) -> Pack | None:
        """The pack, if it was written to its end."""
        try:
            return cls.from_record(location, read_record(location / STAGE_MANIFEST, "pack"))
        except FileNotFoundError:
            return None
