"""A table with one row for each event becomes one sequence of tokens for each group, by a shuffle."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.corpus.batch import TEXTS, TOKEN_LISTS, Batch
from wvcore.corpus.formats.lines import in_blocks
from wvcore.corpus.ledger import Ledger
from wvcore.corpus.opened import OpenPiece
from wvcore.corpus.packing import write_pack
from wvcore.corpus.pieces import Piece, group_pieces
from wvcore.corpus.reading import read_with, rows_of
from wvcore.corpus.rows import Rows, is_list
from wvcore.corpus.selection import as_moments, as_numbers, as_text, flags, report_unreadable, scalar_column, selected
from wvcore.runner import Runner
from wvcore.settings.corpus import ReadingSettings
from wvcore.shards.packs import Pack
from wvcore.storage.location import Location
from wvcore.text.tokenizer import VERBATIM

_BLOCK_BYTES = 1 << 24


def _order(column: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numbers or times as (int64 whole part, fraction), which keeps long ids exact; and which could be read."""
    values = as_moments(column) if pa.types.is_temporal(column.type) else as_numbers(column)
    if values.null_count > len(values) / 2 and (moments := as_moments(column)).null_count < values.null_count:
        values = moments
    if values.type != pa.float64():
        return pc.fill_null(values.cast(pa.int64()), 0).to_numpy(), np.zeros(len(values)), flags(values.is_valid())
    numbers = pc.fill_null(values, 0).to_numpy()
    whole = np.floor(numbers.clip(-9e18, 9e18))
    return whole.astype(np.int64), numbers - whole, flags(values.is_valid())


def _events(rows: Rows, file: OpenPiece, may_be_padded: bool) -> pa.Table:
    settings, keep = file.settings, selected(rows, file)
    assert settings.group_by
    groups, items = as_text(scalar_column(rows, settings.group_by, file)), rows.columns[settings.text_field[0]]
    if not is_list(items):
        items = as_text(items) if may_be_padded else items.cast(TEXTS)
    is_whole = flags(groups.is_valid()) & flags((items if is_list(items) else as_text(items)).is_valid())
    whole, fraction, is_ordered = np.zeros(len(keep), np.int64), np.zeros(len(keep)), keep
    if settings.order_by:
        column = scalar_column(rows, settings.order_by, file)
        is_whole &= flags(as_text(column).is_valid())
        whole, fraction, is_ordered = _order(column)
        report_unreadable(rows, settings.order_by, keep & is_whole & ~is_ordered, "a number or a date", file)
    file.ledger.drop("events with no group, order or token", np.count_nonzero(keep & ~is_whole))
    kept = np.flatnonzero(keep & is_whole & is_ordered)
    items = items.take(kept)
    if is_list(items):
        kept, items = kept[pc.list_parent_indices(items).to_numpy()], items.cast(TOKEN_LISTS).flatten()
    return pa.table({"group": groups.take(kept), "whole": whole[kept], "fraction": fraction[kept], "token": items})


def events_of(file: OpenPiece, kind: str) -> Iterator[pa.Table]:
    return (_events(rows, file, kind in ("csv", "tsv")) for rows in rows_of(file, kind))


def sequences_of(events: pa.Table) -> Batch:
    """Events that tie keep the order that they have here."""
    groups = pc.dictionary_encode(events["group"].combine_chunks()).indices.to_numpy()
    order = np.lexsort((events["fraction"].to_numpy(), events["whole"].to_numpy(), groups))
    offsets = np.append(0, np.cumsum(np.bincount(groups)))
    return Batch.of_documents(pa.LargeListArray.from_arrays(offsets, events["token"].combine_chunks().take(order)))


def _split(reading: ReadingSettings, partitions: int, task: tuple[int, list[Piece]]) -> Iterator[tuple[int, Any]]:
    """Blocks are ((task, place in the task), events), so that a merge can restore the order of the files."""
    from wvcore.kernels.strings import hash_spans, spans_of

    (number, pieces), ledger = task, Ledger()
    tables = (table for piece in pieces for table in read_with(events_of, piece, reading, ledger))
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
    runner: Runner, pieces: Sequence[Piece], reading: ReadingSettings, targets: Sequence[Location]
) -> list[Pack]:
    """A pack at each target, holding the groups whose names hash to it."""
    split, merge = functools.partial(_split, reading, len(targets)), functools.partial(_merge, targets)
    return runner.shuffle("group events", split, list(enumerate(group_pieces(pieces))), merge, len(targets))
