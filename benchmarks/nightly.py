"""A month of nights: models that go on from their own last version, beside full retrains of the same text.

Each night brings text worth 2% of the first night's corpus. It arrives as a new file, is appended to the one file, or
comes as a new file while the oldest is deleted. The default gates are on, so a held-back night is a false alarm.
Runs are in process. On every fifth night the text is also trained from scratch.
"""

import argparse
import json
import logging
import shutil
import time
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

import wvcore
from wvcore.analysis.evaluation.labelled import Scorer, ranks, spearman
from wvcore.analysis.evaluation.sets import SimilaritySet, read_sets
from wvcore.core import LocalRunner, log
from wvcore.models.registry import KINDS
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings
from wvcore.run.summary import Summary

PATTERNS = ["files", "appends", "sliding"]
CONTINUING = [kind for kind, settings in KINDS.items() if "init_from" in settings.model_fields]
FIRST_PARTS = 50  # so each part is 2% of the first night's text


def read_lines(files: list[str]) -> list[str]:
    return [line + "\n" for file in files for line in pa.input_stream(file).read().decode().splitlines()]


def cut(lines: list[str], parts: int, words_each: int) -> list[str]:
    ends = np.cumsum([len(line.split()) for line in lines])
    if ends[-1] < parts * words_each:
        raise SystemExit(f"This needs {parts * words_each:,} words, and the corpus has {ends[-1]:,}.")
    bounds = np.searchsorted(ends, np.arange(parts + 1) * words_each, "right")
    return ["".join(lines[start:stop]) for start, stop in pairwise(bounds)]


def run(table: dict) -> tuple[Summary, np.ndarray]:
    """(the summary, [seconds of training, seconds of the whole run])."""
    started, settings = time.perf_counter(), run_settings(table)
    summary = Run(settings, LocalRunner(settings.threads)).complete()
    training = sum(stage.seconds for stage in summary.stages if stage.name.startswith("train:"))
    return summary, np.array([training, time.perf_counter() - started])


@dataclass
class Comparison:
    """The promoted model of one night against a retrain."""

    night: int
    gaps: dict[str, float]  # by set
    new_pairs: int  # rated pairs, from all sets, with a word that the first night lacked
    new_pair_gap: float | None
    norm_ratios: dict[str, float]

    @property
    def mean_gap(self) -> float:
        return float(np.mean(list(self.gaps.values())))


def compare(
    night: int, ours: wvcore.Vectors, retrained: wvcore.Vectors, first_words: set[str], sets: dict
) -> Comparison:
    scorers = [Scorer(vectors, 30_000, match_case=False) for vectors in (ours, retrained)]
    gaps = {name: scorers[0].score(one)["score"] - scorers[1].score(one)["score"] for name, one in sets.items()}
    known, pairs, ratings = set(retrained.words), [], []
    for one in (one for one in sets.values() if type(one) is SimilaritySet):
        for pair, rating in zip(one.pairs, ranks(np.array(one.ratings)) / len(one.pairs), strict=True):
            if (words := set(map(str.lower, pair))) <= known and words - first_words:
                pairs.append(pair)
                ratings.append(rating)
    pooled = SimilaritySet(pairs, ratings)
    scores = [spearman(scorer.answers(pooled), np.array(ratings)) if pairs else None for scorer in scorers]

    is_new, at = np.array([word not in first_words for word in retrained.words]), np.arange(len(retrained))
    bands = {"frequent": at < len(at) // 20, "rare": (at >= len(at) // 2) & ~is_new, "new": is_new}
    lengths = [np.linalg.norm(vectors.matrix, axis=1) for vectors in (ours, retrained)]
    ratios = {
        name: float(lengths[0][band].mean() / lengths[1][band].mean()) for name, band in bands.items() if band.any()
    }
    return Comparison(night, gaps, len(pairs), None if None in scores else scores[0] - scores[1], ratios)


@dataclass
class Month:
    methods: list[str] = field(default_factory=list)  # by night
    false_alarms: list[str] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    cost: list[float] = field(default_factory=list)  # against a retrain each night: of training, of the whole run


class Nights:
    """`table` is the run file, less its input, output and model. `model` holds further settings of the model."""

    def __init__(self, work: Path, parts: list[str], sets: dict, table: dict, model: dict, every: int = 5) -> None:
        self._work, self._parts, self._sets, self._table, self._model = work, parts, sets, table, model
        self._every, self._retrains = every, {}

    def month(self, kind: str, pattern: str) -> Month:
        folder, month, seconds = self._work / f"{kind}-{pattern}", Month(), []
        own = folder / "out/models" / kind
        for night in range(len(self._parts) - FIRST_PARTS + 1):
            self._deliver(folder / "data", pattern, night)
            summary, spent = self._run(folder, kind, {"init_from": str(own)})
            outcome = summary.outcomes[kind]
            if night == 0:
                first_words, retrain_seconds = set(wvcore.load(own).words), {0: spent}
                continue
            seconds.append(spent)
            month.methods.append(outcome.manifest["training"]["method"])
            month.false_alarms += [f"night {night}: {reason}" for reason in outcome.held_back_for]
            if night % self._every == 0:
                retrained, retrain_seconds[night] = self._retrain(folder / "data", kind, pattern == "sliding", night)
                ours = wvcore.load(str(outcome.version))
                month.comparisons.append(compare(night, ours, retrained, first_words, self._sets))
        del retrain_seconds[0]  # it may have compiled the kernels
        nights, measured = np.arange(1, len(seconds) + 1), np.array(list(retrain_seconds.values()))
        retrains = [np.interp(nights, list(retrain_seconds), column).sum() for column in measured.T]
        month.cost = (np.sum(seconds, axis=0) / retrains).tolist()
        return month

    def _deliver(self, data: Path, pattern: str, night: int) -> None:
        data.mkdir(parents=True, exist_ok=True)
        for part in range(FIRST_PARTS) if night == 0 else [FIRST_PARTS + night - 1]:
            with (data / ("all.txt" if pattern == "appends" else f"{part:03}.txt")).open("a") as file:
                file.write(self._parts[part])
        if pattern == "sliding" and night:
            (data / f"{night - 1:03}.txt").unlink()

    def _run(self, folder: Path, kind: str, model: dict) -> tuple[Summary, np.ndarray]:
        places = {"out": str(folder / "out"), "corpus": {"input": str(folder / "data")}}
        return run(self._table | places | {"models": {kind: self._model | model}, "retention": {"keep": 1}})

    def _retrain(self, data: Path, kind: str, sliding: bool, night: int) -> tuple[wvcore.Vectors, np.ndarray]:
        """New files and appends make the same text, so they share these."""
        if (key := (kind, sliding, night)) not in self._retrains:
            folder = self._work / f"{kind}-{'sliding' if sliding else 'growing'}-retrained"
            shutil.rmtree(folder / "data", ignore_errors=True)
            shutil.copytree(data, folder / "data")
            summary, seconds = self._run(folder, kind, {})
            self._retrains[key] = wvcore.load(str(summary.outcomes[kind].version)), seconds
        return self._retrains[key]


def show(kind: str, pattern: str, month: Month) -> None:
    print(f"{kind}, {pattern}: {month.methods.count('retrain')} retrains, {len(month.false_alarms)} false alarms")
    print(f"  cost against retraining each night: {month.cost[0]:.0%} of the training, {month.cost[1]:.0%} of the runs")
    for one in month.comparisons:
        worst = min(one.gaps, key=one.gaps.get)
        new = "-" if one.new_pair_gap is None else f"{one.new_pair_gap:+.3f}"
        norms = ", ".join(f"{band} {ratio:.2f}" for band, ratio in one.norm_ratios.items())
        scores = f"mean {one.mean_gap:+.3f}, worst {one.gaps[worst]:+.3f} ({worst}), {one.new_pairs} new pairs {new}"
        print(f"  night {one.night:2} ({month.methods[one.night - 1]}): {scores}; norms {norms}")
    print("".join(f"  {alarm}\n" for alarm in month.false_alarms), end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", help="text files, which may be compressed")
    parser.add_argument("--eval", nargs="+", required=True, help="labelled sets")
    parser.add_argument("--work", type=Path, required=True, help="a new folder for the output")
    parser.add_argument("--words", type=int, default=4_000_000, help="on the first night")
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--kinds", nargs="+", default=CONTINUING, choices=CONTINUING)
    parser.add_argument("--patterns", nargs="+", default=PATTERNS, choices=PATTERNS)
    parser.add_argument("--table", type=json.loads, default={}, help="further sections of the run file, as JSON")
    options = parser.parse_args()
    options.work.mkdir(parents=True)
    log.setLevel(logging.ERROR)
    parts = cut(read_lines(options.corpus), FIRST_PARTS + options.nights, options.words // FIRST_PARTS)
    nights = Nights(options.work, parts, read_sets(options.eval), options.table, {})
    for kind in options.kinds:
        for pattern in options.patterns:
            show(kind, pattern, month := nights.month(kind, pattern))
            (options.work / f"{kind}-{pattern}.json").write_text(json.dumps(asdict(month)))


if __name__ == "__main__":
    main()
