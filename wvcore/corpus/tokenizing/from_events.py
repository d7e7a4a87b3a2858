"""Gathering each group's events from all the files into one token list, by a shuffle."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from wvcore.core import Location, Runner, grouped_by_size
from wvcore.core.runner import rows_by_partition
from wvcore.corpus.input.events import events_of, sequences_of
from wvcore.corpus.input.extents import Extent, group_extents
from wvcore.corpus.input.formats.lines import in_blocks
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.reading import read_with
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.corpus.shards import Pack
from wvcore.corpus.tokenizing.packing import write_pack
from wvcore.kernels.strings import hash_spans, spans_of
from wvcore.text.tokenizer import VERBATIM

_BLOCK_BYTES = 1 << 24


def split_events(
    reading: ReadingSettings, partitions: int, task: tuple[int, list[Extent]]
) -> Iterator[tuple[int, Any]]:
    """Blocks are ((task, place in the task), events), so that a merge can restore the order of the files."""
    (number, extents), ledger = task, Ledger()
    tables = (table for extent in extents for table in read_with(events_of, extent, reading, ledger))
    for place, group in enumerate(grouped_by_size(filter(len, tables), lambda table: table.nbytes, _BLOCK_BYTES)):
        events = pa.concat_tables(group).combine_chunks()
        homes = (hash_spans(*spans_of(events["group"])) >> np.uint64(32)).astype(np.int64) % partitions
        yield from ((home, ((number, place), events.take(rows))) for home, rows in rows_by_partition(homes))
    yield 0, ((number, -1), ledger.to_record())


def gathered(blocks: Iterator[Any]) -> tuple[pa.Table | None, Ledger]:
    """One partition's events in the order of the files, if it has any."""
    ledger, tables = Ledger(), []
    for _, block in sorted(blocks, key=lambda block: block[0]):
        if isinstance(block, dict):
            ledger.add(block)
        else:
            tables.append(block)
    return pa.concat_tables(tables) if tables else None, ledger


def _merge(targets: Sequence[Location], partition: int, blocks: Iterator[Any]) -> Pack:
    events, ledger = gathered(blocks)
    batches = () if events is None else in_blocks(sequences_of(events), "A group")
    return write_pack(targets[partition], batches, VERBATIM, "record", ledger, {})


def pack_events(
    runner: Runner, extents: Sequence[Extent], reading: ReadingSettings, targets: Sequence[Location]
) -> list[Pack]:
    """A pack at each target, holding the groups whose names hash to it."""
    split, merge = functools.partial(split_events, reading, len(targets)), functools.partial(_merge, targets)
    return runner.shuffle("group events", split, list(enumerate(group_extents(extents))), merge, len(targets))
