"""Write the next items for each history of a table. The options are those of `wv predict --input`.

spark-submit predict_items.py MODEL INPUT... --to FOLDER
"""

from typing import Any

import wvcore.entry_points  # noqa: F401
from jobs.spark.driver import drive
from jobs.spark.table_jobs import on_table, table_arguments
from wvcore.analysis.batch.predictions import PredictOptions, predict_table
from wvcore.core import Record


def predict_items(model: str, inputs: list[str], to: str, master: str | None = None, **chosen: Any) -> Record:
    return on_table(predict_table, PredictOptions, model, inputs, to, master, chosen)


if __name__ == "__main__":
    parser = table_arguments(__doc__)
    for flag in ("--group-by", "--order-by", "--time-format"):
        parser.add_argument(flag)
    for flag in ("--repeats", "--integers"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-k", type=int)
    drive(parser, predict_items)
