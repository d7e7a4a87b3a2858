"""A model's scores as plain numbers, by evaluation set. A set that it covers too little of has None."""

from collections.abc import Mapping

from wvcore.artifacts.model import Model
from wvcore.evaluation.labelled import Scorer
from wvcore.evaluation.sets import LabelledSet
from wvcore.settings.evaluation import EvaluationSettings
from wvcore.storage.records import Record
from wvcore.vectors import Vectors

Scores = dict[str, float | None]


def stored_scores(manifest: Record) -> Scores:
    return {name: result["score"] for name, result in (manifest.get("scores") or {}).items()}


def scores_on(model: Model, sets: Mapping[str, LabelledSet], settings: EvaluationSettings) -> Scores:
    """Measured now on `sets`, so that two models meet the same questions; any other score is the manifest's."""
    scorer = Scorer(Vectors(model), settings.candidates, settings.match_case)
    return stored_scores(model.manifest) | {name: scorer.score(labelled)["score"] for name, labelled in sets.items()}
