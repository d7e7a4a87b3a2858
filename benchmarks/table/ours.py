"""wvcore's side: a model through each interface, as a whole process. Each returns what a peer does."""

import json
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import wvcore
from benchmarks.table.processes import run
from pipelines.flows.orchestrator import own_server

WV = Path(sys.executable).with_name("wv")
_SHORT_SECONDS = 8


@dataclass(frozen=True)
class Task:
    corpus: Path
    model: dict
    threads: int
    tokenizer: str


def compile_kernels() -> None:
    lines = [[f"word{line * place % 50}" for place in range(20)] for line in range(200)]
    for kind in "sgns", "cbow", "fasttext", "glove", "svd":
        wvcore.train(map(" ".join, lines), kind, dim=8)


def _wv(task: Task, folder: Path, *command: str, **options) -> dict:
    keys = {f"models.model.{key}": value for key, value in task.model.items()}
    keys |= {"threads": task.threads, "tokenizer.kind": task.tokenizer}
    flags = [f"--set={key}={json.dumps(value)}" for key, value in keys.items()]
    whole = run([WV, *command, "--input", task.corpus, "--out", "out", *flags], folder, **options)
    # Models alone are kept: a count table may take gigabytes.
    for stage in json.loads((folder / "printed").read_text())["stages"]:
        whole.setdefault("stages", {})[stage["name"]] = stage["seconds"]
    for table in (folder / "out").glob("cooccurrence/*/*.parquet"):
        table.unlink()
    return whole | {"vectors": "out/models/model"}


def command(task: Task, folder: Path) -> dict:
    return _wv(task, folder, "run", "--json")


def flow(task: Task, folder: Path) -> dict:
    with own_server() as address:
        return _wv(task, folder, "run", "--json", env=os.environ | {"PREFECT_API_URL": address})


def submit(task: Task, folder: Path) -> dict:
    # Spark would take the commas in `folder` as separators.
    with tempfile.TemporaryDirectory() as package:
        return _wv(task, folder, "submit", "--run", "--to", package)


def python(task: Task, folder: Path, *flags: str) -> dict:
    settings = task.model | {"threads": task.threads, "tokenizer": {"kind": task.tokenizer}}
    script = Path(__file__).with_name("our_run.py")
    whole = run([sys.executable, "-P", script, task.corpus, json.dumps(settings), *flags], folder)
    return whole | {"training": float((folder / "printed").read_text()), "vectors": "model"}


def training(task: Task, folder: Path) -> dict:
    """With the kernels already loaded. A short time is the median of three."""
    first = python(task, folder, "warm")
    more = [python(task, folder, "warm") for _ in range(2 * (first["training"] < _SHORT_SECONDS))]
    return first | {"training": statistics.median(one["training"] for one in (first, *more))}


INTERFACES = {"wv run": command, "flow": flow, "spark-submit": submit, "Python": python, "training": training}
