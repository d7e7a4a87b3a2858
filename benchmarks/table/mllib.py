"""Spark MLlib's Word2Vec, from a text file to its model, on Spark that is already warm."""

from functools import partial
from pathlib import Path

from benchmarks.table.corpora import Corpora
from benchmarks.table.processes import timed
from jobs.spark.spark_runner import SparkRunner
from wvcore.run.settings import SparkSettings

PARTITIONS = 8


def train(corpora: Corpora, threads: int, folder: Path) -> dict:
    from pyspark.ml.feature import Word2Vec

    # It computes in the JVM, so it gets the optimising compiler that our own jobs do without.
    conf = {"spark.driver.defaultJavaOptions": "-XX:+UseParallelGC", "spark.driver.memory": "8g"}
    with SparkRunner(SparkSettings(conf=conf), threads) as runner:
        for corpus in "small", "short":
            sentences = runner.session.read.text(str(corpora[corpus])).selectExpr("split(value, ' ') AS words")
            trainer = Word2Vec(vectorSize=100, windowSize=5, seed=1, inputCol="words", numPartitions=PARTITIONS)
            seconds, model = timed(partial(trainer.fit, sentences))
        # Analogies are scored among the first words, which must be the most frequent.
        counts = sentences.selectExpr("explode(words) AS word").groupBy("word").count()
        found = model.getVectors().join(counts, "word").sort("count", ascending=False).collect()
    with open(folder / "vectors.txt", "w", encoding="utf-8") as out:
        out.writelines(f"{row.word} {' '.join(map(str, row.vector))}\n" for row in found)
    return {"seconds": seconds, "vectors": "vectors.txt"}
