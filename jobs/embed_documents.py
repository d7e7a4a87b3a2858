"""Add a vector column to a table of documents. The options are those of `wv embed`.

spark-submit embed_documents.py MODEL INPUT... --to FOLDER
"""

import re
from functools import partial
from typing import Any

import wvcore.entry_points  # noqa: F401
from jobs.spark.driver import arguments, drive, on_model
from wvcore.analysis.batch.document_vectors import EmbedOptions, embed_table
from wvcore.core import Record, UserError
from wvcore.core.section import validate
from wvcore.corpus.input.settings import ReadingSettings

_READING = ("text_field", "encoding", "format", "columns", "delimiter", "escape", "max_expansion")
_FLAGS = {key: "--" + key.replace("_", "-") for key in _READING} | {"input": "the input"}


def embed_documents(model: str, inputs: list[str], to: str, master: str | None = None, **chosen: Any) -> Record:
    reading = validate(ReadingSettings, {key: chosen.pop(key) for key in _READING if key in chosen})
    options = validate(EmbedOptions, chosen)
    try:
        return on_model(model, to, master, partial(embed_table, inputs, reading, options))
    except UserError as error:
        # The readers name the run file's keys, which are flags here.
        message = re.sub(rf"(?<= )corpus\.({'|'.join(_FLAGS)})\b( =)?", lambda key: _FLAGS[key[1]], str(error))
        raise UserError(message) from None


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("model")
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--to", required=True)
    for flag in ("--text-field", "--columns"):
        parser.add_argument(flag, action="append")
    parser.add_argument("--max-expansion", type=int)
    for flag in ("--column", "--weighting", "--format", "--encoding", "--delimiter", "--escape"):
        parser.add_argument(flag)
    drive(parser, embed_documents)
