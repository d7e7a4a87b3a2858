"""Step 1: read the input and write token shards, after any de-duplication, hold-out, phrases and BPE.

spark-submit tokenize_text.py RUN.toml
"""

import wvcore.entry_points  # noqa: F401
from jobs.spark.spark_run import drive_run
from wvcore.corpus.shards import CorpusStage

if __name__ == "__main__":
    drive_run(__doc__, CorpusStage)
