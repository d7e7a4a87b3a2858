"""Write every word's nearest words as a table. The options are those of `wv neighbors --all`.

spark-submit find_neighbors.py MODEL --to FOLDER
"""

from functools import partial
from typing import Any

import wvcore.entry_points  # noqa: F401
from jobs.spark.driver import arguments, drive, on_model
from wvcore.analysis.batch.neighbor_table import NeighborTableOptions, write_neighbor_table
from wvcore.core import Record
from wvcore.core.section import validate


def find_neighbors(model: str, to: str, master: str | None = None, **chosen: Any) -> Record:
    return on_model(model, to, master, partial(write_neighbor_table, validate(NeighborTableOptions, chosen)))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("model")
    parser.add_argument("--to", required=True)
    for flag in ("--approximate", "--integers"):
        parser.add_argument(flag, action="store_true")
    for flag, kind in {"-k": int, "--top": int, "--min-similarity": float, "--recall": float}.items():
        parser.add_argument(flag, type=kind)
    drive(parser, find_neighbors)
