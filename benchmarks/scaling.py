"""Time, memory, shuffle and disk of every stage, on a tokenized corpus and on COPIES of it with rare words perturbed.

Stages that are already in SCRATCH are skipped, so a long run may be taken a model at a time.
"""

import argparse
import threading
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from jobs.spark.spark_runner import SparkRunner
from wvcore.run.plan import plan_run
from wvcore.run.run_file import load_settings

RARE = 300  # words seen less often are perturbed


def grow(corpus, folder, copies):
    """A rare word gets a suffix that depends on the copy, in as many variants as leave each at least 5 tokens."""
    lines = pc.ascii_split_whitespace(pa.array(corpus.read_text(encoding="utf-8").split("\n")[:-1]))
    tokens = lines.flatten().dictionary_encode()
    counts = np.bincount(tokens.indices.to_numpy())
    variants = np.where(counts < RARE, np.clip(copies * counts // 5, 1, copies), 1)
    draft = folder.with_suffix(".partial")
    draft.mkdir(parents=True, exist_ok=True)
    for copy in range(copies):
        suffixes = pa.array(["", *(f"_{number}" for number in range(1, copies))]).take(copy % variants)
        words = pc.binary_join_element_wise(tokens.dictionary, suffixes, "")
        text = pc.binary_join(pa.ListArray.from_arrays(lines.offsets, words.take(tokens.indices)), " ")
        (draft / f"{copy}.txt").write_text("\n".join(text.to_pylist()) + "\n", encoding="utf-8")
    draft.rename(folder)


@contextmanager
def peak_memory():
    """Resident bytes of this process, and of Spark's JVM and Python workers together."""
    peaks, done, process = {"driver": 0, "spark": 0}, threading.Event(), psutil.Process()

    def watch():
        while not done.wait(0.25):
            with suppress(psutil.Error):
                spark = sum(child.memory_info().rss for child in process.children(recursive=True))
                peaks.update(driver=max(peaks["driver"], process.memory_info().rss), spark=max(peaks["spark"], spark))

    threading.Thread(target=watch, daemon=True).start()
    yield peaks
    done.set()


def shuffled(runner):
    spark = runner.sc._jsc.sc()
    spark.listenerBus().waitUntilEmpty()
    return spark.statusStore().executorSummary("driver").totalShuffleWrite()


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def measure(runner, corpus, out, options, label):
    epochs = [f"models.{kind}.epochs=1" for kind in options.models if kind != "svd"]
    usual = ["negatives=5", "window=5", "sample=5e-5", "near_weight=0", "vectors=centered"]
    windows = [f"models.{kind}.{key}" for kind in options.models if kind not in ("glove", "svd") for key in usual]
    windows += ["models.fasttext.architecture=skipgram"] * ("fasttext" in options.models)
    windows += ["models.glove.chance_weight=0"] * ("glove" in options.models)
    overrides = ["tokenizer.kind=whitespace", *epochs, *windows, *options.set]
    for stage in plan_run(load_settings(None, [str(corpus)], str(out), options.models, overrides)).stages:
        if stage.name.startswith("publish") or stage.done():
            continue
        disk, blocks = size(out), shuffled(runner) if stage.needs_cluster else 0
        with peak_memory() as peaks:
            started = time.perf_counter()
            stage.run(runner)
            seconds = time.perf_counter() - started
        blocks = shuffled(runner) - blocks if stage.needs_cluster else 0
        summary = stage.manifest().get("summary", {})
        counts = ", ".join(f"{summary[key]:,} {key}" for key in ("tokens", "words", "cells") if key in summary)
        if label:
            print(
                f"{label} {stage.name}: {seconds:.2f} s, Spark {peaks['spark'] / 1e6:.0f} MB, driver "
                f"{peaks['driver'] / 1e6:.0f} MB, shuffled {blocks / 1e6:.1f} MB, "
                f"wrote {(size(out) - disk) / 1e6:.1f} MB",
                counts,
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--models", nargs="*", default=["sgns", "cbow", "fasttext", "glove", "svd"])
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    if not (small := options.scratch / "warm-up.txt").exists():
        with options.corpus.open(encoding="utf-8") as lines:
            small.write_text("".join(islice(lines, 3000)), encoding="utf-8")
    with SparkRunner() as runner:
        measure(runner, small, options.scratch / "out-warm-up", options, None)
        for copies in options.copies:
            corpus = options.corpus if copies == 1 else options.scratch / f"text-{copies}"
            if not corpus.exists():
                grow(options.corpus, corpus, copies)
            measure(runner, corpus, options.scratch / f"out-{copies}", options, f"{copies}x")


if __name__ == "__main__":
    main()
