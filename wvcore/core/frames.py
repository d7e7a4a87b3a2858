"""Data frames of pandas, Polars and Arrow, as Arrow data. Neither of the other two libraries is imported."""

from collections.abc import Callable
from functools import partial
from typing import Any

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
        value is None or (isinstance(value, float) and value != value) or type(value).__name__ in ("NAType", "NaTType")
    )


def _spelled(value: Any) -> Any:
    if is_missing(value):
        return None
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return list(map(_spelled, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_array(values: Any) -> pa.Array:
    """A column or any iterable. Values that share no Arrow type, as ids may not, become strings."""
    if _library(values) == "polars":
        values = values.to_arrow()
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = values if _library(values) == "pandas" else list(values)
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            values = pa.array(list(map(_spelled, values)))
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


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
