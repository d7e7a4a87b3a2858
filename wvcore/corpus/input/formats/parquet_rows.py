"""Parquet files. An extent holds the row groups that begin in its share of the rows."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wvcore.core import UserError
from wvcore.core.frames import is_list, whole_if_possible
from wvcore.corpus.input.batch import TEXTS, TOKEN_LISTS
from wvcore.corpus.input.fields import (
    EACH,
    Rows,
    find_column,
    is_valid,
    missing_field,
    rows_of_records,
    wanted_fields,
)
from wvcore.corpus.input.formats.lines import too_large
from wvcore.corpus.input.limits import BLOCK_BYTES, EXPANSION_FREE_BYTES, RECORD_BYTES
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.streams import expands_too_far

# Dictionary encoding hides how large rows are, so few are read at a time.
_BATCH_ROWS = 2048


def read_parquet(file: OpenExtent, all_columns: bool) -> Iterator[Rows]:
    if file.compression and file.extent.start:
        return
    with ExitStack() as stack:
        source: Any = file.raw
        if file.compression:
            source = stack.enter_context(tempfile.TemporaryFile())
            source.writelines(file.content())
        try:
            options = {"buffer_size": BLOCK_BYTES, "pre_buffer": False, "page_checksum_verification": True}
            # Spark stores times as INT96. In Arrow's default unit, those past the year 2262 would wrap around.
            parquet = pq.ParquetFile(source, **options, coerce_int96_timestamp_unit="us" if all_columns else None)
            yield from _read_groups(parquet, file, all_columns)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            raise UserError(
                f"{file.name} is truncated, damaged or not Parquet ({error}). Write it again, or set corpus.format."
            ) from None


def _field_paths(name: str, kind: pa.DataType) -> Iterator[str]:
    while hasattr(kind, "value_field"):
        kind = kind.value_type
    if pa.types.is_struct(kind):
        for member in kind:
            yield from _field_paths(f"{name}.{member.name}", member.type)
    else:
        yield name


def _partition_values(file: OpenExtent) -> dict[str, str | None]:
    """A partitioned table keeps some of its columns in folder names, such as year=1990."""
    pairs = (part.split("=", 1) for part in file.name.split("/")[:-1] if "=" in part)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs}


def _whole(batch: pa.RecordBatch, parquet: pq.ParquetFile, file: OpenExtent) -> pa.Table:
    # INT96 states no zone and means UTC. Written back without one, Spark would take it for local time.
    instants = {column.path for column in parquet.schema if column.physical_type == "INT96"}
    fields = [field.with_type(pa.timestamp("us", "UTC")) if field.name in instants else field for field in batch.schema]
    table = pa.table(batch).cast(pa.schema(fields))
    for name, value in _partition_values(file).items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


def _places(schema: pa.Schema, file: OpenExtent) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each field's column and its path inside it; and the fields given by folders such as year=1990."""
    folders = _partition_values(file)
    found = [path for column in schema for path in _field_paths(column.name, column.type)]
    places, constants = {}, {}
    for field in wanted_fields(file.settings):
        key, *path = field.replace(EACH, "").split(".")
        place = find_column(field.removesuffix(EACH), schema.names, file.name)
        if place is not None and schema.names[place] in found:
            places[field] = [schema.names[place]]
        elif key in schema.names and path and (".".join([key, *path]) in found or key in found):
            places[field] = [key, *path]
        elif field in folders:
            constants[field] = folders[field] or ""
        else:
            raise missing_field(file.name, field, found, file.settings)
    file.ledger.note_fields([*places, *constants])
    return places, constants


def _read_groups(parquet: pq.ParquetFile, file: OpenExtent, all_columns: bool) -> Iterator[Rows]:
    places, constants = _places(parquet.schema_arrow, file)
    names = list(dict.fromkeys(place[0] for place in places.values()))
    prefixes = tuple(f"{name}." for name in names)
    extent, total, next_row = file.extent, parquet.metadata.num_rows, 0
    file.rows = total
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        row, next_row = next_row, next_row + group.num_rows
        is_ours = file.compression or extent.start <= row * extent.file.size // max(total, 1) < extent.stop
        if not group.num_rows or not is_ours:
            continue
        chunks = map(group.column, range(group.num_columns))
        wanted = [one for one in chunks if f"{one.path_in_schema}.".startswith(prefixes)]
        size = sum(one.total_uncompressed_size for one in wanted)
        stored = sum(one.total_compressed_size for one in wanted)
        if size > max(EXPANSION_FREE_BYTES, file.settings.max_expansion * stored):
            raise expands_too_far(file.name, file.settings.max_expansion)
        if size > RECORD_BYTES * group.num_rows:
            raise UserError(too_large(file.name))
        batch_rows = min(_BATCH_ROWS, 1 + BLOCK_BYTES * group.num_rows // max(size, 1))
        batch_rows *= 4 if all_columns else 1  # embedding is quicker in larger batches
        for batch in parquet.iter_batches(batch_rows, [number], None if all_columns else names, use_threads=False):
            file.damage.count(len(batch))
            yield Rows(*_columns(batch, places, constants, row, file), partial(_whole, batch, parquet, file))
            row += len(batch)


def _plain_column(batch: pa.RecordBatch, field: str, place: list[str]) -> pa.Array:
    """Raises ArrowException unless the field is values or lists of values, reached through structs alone."""
    column = pc.struct_field(batch[place[0]], place[1:]) if place[1:] else batch[place[0]]
    if pa.types.is_temporal(column.type):
        return column
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return whole_if_possible(column).cast(TOKEN_LISTS if is_list(column) and EACH not in field else TEXTS)


def _columns(
    batch: pa.RecordBatch, places: dict[str, list[str]], constants: dict[str, str], first: int, file: OpenExtent
) -> tuple[dict[str, pa.Array], Callable[[int], str]]:
    """(the wanted fields, where each of their rows is in the file)."""

    def locate(row: int) -> str:
        return f"row {first + row + 1}"

    try:
        columns = {field: _plain_column(batch, field, place) for field, place in places.items()}
        if is_valid(columns):
            return columns | {key: pa.repeat(value, len(batch)) for key, value in constants.items()}, locate
    except pa.ArrowException:
        pass
    keys = {field if len(place) == 1 else place[0]: place[0] for field, place in places.items()}
    values = {key.removesuffix(EACH): _python_values(batch[name]) for key, name in keys.items()}
    records = [dict(zip(values, row, strict=True)) | constants for row in zip(*values.values(), strict=True)]
    rows = rows_of_records(records, locate, file)
    return rows.columns, rows.locate


def _python_values(column: pa.Array) -> list[Any]:
    def value(cell: pa.Scalar) -> Any:
        try:
            return cell.as_py(maps_as_pydicts="lossy")
        except UnicodeDecodeError:
            return "\udcff"  # is counted as damaged, with its row

    return [value(cell) for cell in column]
