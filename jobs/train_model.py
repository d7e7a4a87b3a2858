"""Step 4: train, score, publish and promote the run's models, after any earlier step that is not yet done.

spark-submit train_model.py RUN.toml
"""

import wvcore.entry_points  # noqa: F401
from jobs.spark.spark_run import drive_run

if __name__ == "__main__":
    drive_run(__doc__)
