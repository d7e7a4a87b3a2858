"""`wv embed`."""

import re
from typing import Annotated

from cyclopts import Parameter

from pipelines.console import print_json
from wvcore.errors import UserError

_FLAGS = {"text_field": "--text-field", "encoding": "--encoding", "format": "--format", "input": "the input"}


def embed(
    model: str,
    /,
    input: Annotated[list[str], Parameter(consume_multiple=True, json_list=False)],
    *,
    to: str,
    text_field: list[str] | None = None,
    column: str = "vector",
    weighting: str = "mean",
    format: str = "auto",
    encoding: str = "utf-8",
    master: str | None = None,
    json: bool = False,
) -> None:
    """Add a vector column to a table of documents, with Spark, and write it as Parquet.

    Parameters
    ----------
    model
        OUT/models/NAME, a version folder, or another tool's vector file.
    input
        Parquet, JSON, CSV or TSV files, or text with a document a line: files, folders, globs or URLs.
    to
        The folder to write.
    text_field
        The column to embed (default: text). Repeat it for more.
    column
        The new column's name.
    weighting
        mean, or frequency to make common words weigh less.
    format
        text, json, csv, tsv or parquet, where a file's name does not say.
    encoding
        The input's encoding.
    master
        A Spark master (default: local mode).
    json
        Print JSON.
    """
    from jobs.runner import SparkRunner
    from wvcore.batch.embedding import EmbedOptions, embed_table
    from wvcore.batch.models import version_of
    from wvcore.settings.corpus import ReadingSettings
    from wvcore.settings.loading import validate
    from wvcore.settings.spark import SparkSettings
    from wvcore.storage.location import Location

    reading = validate(ReadingSettings, {"text_field": text_field or ["text"], "format": format, "encoding": encoding})
    options, target = validate(EmbedOptions, {"column": column, "weighting": weighting}), Location.of(to)
    spark = validate(SparkSettings, {"master": master})
    try:
        with version_of(Location.of(model), target) as version, SparkRunner(spark) as runner:
            runner.require_shared(target.parent, [version / "vectors.npy"])
            written = embed_table(version, input, target, reading, options, runner)
    except UserError as error:
        # The readers name the run file's keys, which are flags here.
        message = re.sub(rf"(?<= )corpus\.({'|'.join(_FLAGS)})\b( =)?", lambda key: _FLAGS[key[1]], str(error))
        raise UserError(message) from None
    if json:
        print_json(written)
    else:
        print(f"{written['path']}: {written['rows']:,} rows")
