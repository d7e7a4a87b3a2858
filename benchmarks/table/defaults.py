"""Each model's default vectors beside its peers', by kind of task.

wvcore runs as `wv run`. A peer gets text that was tokenized for it.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import wvcore
from benchmarks.table import page
from benchmarks.table.bench import Bench
from benchmarks.table.corpora import NAMES
from wvcore.analysis.comparison import Pairing, spread

_KINDS = ["sgns", "cbow", "fasttext", "glove", "svd"]
_CORPORA = ["million", "base", "full", "german"]
_RAW = {"full": "english", "german": "other"}
_SKIPGRAM = "gensim skip-gram"
_FREQUENT_WORDS, _RARE_COUNT, _COMPARED_WORDS = 1000, 10, 10_000


def _tasks(folder: Path) -> dict[str, list[Path]]:
    return {task.name: sorted(task.iterdir()) for task in sorted(folder.iterdir())}


def _peers(bench: Bench, corpus: str) -> dict[str, dict]:
    results = {_SKIPGRAM: bench.peer("gensim", corpus, {"kind": "sgns"})}
    if "fastText" in bench.peers and corpus != "full":  # there it takes over half an hour
        for mode in "skipgram", "cbow":
            results[f"fastText `{mode}`"] = bench.peer("fastText", corpus, {"kind": "fasttext", "architecture": mode})
    return results


def _by_task(bench: Bench, result: dict, tasks: dict[str, list[Path]]) -> np.ndarray:
    return np.array([bench.score(result, sets) for sets in tasks.values()])


def _lines(bench: Bench, corpus: str, tasks: dict[str, list[Path]]) -> Iterator[list[str]]:
    """`fasttext` is compared with the best of the peers, and the other models with gensim's skip-gram."""

    def cells(name: str, result: dict) -> list[str]:
        scores = _by_task(bench, result, tasks)
        return [name, page.figure(result["seconds"]), *(f"{score:.3f}" for score in [*scores, scores.mean()])]

    ours = {kind: bench.ours("wv run", _RAW.get(corpus, corpus), {"kind": kind}) for kind in _KINDS}
    peers = _peers(bench, corpus)
    means = {name: _by_task(bench, result, tasks).mean() for name, result in peers.items()}
    yield from ([*cells(name, result), "", ""] for name, result in peers.items())
    for kind, mine in ours.items():
        peer = max(means, key=means.get) if kind == "fasttext" else _SKIPGRAM
        files = [file for sets in tasks.values() for file in sets]
        gap, worst = min((bench.score(mine, [file]) - bench.score(peers[peer], [file]), file.stem) for file in files)
        gain = _by_task(bench, mine, tasks).mean() / means[peer] - 1
        yield [*cells(f"`{kind}`", mine), f"{gain:+.0%}", f"{gap:+.3f} {worst}"]


def tables(bench: Bench) -> str:
    options, parts = bench.options, []
    for corpus in _CORPORA:
        if folder := options.german and options.german_tasks if corpus == "german" else options.tasks:
            heads = [NAMES[corpus], "s", *(tasks := _tasks(folder)), "Mean", "Gain", "Worst set"]
            parts.append(page.table(heads, list(_lines(bench, corpus, tasks))))
    return "\n\n".join(parts)


def steadiness(bench: Bench) -> str:
    """How many of frequent words' neighbours are rare, and how well two seeds agree."""

    def trained(corpus: str, kind: str, seed: int) -> wvcore.Vectors:
        result = bench.ours("Python", corpus, {"kind": kind, "seed": seed})
        return wvcore.load(result["folder"] / result["vectors"])

    lines = []
    for kind in _KINDS:
        model = trained("three", kind, 1).model
        pairing = Pairing.of(model, model)
        rare = np.mean(
            model.counts[pairing.neighbors(spread(0, _FREQUENT_WORDS, _FREQUENT_WORDS), 10)[0]] < _RARE_COUNT
        )
        pairing = Pairing.of(*(trained("short", kind, seed).model for seed in (1, 2)), _COMPARED_WORDS)
        cosine = pairing.cosines(np.arange(len(pairing)), pairing.rotation()).mean()
        lines.append([f"`{kind}`", f"{rare:.0%}", f"{cosine:.3f}"])
    return page.table(["Model", "Rare neighbours", "Two seeds"], lines)


def points(bench: Bench) -> Iterator[page.Point]:
    def point(label: str, result: dict) -> tuple[str, float, float]:
        return label, result["seconds"], float(_by_task(bench, result, _tasks(bench.options.tasks)).mean())

    yield from (
        page.Point(*point(name.replace("`", ""), result), False) for name, result in _peers(bench, "base").items()
    )
    yield from (page.Point(*point(kind, bench.ours("wv run", "base", {"kind": kind})), True) for kind in _KINDS)
