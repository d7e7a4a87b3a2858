"""Adding a vector column to a table of documents."""

import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from wvcore.analysis.batch.documents import JsonTypes, json_types_in, read_documents, shared_types
from wvcore.analysis.batch.result_folder import result_folder
from wvcore.analysis.batch.shared_model import once_a_job
from wvcore.core import Location, Record, Runner, UserError, blocks_of, log
from wvcore.core.parquet import parquet_writer, part_file
from wvcore.core.section import Section
from wvcore.corpus.input.extents import Extent, extents_of, group_extents
from wvcore.corpus.input.fields import require_fields
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.listing import list_input
from wvcore.corpus.input.reading import read_with
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.vectors import Vectors, load

_ROWS_AT_ONCE = 1 << 14
_load = once_a_job(load)


class EmbedOptions(Section):
    column: str = Field("vector", min_length=1)
    weighting: Literal["mean", "frequency"] = "mean"


def embed_table(
    inputs: Sequence[str],
    reading: ReadingSettings,
    options: EmbedOptions,
    version: Location,
    target: Location,
    runner: Runner,
) -> Record:
    """Write every row of `inputs`, in order, to the folder `target`, with its vector and its count of known tokens."""
    listing, ledger = list_input(inputs, target), Ledger()
    ledger.pass_over(listing.passed_over)
    if inside := [file for file in listing.files if file.location.parent == target]:
        raise UserError(f"{inside[0]} is input, and would be replaced by the result. Name another folder to write.")
    # Damage is refused row by row, with its place, rather than by its share.
    reading = reading.model_copy(update={"max_damaged": 1.0})
    groups = group_extents(extents_of(listing.files))
    # JSON has no schema, and all parts must have the same one.
    may_be_json = [group for group in groups if not all(str(extent.file).endswith(".parquet") for extent in group)]
    found = runner.map("fields", partial(_json_fields, reading), may_be_json)
    require_fields("The JSON input", list(dict.fromkeys(name for _, names in found for name in names)), reading)
    types = shared_types(types for types, _ in found)
    with result_folder(target) as folder:
        job = _Job(uuid.uuid4().hex, version, folder, reading, options, types)
        firsts = np.cumsum([0, *map(len, groups)]).tolist()
        results = runner.map("embed", job.write_parts, list(zip(firsts, groups, strict=False)))
        rows, unknown = sum(result[0] for result in results), sum(result[1] for result in results)
        if not rows:
            raise UserError("The input has no rows. Check its path.")
    for _, _, record in results:
        ledger.add(record)
    ledger.tell()
    if unknown:
        log.warning("%s of %s rows have no token that the model knows, so their vector is null.", unknown, rows)
    return {"path": str(target), "rows": rows, "rows_without_vector": unknown}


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
    options: EmbedOptions
    json_types: JsonTypes

    def write_parts(self, task: tuple[int, list[Extent]]) -> tuple[int, int, Record]:
        """(rows, rows without a vector, what was passed over). Files with the same columns share a part."""
        vectors, ledger, read = _load(self.id, self.version), Ledger(), partial(read_documents, self.json_types)
        schema, rows, unknown = None, 0, 0
        with ExitStack() as part:
            for number, extent in enumerate(task[1], task[0]):
                for table, texts in read_with(read, extent, self.reading, ledger):
                    for some in blocks_of(len(table), _ROWS_AT_ONCE):
                        embedded = self._embedded(vectors, table[some], texts[some])
                        if embedded.schema != schema:
                            part.close()
                            schema, file = embedded.schema, part_file(self.folder, number)
                            writer = part.enter_context(parquet_writer(file, schema, compression="snappy"))
                        writer.write_table(embedded)
                        rows, unknown = rows + len(embedded), unknown + embedded[self.options.column].null_count
        return rows, unknown, ledger.to_record()

    def _embedded(self, vectors: Vectors, table: pa.Table, texts: pa.Array) -> pa.Table:
        names = self.options.column, f"{self.options.column}_tokens"
        if taken := [name for name in table.column_names if name.lower() in map(str.lower, names)]:
            raise UserError(f"The table already has a column {taken[0]!r}. Name the new one with --column.")
        matrix, known = vectors.embed_and_count(texts, self.options.weighting, threads=1)
        offsets = np.append(0, np.cumsum(known > 0) * vectors.dim).astype(np.int32)
        column = pa.ListArray.from_arrays(offsets, matrix[known > 0].reshape(-1), mask=pa.array(known == 0))
        return table.append_column(names[0], column).append_column(names[1], pa.array(known))
