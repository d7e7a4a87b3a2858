"""Step 2: count the words, and write the vocabulary and its subsampling tables.

spark-submit build_vocabulary.py RUN.toml
"""

import wvcore.entry_points  # noqa: F401
from jobs.spark.spark_run import drive_run
from wvcore.corpus.vocabulary.sampling import SamplingStage
from wvcore.corpus.vocabulary.word_counts import VocabularyStage

if __name__ == "__main__":
    drive_run(__doc__, VocabularyStage, SamplingStage)
