"""Reading a table that has a row for each event, and putting each group's events in order."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core.frames import is_list
from wvcore.corpus.input.batch import TEXTS, TOKEN_LISTS, Batch
from wvcore.corpus.input.fields import Rows
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.reading import rows_of
from wvcore.corpus.input.selection import (
    as_moments,
    as_numbers,
    as_text,
    flags,
    report_unreadable,
    scalar_column,
    selected,
    unless_printed_lists,
)


def _order(column: pa.Array, time_format: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numbers or times as (int64 whole part, fraction), which keeps long ids exact; and which could be read."""
    values = as_moments(column, time_format) if time_format or pa.types.is_temporal(column.type) else as_numbers(column)
    if values.null_count > len(values) / 2 and (moments := as_moments(column, None)).null_count < values.null_count:
        values = moments
    if values.type != pa.float64():
        return pc.fill_null(values.cast(pa.int64()), 0).to_numpy(), np.zeros(len(values)), flags(values.is_valid())
    numbers = pc.fill_null(values, 0).to_numpy()
    whole = np.floor(numbers.clip(-9e18, 9e18))
    return whole.astype(np.int64), numbers - whole, flags(values.is_valid())


def _events(rows: Rows, file: OpenExtent, may_be_padded: bool) -> pa.Table:
    settings, keep = file.settings, selected(rows, file)
    assert settings.group_by
    groups, items = as_text(scalar_column(rows, settings.group_by, file)), rows.columns[settings.text_field[0]]
    unless_printed_lists(items, settings.text_field[0], file)
    if not is_list(items):
        items = as_text(items) if may_be_padded else items.cast(TEXTS)
    is_whole = flags(groups.is_valid()) & flags((items if is_list(items) else as_text(items)).is_valid())
    whole, fraction, is_ordered = np.zeros(len(keep), np.int64), np.zeros(len(keep)), keep
    if settings.order_by:
        column = scalar_column(rows, settings.order_by, file)
        is_whole &= flags(as_text(column).is_valid())
        whole, fraction, is_ordered = _order(column, settings.time_format)
        report_unreadable(rows, settings.order_by, keep & is_whole & ~is_ordered, "a number or a date", file)
    file.ledger.drop("events with no group, order or token", np.count_nonzero(keep & ~is_whole))
    kept = np.flatnonzero(keep & is_whole & is_ordered)
    items = items.take(kept)
    if is_list(items):
        kept, items = kept[pc.list_parent_indices(items).to_numpy()], items.cast(TOKEN_LISTS).flatten()
    return pa.table({"group": groups.take(kept), "whole": whole[kept], "fraction": fraction[kept], "token": items})


def events_of(file: OpenExtent, kind: str) -> Iterator[pa.Table]:
    return (_events(rows, file, kind in ("csv", "tsv")) for rows in rows_of(file, kind))


def sequences_of(events: pa.Table) -> Batch:
    """A list for each group, in the order of their first events. Events that tie keep the order that they have here."""
    groups = pc.dictionary_encode(events["group"].combine_chunks()).indices.to_numpy()
    order = np.lexsort((events["fraction"].to_numpy(), events["whole"].to_numpy(), groups))
    offsets = np.append(0, np.cumsum(np.bincount(groups)))
    return Batch.of_documents(pa.LargeListArray.from_arrays(offsets, events["token"].combine_chunks().take(order)))
