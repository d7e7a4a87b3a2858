"""The jobs that run on Spark, which is already up, and the SVD that reads their table."""

import csv
import gzip
import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse
from scipy.sparse.linalg import svds

import wvcore
from benchmarks.table import mllib
from benchmarks.table.bench import Bench, Row
from benchmarks.table.processes import best_of, timed
from benchmarks.table.training import USUAL
from jobs.spark.spark_runner import SparkRunner
from wvcore.core import Location, in_order
from wvcore.corpus.cooccurrence.pmi import Pmi, Totals
from wvcore.corpus.transforms.phrase_passes import with_phrases
from wvcore.corpus.transforms.settings import PhraseSettings
from wvcore.run.plan import corpus_stage, plan_training
from wvcore.run.run_file import run_settings
from wvcore.run.settings import SparkSettings


def _planned(text: Path, out: Path | str, tokenizer: str = "whitespace", kind: str = "sgns", **model):
    table = {"corpus": {"input": str(text)}, "tokenizer": {"kind": tokenizer}, "models": {kind: model}}
    run = run_settings(table)
    return plan_training(kind, run, corpus_stage(Location.of(out), run.corpus, run.tokenizer))


def _perform(runner: SparkRunner, *stages) -> None:
    for stage in in_order(stages):
        if not stage.done():
            stage.run(runner)


def _write_formats(text: Path, folder: Path) -> dict[str, Path]:
    names = {"text": "a.txt", "gzip": "a.txt.gz", "JSON Lines": "a.jsonl", "CSV": "a.csv", "Parquet": "a.parquet"}
    files, lines = {name: folder / file for name, file in names.items()}, text.read_text().split("\n")
    shutil.copy(text, files["text"])
    files["gzip"].write_bytes(gzip.compress(text.read_bytes(), 6))
    files["JSON Lines"].write_text("\n".join(json.dumps({"text": line}) for line in lines))
    with open(files["CSV"], "w", newline="") as table:
        csv.writer(table).writerows([("id", "text"), *enumerate(lines)])
    pq.write_table(pa.table({"text": lines}), files["Parquet"], len(lines) // 16 + 1)
    return files


def _tokenizing(bench: Bench, folder: Path) -> list[Row]:
    from pyspark.sql import functions as sql

    def ours(file: Path) -> None:
        with tempfile.TemporaryDirectory() as out:
            _perform(runner, _planned(file, out, "unicode").vocabulary)

    def theirs(name: str, file: Path) -> None:
        read = runner.session.read
        readers = {"JSON Lines": read.schema("text string").json, "Parquet": runner.session.read.parquet}
        readers["CSV"] = partial(runner.session.read.csv, header=True, escape='"')
        texts = readers[name](str(file)) if name in readers else runner.session.read.text(str(file)).toDF("text")
        words = sql.regexp_extract_all(sql.lower("text"), sql.lit(r"[\p{L}\p{N}\p{M}]+"), 0)
        counts = texts.select(sql.explode(words).alias("word")).groupBy("word").count()
        counts.write.format("noop").mode("overwrite").save()

    rows = []
    # With the JVM's optimising compiler, which `wv run` leaves off and Spark SQL depends on.
    conf = {"spark.driver.defaultJavaOptions": "", "spark.sql.shuffle.partitions": bench.threads}
    with SparkRunner(SparkSettings(conf=conf), bench.threads) as runner:
        for name, file in _write_formats(bench.corpora["raw"], folder).items():
            repeats = 4 if name == "text" else 2
            mine, peer = best_of(repeats, partial(ours, file)), best_of(repeats, partial(theirs, name, file))
            rows.append(Row(f"Tokenize and count 17M raw tokens, as {name}", mine, "Spark SQL", peer))
            file.unlink()
    return rows


def _phrases(bench: Bench, folder: Path) -> list[Row]:
    from gensim.models.phrases import Phrases

    def ours(corpus: str):
        tokens = _planned(bench.corpora[corpus], folder).vocabulary.corpus
        _perform(runner, joined := with_phrases(tokens, PhraseSettings(score="mikolov"), None))
        return joined.text().phrases["phrase"]

    def theirs() -> dict:
        with open(bench.corpora["base"], encoding="utf-8") as lines:
            phrases = Phrases(map(str.split, lines), max_vocab_size=10**12).freeze()
            lines.seek(0)
            for line in lines:
                phrases[line.split()]
        return phrases.phrasegrams

    with SparkRunner(threads=bench.threads) as runner:
        ours("million")
        mine, found = timed(partial(ours, "base"))
    peer, expected = timed(theirs)
    return [
        Row("Find and join phrases, 17M tokens", mine, "gensim", peer, f"{len(found):,}, {len(expected):,} phrases")
    ]


def _pairs(bench: Bench, folder: Path) -> list[Row]:
    rows, trained = [], _planned(bench.corpora["base"], folder, kind="svd", window=USUAL["glove"]["window"])
    with SparkRunner(threads=bench.threads) as runner:
        _perform(runner, _planned(bench.corpora["million"], folder, kind="svd").source, trained.vocabulary)
        counting, _ = timed(partial(_perform, runner, trained.source))
    table, settings = trained.source.table(), trained.settings
    if "Stanford" in bench.peers:
        peer = bench.peer("Stanford", "base", USUAL["glove"])
        cells = f"{table.summary['cells']:,}, {peer['cells']:,} cells"
        rows.append(Row("Count and shuffle pairs, 17M tokens", counting, "Stanford", peer["counting"], cells))

    mine, model = timed(partial(trained.fit, runner))
    pmi = Pmi.smoothed(Totals.of(table), settings.smoothing, settings.shift)
    word, context, value = map(np.concatenate, zip(*(pmi.positive(table.read(t)) for t in table.tiles), strict=True))
    matrix = scipy.sparse.csr_array((value.astype(np.float32), (word, context)), (table.tiling.words,) * 2)
    peer, (left, values, _) = timed(partial(svds, matrix, settings.dim, random_state=0, return_singular_vectors="u"))
    models = {"ours": model, "theirs": replace(model, matrix=left * values**settings.exponent, state={})}
    for name, one in models.items():
        wvcore.Vectors(one).save(folder / name / "model")
    scores = bench.scores(*({"folder": folder / name, "vectors": "model"} for name in models))
    shutil.rmtree(folder / "cooccurrence")
    return [*rows, Row("`svd`, 17M tokens: training alone", mine, "SciPy's `svds`", peer, scores)]


def _distributed(bench: Bench, folder: Path) -> list[Row]:
    """MLlib has only skip-gram with hierarchical softmax and no subsampling. Our replicas need more epochs."""
    model = {"window": 5, "epochs": 3, "loss": "hierarchical", "sample": 0, "near_weight": 0, "distributed": True}
    with SparkRunner(threads=bench.threads) as runner:
        for corpus in "million", "short":
            trained = _planned(bench.corpora[corpus], folder, replicas=mllib.PARTITIONS, **model)
            seconds, _ = timed(partial(_perform, runner, trained))
    wvcore.Vectors(trained.model()).save(folder / "model")
    theirs = bench.results.measure("MLlib", {"corpus": "short"}, partial(mllib.train, bench.corpora, bench.threads))
    job = f"`sgns`, 4M tokens, loss hierarchical, {mllib.PARTITIONS} replicas on Spark, 3 epochs to its 1"
    scores = bench.scores({"folder": folder, "vectors": "model"}, theirs)
    return [Row(job, seconds, "MLlib", theirs["seconds"], scores)]


def rows(bench: Bench) -> Iterator[Row]:
    for job in _tokenizing, _phrases, _pairs, _distributed:
        name = job.__name__.strip("_") + " with Stanford" * (job is _pairs and "Stanford" in bench.peers)
        yield from bench.side_by_side(name, partial(job, bench))
