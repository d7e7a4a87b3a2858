"""Parquet files at a Location, all with one set of options."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wvcore.core.disk_cache import open_stored
from wvcore.core.errors import UserError
from wvcore.core.location import Location
from wvcore.core.output_folder import STAGE_MANIFEST, VERSION_MANIFEST

_OPTIONS = {"compression": "zstd", "use_dictionary": False, "write_page_checksum": True}


def part_file(folder: Location, number: int = 0) -> Location:
    return folder / f"part-{number:05d}.parquet"


@contextmanager
def parquet_writer(file: Location, schema: pa.Schema, **options: Any) -> Iterator[pq.ParquetWriter]:
    with file.create() as sink, pq.ParquetWriter(sink, schema, **(_OPTIONS | options)) as writer:
        yield writer


def write_table(file: Location, table: pa.Table, row_group_size: int | None = None, **options: Any) -> None:
    with parquet_writer(file, table.schema, **options) as writer:
        writer.write_table(table, row_group_size)


def _owner(file: Location) -> Location:
    """The stage or version that a file is part of. Deleting the file alone would leave that looking complete."""
    for folder in (file.parent, file.parent.parent):
        if (folder / STAGE_MANIFEST).exists() or (folder / VERSION_MANIFEST).exists():
            return folder
    return file.parent


@contextmanager
def open_parquet(file: Location) -> Iterator[pq.ParquetFile]:
    """Open one of our own files. Damage found while reading it is reported with the file's name."""
    try:
        with open_stored(file) as source:
            remote = not isinstance(source, pa.NativeFile)
            yield pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=remote)
    except (pa.ArrowInvalid, OSError) as error:
        # Arrow reports a bad checksum or footer as a plain OSError without an errno.
        plain = type(error) is OSError and error.errno is None
        if plain or isinstance(error, pa.ArrowInvalid | FileNotFoundError):
            raise UserError(
                f"{file} is missing or damaged ({error}). Restore it, or delete {_owner(file)} and run again."
            ) from None
        raise


def read_table(file: Location, columns: Sequence[str] | None = None) -> pa.Table:
    with open_parquet(file) as parquet:
        return parquet.read(columns, use_threads=False)
