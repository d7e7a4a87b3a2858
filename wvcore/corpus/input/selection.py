"""From rows to documents: the row filter, and the text fields."""

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import UserError
from wvcore.core.frames import is_list
from wvcore.corpus.input.batch import NEW_DOCUMENT, NEW_FIELD, TEXTS, TOKEN_LISTS, Batch
from wvcore.corpus.input.fields import EACH, Rows
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.settings import Condition

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# As Python, NumPy, Spark, R and Postgres print one. A lone [deleted] is text.
_PRINTED_LIST = r"""(?s)^\s*c?[\[({](.*[,'"].*|[\d\s]*)[\])}]\s*$"""
_MOMENT = pa.timestamp("us", "UTC")
_TIME_ADVICE = 'For a time such as 3/14/2021 9:00, set corpus.time_format = "%m/%d/%Y %H:%M".'


def flags(array: pa.Array) -> np.ndarray:
    """A null is false."""
    return pc.fill_null(array, False).to_numpy(zero_copy_only=False)


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed, with null for an empty cell."""
    text = pc.utf8_trim_whitespace(column.cast(TEXTS))
    return pc.if_else(pc.equal(text, ""), None, text)


def as_numbers(column: pa.Array) -> pa.Array:
    """int64 where every value fits, else float64; null for what is not a number."""
    text = as_text(column)
    text = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text.cast(pa.float64())


def as_moments(column: pa.Array, time_format: str | None) -> pa.Array:
    """Null for what is neither in `time_format` nor in ISO 8601. A time without a zone is taken as UTC."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return column.cast(_MOMENT, safe=False)
    text = as_text(column)
    iso = pc.replace_substring_regex(text, r"\s*(UTC|GMT)$", "")  # as BigQuery and Ruby write it
    for kind in () if time_format else (pa.timestamp("us"), _MOMENT):
        with suppress(pa.ArrowInvalid):
            return iso.cast(kind).cast(_MOMENT)
    import pandas as pd

    def parsed(values: pa.Array, layout: str) -> pa.Array:
        try:
            moments = pd.to_datetime(values.to_pandas(), format=layout, utc=True, errors="coerce")
        except (ValueError, re.error) as error:
            raise UserError(f"corpus.time_format = {layout!r} is not a format ({error}). {_TIME_ADVICE}") from None
        return pa.array(moments).cast(_MOMENT, safe=False)

    moments = parsed(text, time_format) if time_format else pa.nulls(len(text), _MOMENT)
    return pc.coalesce(moments, parsed(iso, "ISO8601")) if moments.null_count > text.null_count else moments


def report_unreadable(rows: Rows, field: str, which: np.ndarray, kind: str, file: OpenExtent) -> None:
    remedy = f"Numbers are read as 1234.5, and dates as 2024-01-31. {_TIME_ADVICE}"
    if layout := file.settings.time_format:
        remedy = f"Times must match corpus.time_format = {layout!r}. Spell out a zone such as PDT, in place of %Z."
    for row in np.flatnonzero(which).tolist():
        reason = f"{field!r} is not {kind}: {str(rows.columns[field][row].as_py())[:40]!r}"
        file.damage.add(rows.locate(row), reason, remedy)


def scalar_column(rows: Rows, field: str, file: OpenExtent) -> pa.Array:
    if is_list(rows.columns[field]):
        raise UserError(f"{file.name}: the field {field!r} holds lists. Filter, group and order by single values.")
    return rows.columns[field]


def _comparable(column: pa.Array, value: Any, time_format: str | None) -> tuple[pa.Array, Any, str]:
    """The column and the value as one type, which the value decides; and that type's name."""
    if isinstance(value, bool):
        text = pc.utf8_lower(as_text(column))
        is_known = pc.is_in(text, pa.array(["true", "false", "1", "0"], TEXTS))
        return pc.if_else(is_known, text, None).cast(pa.bool_()), value, "true or false"
    if not isinstance(value, str):
        numbers = as_numbers(column)
        exact = isinstance(value, int) and numbers.type == pa.int64() and abs(value) < 1 << 63
        return (numbers, value, "a number") if exact else (numbers.cast("double", safe=False), float(value), "a number")
    if not _DATE.match(value):
        return as_text(column), value, "text"
    try:
        moment = datetime.datetime.fromisoformat(value)
    except ValueError as error:
        raise UserError(f"corpus.where: {value!r} is not a date ({error}). Write it as 2024-01-31.") from None
    moments = as_moments(column, time_format)
    if _DATE.fullmatch(value):
        moments = pc.floor_temporal(moments, unit="day")
    return moments, pa.scalar(moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC), _MOMENT), "a date"


def _satisfies(rows: Rows, field: str, condition: Condition, file: OpenExtent) -> tuple[np.ndarray, np.ndarray]:
    """Which rows pass, and which hold a value that cannot be compared."""
    column = scalar_column(rows, field, file)
    unreadable = np.zeros(len(column), bool)
    is_given = flags(as_text(column).is_valid())

    def test(compare: Any, value: Any) -> np.ndarray:
        values, bound, kind = _comparable(column, value, file.settings.time_format)
        failed = is_given & flags(values.is_null())
        report_unreadable(rows, field, failed & ~unreadable, kind, file)
        unreadable[failed] = True
        return flags(compare(values, bound))

    passes = np.ones(len(column), bool)
    if condition.equals is not None:
        passes &= np.any([test(pc.equal, value) for value in condition.equals], axis=0)
    for value in condition.not_equals or ():
        passes &= ~test(pc.equal, value)
    for compare, bound in ((pc.greater_equal, condition.min), (pc.less_equal, condition.max)):
        if bound is not None:
            passes &= test(compare, bound)
    return passes & ~unreadable, unreadable


def selected(rows: Rows, file: OpenExtent) -> np.ndarray:
    """Which rows pass the filter."""
    keep = np.ones(len(rows.columns[file.settings.text_field[0]]), bool)
    damaged = ~keep
    for field, condition in file.settings.where.items():
        passes, unreadable = _satisfies(rows, field, condition, file)
        keep, damaged = keep & passes, damaged | unreadable
    file.ledger.drop("records that corpus.where leaves out", np.count_nonzero(~keep & ~damaged))
    return keep


def unless_printed_lists(column: pa.Array, field: str, file: OpenExtent) -> pa.Array:
    some = column[:50].drop_null() if column.type == TEXTS and not field.endswith(EACH) else pa.array([], TEXTS)
    if 2 * len(lists := some.filter(pc.match_substring_regex(some, _PRINTED_LIST))) > len(some):
        example = max(lists.to_pylist(), key=len)[:60]
        raise UserError(
            f"{file.name}: the field {field!r} holds lists that were saved as text, such as {example}. "
            "To keep each item whole, save the table as Parquet or JSON Lines; in pandas, `.map(ast.literal_eval)` "
            f'makes lists of the column. To read them as prose, set corpus.text_field = "{field}[]".'
        )
    return column


def text_columns(rows: Rows, file: OpenExtent) -> list[pa.Array]:
    """The text fields that hold anything, in the order named: all of them texts, or all token lists."""
    columns = [
        unless_printed_lists(rows.columns[field], field, file) for field in dict.fromkeys(file.settings.text_field)
    ]
    columns = [column for column in columns if column.null_count < len(column)]
    if len(set(map(is_list, columns))) > 1:
        raise UserError(f"{file.name}: corpus.text_field names both text and lists of tokens. Name one kind.")
    return [column.cast(TOKEN_LISTS if is_list(column) else TEXTS) for column in columns]


def documents_of(rows: Rows, file: OpenExtent) -> Batch:
    """A document for each selected row."""
    keep, columns = selected(rows, file), text_columns(rows, file)
    has_text = np.zeros((len(keep), len(columns)), bool)
    for place, column in enumerate(columns):
        lengths = pc.list_value_length(column) if is_list(column) else pc.binary_length(column)
        has_text[:, place] = keep & flags(pc.greater(lengths, 0))
    file.ledger.drop("records with no text", np.count_nonzero(keep & ~has_text.any(axis=1)))
    row, field = np.nonzero(has_text)
    if not len(row):
        return Batch.of_documents(pa.array([], TEXTS))
    is_all = len(columns) == 1 and len(row) == len(keep)
    items = columns[0] if is_all else pa.concat_arrays(columns).take(field * len(keep) + row)
    return Batch(items, np.where(np.diff(row, prepend=-1) > 0, NEW_DOCUMENT, NEW_FIELD).astype(np.int8))
