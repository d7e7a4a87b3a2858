"""Reading a table of documents with all its rows and columns. Training's readers keep only the text."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wvcore.corpus.formats import json_records
from wvcore.corpus.formats.lines import whole_lines, without_damage
from wvcore.corpus.formats.parquet import field_paths
from wvcore.corpus.formats.quoting import find_layout
from wvcore.corpus.opened import LINE_FEED, OpenPiece
from wvcore.corpus.reading import rows_of
from wvcore.corpus.rows import EACH, find_column, missing_field, rows_of_records
from wvcore.errors import UserError

# Some rows, and their text fields.
Documents = tuple[pa.Table, list[pa.Array]]
# The type of each JSON field. One whose values share no type is None, and is kept as text.
JsonTypes = dict[str, pa.DataType | None]

_BATCH_ROWS = 8192
_NO_SHARED_TYPE = (pa.ArrowException, OverflowError, UnicodeError)


def read_documents(json_types: JsonTypes, file: OpenPiece, kind: str) -> Iterator[Documents]:
    if kind == "wikiextractor":
        raise UserError(f"{file.name} is not a table. Run WikiExtractor with --json, and embed that.")
    readers = {"parquet": _parquet(file), "json": _json(file, json_types), "text": _lines(file)}
    for documents in readers.get(kind) or _delimited(file, kind):
        _refuse_damage(file)
        yield documents
    _refuse_damage(file)


def _refuse_damage(file: OpenPiece) -> None:
    """A row that was skipped would be a document that silently has no vector."""
    for found in file.ledger.damaged:
        raise UserError(f"{found['file']}, {found['at']}: {found['reason']}. Mend that row, or check corpus.encoding.")


def _blocks_of_lines(file: OpenPiece) -> Iterator[tuple[int, list[bytes]]]:
    for before, block in without_damage(whole_lines(file.blocks(LINE_FEED), file.name), file):
        yield before, block.splitlines()


def _lines(file: OpenPiece) -> Iterator[Documents]:
    for _, lines in _blocks_of_lines(file):
        texts = pa.array(lines, pa.string())
        yield pa.table({"text": texts}), [texts]


def _delimited(file: OpenPiece, kind: str) -> Iterator[Documents]:
    layout = find_layout(file, "\t" if kind == "tsv" else ",")
    texts = [layout.header[place] for place in layout.places.values()]
    names = layout.header
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"{file.name} has several columns named {repeated[0]!r}. Name each, or delete the extra ones.")
    file.settings = file.settings.model_copy(update={"text_field": texts + names})
    for rows in rows_of(file, kind):
        table = pa.table({name or f"_c{place}": rows.columns[name] for place, name in enumerate(names)})
        yield table, [rows.columns[name] for name in texts]


def _parquet(file: OpenPiece) -> Iterator[Documents]:
    if file.compression:
        raise UserError(f"{file.name} is a Parquet file inside an archive. Decompress it first.")
    folders = dict(part.split("=", 1) for part in file.name.split("/")[:-1] if "=" in part)
    try:
        # Spark stores times as INT96. In Arrow's default unit, those past the year 2262 would wrap around.
        parquet, piece, row = pq.ParquetFile(file.raw, coerce_int96_timestamp_unit="us"), file.piece, 0
        schema = _with_instants(parquet)
        for number in range(parquet.num_row_groups):
            first, row = row, row + parquet.metadata.row_group(number).num_rows
            if row > first and piece.start <= first * piece.file.size // parquet.metadata.num_rows < piece.stop:
                for batch in parquet.iter_batches(_BATCH_ROWS, [number], use_threads=False):
                    table = _with_partitions(pa.table(batch).cast(schema), folders)
                    yield table, [_parquet_field(table, field, file) for field in file.settings.text_field]
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise UserError(f"{file.name} is truncated, damaged or not Parquet ({error}). Write it again.") from None


def _with_instants(parquet: pq.ParquetFile) -> pa.Schema:
    """INT96 states no zone and means UTC. Written back without one, Spark would take it for local time."""
    instants = {column.path for column in parquet.schema if column.physical_type == "INT96"}
    utc = pa.timestamp("us", "UTC")
    return pa.schema([field.with_type(utc) if field.name in instants else field for field in parquet.schema_arrow])


def _with_partitions(table: pa.Table, folders: dict[str, str]) -> pa.Table:
    """A partitioned table keeps some of its columns in folder names, such as year=1990."""
    for name, value in folders.items():
        if name not in table.column_names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.append_column(name, pa.repeat(pa.scalar(cell, pa.string()), len(table)))
    return table


def _parquet_field(table: pa.Table, field: str, file: OpenPiece) -> pa.Array:
    while (place := find_column(field, table.column_names, file.name)) is None:
        if not any(map(pa.types.is_struct, table.schema.types)):
            raise missing_field(file.name, field, table.column_names, file.settings)
        table = table.flatten()
    return table.column(place).combine_chunks()


def _json_records(file: OpenPiece) -> Iterator[tuple[list[Any], list[int]]]:
    """Some records, and how many lines come before each."""
    if not json_records.has_a_record_a_line(file):
        stream = json_records.RecordStream(file)
        while not stream.ended:
            yield stream.next_records()
        return
    for before, lines in _blocks_of_lines(file):
        records, numbers = [], [number for number, line in enumerate(lines, before) if line.strip()]
        for number in numbers:
            try:
                records.append(json.loads(lines[number - before], strict=False))
            except (ValueError, RecursionError):
                raise UserError(f"{file.name}, {file.line(number)}: not valid JSON. Mend that row.") from None
        yield records, numbers


def _as_objects(records: list[Any], file: OpenPiece) -> list[dict[str, Any]]:
    return [record if isinstance(record, dict) else {file.settings.text_field[0]: record} for record in records]


def json_types_in(file: OpenPiece, kind: str) -> Iterator[JsonTypes]:
    for records, _ in _json_records(file) if kind == "json" else ():
        objects, types = _as_objects(records, file), {}
        for name in dict.fromkeys(name for one in objects for name in one):
            try:
                types[name] = pa.array([one.get(name) for one in objects]).type
            except _NO_SHARED_TYPE:
                types[name] = None
        yield types


def shared_types(found: Iterable[JsonTypes]) -> JsonTypes:
    shared: JsonTypes = {}
    for name, kind in (entry for types in found for entry in types.items()):
        both = shared.get(name, kind), kind
        try:
            schemas = [pa.schema({name: one}) for one in both if one is not None]
            shared[name] = pa.unify_schemas(schemas, promote_options="permissive")[0].type if schemas[1:] else None
        except pa.ArrowException:
            shared[name] = None
    return shared


def _json_column(values: list[Any], kind: pa.DataType | None) -> pa.Array:
    # Parquet can store neither an object without fields nor, for Spark, a column of no type.
    if kind is None or kind == pa.null() or "struct<>" in str(kind):
        texts = (one if one is None or isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in values)
        return pa.array([text and text.encode(errors="backslashreplace") for text in texts], pa.string())
    return pa.array(values, kind)


def _json(file: OpenPiece, types: JsonTypes) -> Iterator[Documents]:
    found = [path for name, kind in types.items() for path in field_paths(name, pa.string() if kind is None else kind)]
    for field in file.settings.text_field:
        is_untyped = types.get(field.partition(".")[0], pa.null()) is None
        if field.replace(EACH, "") not in found and not is_untyped:
            raise missing_field(file.name, field, found, file.settings)
    for records, numbers in _json_records(file):
        objects = _as_objects(records, file)
        table = pa.table({name: _json_column([one.get(name) for one in objects], kind) for name, kind in types.items()})
        yield table, list(rows_of_records(objects, file.lines_at(numbers), file).columns.values())


def joined(fields: list[pa.Array]) -> pa.Array:
    """Several text fields as one text a row."""
    if len(fields) == 1:
        return fields[0]
    if any(pa.types.is_nested(field.type) for field in fields):
        raise UserError("Only one field can be embedded where a field holds lists of tokens. Name one.")
    texts = [field.cast(pa.large_string()) for field in fields]
    return pc.binary_join_element_wise(*texts, pa.scalar("\n\n", pa.large_string()), null_handling="replace")
