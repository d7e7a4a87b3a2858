"""Training across executors, beside one machine and beside Spark MLlib's Word2Vec.

CORPUS is tokenized text. Times run from that text to vectors, in a Spark session that is already warm. MLlib has only
skip-gram with hierarchical softmax and no subsampling; both sides use dim 100, window 5 and min count 5.
Pairs and questions with an unknown word are left out, also for fasttext.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from jobs.runner import SparkRunner
from wvcore.artifacts.model import Model
from wvcore.evaluation.labelled import Scorer
from wvcore.evaluation.sets import read_set
from wvcore.plan import plan_run
from wvcore.settings.loading import load_settings
from wvcore.settings.spark import SparkSettings
from wvcore.storage.location import Location
from wvcore.storage.stage import in_order
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import VERBATIM
from wvcore.vectors import Vectors

# The settings at which word2vec's tools are usually compared. A run's own keys override them.
USUAL = ["dim=100", "window=5", "negatives=5", "sample=1e-4", "vectors=word"]
RATES = {"sgns": 0.025, "cbow": 0.15, "fasttext": 0.05}


def ours(runner, corpus, out, spec):
    kind, *keys = spec.split(",")
    keys = [*USUAL, f"learning_rate={RATES[kind]}", *keys]
    overrides = ["tokenizer.kind=whitespace", *(f"models.{kind}.{key}" for key in keys)]
    trained = plan_run(load_settings(None, [corpus], out, [kind], overrides)).publishing[kind].candidate.trained
    for stage in in_order([trained]):
        if not stage.done():
            stage.run(runner)
    seconds = sum(stage.manifest()["seconds"] for stage in in_order([trained]))
    return seconds, trained.model()


def mllib(runner, corpus, spec):
    from pyspark.ml.feature import Word2Vec
    from pyspark.sql.functions import split

    keys = {key: int(value) for key, value in (pair.split("=") for pair in spec.split(",")[1:])}
    started = time.perf_counter()
    sentences = runner.session.read.text(corpus).select(split("value", " ").alias("words"))
    model = Word2Vec(vectorSize=100, windowSize=5, minCount=5, seed=1, inputCol="words", **keys).fit(sentences)
    seconds = time.perf_counter() - started
    rows = dict(model.getVectors().collect())
    # Analogies are scored among the most frequent words.
    counts = sentences.selectExpr("explode(words) AS word").groupBy("word").count().filter("count >= 5").collect()
    counts = sorted(((count, word) for word, count in counts if word in rows), reverse=True)
    words = [word for _, word in counts]
    matrix = np.array([rows[word].toArray() for word in words], np.float32)
    return seconds, Model(pa.array(words), np.array([n for n, _ in counts]), matrix, TextPipeline(VERBATIM))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument(
        "runs",
        nargs="+",
        help="such as sgns,epochs=5  sgns,epochs=5,distributed=true,replicas=8  mllib,numPartitions=8,maxIter=1",
    )
    parser.add_argument("--sets", nargs="*", default=[], help="similarity and analogy files")
    options = parser.parse_args()
    # MLlib computes in the JVM, so it gets the optimising compiler that our own jobs do without.
    in_jvm = any(spec.startswith("mllib") for spec in options.runs)
    conf = {"spark.driver.defaultJavaOptions": "-XX:+UseParallelGC", "spark.driver.memory": "8g"} if in_jvm else {}
    with SparkRunner(SparkSettings(conf=conf)) as runner, tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "warm-up.txt")
        with open(options.corpus, encoding="utf-8") as lines:
            small.write_text("".join(islice(lines, 500)), encoding="utf-8")
        for spec in options.runs:
            for corpus, run in ((str(small), f"{spec},epochs=1,merges=1"), (options.corpus, spec)):
                peer = spec.startswith("mllib")
                seconds, model = mllib(runner, corpus, spec) if peer else ours(runner, corpus, f"{scratch}/out", run)
            print(f"{spec}: {seconds:.1f} s", end="", flush=True)
            scorer = Scorer(Vectors(replace(model, ngrams=None)), 30_000, False)
            scores = [scorer.score(read_set(Location.of(name)))["score"] for name in options.sets]
            print(f", scores {np.round(scores, 3)}, mean {np.mean(scores):.3f}" if scores else "", flush=True)


if __name__ == "__main__":
    main()
