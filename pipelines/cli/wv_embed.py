"""`wv embed`."""

from dataclasses import asdict, dataclass
from typing import Annotated

from cyclopts import Parameter

from pipelines.console import print_result
from wvcore.core import Record


@Parameter(name="*")
@dataclass(kw_only=True)
class TableFlags:
    """How `wv embed` and `wv predict` read their input.

    Args:
        text_field: The column to read (default: text). Repeat it for more.
        format: text, json, csv, tsv, lists or parquet, where a file's name does not say.
        encoding: The input's encoding.
        columns: A column's name, for a table with no header. Repeat it for each.
        delimiter: What separates a table's cells (default: a comma, semicolon, tab or bar).
        escape: A backslash if that stands before a quote in a cell, or none if no cell is quoted.
        max_expansion: How many times larger than its file the input may be once decompressed.
    """

    text_field: list[str] | None = None
    format: str = "auto"
    encoding: str = "utf-8"
    columns: list[str] | None = None
    delimiter: str | None = None
    escape: str = '"'
    max_expansion: int = 500

    def chosen(self) -> Record:
        return {key: value for key, value in asdict(self).items() if value is not None}


def embed(
    model: str,
    /,
    input: Annotated[list[str], Parameter(consume_multiple=True, json_list=False)],
    *,
    to: str,
    column: str = "vector",
    weighting: str | None = None,
    table: TableFlags | None = None,
    master: str | None = None,
    json: bool = False,
) -> None:
    """Add a vector column to a table of documents, with Spark, and write it as Parquet.

    Args:
        model: OUT/models/NAME, a version folder, or another tool's vector file.
        input: Parquet, JSON, CSV or TSV files, or text with a document a line: files, folders, globs or URLs.
        to: The folder to write.
        column: The new column's name.
        weighting: mean, frequency or whitened (default: the model's own).
        master: A Spark master (default: local mode).
        json: Print JSON.
    """
    from jobs.embed_documents import embed_documents

    reading = (table or TableFlags()).chosen()
    written = embed_documents(model, input, to, master, **reading, column=column, weighting=weighting)
    print_result(written, json, f"{written['path']}: {written['rows']:,} rows")
