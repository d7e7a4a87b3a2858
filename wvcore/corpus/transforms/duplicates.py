"""Exact de-duplication: of documents or sentences that have the same tokens, only the first is kept."""

import functools
import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from wvcore.core import Location, Record, Runner, grouped_by_size
from wvcore.core.parquet import open_parquet, part_file, write_table
from wvcore.core.runner import rows_by_partition
from wvcore.corpus.shards import CorpusStage, Fragments, Pack, PackWriter, derived_record
from wvcore.corpus.shards.hashing import word_hashes

_PARTITION_TOKENS = 1 << 26
_TASK_TOKENS = 1 << 23
# The `level` is "documents" or "lines". One's position is its pack's place in the corpus << 40 | its place in the pack.
_PACK_SHIFT = 40


class _Numbering:
    """Numbers a pack's documents or sentences as its fragments go by."""

    def __init__(self, level: str) -> None:
        self._by_document, self._last_document, self._last = level == "documents", -1, -1

    def of(self, fragments: Fragments) -> np.ndarray:
        starts_document = np.diff(fragments.documents, prepend=self._last_document) > 0
        numbers = self._last + np.cumsum(starts_document if self._by_document else ~fragments.continues)
        self._last, self._last_document = int(numbers[-1]), int(fragments.documents[-1])
        return numbers


def _digests(pack: Pack, level: str) -> np.ndarray:
    """128 bits for each document or sentence, from its words' hashes, so that neither ids nor row groups matter."""
    numbering, digests = _Numbering(level), bytearray()
    current, digest = 0, hashlib.sha256()
    for shard in pack.shards:
        hashes = word_hashes(shard)
        for fragments in shard.groups():
            values, numbers = hashes[fragments.ids].data, numbering.of(fragments)
            firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
            bounds = [*fragments.offsets[firsts].tolist(), len(fragments.ids)]
            for number, start, end in zip(numbers[firsts].tolist(), bounds, bounds[1:], strict=False):
                if number != current:
                    digests += digest.digest()[:16]
                    current, digest = number, hashlib.sha256()
                digest.update(values[start:end])
    return np.frombuffer(digests + digest.digest()[:16] if pack.tokens else b"", np.int64).reshape(-1, 2)


def _split(level: str, partitions: int, packs: Sequence[tuple[int, Pack]]) -> Iterator[tuple[int, np.ndarray]]:
    for place, pack in packs:
        digests = _digests(pack, level)
        rows = np.column_stack([digests, (place << _PACK_SHIFT) + np.arange(len(digests))])
        yield from ((home, rows[some]) for home, some in rows_by_partition(digests[:, 0] % partitions))


def _merge(folder: Location, partition: int, blocks: Iterator[np.ndarray]) -> dict[int, str]:
    """Write the positions of repeats, and return a digest of them for each pack that has any."""
    rows = np.concatenate([np.empty((0, 3), np.int64), *blocks])
    rows = rows[np.lexsort(rows.T[::-1])]
    repeats = np.sort(rows[1:][(rows[1:, :2] == rows[:-1, :2]).all(axis=1), 2])
    write_table(part_file(folder / "repeats", partition), pa.table({"position": repeats}), row_group_size=1 << 16)
    places, firsts = np.unique(repeats >> _PACK_SHIFT, return_index=True)
    parts = np.split(repeats & ((1 << _PACK_SHIFT) - 1), firsts[1:])
    return {int(place): hashlib.sha256(part.data).hexdigest()[:20] for place, part in zip(places, parts, strict=False)}


def _repeats_in(files: Sequence[Location], place: int) -> np.ndarray:
    parts = []
    for file in files:
        with open_parquet(file) as parquet:
            for number in range(parquet.num_row_groups):
                bounds = parquet.metadata.row_group(number).column(0).statistics
                if bounds.min >> _PACK_SHIFT <= place <= bounds.max >> _PACK_SHIFT:
                    parts.append(parquet.read_row_group(number)["position"].to_numpy())
    positions = np.concatenate(parts)
    return positions[positions >> _PACK_SHIFT == place] - (place << _PACK_SHIFT)


def _drop_repeats(level: str, files: Sequence[Location], place: int, pack: Pack, writer: PackWriter) -> Record:
    repeats, numbering = np.sort(_repeats_in(files, place)), _Numbering(level)
    for fragments in writer.following(pack):
        numbers = numbering.of(fragments)
        writer.add(fragments.select(repeats.take(np.searchsorted(repeats, numbers), mode="clip") != numbers))
    return {"repeats": len(repeats)}


class DeduplicateStage(CorpusStage):
    algorithm_version = 1

    def __init__(self, source: CorpusStage, level: str) -> None:
        super().__init__("deduplicate", source.out, [source], {"unit": level})
        self._source, self._level = source, level

    def build(self, runner: Runner) -> Record:
        packs, level = self._source.packs(), self._level
        partitions = 1 + sum(pack.tokens for pack in packs) // _PARTITION_TOKENS
        tasks = list(grouped_by_size(list(enumerate(packs)), lambda placed: placed[1].tokens, _TASK_TOKENS))
        split, merge = functools.partial(_split, level, partitions), functools.partial(_merge, self.location)
        found = runner.shuffle("find duplicates", split, tasks, merge, partitions)

        rewrites = {}
        for place in sorted({place for digests in found for place in digests}):
            holders = [partition for partition, digests in enumerate(found) if place in digests]
            files = [part_file(self.location / "repeats", partition) for partition in holders]
            decided_by = ["deduplicate", level, [found[partition][place] for partition in holders]]
            rewrites[place] = packs[place], decided_by, functools.partial(_drop_repeats, level, files, place)
        rewritten = self.rewrite_packs(runner, list(rewrites.values()))
        for place, pack in zip(rewrites, rewritten, strict=True):
            packs[place] = pack
        dropped = {f"duplicate {level}": sum(pack.details["repeats"] for pack in rewritten)}
        return derived_record(self._source, packs, dropped)
