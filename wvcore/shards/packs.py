"""Reading token shards. A pack is one task's output: its shards hold consecutive text, each with its own word list."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from wvcore.shards.runs import Runs
from wvcore.storage.location import Location
from wvcore.storage.parquet import open_parquet, read_table
from wvcore.storage.records import Record, read_record
from wvcore.storage.stage import MANIFEST

Item = TypeVar("Item")


def pack_location(out: Location, key: str) -> Location:
    return out / "tokens" / key


def shard_file(pack: Location, part: str, index: int) -> Location:
    """`part` is "runs" or "words"."""
    return pack / part / f"part-{index:05d}.parquet"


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

    def group(self, number: int, count: int = 1) -> Runs:
        """That row group, joined with those after it up to `count` in all."""
        with open_parquet(shard_file(self.pack, "runs", self.index)) as parquet:
            return Runs.from_table(parquet.read_row_groups(range(number, number + count), use_threads=False))

    def groups(self) -> Iterator[Runs]:
        with open_parquet(shard_file(self.pack, "runs", self.index)) as parquet:
            for number in range(len(self.group_tokens)):
                yield Runs.from_table(parquet.read_row_group(number, use_threads=False))


@dataclass(frozen=True)
class Pack:
    """No document or context spans two packs."""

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
            return cls.from_record(location, read_record(location / MANIFEST, "pack"))
        except FileNotFoundError:
            return None


def batches_of(items: Iterable[Item], size_of: Callable[[Item], float], target: float) -> list[list[Item]]:
    """Consecutive packs or shards grouped into tasks, each closed once its size reaches `target`."""
    batches: list[list[Item]] = []
    held = target
    for item in items:
        if held >= target:
            batches.append([])
            held = 0
        batches[-1].append(item)
        held += size_of(item)
    return batches
