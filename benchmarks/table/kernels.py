"""How near each kernel comes to the processor's limits, with and without AVX-512."""

import json
import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.table import page
from benchmarks.table.bench import Bench
from benchmarks.table.processes import run
from benchmarks.table.training import AS_PEERS, USUAL

_TARGETS = {"host": {}, "haswell": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}}
_MODELS = {kind: model | AS_PEERS[kind] for kind, model in USUAL.items()} | {"svd": {"kind": "svd"}}


def _probe(bench: Bench, target: str, folder: Path) -> dict:
    variables = os.environ | _TARGETS[target] | {"PYTHONPATH": str(Path(__file__).parents[2])}
    arguments = [bench.corpora["base"], json.dumps(_MODELS), *([bench.corpora["full"]] if target == "host" else [])]
    run([sys.executable, "-m", "benchmarks.table.probes", *arguments], folder, env=variables)
    return json.loads((folder / "printed").read_text())


def table(bench: Bench) -> str:
    host, haswell = (bench.measure({"kernels": target}, partial(_probe, bench, target)) for target in _TARGETS)
    lines = []
    for kind in _MODELS:
        one, other = host[kind], haswell[kind]
        times = f"{one['nanoseconds']:.0f}", f"{other['nanoseconds']:.0f}"
        adds = [f"{side[kind]['adds'] / side['peak']:.0%} of {side['peak']:.0f}" for side in (host, haswell)]
        locked = [f"{share:.1%}" for share in one.get("locked", [])]
        lines.append([f"`{kind}`", times[0], adds[0], f"{one['memory']:.0%}", times[1], adds[1], "; ".join(locked)])
    heads = [
        "Kernel",
        "ns",
        "Multiply-adds",
        "Memory",
        "ns for Haswell",
        "Its multiply-adds",
        "Lock: as above; defaults on all",
    ]
    return page.table(heads, lines)
