"""Counting pairs, GloVe and svd, side by side with Stanford's tools and SciPy's svds.

INPUT is read with the whitespace tokenizer, as Stanford's tools read it, unless --set says otherwise. Counting runs
on Spark, which is started first. Stanford's trainer is timed for one epoch.
"""

import argparse
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse
from scipy.sparse.linalg import svds

from jobs.runner import SparkRunner
from wvcore.artifacts.versions import Versions
from wvcore.cooccurrence.pmi import Pmi, Totals
from wvcore.corpus.stages import corpus_stage
from wvcore.plan import plan_training
from wvcore.settings.loading import load_settings
from wvcore.storage.location import Location
from wvcore.storage.stage import in_order

BASELINE = ["tokenizer.kind=whitespace"]


@contextmanager
def measured(job, cells=None):
    """Prints the time, and the peak resident memory of this process and of all its children together."""
    me, peaks, done = psutil.Process(), [0, 0, 0], threading.Event()

    def watch():
        while not done.wait(0.2):
            with suppress(psutil.Error):
                sizes = [(child.name() == "java", child.memory_info().rss) for child in me.children(recursive=True)]
                now = me.memory_info().rss, sum(s for _, s in sizes), max([s for java, s in sizes if not java] or [0])
                peaks[:] = map(max, peaks, now)

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    done.set()
    each = f", {seconds / cells() * 1e9:.1f} ns a cell" if cells else ""
    memory = "{:.0f} MB here, {:.0f} MB in children, {:.0f} MB in one worker".format(*(peak / 1e6 for peak in peaks))
    print(f"{job}: {seconds:.2f} s{each}; peaks {memory}", flush=True)


def run_stanford(tools, corpus, scratch, run):
    glove = run.models["glove"]

    def tool(name, source, target, *options):
        with open(source, "rb") as given, open(scratch / target, "wb") as made, measured(f"Stanford {name}"):
            command = [tools.resolve() / name, "-verbose", "0", *map(str, options)]
            subprocess.run(command, stdin=given, stdout=made, stderr=subprocess.DEVNULL, cwd=scratch, check=True)

    tool("vocab_count", corpus, "vocab.txt", "-min-count", run.vocab.min_count)
    tool("cooccur", corpus, "co.bin", "-vocab-file", "vocab.txt", "-window-size", glove.window, "-memory", 4)
    tool("shuffle", scratch / "co.bin", "sh.bin", "-memory", 4)
    files = "-input-file", "sh.bin", "-vocab-file", "vocab.txt", "-binary", 1
    tool("glove", corpus, "glove.log", *files, "-iter", 1, "-vector-size", glove.dim, "-threads", run.threads)


def compare_cells(stage, vocabulary, scratch):
    words = [line.rpartition(b" ")[0].decode() for line in (scratch / "vocab.txt").read_bytes().split(b"\n")[:-1]]
    ids = vocabulary.ids_of(pa.array(words))
    cells = np.fromfile(scratch / "co.bin", [("word", "i4"), ("context", "i4"), ("weight", "f8")])
    theirs = scipy.sparse.csr_array((cells["weight"], (ids[cells["word"] - 1], ids[cells["context"] - 1])))
    word, context, weight = (column.to_numpy() for column in pq.read_table(stage.location.url).columns)
    ours = scipy.sparse.csr_array((weight, (word, context)))
    same = np.array_equal(ours.indptr, theirs.indptr) and np.array_equal(ours.indices, theirs.indices)
    error = f"largest relative difference {abs(theirs.data / ours.data - 1).max():.1e}" if same else "OTHER CELLS"
    print(f"cells: wvcore {len(weight):,}, Stanford {len(cells):,}; {error}")


def run_svds(table, settings, model, solver):
    pmi = Pmi.smoothed(Totals.of(table), settings.smoothing, settings.shift)
    word, context, value = map(np.concatenate, zip(*(pmi.positive(table.read(t)) for t in table.tiles), strict=True))
    matrix = scipy.sparse.csr_array((value.astype(np.float32), (word, context)), (table.tiling.words,) * 2)
    with measured(f"svds, {solver}, float32"):
        left, values, _ = svds(matrix, settings.dim, solver=solver, random_state=0, return_singular_vectors="u")
    ours = np.array(model.manifest["training"]["singular_values"])
    print(f"svd holds {(ours @ ours) / (values @ values):.4%} of the squared norm that svds does")
    return replace(model, matrix=(left * values**settings.exponent).astype(np.float32), state={})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("scratch", type=Path, help="models are left in SCRATCH/models, for `wv eval`")
    parser.add_argument("--train", nargs="*", default=["glove", "svd"], choices=["glove", "svd"])
    parser.add_argument("--stanford", type=Path, help="the folder of vocab_count, cooccur, shuffle and glove")
    parser.add_argument("--svds", nargs="*", default=[], choices=["arpack", "propack"])
    parser.add_argument("--set", action="append", default=[], help="as for `wv run`")
    flags = parser.parse_args()
    run = load_settings(None, [str(flags.input)], str(flags.scratch), ["glove", "svd"], BASELINE + flags.set)
    out = Location.of(run.out)
    corpus = corpus_stage(out, run.corpus, run.tokenizer)
    plans = {name: plan_training(name, run, corpus) for name in run.models}
    counting = plans["glove"].source

    with SparkRunner(run.spark, run.threads) as spark:
        spark.start()
        for stage in in_order(counting.sources):
            stage.run(spark)
        with measured("cooccurrence", lambda: counting.table().summary["cells"]):
            counting.run(spark)
    table = counting.table()
    size = sum(Path(table.file(tiles[0]).url).stat().st_size for tiles in table.files)
    print(f"{table.summary}, {table.tiling}, {size / 1e6:.0f} MB of Parquet")
    for name in flags.train:
        with measured(name, lambda: table.summary["cells"]):
            model = plans[name].fit(spark)
        print(model.manifest["settings"], Versions(out / "models" / name).publish(model))
        for solver in flags.svds if name == "svd" else []:
            print(Versions(out / "models" / solver).publish(run_svds(table, run.models[name], model, solver)))
    if flags.stanford:
        run_stanford(flags.stanford, flags.input, flags.scratch, run)
        compare_cells(counting, plans["glove"].vocabulary.vocabulary(), flags.scratch)


if __name__ == "__main__":
    main()
