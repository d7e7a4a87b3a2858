"""The stage that trains one model. Its output waits in OUT/training until it is published as a version."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wvcore.artifacts import Model, read_model
from wvcore.artifacts.files import write_manifest, write_model_files
from wvcore.artifacts.verification import verified
from wvcore.core import Record, Runner, Stage, fingerprint, in_order, log
from wvcore.core.disk_cache import disk_cache
from wvcore.core.errors import DivergedError
from wvcore.core.run_warnings import collecting_warnings
from wvcore.corpus.tokenizing.packing import require_sentences
from wvcore.corpus.vocabulary.sampling import is_prose
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.text.tokenizer import VERBATIM
from wvcore.training.checkpoints import Checkpoints
from wvcore.training.epochs import Epoch, asks_to_stop
from wvcore.training.interface import Fitted, ModelSettings, TrainingJob, require_memory
from wvcore.training.loop import Losses, is_finite
from wvcore.training.methods import Method, choose_method
from wvcore.training.request import Request
from wvcore.vectors import Vectors

_FEW_EVENTS, _FEW_EVENTS_AN_ITEM = 10_000, 5


def _warn_if_small(name: str, settings: ModelSettings, counts: np.ndarray, of_token_lists: bool) -> None:
    """A log needs far fewer tokens than a language, since its catalogue is smaller."""
    tokens = int(counts.sum())
    if of_token_lists and not is_prose(counts):
        if tokens < (enough := max(_FEW_EVENTS, _FEW_EVENTS_AN_ITEM * len(counts))):
            few = f"{name} trains on only {tokens:,} events of {len(counts):,} items. Under about {enough:,}"
            log.warning("%s, most items' vectors mean little.", few)
    elif tokens < settings.few_tokens:
        few = f"{name} trains on only {tokens:,} tokens. Under about {settings.few_tokens:,}"
        log.warning("%s, vectors of words mean little.", few)


class TrainStage(Stage):
    algorithm_version = 1

    def __init__(self, request: Request, vocabulary: VocabularyStage, fit: Callable[..., Fitted]) -> None:
        self._fit, self._is_verified = fit, False
        self.request, self.vocabulary, self.settings = request, vocabulary, request.settings
        self.source = self.settings.source_stage(vocabulary, request.run.seed)
        self.needs_cluster = self.settings.needs_cluster
        sources = [vocabulary, self.source]
        super().__init__(f"train:{request.name}", vocabulary.out, "training", sources, {"request": request.key})

    def done(self) -> bool:
        return self.is_built() or self.request.versions.newest_with("train", self.key) is not None

    def model(self) -> Model:
        """The trained model: from this stage's folder or, once that is cleared, from a version that was made of it."""
        version = None if self.is_built() else self.request.versions.newest_with("train", self.key)
        model = read_model(version or self.location / "model")
        if not self._is_verified:
            verified(model)
            self._is_verified = True
        return model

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
        self._is_verified = True
        return {}

    def fit(
        self, runner: Runner, checkpoints: Checkpoints | None = None, on_epoch: Callable[[Epoch], object] | None = None
    ) -> Model:
        request, corpus, vocabulary = self.request, self.vocabulary.corpus, self.vocabulary.vocabulary()
        name, run = request.name, request.run
        text, earlier = corpus.text(), request.origin and request.origin.model
        of_lists = text.tokenizer == VERBATIM
        require_sentences(request.corpus.manifest()["summary"].get("lone_share", 0), of_lists)
        settings = self.settings.for_corpus(of_lists, earlier.matrix.shape[1] if earlier else None)
        require_memory(name, settings, len(vocabulary))
        with collecting_warnings() as warnings, disk_cache(run.storage):
            method = choose_method(request, settings, vocabulary, self.source)
            if method.reason:
                log.info("train:%s: %s: %s", name, method.name, method.reason)
            if method.name != "fine-tune":
                _warn_if_small(name, settings, vocabulary.counts, of_lists)
            # With one seed, each update would repeat the last one's order and noise, and their errors would add up.
            seed = run.seed + method.since_retrain.get("updates", 0)
            job = TrainingJob(name, vocabulary, corpus.packs(), self.source, seed, run.threads, runner, checkpoints)

            def finished(fitted: Fitted) -> Model:
                if not is_finite(fitted.matrix):
                    raise DivergedError(f"{name} has values that are not finite. Nothing was published.")
                trained = Model(vocabulary.words, vocabulary.counts, fitted.matrix, text, fitted.ngrams, fitted.state)
                trained = method.finish(trained)
                trained = fitted.finish(trained) if fitted.finish else trained
                return replace(trained, manifest=self._describe(method, fitted, warnings))

            def after_epoch(losses: Losses, epochs: int, preview: Callable[[], Fitted]) -> bool:
                epoch = Epoch(len(losses), epochs, losses[-1], lambda: Vectors(finished(preview())))
                return on_epoch is not None and asks_to_stop(on_epoch, epoch)

            job = replace(job, start=method.start, tokenizer=text.tokenizer, after_epoch=after_epoch)
            return finished(self._fit(method.settings, job))

    def _describe(self, method: Method, fitted: Fitted, warnings: list[str]) -> Record:
        request, corpus, stages = self.request, self.vocabulary.corpus, in_order(self.sources)
        settings = method.settings.model_dump() | fitted.resolved
        if request.origin is not None:
            settings["init_from"] = request.origin.place and str(request.origin.place)
            settings["keep_vocabulary"] = method.keeps_vocabulary
        return {
            "kind": self.settings.kind,
            "settings": settings,
            "asked": request.asked,
            "algorithm_version": self.settings.algorithm_version,
            "run": {"seed": request.run.seed, "vocab": request.vocab.model_dump()},
            "embedding": method.embedding,
            "prediction": fitted.prediction,
            "keys": {"request": request.key, "train": self.key},
            "stages": {stage.name: {"address": stage.address, "settings": stage.decided_by} for stage in stages},
            "packs": [pack.key for pack in corpus.packs()],
            "corpus": corpus.manifest()["summary"],
            "vocabulary": self.vocabulary.manifest()["summary"],
            "training": {"threads": request.run.threads} | method.to_record() | fitted.training,
            "timings": {stage.name: stage.manifest()["seconds"] for stage in stages},
            "warnings": [*(one for stage in stages for one in stage.manifest().get("warnings", [])), *warnings],
        }
