"""The checks that a version must pass to be promoted."""

from collections.abc import Iterator

import numpy as np

from wvcore.analysis.comparison import Pairing, spread
from wvcore.analysis.evaluation.labelled import scores_on
from wvcore.analysis.evaluation.sets import read_sets
from wvcore.artifacts import read_manifest, read_model, stored_scores
from wvcore.artifacts.files import Scores
from wvcore.core import Location, Record, UserError, log
from wvcore.release.attachments import require_models
from wvcore.release.settings import ReleaseSections

# Losing more of the tokens or words than this, with no setting changed, suggests that input went missing.
COLLAPSE = 0.5
_COMPARED_WORDS = 10_000
_QUERIES = 1000
_NEIGHBORS = 10
_HELD_OUT_SETS = ["holdout_hit_rate", "holdout_auc"]


class Gates:
    """Those of one model. `sets` names the evaluation files that the run scores."""

    def __init__(self, run: ReleaseSections, name: str, sets: list[str]) -> None:
        require_models(run, "gates.models", list(run.gates.models))
        self._name, self._limits, self._evaluation = name, run.gates.limits(name), run.evaluation
        self._sets = sets + (_HELD_OUT_SETS if run.evaluation.holdout else [])
        self._floors, self._drops = self._by_set("min_score"), self._by_set("max_score_drop")

    def _by_set(self, gate: str) -> dict[str, float]:
        limit = getattr(self._limits, gate)
        if limit is None:
            return {}
        if not self._sets:
            raise UserError(f"gates.{gate} needs scores. Set evaluation.files or evaluation.holdout.")
        limits = limit if isinstance(limit, dict) else dict.fromkeys(self._sets, limit)
        if unknown := [name for name in limits if name not in self._sets]:
            raise UserError(f"gates.{gate} names {unknown[0]!r}, which is not scored. Use: {', '.join(self._sets)}.")
        return limits

    def failures(self, version: Location, promoted: Location | None, unattended: bool) -> list[str]:
        """Why `version` must not replace `promoted`; nothing if it may."""
        manifest = read_manifest(version)
        scores = stored_scores(manifest)
        failures = list(self._low_scores(scores))
        if promoted is not None:
            failures += self._score_drops(scores, promoted)
            failures += self._shrinkage(manifest, read_manifest(promoted), unattended)
            failures += self._drift(version, promoted)
        return failures

    def _low_scores(self, scores: Scores) -> Iterator[str]:
        for name, floor in self._floors.items():
            if (score := scores.get(name)) is None:
                yield f"{name} has no score, and gates.min_score needs {floor:g}"
            elif score < floor:
                yield f"{name} scores {score:.4f}, below gates.min_score = {floor:g}"

    def _score_drops(self, scores: Scores, promoted: Location) -> Iterator[str]:
        if not self._drops:
            return
        sets = read_sets(self._evaluation.files, self._evaluation.encoding)
        gated = {name: labelled for name, labelled in sets.items() if name in self._drops}
        earlier = scores_on(read_model(promoted), gated, self._evaluation)
        for name, limit in self._drops.items():
            before, score = earlier.get(name), scores.get(name)
            if before is None:
                log.warning("%s: %s has no %s score to compare with.", self._name, promoted.name, name)
            elif score is None:
                yield f"{name} has no score, and had {before:.4f} in {promoted.name} (gates.max_score_drop)"
            elif before - score > limit:
                yield f"{name} fell from {before:.4f} to {score:.4f}, more than gates.max_score_drop = {limit:g}"

    def _shrinkage(self, new: Record, old: Record, unattended: bool) -> Iterator[str]:
        sizes = {
            "max_token_drop": ("tokens", old.get("corpus", {}).get("tokens"), new["corpus"]["tokens"]),
            "max_vocabulary_drop": ("words", old["words"], new["words"]),
        }
        for gate, (unit, before, after) in sizes.items():
            limit = getattr(self._limits, gate)
            if not before:
                if limit is not None:
                    log.warning("%s: %s has no count of %s to compare with.", self._name, old["version"], unit)
                continue
            drop = (before - after) / before
            fell = f"{unit} fell by {drop:.1%}, from {before:,} to {after:,}"
            if limit is not None and drop > limit:
                yield f"{fell}, more than gates.{gate} = {limit:g}"
            elif limit is None and drop > COLLAPSE and old.get("text_settings") == new["text_settings"]:
                if unattended:
                    yield f"{fell}, with the same settings (set gates.{gate} = 1 to allow that)"
                else:
                    log.warning("%s: %s. If input is missing, `wv promote` rolls back.", self._name, fell)

    def _drift(self, version: Location, promoted: Location) -> Iterator[str]:
        least_overlap, least_cosine = self._limits.min_neighbor_overlap, self._limits.min_cosine
        if least_overlap is None and least_cosine is None:
            return
        pairing = Pairing.of(read_model(promoted), read_model(version), _COMPARED_WORDS)
        if least_overlap is not None:
            overlap = pairing.overlaps(spread(0, len(pairing), _QUERIES), _NEIGHBORS).mean() if len(pairing) > 1 else 0
            if overlap < least_overlap:
                yield f"neighbour overlap is {overlap:.3f}, below gates.min_neighbor_overlap = {least_overlap:g}"
        if least_cosine is not None:
            if not len(pairing) or pairing.old.matrix.shape[1] != pairing.new.matrix.shape[1]:
                yield f"it shares no word or not the dim with {promoted.name}, so gates.min_cosine cannot be met"
            elif (cosine := pairing.cosines(np.arange(len(pairing))).mean()) < least_cosine:
                yield f"mean cosine with {promoted.name} is {cosine:.3f}, below gates.min_cosine = {least_cosine:g}"
