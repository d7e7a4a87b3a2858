"""Other trainers, each run as a whole process in a folder of its own.

Each takes a model's settings under wvcore's names, leaves those not given at its own defaults, and returns
`seconds`, `peak`, the file of `vectors` and, where it can be told apart, the seconds of `training` alone.
For a binary, that is its time less that of a run of no epochs, which only sets up and saves.
"""

import json
import sys
from pathlib import Path

from benchmarks.table.processes import Crashed, run


def _renamed(model: dict, **names: str) -> dict:
    return {theirs: model[ours] for ours, theirs in names.items() if ours in model}


def _flags(options: dict) -> list:
    return [part for name, value in options.items() for part in (f"-{name}", value)]


def gensim(corpus: Path, model: dict, threads: int, folder: Path) -> dict:
    names = {"dim": "vector_size", "negatives": "negative", "learning_rate": "alpha"}
    options = _renamed(model, window="window", epochs="epochs", sample="sample", **names)
    options |= {"sg": int(model["kind"] == "sgns"), "workers": threads}
    if model.get("loss") == "hierarchical":
        options |= {"hs": 1, "negative": 0}
    whole = run([sys.executable, "-P", Path(__file__).with_name("gensim_run.py"), corpus, json.dumps(options)], folder)
    return whole | {"training": float((folder / "printed").read_text()), "vectors": "vectors.bin"}


def pword2vec(binary: Path, corpus: Path, model: dict, threads: int, folder: Path) -> dict:
    names = {"dim": "size", "negatives": "negative", "epochs": "iter", "learning_rate": "alpha"}
    options = _renamed(model, window="window", sample="sample", **names)
    options |= {"threads": threads, "batch-size": 2 * model["window"] + 1, "binary": 1}
    command = [binary, "-train", corpus, "-output", "vectors.bin", *_flags(options)]
    try:
        whole = run(command, folder)
    except Crashed:
        # It reads past its copy of some corpora. This makes it read the file in each epoch instead.
        whole = run([*command, "-disk"], folder) | {"remark": "its `-disk` mode"}
    return whole | {"vectors": "vectors.bin"}


def fasttext(binary: Path, corpus: Path, model: dict, threads: int, folder: Path, **more: str) -> dict:
    options = _renamed(model, dim="dim", window="ws", negatives="neg", epochs="epoch", learning_rate="lr", sample="t")
    options |= {"thread": threads, **more}
    command = [binary, model.get("architecture", "skipgram"), "-input", corpus, "-output", "vectors"]
    idle = run([*command, *_flags(options | {"epoch": 0})], folder)["seconds"]
    (folder / "vectors.bin").unlink(missing_ok=True)
    whole = run([*command, *_flags(options)], folder)
    (folder / "vectors.bin").unlink(missing_ok=True)
    return whole | {"training": whole["seconds"] - idle, "vectors": "vectors.vec"}


def stanford(tools: Path, corpus: Path, model: dict, threads: int, folder: Path) -> dict:
    """Its defaults are those of its demo.sh. `counting` is the seconds of cooccur and shuffle."""
    model = {"dim": 50, "window": 15, "x_max": 10, "epochs": 15} | model
    options = _renamed(model, dim="vector-size", x_max="x-max", epochs="iter", learning_rate="eta")
    options |= {"input-file": "shuffled", "vocab-file": "words", "save-file": "vectors", "threads": threads}
    counting = {"memory": 4, "vocab-file": "words", "window-size": model["window"]}
    steps = [
        run([tools / "vocab_count", "-min-count", 5], folder, corpus, "words"),
        run([tools / "cooccur", *_flags(counting)], folder, corpus, "cells"),
        run([tools / "shuffle", "-memory", 4], folder, folder / "cells", "shuffled"),
        run([tools / "glove", *_flags(options)], folder),
    ]
    idle = run([tools / "glove", *_flags(options | {"iter": 0, "save-file": "untrained"})], folder)["seconds"]
    cells = (folder / "cells").stat().st_size // 16
    for name in "cells", "shuffled", "untrained.txt":
        (folder / name).unlink()
    seconds = [step["seconds"] for step in steps]
    parts = {"counting": seconds[1] + seconds[2], "training": seconds[3] - idle, "cells": cells}
    return {"seconds": sum(seconds), "peak": max(step["peak"] for step in steps), "vectors": "vectors.txt"} | parts
