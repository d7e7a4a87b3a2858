"""A Parquet table of a key and its numbers, in one file or in parts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wvcore.core import Location
from wvcore.vectors.exchange.table_columns import Kind, layout_of
from wvcore.vectors.exchange.vector_bytes import Found, Malformed, check_dim

MAGIC = b"PAR1\x15"
_BATCH_ROWS = 8192


def parts_in(folder: Location) -> list[Location]:
    return [file for file in folder.children() if file.name.startswith("part") and file.name.endswith(".parquet")]


def _is_spark_vector(type_: pa.DataType) -> bool:
    return pa.types.is_struct(type_) and type_.names == ["type", "size", "indices", "values"]


def _kind(type_: pa.DataType) -> Kind:
    if pa.types.is_dictionary(type_):
        return _kind(type_.value_type)
    if _is_spark_vector(type_) or (hasattr(type_, "value_type") and _kind(type_.value_type) in ("integer", "float")):
        return "list"
    if pa.types.is_integer(type_):
        return "integer"
    if pa.types.is_floating(type_) or pa.types.is_decimal(type_):
        return "float"
    return "text" if "string" in str(type_).partition("<")[0] or pa.types.is_binary(type_) else "other"


def _floats(values: pa.Array) -> np.ndarray:
    """A missing value becomes NaN."""
    return values.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)


def _rows_of_lists(lists: pa.Array) -> np.ndarray:
    if _is_spark_vector(lists.type):
        if lists.field("indices").null_count < len(lists):
            raise Malformed("holds sparse Spark vectors. Convert them with pyspark.ml.functions.vector_to_array.")
        lists = lists.flatten()[-1]
    lengths = sorted(pc.unique(pc.list_value_length(lists).fill_null(0)).to_pylist())
    if len(lengths) > 1:
        raise Malformed(f"has vectors of {lengths[0]} and of {lengths[-1]} numbers. Remove the rows that are wrong.")
    check_dim(lengths[0])
    return _floats(lists.flatten()).reshape(len(lists), -1)


def read(files: list[Location], limit: int | None) -> Found:
    words, values, dims, is_stated = list[bytes](), bytearray(), set[int](), False
    for file in files:
        with file.open() as source:
            parquet = pq.ParquetFile(source)
            kinds = list(map(_kind, parquet.schema_arrow.types))
            key, vector, is_stated = layout_of(parquet.schema_arrow.names, kinds)
            for batch in parquet.iter_batches(_BATCH_ROWS, use_threads=False):
                if not (batch := batch[: limit and limit - len(words)]):
                    break
                if batch[key].null_count:
                    raise Malformed(f"has rows without a key in its column {batch.column_names[key]!r}. Remove them.")
                words += [word if isinstance(word, bytes) else str(word).encode() for word in batch[key].to_pylist()]
                if kinds[vector[0]] == "list":
                    rows = _rows_of_lists(batch[vector[0]])
                else:
                    rows = np.column_stack([_floats(batch[at]) for at in vector])
                values += rows.data
                dims.add(rows.shape[1])
    if len(dims) > 1:
        raise Malformed(f"has vectors of {min(dims)} and of {max(dims)} numbers. Remove the rows that are wrong.")
    matrix = np.frombuffer(values, np.float32).reshape(len(words), max(dims, default=0))
    return Found("table", words, matrix, states_layout=is_stated)
