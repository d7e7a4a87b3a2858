"""The stage that trains one model. Its output waits in OUT/training until it is published as a version."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from wvcore.artifacts import Model, Versions, read_model
from wvcore.artifacts.files import write_manifest, write_model_files
from wvcore.core import Record, Runner, Stage, UserError, WvError, fingerprint, in_order, log
from wvcore.core.disk_cache import disk_cache
from wvcore.core.errors import DivergedError
from wvcore.core.section import keyed
from wvcore.corpus.shards import CorpusStage
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.training.checkpoints import Checkpoints
from wvcore.training.continuing import Origin
from wvcore.training.interface import Fitted, ModelSettings, TrainingJob, require_memory
from wvcore.training.loop import is_finite
from wvcore.training.settings import TrainingSections

FEW_TOKENS = 1_000_000


@dataclass(frozen=True)
class Request:
    """One model of a run, and the corpus that it is asked to learn before any phrases or BPE."""

    name: str
    run: TrainingSections
    corpus: CorpusStage
    origin: Origin | None

    @property
    def settings(self) -> ModelSettings:
        return self.run.models[self.name]

    @property
    def versions(self) -> Versions:
        return Versions(self.corpus.out / "models" / self.name)

    @cached_property
    def key(self) -> str:
        """For a model that goes on from its own folder, the key omits which version it starts from.

        Otherwise each new version would change the key, and a schedule would retrain unchanged input every night.
        """
        start = self.origin and ("own" if self.origin.is_own else self.origin.identity)
        shared = keyed({name: getattr(self.run, name) for name in ("vocab", "phrases", "bpe", "seed")})
        own = self.settings.keyed("init_from")
        return fingerprint(self.settings.algorithm_version, self.name, self.corpus.key, shared, own, start)


class TrainStage(Stage):
    algorithm_version = 1

    def __init__(self, request: Request, vocabulary: VocabularyStage, fit: Callable[..., Fitted]) -> None:
        self._fit = fit
        self.request, self.vocabulary, self.settings = request, vocabulary, request.settings
        self.source = self.settings.source_stage(vocabulary, request.run.seed)
        self.needs_cluster = self.settings.needs_cluster
        sources = [vocabulary, self.source]
        super().__init__(f"train:{request.name}", vocabulary.out, "training", sources, {"request": request.key})

    def done(self) -> bool:
        return super().done() or self.request.versions.newest_with("train", self.key) is not None

    def model(self) -> Model:
        """The trained model: from this stage's folder or, once that is cleared, from a version that was made of it."""
        version = None if super().done() else self.request.versions.newest_with("train", self.key)
        return read_model(version or self.location / "model")

    def build(self, runner: Runner) -> Record:
        request = self.request
        layout = [pack.key for pack in self.vocabulary.corpus.packs()]
        plan = fingerprint(layout, request.origin and request.origin.identity)
        checkpoints = self.location / "checkpoint"
        try:
            model = self.fit(runner, Checkpoints(checkpoints, request.run.checkpoint_seconds, plan))
        except DivergedError:
            checkpoints.remove()
            raise
        write_model_files(self.location / "model", model)
        write_manifest(self.location / "model", model)
        return {}

    def fit(self, runner: Runner, checkpoints: Checkpoints | None = None) -> Model:
        request, corpus, vocabulary = self.request, self.vocabulary.corpus, self.vocabulary.vocabulary()
        name, run, start = request.name, request.run, request.origin.model if request.origin else None
        require_memory(name, self.settings, len(vocabulary))
        warnings = _warnings(name, int(vocabulary.counts.sum()))
        packs, inherited = corpus.packs(), start and _inherited(name, start, vocabulary)
        job = TrainingJob(name, vocabulary, packs, self.source, run.seed, run.threads, runner, checkpoints, start)
        with disk_cache(run.storage):
            fitted = self._fit(self.settings, job)
        if not is_finite(fitted.matrix):
            raise WvError(f"{name} has values that are not finite. Nothing was published.")

        settings = self.settings.model_dump() | fitted.resolved
        if request.origin is not None:
            settings["init_from"] = request.origin.place and str(request.origin.place)
        stages = in_order(self.sources)
        manifest = {
            "kind": self.settings.kind,
            "settings": settings,
            "run": run.model_dump(include={"seed", "vocab"}),
            "keys": {"request": request.key, "train": self.key},
            "stages": {stage.name: {"address": stage.address, "settings": stage.decided_by} for stage in stages},
            "packs": [pack.key for pack in packs],
            "corpus": corpus.manifest()["summary"],
            "vocabulary": self.vocabulary.manifest()["summary"],
            "training": {"threads": run.threads, "continued": inherited} | fitted.training,
            "timings": {stage.name: stage.manifest()["seconds"] for stage in stages},
            "warnings": warnings,
        }
        words, counts = vocabulary.words, vocabulary.counts
        return Model(words, counts, fitted.matrix, corpus.text(), fitted.ngrams, fitted.state, manifest)


def _inherited(name: str, start: Model, vocabulary: Vocabulary) -> Record:
    kept = int((vocabulary.ids_of(start.words) >= 0).sum())
    if not kept:
        raise UserError(f"{name} shares no word with its init_from. Check that both were tokenized alike, or drop it.")
    new, dropped = len(vocabulary) - kept, len(start.words) - kept
    log.info("train:%s: %d words carried over, %d new, %d no longer in the vocabulary", name, kept, new, dropped)
    return {"inherited_words": kept, "new_words": new, "dropped_words": dropped}


def _warnings(name: str, tokens: int) -> list[str]:
    if tokens >= FEW_TOKENS:
        return []
    warning = f"{name} trains on only {tokens:,} tokens. Under about {FEW_TOKENS:,}, vectors of words mean little."
    log.warning("%s", warning)
    return [warning]
