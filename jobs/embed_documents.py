"""Add a vector column to a table of documents. The options are those of `wv embed`.

spark-submit embed_documents.py MODEL INPUT... --to FOLDER
"""

from typing import Any

import wvcore.entry_points  # noqa: F401
from jobs.spark.driver import drive
from jobs.spark.table_jobs import on_table, table_arguments
from wvcore.analysis.batch.added_columns import add_columns
from wvcore.analysis.batch.document_vectors import EmbedOptions
from wvcore.core import Record


def embed_documents(model: str, inputs: list[str], to: str, master: str | None = None, **chosen: Any) -> Record:
    return on_table(add_columns, EmbedOptions, model, inputs, to, master, chosen)


if __name__ == "__main__":
    parser = table_arguments(__doc__)
    parser.add_argument("--weighting")
    drive(parser, embed_documents)
