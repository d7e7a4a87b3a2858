"""What every section of the table uses: the inputs, both sides' runs, and the scorer."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import wvcore
from benchmarks.table import ours, peers
from benchmarks.table.corpora import Corpora
from benchmarks.table.processes import Crashed
from benchmarks.table.results import Results
from wvcore.analysis.evaluation.labelled import Scorer
from wvcore.analysis.evaluation.sets import read_set
from wvcore.core import Location

ANALOGY_CANDIDATES = 30_000


@dataclass(frozen=True)
class Row:
    job: str
    ours: float
    peer: str
    theirs: float
    remark: str = ""


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.threads = options, options.threads
        self.corpora = Corpora(options.work / "corpora", options.english, options.german)
        inputs = {name: str(getattr(options, name)) for name in ("english", "german", "threads")}
        self.results = Results(options.work / "results", inputs)
        binaries = {
            "pWord2Vec": (peers.pword2vec, options.pword2vec),
            "fastText": (peers.fasttext, options.fasttext),
            "ft-mod": (partial(peers.fasttext, mode="batched"), options.ft_mod),
            "Stanford": (peers.stanford, options.stanford),
        }
        self.peers = {"gensim": peers.gensim} | {name: partial(*pair) for name, pair in binaries.items() if pair[1]}
        self._compiled = False

    def peer(self, name: str, corpus: str, model: dict) -> dict:
        """Raises `Crashed` if it does, or did when it was measured."""

        def work(folder: Path) -> dict:
            try:
                return self.peers[name](self.corpora[corpus], model, self.threads, folder)
            except Crashed as error:
                print(error, file=sys.stderr)
                return {}

        result = self.results.measure(name, {"corpus": corpus} | model, work)
        if "seconds" not in result:
            raise Crashed(f"{name} crashed. To try again, delete {result['folder']}")
        return result

    def ours(self, interface: str, corpus: str, model: dict) -> dict:
        """The corpora `english` and `other` are the raw text as it was given."""
        raw = {"english": self.options.english, "other": self.options.german}.get(corpus)
        task = ours.Task(raw or self.corpora[corpus], model, self.threads, "unicode" if raw else "whitespace")
        return self.measure({"corpus": corpus, "through": interface} | model, partial(ours.INTERFACES[interface], task))

    def measure(self, subject: dict, work: Callable[[Path], dict]) -> dict:
        """Any measurement that wvcore is part of. Compiling the kernels, once for an installation, is left out."""

        def compiled_first(folder: Path) -> dict:
            if not self._compiled:
                ours.compile_kernels()
                self._compiled = True
            return work(folder)

        return self.results.measure("wvcore", subject, compiled_first)

    def side_by_side(self, job: str, work: Callable[[Path], list[Row]]) -> list[Row]:
        """For peers that are libraries, and share a process with wvcore."""
        measured = self.measure({"job": job}, lambda folder: {"rows": [vars(row) for row in work(folder)]})
        return [Row(**row) for row in measured["rows"]]

    def score(self, result: dict, sets: list[Path]) -> float:
        """The mean over the sets. Items with an unknown word are left out, also for a model with n-grams."""
        file = result["folder"] / "scores.json"
        known = json.loads(file.read_text()) if file.exists() else {}
        if missing := [name for name in map(str, sets) if name not in known]:
            model = wvcore.load(result["folder"] / result["vectors"]).model
            scorer = Scorer(wvcore.Vectors(replace(model, ngrams=None)), ANALOGY_CANDIDATES, False)
            known |= {name: scorer.score(read_set(Location.of(name)))["score"] for name in missing}
            file.write_text(json.dumps(known))
        if unscored := [name for name in sets if known[str(name)] is None]:
            sys.exit(f"{result['folder']} knows too few words of {unscored[0]}. Leave that set out, or add text.")
        return float(np.mean([known[str(name)] for name in sets]))

    def scores(self, mine: dict, theirs: dict) -> str:
        return "scores " + ", ".join(f"{self.score(one, self.options.sets):.3f}" for one in (mine, theirs))
