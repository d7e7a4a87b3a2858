"""Spark ML's Word2VecModel folder: a line of JSON in `metadata`, and a Parquet table of word and vector in `data`."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from wvcore.artifacts import Model
from wvcore.artifacts.files import row_blocks
from wvcore.core import Location, UserError
from wvcore.vectors.exchange import parquet_tables
from wvcore.vectors.exchange.vector_bytes import Found, Malformed

_METADATA, _DATA = "metadata/part-00000", "data/part-00000.parquet"
_SCHEMA = pa.schema({"word": pa.string(), "vector": pa.list_(pa.field("element", pa.float32(), nullable=False))})
_GROUP_BYTES = 8 << 20


def files_in(folder: Location) -> list[Location]:
    """The metadata and then the data. Nothing, if Spark ML did not save the folder."""
    metadata = [file for file in (folder / "metadata").children() if file.name.startswith("part-")]
    return metadata[:1] + parquet_tables.parts_in(folder / "data") if metadata else []


def read(files: list[Location], limit: int | None) -> Found:
    metadata, *data = files
    saved = str(json.loads(metadata.read_bytes()).get("class"))
    if saved.endswith("PipelineModel"):
        raise Malformed("is a Spark ML pipeline. Name the folder of its Word2Vec stage, under `stages`.")
    if not saved.endswith(".Word2VecModel"):
        raise Malformed(f"is Spark's {saved}. Name the folder of a fitted Word2VecModel.")
    return replace(parquet_tables.read(data, limit), format="spark")


def check_target(folder: Location) -> None:
    """Spark reads every part in the folder, so those of another model would be mixed with ours."""
    if others := [file for file in files_in(folder) if file not in (folder / _METADATA, folder / _DATA)]:
        raise UserError(f"{folder} holds a model that Spark saved ({others[0].name}). Delete it, or name another path.")


def write(create: Callable[[str], IO[bytes]], model: Model, input_col: str, output_col: str) -> None:
    dim = model.matrix.shape[1]
    metadata = {
        "class": "org.apache.spark.ml.feature.Word2VecModel",
        "timestamp": 0,
        "sparkVersion": "3.5.0",  # the loader chooses the data's layout by it
        "uid": "Word2Vec_wvcore",
        "paramMap": {"vectorSize": dim, "inputCol": input_col, "outputCol": output_col},
        "defaultParamMap": {},
    }
    create(_METADATA).write(json.dumps(metadata).encode() + b"\n")
    with pq.ParquetWriter(create(_DATA), _SCHEMA, compression="snappy", use_dictionary=False) as writer:
        for block in row_blocks(model.matrix, _GROUP_BYTES):
            vectors = pa.FixedSizeListArray.from_arrays(model.matrix[block].ravel(), dim)
            writer.write_table(pa.table([model.words[block], vectors], _SCHEMA.names).cast(_SCHEMA))
