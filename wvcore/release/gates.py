"""The checks that a version must pass to be promoted.

A limit that is set applies whatever the settings. A default one applies while those that would explain a change are
the same. The first retrain by a release that trains differently is not compared with the earlier vectors.
"""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from wvcore.analysis.comparison import Pairing, spread
from wvcore.analysis.evaluation.head_to_head import Duel, HeadToHead
from wvcore.analysis.evaluation.scoring import EvaluateStage
from wvcore.artifacts import Versions, read_manifest, read_model, stored_scores
from wvcore.artifacts.files import Scores
from wvcore.artifacts.verification import faults_of, verified
from wvcore.core import VERSION_MANIFEST, Location, Record, UserError, log
from wvcore.core.records import as_dataclass
from wvcore.corpus.shards import Pack, pack_location
from wvcore.corpus.shards.profile import TextProfile, profile_of
from wvcore.release.attachments import require_models
from wvcore.release.settings import ReleaseSections
from wvcore.training.request import TEXT_SECTIONS, changed_settings

_DEFAULTS = {"max_token_drop": 0.5, "max_vocabulary_drop": 0.5, "max_repetition_rise": 0.1, "max_association_drop": 0.7}
_FIRST_ALGORITHM = 2  # of every kind in 0.1.0, whose manifests do not record it
_COMPARED_WORDS = 10_000
_QUERIES = 1000
_NEIGHBORS = 10


def default_score_drop(score: float, items: int, kind: str) -> float:
    """A margin, plus about three standard errors of the difference between two trainings' scores on that many items."""
    if kind in ("search", "next item"):  # a good score may be as low as 0.05
        return round(0.15 * score + 2 * (score * (1 - score) / items) ** 0.5, 3)
    return round(0.03 + 4 * (1 - score**2) / items**0.5, 2)


def last_retrain(manifest: Record) -> str | None:
    """The version that an update's line of updates began with."""
    return ((manifest.get("training") or {}).get("continued") or {}).get("retrain")


def _baselines(promoted: Location) -> list[Location]:
    """The promoted version and, so that slow drift shows, its last full retrain or a later choice of a person's."""
    if (retrain := last_retrain(read_manifest(promoted))) is None:
        return [promoted]
    chosen = (one.version for one in Versions(promoted.parent).decisions() if one.by == "hand")
    anchor = promoted.parent / max([retrain, *(name for name in chosen if name <= promoted.name)])
    if anchor == promoted or not (anchor / VERSION_MANIFEST).exists():
        return [promoted]
    if faults := faults_of(anchor):
        log.warning("%s is damaged (%s), so slow drift from it cannot be seen.", anchor, faults[0])
    return [promoted] if faults else [promoted, anchor]


def _reads_the_same_text(new: Record, old: Record) -> bool:
    """By the settings. Two lists of inputs that share a name count as one, since a shell's glob makes such lists."""
    if old.get("text_settings") == new["text_settings"]:
        return True
    changed = changed_settings(new, old)
    if changed is None or any(name.partition(".")[0] in TEXT_SECTIONS for name in changed):
        return False
    return not set(old.get("inputs", [])).isdisjoint(new["inputs"])


def _is_upgrade(new: Record, promoted: Location) -> bool:
    """Whether `new` is a retrain by a newer algorithm than the promoted version's. Not so after a rollback from one."""
    old = read_manifest(promoted)
    now, then = (manifest.get("algorithm_version", _FIRST_ALGORITHM) for manifest in (new, old))
    if new["kind"] != old["kind"] or "settings" not in old or now <= then or new["training"]["method"] != "retrain":
        return False
    left = (promoted.parent / one.version for one in Versions(promoted.parent).decisions() if one.promoted)
    kept = (read_manifest(version) for version in left if (version / VERSION_MANIFEST).exists())
    return not any(manifest.get("algorithm_version") == now for manifest in kept)


def _with_profile(version: Location) -> Record:
    """Its manifest. Versions of 0.1.0 store no profile of their text, but their packs may still be there."""
    manifest = read_manifest(version)
    if "text" in manifest or manifest["files"].keys() & {"phrases.parquet", "tokenizer.json"}:
        return manifest
    packs = [Pack.open(pack_location(version.parent.parent.parent, key)) for key in manifest.get("packs", [])]
    return manifest | {"text": asdict(profile_of(list(filter(None, packs))))} if packs and all(packs) else manifest


def _changes(new: Record, old: Record) -> Iterator[tuple[str, float, str]]:
    """(a gate, the figure that it limits, that in words), as far as both manifests tell."""
    sizes = {
        "max_token_drop": ("tokens", old.get("corpus", {}).get("tokens"), new["corpus"]["tokens"]),
        "max_vocabulary_drop": ("words", old["words"], new["words"]),
    }
    for gate, (unit, before, after) in sizes.items():
        if before:
            drop = (before - after) / before
            yield gate, drop, f"{unit} fell by {drop:.1%}, from {before:,} to {after:,}"
    if "text" in old and "text" in new:
        then, now = (as_dataclass(TextProfile, manifest["text"]) for manifest in (old, new))
        said = f"repeated text rose from {then.repetition:.0%} to {now.repetition:.0%} of the corpus"
        yield "max_repetition_rise", now.repetition_rise(then), said
        said = f"the association of adjacent words fell from {then.association:.2f} to {now.association:.2f} bits"
        yield "max_association_drop", now.association_drop(then), f"{said}, as in shuffled text"


class Gates:
    """Those of one model. `evaluation` is the stage that scores it, if there is one."""

    def __init__(self, run: ReleaseSections, name: str, evaluation: EvaluateStage | None) -> None:
        require_models(run, "gates.models", list(run.gates.models))
        self._name, self._limits, self._evaluation = name, run.gates.limits(name), evaluation
        self._sets = evaluation.names if evaluation else []
        self._floors, self._drops = self._by_set("min_score"), self._by_set("max_score_drop")

    def _by_set(self, gate: str) -> dict[str, float]:
        limit = getattr(self._limits, gate)
        if limit is None:
            return {}
        if not self._sets:
            raise UserError(f"gates.{gate} needs scores. Set evaluation.files, holdout or last_item.")
        limits = limit if isinstance(limit, dict) else dict.fromkeys(self._sets, limit)
        if unknown := [name for name in limits if name not in self._sets]:
            raise UserError(f"gates.{gate} names {unknown[0]!r}, which is not scored. Use: {', '.join(self._sets)}.")
        return limits

    def failures(self, version: Location, promoted: Location | None) -> list[str]:
        """Why `version` must not replace `promoted`; nothing if it may."""
        manifest = read_manifest(version)
        failures = list(self._low_scores(stored_scores(manifest)))
        if promoted is None:
            return failures
        if _is_upgrade(manifest, promoted):
            # Such vectors differ by design, and every later night's would too, so the schedule would stop for good.
            skipped = "so its vectors and scores were not compared with that version's"
            log.warning("%s: this release trains it otherwise than %s, %s.", self._name, promoted.name, skipped)
            return [*failures, *self._broken_input(manifest, _with_profile(promoted), True)]
        for baseline in _baselines(promoted):
            old = _with_profile(baseline)
            found = [*self._score_drops(version, baseline), *self._broken_input(manifest, old, baseline == promoted)]
            failures += found if baseline == promoted else [f"since {baseline.name}, {one}" for one in found]
            if found:
                break
        return [*failures, *self._drift(version, promoted)]

    def _low_scores(self, scores: Scores) -> Iterator[str]:
        for name, floor in self._floors.items():
            if (score := scores.get(name)) is None:
                yield f"{name} has no score, and gates.min_score needs {floor:g}"
            elif score < floor:
                yield f"{name} scores {score:.4f}, below gates.min_score = {floor:g}"

    def _score_drops(self, version: Location, baseline: Location) -> Iterator[str]:
        new, old = read_manifest(version), read_manifest(baseline)
        is_unchanged = changed_settings(new, old) in ([], ["seed"]) and _reads_the_same_text(new, old)
        gated = self._sets if is_unchanged else list(self._drops)
        if not gated or self._evaluation is None:
            return
        duels = HeadToHead(read_model(version), self._evaluation, gated).against(
            verified(read_model(baseline), vectors_only=True)
        )
        for name in gated:
            yield from self._score_drop(name, duels[name], new["scores"][name], old)

    def _score_drop(self, name: str, duel: Duel, own: Record, old: Record) -> Iterator[str]:
        before, after, items = duel
        if before is not None and after is not None:
            limit = self._drops.get(name, default_score_drop(before, items, own["kind"]))
            if before - after > limit:
                yield f"{name} fell from {before:.4f} to {after:.4f}, more than gates.max_score_drop = {limit:g}"
        elif name in self._drops and own["score"] is None and (stored := stored_scores(old).get(name)) is not None:
            yield f"{name} has no score, and had {stored:.4f} in {old['version']} (gates.max_score_drop)"
        elif name in self._drops:
            log.warning("%s: %s has no %s score to compare with.", self._name, old["version"], name)

    def _broken_input(self, new: Record, old: Record, is_promoted: bool) -> Iterator[str]:
        """A corpus may well shrink over weeks, so its size is compared with the promoted version's alone."""
        given = self._limits.model_dump(include=set(_DEFAULTS), exclude_none=True)
        limits = (_DEFAULTS if _reads_the_same_text(new, old) else {}) | given
        changes = list(_changes(new, old))
        for gate, figure, said in changes:
            if not is_promoted and gate in ("max_token_drop", "max_vocabulary_drop"):
                continue
            if figure > limits.get(gate, np.inf):
                yield f"{said}, more than gates.{gate} = {limits[gate]:g}"
            elif gate not in limits and figure > _DEFAULTS[gate]:
                log.warning("%s: %s. The input or its settings changed, so that is allowed.", self._name, said)
        for gate in given.keys() - {gate for gate, _, _ in changes}:
            log.warning("%s: %s has no figure for gates.%s to compare with.", self._name, old["version"], gate)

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
