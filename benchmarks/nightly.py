"""A night's costs: adding 5% to a corpus, and how well two retrains with different seeds line up.

Spark is up before any timing starts. Files near the end of the corpus, about 5% of its bytes, are the added part.
Results stay in --work, so that the steps can be run one at a time, in order.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import psutil

import wvcore
from jobs.spark.spark_runner import SparkRunner
from wvcore.core import Stage
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings

STEPS = ["first", "continued", "full", "reseeded"]


def split_corpus(folder: Path) -> tuple[list[str], list[str]]:
    """(the first night's files, all files)."""
    files = sorted(file for file in folder.iterdir() if file.is_file())
    sizes, added = {file: file.stat().st_size for file in files}, []
    total = sum(sizes.values())

    def miss(some: list[Path]) -> float:
        size = sum(map(sizes.get, some))
        return abs(size / max(total - size, 1) - 0.05)

    # The best of the runs of neighbouring files that end at the last file, or at the one before.
    for stop in (len(files), len(files) - 1):
        added = min([added, *(files[start:stop] for start in range(1, stop))], key=miss)
    if miss(added) > 0.01:
        raise SystemExit(f"No last few files of {folder} make about 5% of it. Split it into more files.")
    return [str(file) for file in files if file not in added], list(map(str, files))


def cpu_seconds() -> float:
    """Of this process, Spark's JVM and its workers."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(member.cpu_times()[:4]) for member in family)


def step_table(step: str, options: argparse.Namespace) -> dict:
    first, everything = split_corpus(options.corpus)
    out, model = options.work / "out", {"kind": "sgns"}
    if step == "continued":
        model |= {"init_from": str(out / "models/nightly"), "replay": options.replay}
    return {
        "out": str(out),
        "seed": 2 if step == "reseeded" else 1,
        "corpus": {"input": first if step == "first" else everything},
        "evaluation": {"files": options.eval, "candidates": 30_000},
        "models": {"nightly" if step in ("first", "continued") else "full": model},
    }


def perform(step: str, options: argparse.Namespace, runner: SparkRunner) -> None:
    run = Run(run_settings(step_table(step, options)), runner)
    if any(stage.needs_cluster for stage in run.pending):
        runner.map("warm up", abs, range(runner.slots))
    cpu = {}

    def measured(stage: Stage) -> bool:
        before, reused = cpu_seconds(), run.perform(stage)
        cpu[stage.name] = cpu_seconds() - before
        return reused

    summary = run.complete(measured)
    seconds = {stage.name.partition(":")[0]: stage.seconds for stage in summary.stages if not stage.reused}
    if "train" not in seconds:
        raise SystemExit(f"{options.work} already holds the step {step}. Use a new folder.")
    (outcome,) = summary.outcomes.values()
    manifest = json.loads((outcome.version / "manifest.json").read_bytes())
    scores = {name: result["score"] for name, result in manifest["scores"].items()}
    result = {"version": str(outcome.version), "seconds": seconds, "tokens": manifest["corpus"]["tokens"]}
    (options.work / f"{step}.json").write_text(json.dumps(result | {"scores": scores, "cpu": cpu}))


def mean_cosine(old: str, new: str) -> float:
    """Of the 10,000 most frequent words' vectors as they are published, with no further alignment."""
    before, after = wvcore.load(old), wvcore.load(new)
    first, second = np.array([before[word] for word in after.words[:10_000]]), after.matrix[:10_000]
    return float((np.vecdot(first, second) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)).mean())


def report(work: Path) -> None:
    first, continued, full, reseeded = (
        json.loads(file.read_text()) if (file := work / f"{step}.json").exists() else None for step in STEPS
    )

    def share(label: str, part: float, whole: float) -> None:
        print(f"{label}: {part:.1f} s of {whole:.1f} s, {part / whole:.1%}")

    if first and continued:
        print(f"added: {continued['tokens'] / first['tokens'] - 1:.1%} of {first['tokens']:,} tokens")
        share("tokenizing, against the first run's", continued["seconds"]["tokenize"], first["seconds"]["tokenize"])
        share("the same in CPU time", continued["cpu"]["tokenize"], first["cpu"]["tokenize"])
    if continued and full:
        share("continued training, against a full one", continued["seconds"]["train"], full["seconds"]["train"])
        # A full run would tokenize and count everything too.
        whole = sum((first["seconds"] | full["seconds"]).values())
        share("all stages, against a full run's", sum(continued["seconds"].values()), whole)
        for name, score in full["scores"].items():
            print(
                f"{name}: {continued['scores'][name]:.3f} against {score:.3f}, {continued['scores'][name] - score:+.3f}"
            )
        means = [np.mean(list(one["scores"].values())) for one in (continued, full)]
        print(f"mean: {means[0]:.3f} against {means[1]:.3f}, {means[0] - means[1]:+.3f}")
    if full and reseeded:
        print(f"mean cosine between two seeds: {mean_cosine(full['version'], reseeded['version']):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of text files")
    parser.add_argument("--eval", nargs="+", required=True, help="similarity and analogy files")
    parser.add_argument("--work", type=Path, required=True, help="a new folder for the output")
    parser.add_argument("--steps", nargs="*", default=STEPS, choices=STEPS)
    parser.add_argument("--replay", type=float, default=0.1, help="the share of the old data that is trained on again")
    options = parser.parse_args()
    with SparkRunner() as runner:
        for step in options.steps:
            perform(step, options, runner)
    report(options.work)


if __name__ == "__main__":
    main()
