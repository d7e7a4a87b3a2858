"""Writing a table again, with columns that a model computes from each row."""

import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa

from wvcore.analysis.batch.documents import JsonTypes, json_types_in, read_documents, shared_types
from wvcore.analysis.batch.result_folder import result_folder
from wvcore.analysis.batch.shared_model import once_a_job
from wvcore.core import Location, Record, Runner, UserError, blocks_of, log
from wvcore.core.parquet import parquet_writer, part_file
from wvcore.corpus.input.extents import Extent, extents_of, group_extents
from wvcore.corpus.input.fields import require_fields
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.listing import list_input
from wvcore.corpus.input.reading import read_with
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.vectors import Vectors, load

ROWS_AT_ONCE = 1 << 14
load_once = once_a_job(load)


class Columns(Protocol):
    @property
    def if_unknown(self) -> tuple[str, str]:
        """For rows of which the model knows nothing: their key in the result, and the end of a warning."""

    def columns(self, vectors: Vectors, texts: pa.Array) -> tuple[dict[str, pa.Array], np.ndarray]:
        """(the new columns, how many tokens of each row the model knows)."""


def with_columns(table: pa.Table, texts: pa.Array, vectors: Vectors, options: Columns) -> tuple[pa.Table, int]:
    """Also returns of how many rows the model knows nothing."""
    columns, known = options.columns(vectors, texts)
    if taken := [name for name in table.column_names if name.lower() in map(str.lower, columns)]:
        raise UserError(f"The table already has a column {taken[0]!r}. Name the new one with --column.")
    for name, column in columns.items():
        table = table.append_column(name, column)
    return table, int((known == 0).sum())


def report(target: Location, options: Columns, results: list[tuple[int, int, Record]], ledger: Ledger) -> Record:
    rows, unknown = sum(result[0] for result in results), sum(result[1] for result in results)
    key, consequence = options.if_unknown
    ledger.tell()
    if unknown:
        log.warning("%s of %s rows %s.", unknown, rows, consequence)
    return {"path": str(target), "rows": rows, key: unknown}


def add_columns(
    inputs: Sequence[str],
    reading: ReadingSettings,
    options: Columns,
    version: Location,
    target: Location,
    runner: Runner,
) -> Record:
    """Write every row of `inputs`, in order, to the folder `target`, with the new columns."""
    listing, ledger = list_input(inputs, target), Ledger()
    ledger.pass_over(listing.passed_over)
    # Damage is refused row by row, with its place, rather than by its share.
    reading = reading.model_copy(update={"max_damaged": 1.0})
    groups = group_extents(extents_of(listing.files))
    # JSON has no schema, and all parts must have the same one.
    may_be_json = [group for group in groups if not all(str(extent.file).endswith(".parquet") for extent in group)]
    found = runner.map("fields", partial(_json_fields, reading), may_be_json)
    require_fields("The JSON input", list(dict.fromkeys(name for _, names in found for name in names)), reading)
    types = shared_types(types for types, _ in found)
    with result_folder(target, listing.files) as folder:
        job = _Job(uuid.uuid4().hex, version, folder, reading, options, types)
        firsts = np.cumsum([0, *map(len, groups)]).tolist()
        results = runner.map("rows", job.write_parts, list(zip(firsts, groups, strict=False)))
        if not any(rows for rows, _, _ in results):
            raise UserError("The input has no rows. Check its path.")
    for _, _, record in results:
        ledger.add(record)
    return report(target, options, results, ledger)


def _json_fields(reading: ReadingSettings, extents: list[Extent]) -> tuple[JsonTypes, list[str]]:
    """(the types of the top-level fields, the names that `text_field` could give)."""
    ledger = Ledger()
    types = shared_types(types for extent in extents for types in read_with(json_types_in, extent, reading, ledger))
    return types, [*ledger.fields, *(name for name in types if types[name] == pa.null())]


@dataclass(frozen=True)
class _Job:
    id: str
    version: Location
    folder: Location
    reading: ReadingSettings
    options: Columns
    json_types: JsonTypes

    def write_parts(self, task: tuple[int, list[Extent]]) -> tuple[int, int, Record]:
        """(rows, those with no known token, what was passed over). Files with the same columns share a part."""
        vectors, ledger, read = load_once(self.id, self.version), Ledger(), partial(read_documents, self.json_types)
        schema, rows, unknown = None, 0, 0
        with ExitStack() as part:
            for number, extent in enumerate(task[1], task[0]):
                for table, texts in read_with(read, extent, self.reading, ledger):
                    for some in blocks_of(len(table), ROWS_AT_ONCE):
                        added, missing = with_columns(table[some], texts[some], vectors, self.options)
                        if added.schema != schema:
                            part.close()
                            schema, file = added.schema, part_file(self.folder, number)
                            writer = part.enter_context(parquet_writer(file, schema, compression="snappy"))
                        writer.write_table(added)
                        rows, unknown = rows + len(added), unknown + missing
        return rows, unknown, ledger.to_record()
