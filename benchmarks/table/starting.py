"""What it costs to start."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table.bench import Bench, Row
from benchmarks.table.ours import WV
from benchmarks.table.processes import run
from jobs.spark.session import launch_environment


def rows(bench: Bench) -> Iterator[Row]:
    def bare(folder: Path) -> dict:
        variables = launch_environment({"spark.master": "local"}, folder)
        script = Path(__file__).with_name("bare_start.py")
        return run(["env", *map("=".join, variables.items()), sys.executable, "-P", script, bench.threads], folder)

    def helping(folder: Path) -> list[Row]:
        ours, theirs = (
            min(run(command, folder)["seconds"] for _ in range(3))
            for command in ([WV, "--help"], [sys.executable, "-c", "import gensim.models"])
        )
        return [Row("`wv --help`", ours, "importing gensim", theirs)]

    # Ours goes first, so that neither pays for making Prefect's database.
    bench.ours("flow", "small", {"kind": "sgns"})
    tiny, floor = (
        bench.ours("wv run", "small", {"kind": "sgns"}),
        bench.results.measure("Prefect", {"job": "bare"}, bare),
    )
    yield Row("`sgns`, 100 KB, defaults: wv run", tiny["seconds"], "empty Prefect and Spark tasks", floor["seconds"])
    yield from bench.side_by_side("help", helping)
