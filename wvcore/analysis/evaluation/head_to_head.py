"""Scoring a new version and earlier ones on the very same items, so that only the vectors differ."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wvcore.analysis.evaluation import next_item
from wvcore.analysis.evaluation.labelled import Scorer, mean_or_none, score_of
from wvcore.analysis.evaluation.prediction import HELD_OUT_SETS, score_held_out, sentence_hashes
from wvcore.analysis.evaluation.scoring import EvaluateStage
from wvcore.artifacts import Model
from wvcore.core import STAGE_MANIFEST, read_record
from wvcore.corpus.shards import CorpusStage, packs_listed
from wvcore.vectors import Vectors


class Duel(NamedTuple):
    before: float | None
    after: float | None
    items: int  # that both cover


class HeadToHead:
    """On the sets with these `names`, out of those that `evaluation` scores."""

    def __init__(self, new: Model, evaluation: EvaluateStage, names: Collection[str]) -> None:
        self._new, self._settings = Vectors(new), evaluation.settings
        self._sets = {name: labelled for name, labelled in evaluation.sets.items() if name in names}
        self._held_out = evaluation.held_out if set(names) & set(HELD_OUT_SETS) else None
        self._last_items = evaluation.last_items if next_item.NAME in names else None
        self._answers = self._answers_of(self._new)

    def against(self, earlier: Model) -> dict[str, Duel]:
        old, duels = Vectors(earlier), {}
        for name, before in self._answers_of(old).items():
            after, labelled = self._answers[name], self._sets[name]
            both = ~np.isnan(before + after)
            duels[name] = Duel(score_of(labelled, before, both), score_of(labelled, after, both), int(both.sum()))
        if self._held_out:
            packs, k, candidates = self._held_out.packs(), self._settings.k, self._settings.candidates
            among = _held_out_from_both(earlier, self._held_out)
            then = score_held_out(old, packs, k, candidates, among, self._new)
            for name, now in score_held_out(self._new, packs, k, candidates, among, old).items():
                duels[name] = Duel(then[name]["score"], now["score"], now["covered"])
        if self._last_items:
            cases = self._last_items.cases(_held_out_from_both(earlier, self._last_items.tested))
            before, after = (cases.hits(vectors, self._settings.k)[0] for vectors in (old, self._new))
            duels[next_item.NAME] = Duel(mean_or_none(before), mean_or_none(after), len(after))
        return duels

    def _answers_of(self, vectors: Vectors) -> dict[str, np.ndarray]:
        scorer = Scorer(vectors, self._settings.candidates, self._settings.match_case)
        return {name: scorer.answers(labelled) for name, labelled in self._sets.items()}


def _held_out_from_both(earlier: Model, held_out: CorpusStage) -> np.ndarray | None:
    """Hashes of those sentences. None if there are none, or if the earlier hold-out is gone.

    A document that has grown may be held out today, although the earlier model was trained on most of it.
    """
    with suppress(FileNotFoundError):
        for address in earlier.manifest.get("uses", {}).get("stages", []):
            stage = read_record(held_out.out / address / STAGE_MANIFEST, "stage")
            if stage["settings"].get("stage") == held_out.name:
                both = np.intersect1d(
                    sentence_hashes(packs_listed(held_out.out, stage)), sentence_hashes(held_out.packs())
                )
                return both if len(both) else None
    return None
