"""The stage that scores a run's model."""

from dataclasses import asdict

from wvcore.analysis.evaluation import next_item
from wvcore.analysis.evaluation.labelled import Scorer
from wvcore.analysis.evaluation.prediction import HELD_OUT_SETS, score_held_out
from wvcore.analysis.evaluation.sets import read_sets
from wvcore.analysis.evaluation.settings import EvaluationSettings
from wvcore.core import Record, Runner, Stage, fingerprint, log
from wvcore.corpus.shards import CorpusStage
from wvcore.training.train_stage import TrainStage
from wvcore.vectors import Vectors


class EvaluateStage(Stage):
    """Scores `trained.model()`. The named files are read at once, so a bad one stops a run before any work."""

    algorithm_version = 1
    needs_cluster = False

    def __init__(
        self,
        trained: TrainStage,
        held_out: CorpusStage | None,
        last_items: next_item.NextItemTask | None,
        settings: EvaluationSettings,
    ) -> None:
        self._trained, self.held_out, self.last_items, self.settings = trained, held_out, last_items, settings
        self.sets = read_sets(settings.files, settings.encoding)
        contents = {set_name: fingerprint(asdict(labelled)) for set_name, labelled in self.sets.items()}
        decided_by = (
            settings.keyed("files", "encoding") | {"sets": contents} | ({"lines": "distinct"} if held_out else {})
        )
        sources: list[Stage] = [trained, held_out] if held_out else [trained]
        sources += last_items.stages if last_items else []
        super().__init__(f"evaluate:{trained.request.name}", trained.out, "evaluation", sources, decided_by)

    @property
    def names(self) -> list[str]:
        """Of all the scores."""
        return [*self.sets, *HELD_OUT_SETS * bool(self.held_out), *[next_item.NAME] * bool(self.last_items)]

    def build(self, runner: Runner) -> Record:
        return {"scores": self.scores(Vectors(self._trained.model()))}

    def scores(self, vectors: Vectors) -> Record:
        settings = self.settings
        scorer = Scorer(vectors, settings.candidates, settings.match_case)
        scores = {name: scorer.score(labelled) for name, labelled in self.sets.items()}
        if self.held_out:
            scores |= score_held_out(vectors, self.held_out.packs(), settings.k, settings.candidates)
        if self.last_items:
            scores[next_item.NAME] = self.last_items.score(vectors, settings.k)
        for name, result in scores.items():
            if result["score"] is None:
                message = "%s: %s has no score, since the model covers %d of its %d items."
                log.warning(message, self.name, name, result["covered"], result["total"])
        return scores
