"""The stages that a run's settings call for, in order. Planning reads listings and manifests, and writes nothing."""

from dataclasses import dataclass, replace

from wvcore.artifacts.files import read_manifest, read_text_pipeline
from wvcore.artifacts.versions import Versions
from wvcore.corpus.stages import corpus_stage
from wvcore.evaluation.stage import EvaluateStage, split_corpus
from wvcore.progress import log
from wvcore.release.stage import Candidate, PublishStage
from wvcore.settings.run import RunSettings
from wvcore.shards.stages import CorpusStage
from wvcore.storage.location import Location
from wvcore.storage.stage import Stage, in_order
from wvcore.text.pipeline import TextPipeline
from wvcore.training.origin import Origin
from wvcore.training.stage import Request, TrainStage
from wvcore.vocabulary.stages import VocabularyStage


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]
    publishing: dict[str, PublishStage]  # by model name


def _frozen_text(request: Request) -> TextPipeline | None:
    """The phrases and merges that a continued model keeps."""
    origin = request.origin
    if origin is None or origin.version is None:
        return None
    if made := origin.is_own and request.versions.newest_with("request", request.key):
        # An unchanged request must plan the stages that it planned before its own version existed.
        text = read_text_pipeline(made)
        used = {key for stage in read_manifest(made)["stages"].values() for key in stage["settings"]}
        return replace(
            text, phrases=text.phrases if "frozen" in used else None, bpe=text.bpe if "given" in used else None
        )
    text = read_text_pipeline(origin.version)
    for section, kept in (("phrases", text.phrases), ("bpe", text.bpe)):
        if kept is not None:
            log.info("%s keeps the %s of %s, whatever [%s] says.", request.name, section, origin.version, section)
    return text


def plan_training(name: str, run: RunSettings, corpus: CorpusStage) -> TrainStage:
    settings, origin = run.models[name], None
    if init_from := getattr(settings, "init_from", None):
        origin = Origin(name, init_from, settings.dim, Versions(corpus.out / "models" / name))
    request = Request(name, run, corpus, origin)
    frozen = _frozen_text(request)
    if run.phrases or (frozen and frozen.phrases is not None):
        from wvcore.phrases.stages import with_phrases

        corpus = with_phrases(corpus, run.phrases, frozen.phrases if frozen else None)
    if run.bpe or (frozen and frozen.bpe is not None):
        from wvcore.bpe.stages import with_pieces

        corpus = with_pieces(corpus, run.bpe, frozen.bpe if frozen else None)
    trained = TrainStage(request, VocabularyStage(corpus, run.vocab))
    if origin and origin.version is None and not trained.done():
        origin.model  # noqa: B018  # another tool's file is read now, so that a bad one stops the run before any work
    return trained


def plan_run(run: RunSettings) -> Plan:
    out = Location.of(run.out)
    corpus, held_out = split_corpus(corpus_stage(out, run.corpus, run.tokenizer), run.evaluation)
    candidates = {}
    for name in run.models:
        trained = plan_training(name, run, corpus)
        scored = run.evaluation.enabled
        evaluated = EvaluateStage(f"evaluate:{name}", out, trained, held_out, run.evaluation) if scored else None
        candidates[name] = Candidate(trained, evaluated)
    publishing = {
        name: PublishStage(candidate, [other for other in candidates.values() if other is not candidate])
        for name, candidate in candidates.items()
    }
    # All of Spark's counting comes first, so that its memory is free again before any model is trained.
    counting = [source for candidate in candidates.values() for source in candidate.trained.sources]
    scoring = [stage for candidate in candidates.values() for stage in candidate.stages]
    return Plan(in_order([*([held_out] if held_out else []), *counting, *scoring, *publishing.values()]), publishing)
