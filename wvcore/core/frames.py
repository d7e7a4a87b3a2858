"""Data frames of pandas, Polars and Arrow, as Arrow data. Neither of the other two libraries is imported."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any
from uuid import UUID

import pyarrow as pa

from wvcore.core.errors import UserError

_LIBRARIES = ("pandas", "polars", "pyarrow", "pyspark")


def _library(data: Any) -> str:
    return next((name for base in type(data).__mro__ if (name := base.__module__.partition(".")[0]) in _LIBRARIES), "")


def is_frame(data: Any) -> bool:
    """Iterating over one would give its columns, or their names."""
    if _library(data) == "pyspark":
        raise UserError("A Spark DataFrame lies on its cluster. Use its toArrow(), or save it and name the files.")
    return bool(_library(data)) and (hasattr(type(data), "columns") or isinstance(data, pa.RecordBatchReader))


def is_missing(value: Any) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    return (
        value is None or (isinstance(value, Real) and value != value) or type(value).__name__ in ("NAType", "NaTType")
    )


def as_token(value: Any) -> str | None:
    """None for a missing value. pandas makes ids floats if one is missing, so a whole float is its integer."""
    if isinstance(value, str | int | UUID):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, Real) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    raise UserError(f"{value!r:.60} is a {type(value).__name__}. Words and tokens are strings or integers.")


def _text_or_tokens(value: Any) -> Any:
    if is_frame(value):
        raise UserError("These are several data frames. Join them into one, or pass the path of their file.")
    are_tokens = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(map(as_token, value)) if are_tokens else as_token(value)


def is_list(column: pa.Array) -> bool:
    return hasattr(column, "value_lengths")


def whole_if_possible(column: pa.Array) -> pa.Array:
    """For ids that pandas made floats, since Arrow would spell a long one as 1.23456789012e+11."""
    if pa.types.is_floating(column.type.value_type if is_list(column) else column.type):
        with suppress(pa.ArrowException):
            return column.cast(pa.large_list(pa.int64()) if is_list(column) else pa.int64())
    return column


def as_array(values: Any) -> pa.Array:
    """A column or any iterable. Values that share no Arrow type, as ids may not, become strings."""
    if _library(values) == "polars":
        values = values.to_arrow()
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = values if hasattr(values, "__array__") else list(values)
        try:
            values = _converted(values)
        except (pa.ArrowException, UnicodeError) as error:
            raise UserError(f"A column must hold valid texts alone, or lists of tokens alone ({error}).") from None
    return whole_if_possible(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def _converted(values: Any) -> pa.Array | pa.ChunkedArray:
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values, from_pandas=True)
    return pa.array(list(map(_text_or_tokens, values)))


def columns_of(frame: Any, with_index: bool = True) -> list[tuple[str, Callable[[], pa.Array]]]:
    """Each column's name, and what converts it. So a column that is not read need not suit Arrow."""
    if _library(frame) == "pandas":
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(levels) if levels and with_index else frame
        found = list(frame.items())
    elif _library(frame) == "polars":
        found = [(column.name, column) for column in frame.lazy().collect().get_columns()]
    else:
        table = frame.read_all() if isinstance(frame, pa.RecordBatchReader) else frame
        found = list(zip(table.column_names, table.columns, strict=True))
    return [(str(name), partial(as_array, column)) for name, column in found]
