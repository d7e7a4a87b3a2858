"""Evaluation as stages of a run."""

from dataclasses import asdict
from typing import Any

from wvcore.evaluation.holdout import SplitStage
from wvcore.evaluation.labelled import Scorer
from wvcore.evaluation.prediction import score_held_out
from wvcore.evaluation.sets import read_sets
from wvcore.progress import log
from wvcore.runner import Runner
from wvcore.settings.evaluation import EvaluationSettings
from wvcore.shards.stages import CorpusStage
from wvcore.storage.location import Location
from wvcore.storage.records import Record, fingerprint
from wvcore.storage.stage import Stage
from wvcore.vectors import Vectors


def split_corpus(corpus: CorpusStage, settings: EvaluationSettings) -> tuple[CorpusStage, CorpusStage | None]:
    """(what to count and train on, the held-out part if there is one)."""
    if not settings.holdout:
        return corpus, None
    return SplitStage(corpus, settings.holdout, held_out=False), SplitStage(corpus, settings.holdout, held_out=True)


class EvaluateStage(Stage):
    """Scores `trained.model()`. The named files are read at once, so a bad one stops a run before any work."""

    needs_cluster = False

    def __init__(
        self, name: str, out: Location, trained: Stage, held_out: CorpusStage | None, settings: EvaluationSettings
    ) -> None:
        self._trained: Any = trained
        self._held_out, self._settings = held_out, settings
        self._sets = read_sets(settings.files, settings.encoding)
        contents = {set_name: fingerprint(asdict(labelled)) for set_name, labelled in self._sets.items()}
        decided_by = settings.model_dump(exclude={"files", "encoding"}) | {"sets": contents}
        super().__init__(name, out, "evaluation", [trained, *([held_out] if held_out else [])], decided_by)

    def build(self, runner: Runner) -> Record:
        vectors, settings = Vectors(self._trained.model()), self._settings
        scorer = Scorer(vectors, settings.candidates, settings.match_case)
        scores = {name: scorer.score(labelled) for name, labelled in self._sets.items()}
        if self._held_out:
            scores |= score_held_out(vectors, self._held_out.packs(), settings.k, settings.candidates)
        for name, result in scores.items():
            if result["score"] is None:
                message = "%s: %s has no score, since the model covers %d of its %d items."
                log.warning(message, self.name, name, result["covered"], result["total"])
        return {"scores": scores}
