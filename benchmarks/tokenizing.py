"""Tokenizing and counting raw text against Spark SQL, and each input format against plain text.

python benchmarks/tokenizing.py spark TEXT_FILE      both on one Spark session that is already up
python benchmarks/tokenizing.py formats TEXT_FILE    the file's lines in each format, on one core
"""

import argparse
import csv
import gzip
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from jobs.runner import SparkRunner
from wvcore.corpus.stages import corpus_stage
from wvcore.runner import LocalRunner, Runner
from wvcore.settings.corpus import CorpusSettings, TokenizerSettings
from wvcore.settings.vocabulary import VocabularySettings
from wvcore.storage.location import Location
from wvcore.vocabulary.stages import VocabularyStage


def best_of(repeats: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def tokenize(file: Path, runner: Runner, count: bool = False) -> int:
    with tempfile.TemporaryDirectory() as out:
        corpus = corpus_stage(Location.of(out), CorpusSettings(input=[str(file)]), TokenizerSettings())
        corpus.run(runner)
        if count:
            VocabularyStage(corpus, VocabularySettings()).run(runner)
        return corpus.manifest()["summary"]["tokens"]


def against_spark_sql(file: Path, repeats: int) -> None:
    from pyspark.sql import functions as sql

    from wvcore.settings.spark import SparkSettings

    # With the JVM's optimising compiler, which `wv run` leaves off and Spark SQL depends on.
    settings = SparkSettings(conf={"spark.driver.defaultJavaOptions": "", "spark.sql.shuffle.partitions": 2})
    with SparkRunner(settings) as runner:
        session = runner.session

        def with_sql() -> None:
            words = sql.regexp_extract_all(sql.lower("value"), sql.lit(r"[\p{L}\p{N}\p{M}]+"), 0)
            counts = session.read.text(str(file)).select(sql.explode(words).alias("word")).groupBy("word").count()
            counts.write.format("noop").mode("overwrite").save()

        ours = partial(tokenize, file, runner, count=True)
        with_sql(), ours()
        seconds = {"Spark SQL": best_of(repeats, with_sql), "wvcore": best_of(repeats, ours)}
    for name, taken in seconds.items():
        rate = file.stat().st_size / taken / 1e6
        print(f"{name:10} {taken:6.2f} s {rate:6.1f} MB/s {seconds['Spark SQL'] / taken:5.1f}x")


def write_formats(file: Path, folder: Path) -> list[Path]:
    text = file.read_bytes()
    lines = text.decode().split("\n")
    records = [{"id": number, "text": line} for number, line in enumerate(lines)]
    (folder / "a.txt").write_bytes(text)
    (folder / "a.txt.gz").write_bytes(gzip.compress(text, 6))
    (folder / "a.txt.zst").write_bytes(pa.compress(text, "zstd", asbytes=True))
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "a.json").write_text(json.dumps(records))
    pq.write_table(pa.Table.from_pylist(records), folder / "a.parquet")
    with open(folder / "a.csv", "w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("id", "text"), *enumerate(lines)])
    return sorted(folder.iterdir(), key=lambda path: (path.suffix != ".txt", path.name))


def across_formats(file: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = None
        for path in write_formats(file, Path(folder)):
            tokens = tokenize(path, LocalRunner())
            taken = best_of(repeats, partial(tokenize, path, LocalRunner()))
            plain = plain or taken
            rate = file.stat().st_size / taken / 1e6
            print(f"{path.name:10} {tokens:12,} tokens {taken:6.2f} s {rate:6.1f} MB/s {plain / taken:5.0%} of text")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("comparison", choices=["spark", "formats"])
    parser.add_argument("text", type=Path, help="an uncompressed UTF-8 file")
    parser.add_argument("--repeats", type=int, default=3, help="the best time of these is shown")
    arguments = parser.parse_args()
    (against_spark_sql if arguments.comparison == "spark" else across_formats)(arguments.text, arguments.repeats)


if __name__ == "__main__":
    main()
