"""Gathering each group's events from all the files into one token list, by a shuffle."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from wvcore.core import Location, Runner
from wvcore.corpus.input.events import events_of, sequences_of
from wvcore.corpus.input.extents import Extent, group_extents
from wvcore.corpus.input.formats.lines import in_blocks
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.reading import read_with
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.corpus.shards.packs import Pack
from wvcore.corpus.tokenizing.packing import write_pack
from wvcore.text.tokenizer import VERBATIM

_BLOCK_BYTES = 1 << 24


def _split(reading: ReadingSettings, partitions: int, task: tuple[int, list[Extent]]) -> Iterator[tuple[int, Any]]:
    """Blocks are ((task, place in the task), events), so that a merge can restore the order of the files."""
    from wvcore.kernels.strings import hash_spans, spans_of

    (number, extents), ledger = task, Ledger()
    tables = (table for extent in extents for table in read_with(events_of, extent, reading, ledger))
    for place, events in enumerate(_gathered(tables)):
        homes = (hash_spans(*spans_of(events["group"])) >> np.uint64(32)).astype(np.int64) % partitions
        order, sizes = np.argsort(homes, kind="stable"), np.bincount(homes)
        for home, members in enumerate(np.split(order, np.cumsum(sizes)[:-1])):
            if len(members):
                yield home, ((number, place), events.take(members))
    yield 0, ((number, -1), ledger.to_record())


def _gathered(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for table in filter(len, tables):
        waiting.append(table)
        if (size := size + table.nbytes) >= _BLOCK_BYTES:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()


def _merge(targets: Sequence[Location], partition: int, blocks: Iterator[Any]) -> Pack:
    ledger, tables = Ledger(), []
    for _, block in sorted(blocks, key=lambda block: block[0]):
        if isinstance(block, dict):
            ledger.add(block)
        else:
            tables.append(block)
    batches = in_blocks(sequences_of(pa.concat_tables(tables)), "A group") if tables else ()
    return write_pack(targets[partition], batches, VERBATIM, "record", ledger, {})


def pack_events(
    runner: Runner, extents: Sequence[Extent], reading: ReadingSettings, targets: Sequence[Location]
) -> list[Pack]:
    """A pack at each target, holding the groups whose names hash to it."""
    split, merge = functools.partial(_split, reading, len(targets)), functools.partial(_merge, targets)
    return runner.shuffle("group events", split, list(enumerate(group_extents(extents))), merge, len(targets))
