"""Saving a partition of a Spark table as a Parquet file, which is then read like any other."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from wvcore.core import Location


def spool_partition(out: Location, partition: int, batches: Iterable[pa.RecordBatch]) -> Location | None:
    """The file is named by its content and never written twice, so an unchanged partition keeps its tokens."""
    filled = filter(len, batches)
    if (first := next(filled, None)) is None:
        return None
    with tempfile.TemporaryFile() as spool:
        with pq.ParquetWriter(spool, first.schema, compression="zstd") as writer:
            for batch in chain([first], filled):
                writer.write_batch(batch)
        spool.seek(0)
        target = out / "tables" / f"{partition:05d}-{hashlib.file_digest(spool, 'sha256').hexdigest()[:20]}.parquet"
        if not target.exists():
            spool.seek(0)
            with target.create() as file:
                shutil.copyfileobj(spool, file)
    return target
