"""How a model with `init_from` is trained. What is new follows from the words' counts, never from the files' names.

    method      when                                        reads the corpus    a known word's share of its move
    update      the corpus is the earlier one, changed      a few times         how much its count has changed lately
    retrain     an update would be worse, or no cheaper     in full             all
    fine-tune   the earlier model knows other text too      in full             the new text's share of its count

A model that knows text beyond its corpus stores the counts of both together, and the corpus's own in its state.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from wvcore.artifacts import Model
from wvcore.artifacts.model import CORPUS_COUNTS, WEIGHING_COUNTS
from wvcore.core import Record, Stage, UserError, log
from wvcore.core.records import as_dataclass
from wvcore.corpus.shards.profile import TextProfile
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.training.earlier_rows import Start
from wvcore.training.interface import IterativeSettings, ModelSettings
from wvcore.training.request import Request, changed_settings
from wvcore.vectors.weighting import default_weighting, weighing_counts

_MEDIAN_SQUARED_NORMAL = 0.455
_CARRIED = 0.75  # of a word's share, from one update to the next
_RAREST_COUNT = 5  # assumed for the last word of a file that has no counts


@dataclass(frozen=True)
class Method:
    name: Literal["retrain", "update", "fine-tune"]
    reason: str | None
    settings: ModelSettings
    start: Start | None = None
    shares: np.ndarray | None = None  # by word: how much of its move is kept; None keeps all
    ngram_share: float = 1.0
    other_counts: np.ndarray | None = None  # by word: its count in the text that only the earlier model saw
    keeps_vocabulary: bool = False
    state: dict[str, np.ndarray] = field(default_factory=dict)  # to store besides the trainer's
    since_retrain: Record = field(default_factory=dict)  # of an update: "retrain", "updates" and "change"

    def finish(self, trained: Model) -> Model:
        if self.start is None:
            return trained
        if self.shares is not None:
            self.start.blend(trained, self.shares, self.ngram_share, move_new_words=self.name == "fine-tune")
        trained = replace(trained, state=trained.state | self.state)
        if self.other_counts is not None and self.keeps_vocabulary:
            state = trained.state | {CORPUS_COUNTS: trained.counts}
            trained = replace(trained, counts=trained.counts + self.other_counts, state=state)
        trained = self.start.with_absent_words(trained) if self.keeps_vocabulary else trained
        if not getattr(self.settings, "freeze", False):
            return trained
        # So that a text of earlier words keeps its vector too.
        rows = pc.index_in(trained.words, self.start.model.words.cast(trained.words.type)).fill_null(-1).to_numpy()
        counts = np.where(rows >= 0, weighing_counts(self.start.model)[rows], 0)
        return replace(trained, state=trained.state | {WEIGHING_COUNTS: counts})

    @property
    def embedding(self) -> str:
        """What goes on from a version embeds as that did, so that text vectors stored from it stay comparable."""
        earlier, own = self.start and self.start.model, self.settings.embedding
        is_kept = earlier and ("settings" in earlier.manifest or getattr(self.settings, "freeze", False))
        return default_weighting(earlier) if earlier and is_kept and own != "mean" else own

    def to_record(self) -> Record:
        """For the manifest's "training"."""
        continued = None
        if self.start:
            inherited = int((self.start.rows >= 0).sum())
            absent = "kept_words" if self.keeps_vocabulary else "dropped_words"
            continued = {"inherited_words": inherited, "new_words": len(self.start.rows) - inherited}
            continued |= {absent: len(self.start.model.words) - inherited} | self.since_retrain
        return {"method": self.name, "reason": self.reason, "continued": continued}


def changed_shares(before: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, float]:
    """From each word's two counts: (the share of its evidence that has changed, that share for the whole corpus).

    Where text is replaced, a frequent word's gains and losses cancel. They still show as scatter: if a share t is
    drawn anew, the difference of two counts has t times their sum as its variance.
    """
    shares = np.abs(now - before) / np.maximum(now, before)
    expected = before * np.median(now / np.maximum(before, 1))  # had every word grown as the typical one did
    replaced = np.median((now - expected) ** 2 / (now + expected)) / _MEDIAN_SQUARED_NORMAL
    return shares, float(min(1.0, max(shares.mean(), replaced)))


def choose_method(request: Request, settings: ModelSettings, vocabulary: Vocabulary, source: Stage) -> Method:
    """`settings` are the request's, once they are fitted to the corpus."""
    origin, keeps = request.origin, request.keeps_vocabulary
    if origin is None:
        return Method("retrain", None, settings)
    if (earlier := origin.model) is None:
        return Method("retrain", "there is no promoted version to go on from", settings)
    assert isinstance(settings, IterativeSettings)
    start, now = _start(settings, earlier, vocabulary), vocabulary.counts
    counted = earlier.state.get(CORPUS_COUNTS, earlier.counts)
    rereads = (origin.is_own or settings.rereads) and "settings" in earlier.manifest and counted.any()
    if not rereads or (keeps and _share_gone(counted, now, start) > settings.max_change):
        return _fine_tuning(request, settings, start, now, earlier.counts, "the corpus is other text")
    others = np.maximum(earlier.counts - counted, 0)
    if settings.freeze:
        return _fine_tuning(request, settings, start, now, others, "the earlier words are frozen")

    shares, change = changed_shares(start.by_word(counted), now)
    last = earlier.manifest["training"].get("continued") or {}
    since = {"updates": last.get("updates", 0) + 1, "change": last.get("change", 0) + change}
    since |= {"retrain": last.get("retrain", earlier.manifest["version"])} if origin.is_own else {}
    knows_more = CORPUS_COUNTS in earlier.state
    short, reason = settings.for_update(now), _reason_to_retrain(request, settings, earlier, since)
    reason = reason or settings.reason_to_retrain(source, earlier)
    if reason or short is None:
        reason = reason or "an update of such a model would be worse or no cheaper"
        if keeps and knows_more:
            return _fine_tuning(request, settings, start, now, others, reason)
        # Words that the corpus lacks can only be kept in the earlier space, so training then starts from its rows.
        if keeps:
            return Method("retrain", reason, _beside(settings, start), start, keeps_vocabulary=True)
        return Method("retrain", reason, settings)

    # One update is too short to learn a new word well, so most of a share is carried over to the next.
    start.inherit(unsettled := np.zeros(len(now), np.float32), "unsettled")
    unsettled = np.minimum(shares + _CARRIED * unsettled, 1).astype(np.float32)
    # A word's contexts change with the rest of the corpus, also where its own count does not.
    shares, ngram_share = np.minimum(unsettled + change, 1), min(2 * change, 1)
    reason = f"{change:.1%} has changed since {earlier.manifest['version']}"
    kept = start.by_word(others) if knows_more else None
    state = {"unsettled": unsettled}
    return Method("update", reason, _beside(short, start), start, shares, ngram_share, kept, keeps, state, since)


def _beside(settings: IterativeSettings, start: Start) -> IterativeSettings:
    return settings.published_as(start.model.manifest["settings"] if start.model.state else None)


def _share_gone(counted: np.ndarray, now: np.ndarray, start: Start) -> float:
    """The share of its count that a word of the earlier corpus has lost, on average."""
    left = np.zeros_like(counted)
    left[start.rows[start.rows >= 0]] = now[start.rows >= 0]
    return float(1 - np.minimum(left[counted > 0] / counted[counted > 0], 1).mean())


def _start(settings: IterativeSettings, earlier: Model, vocabulary: Vocabulary) -> Start:
    ids, rows = vocabulary.ids_of(earlier.words), np.full(len(vocabulary), -1)
    rows[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
    if not settings.shares_state_with(earlier.manifest.get("settings") or {}):
        earlier = replace(earlier, state={})
    if earlier.ngrams and earlier.ngrams.scheme != getattr(settings, "ngram_scheme", None):
        if getattr(settings, "ngram_scheme", None):
            log.warning("init_from has other min_n, max_n or buckets, so its n-grams cannot be used.")
        earlier = replace(earlier, ngrams=None)
    return Start(earlier, rows)


def _reason_to_retrain(request: Request, settings: IterativeSettings, earlier: Model, since: Record) -> str | None:
    version, changed = earlier.manifest["version"], changed_settings({"asked": request.asked}, earlier.manifest)
    if changed is None:
        return f"{version} does not record the settings that it was asked for"
    if changed:
        return f"{', '.join(changed)} changed since {version}"
    if since["change"] > settings.max_change:
        retrain = since.get("retrain", version)
        return f"{since['change']:.0%} has changed since {retrain}, over max_change = {settings.max_change:g}"
    profile = earlier.manifest.get("text")
    if profile and request.corpus.profile().distance(as_dataclass(TextProfile, profile)) > settings.max_change:
        return f"the text's repetition or association is far from that of {version}"
    return None


def _fine_tuning(
    request: Request, settings: IterativeSettings, start: Start, now: np.ndarray, others: np.ndarray, reason: str
) -> Method:
    """`others` are the earlier model's counts, by its own rows, in text that the corpus does not hold."""
    assert request.origin is not None
    request.origin.require_dim()
    known = int(np.count_nonzero(start.rows >= 0))
    if not known:
        raise UserError(
            f"{request.name} shares no word with its init_from. Check that both were tokenized alike, or drop it."
        )
    # Without counts, Zipf's law gives the least that the words' order allows.
    evidence = others if others.any() else _RAREST_COUNT * len(others) // np.arange(1, len(others) + 1)
    # The new text is what the user cares for, so however little there is, it weighs `new_weight` times the earlier.
    weighted = now * max(1.0, settings.new_weight * evidence.sum() / now.sum())
    shares = weighted / (weighted + start.by_word(evidence))
    ngram_share = float(weighted.sum() / (weighted.sum() + evidence.sum()))
    if settings.freeze:
        shares, ngram_share = np.zeros(len(now)), 0.0
    tuned = _beside(settings.for_fine_tuning(request.origin.is_own), start)
    reason = f"{reason}; {known:,} of the corpus's {len(now):,} words were known"
    keeps = request.keeps_vocabulary
    return Method("fine-tune", reason, tuned, start, shares, ngram_share, start.by_word(others), keeps)
