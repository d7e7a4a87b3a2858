"""Step 3, for glove and svd: count how often each word has each other word in its window.

spark-submit count_cooccurrences.py RUN.toml
"""

import wvcore.entry_points  # noqa: F401
from jobs.spark.spark_run import drive_run
from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage

if __name__ == "__main__":
    drive_run(__doc__, CooccurrenceStage)
