"""The stages that a run's settings call for, in order. Planning reads listings and manifests, and writes nothing.

Where a model's phrases and BPE merges come from:

    `init_from` is                                  they are
    unset, or another tool's file                   learned, as [phrases] and [bpe] say
    a version                                       that version's; whichever it lacks is learned
    the model's own folder, after a change to       learned, unless `keep_vocabulary` is set
    [tokenizer], [phrases] or [bpe]
    the model's own folder, which already holds     as they were when that version was planned, so that an
    a version of this very request                  unchanged run finds all of its stages done
"""

from dataclasses import dataclass

import pyarrow as pa

from wvcore.analysis.evaluation.next_item import NextItemTask
from wvcore.analysis.evaluation.scoring import EvaluateStage
from wvcore.artifacts import Versions, read_manifest
from wvcore.artifacts.files import read_text_pipeline
from wvcore.core import Location, Stage, in_order, log
from wvcore.corpus.input.limits import BLOCK_BYTES
from wvcore.corpus.input.preview import take_sample
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.corpus.input.sources import list_sources
from wvcore.corpus.shards import CorpusStage
from wvcore.corpus.tokenizing.from_files import TokenizeStage
from wvcore.corpus.transforms.duplicates import DeduplicateStage
from wvcore.corpus.transforms.holdout import split_corpus
from wvcore.corpus.transforms.phrase_passes import with_phrases
from wvcore.corpus.transforms.source_weights import WeightStage
from wvcore.corpus.transforms.word_lists import WordListStage, word_lists
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.models import registry
from wvcore.release.publishing import Candidate, PublishStage
from wvcore.run.settings import RunSettings
from wvcore.text.settings import TokenizerSettings, make_tokenizer
from wvcore.training.origin import Origin
from wvcore.training.request import Request, changed_settings
from wvcore.training.train_stage import TrainStage

_OF_TOKENS = ("tokenizer.", "phrases.", "bpe.")


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]
    publishing: dict[str, PublishStage]  # by model name


@dataclass(frozen=True)
class Inherited:
    """What a continued model takes from the version that it starts from, instead of learning it."""

    phrases: pa.Table | None = None
    bpe: str | None = None


def filtered(stage: CorpusStage, corpus: CorpusSettings) -> CorpusStage:
    """After any de-duplication and word lists."""
    if corpus.deduplicate != "none":
        stage = DeduplicateStage(stage, corpus.deduplicate)
    return WordListStage(stage, *lists) if any(lists := word_lists(corpus)) else stage


def corpus_stage(out: Location, corpus: CorpusSettings, tokenizer: TokenizerSettings) -> CorpusStage:
    """List the input and return the corpus's last stage. What can be seen cheaply to be wrong is refused here."""
    sources = list_sources(corpus, out)
    tokenized = TokenizeStage(out, sources, make_tokenizer(tokenizer))
    if not tokenized.is_built():
        for source in sources:
            take_sample(source, files=8, file_bytes=1, total_bytes=BLOCK_BYTES)
    stage = filtered(tokenized, corpus)
    if any(source.weight != 1 for source in sources):
        stage = WeightStage(stage, tokenized, [source.weight for source in sources])
    return stage


def _train_stage(request: Request, inherited: Inherited) -> TrainStage:
    run, corpus = request.run, request.corpus
    corpus = with_phrases(corpus, run.phrases, inherited.phrases)
    if run.bpe or inherited.bpe:
        from wvcore.corpus.transforms.bpe import with_pieces  # most runs need not load Hugging Face tokenizers

        corpus = with_pieces(corpus, run.bpe, inherited.bpe)
    return TrainStage(request, VocabularyStage(corpus, request.vocab), registry.fit)


def _as_planned_before(request: Request) -> TrainStage | None:
    """The stage that made this request's version, found by its key among the ways that it could have been planned."""
    if (version := request.versions.newest_with("request", request.key)) is None:
        return None
    text, key = read_text_pipeline(version), read_manifest(version)["keys"]["train"]
    ways = (Inherited(phrases, bpe) for bpe in (text.bpe, None) for phrases in (text.phrases, None))
    stages = (_train_stage(request, inherited) for inherited in ways)
    return next((stage for stage in stages if stage.key == key), None)


def plan_training(name: str, run: RunSettings, corpus: CorpusStage) -> TrainStage:
    settings, origin = run.models[name], None
    if init_from := getattr(settings, "init_from", None):
        origin = Origin(name, init_from, settings.fixed_dim, Versions(corpus.out / "models" / name))
    request = Request(name, run, corpus, origin)
    if origin and (request.keeps_vocabulary or not origin.is_own):
        origin.require_dim()
    if origin is None or origin.version is None:
        trained = _train_stage(request, Inherited())
        if origin and not trained.done():
            origin.model  # noqa: B018  # read another tool's file now, so that a bad one stops the run before any work
        return trained
    if origin.is_own and (unchanged := _as_planned_before(request)):
        return unchanged
    changed = changed_settings({"asked": request.asked}, read_manifest(origin.version)) or []
    if origin.is_own and not request.keeps_vocabulary and any(one.startswith(_OF_TOKENS) for one in changed):
        return _train_stage(request, Inherited())
    text = read_text_pipeline(origin.version)
    for section, kept in (("phrases", text.phrases), ("bpe", text.bpe)):
        if kept is not None:
            log.info("%s keeps the %s of %s, whatever [%s] says.", name, section, origin.version, section)
    return _train_stage(request, Inherited(text.phrases, text.bpe))


def plan_run(run: RunSettings, corpus: CorpusStage | None = None) -> Plan:
    """`corpus` stands in for the files that [corpus] names."""
    out = Location.of(run.out)
    corpus, held_out = split_corpus(corpus or corpus_stage(out, run.corpus, run.tokenizer), run.evaluation.holdout)
    last_items = NextItemTask(corpus, run.evaluation.last_item) if run.evaluation.last_item else None
    corpus, candidates = last_items.training if last_items else corpus, {}
    for name in run.models:
        trained = plan_training(name, run, corpus)
        evaluated = EvaluateStage(trained, held_out, last_items, run.evaluation) if run.evaluation.enabled else None
        candidates[name] = Candidate(trained, evaluated)
    publishing = {
        name: PublishStage(run, candidate, [other for other in candidates.values() if other is not candidate])
        for name, candidate in candidates.items()
    }
    # All of Spark's counting comes first, so that its memory is free again before any model is trained.
    counting = [source for candidate in candidates.values() for source in candidate.trained.sources]
    counting += last_items.stages if last_items else []
    scoring = [stage for candidate in candidates.values() for stage in candidate.stages]
    return Plan(in_order([*([held_out] if held_out else []), *counting, *scoring, *publishing.values()]), publishing)
