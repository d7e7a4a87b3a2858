"""From a training job to vectors: start the tables, run the epochs, and compose what is published."""

import numpy as np

from wvcore.core import Record, UserError, log
from wvcore.corpus.vocabulary.sampling import SamplingStage
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import fill_uniform
from wvcore.models.word2vec.final_vectors import published
from wvcore.models.word2vec.replicas.rounds import run_distributed
from wvcore.models.word2vec.settings import WindowSettings
from wvcore.models.word2vec.token_stream import Order, groups_per_unit
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.training.continuing import copy_rows, inherit
from wvcore.training.interface import Fitted, TrainingJob
from wvcore.training.loop import run_epochs

_LEAST_RATE_SHARE = 0.03
_WEIGHT_DECAY = 6.0


def _counts_outside(old: set[str], job: TrainingJob) -> np.ndarray:
    counts = np.zeros(len(job.vocabulary) + 1, np.int64)  # the last takes the -1 of words outside the vocabulary
    for words in (shard.words() for pack in job.packs if pack.key not in old for shard in pack.shards):
        np.add.at(counts, job.vocabulary.ids_of(words["word"]), words["count"].to_numpy())
    return counts[:-1]


def _objective(settings: Record) -> tuple[str, str | None]:
    return settings["kind"], settings.get("architecture")


def _old_packs(settings: WindowSettings, job: TrainingJob) -> set[str]:
    """The packs of which only the `replay` share need be read: none, unless the earlier model holds all they teach."""
    if settings.replay is None or job.start is None:
        return set()
    old = set(job.start.manifest.get("packs", []))
    learnable = np.append(_counts_outside(old, job) > 0, True)  # the last takes the -1 of words no longer known
    learnable[job.vocabulary.ids_of(job.start.words)] = True
    if settings.loss == "hierarchical" or "context" not in job.start.state:
        reason = "its output rows start from zero"
    elif _objective(job.start.manifest["settings"]) != _objective(settings.model_dump()):
        reason = "the earlier model is of another kind"
    elif not learnable.all():
        reason = "some words that are new to its vocabulary occur only in old text"
    else:
        return old
    log.info("train:%s: reading the whole corpus despite replay, since %s", job.name, reason)
    return set()


def _rate_share(job: TrainingJob, old: set[str], replay: float) -> float:
    """With little of the old data replayed, the full rate would pull the model towards the few texts that it sees."""
    new_share = sum(pack.tokens for pack in job.packs if pack.key not in old) / sum(pack.tokens for pack in job.packs)
    return max(new_share, replay**2, _LEAST_RATE_SHARE)


def _weight_decay(settings: WindowSettings, job: TrainingJob, replay: float) -> float:
    """What an earlier model learnt can resist decay only as far as its text is read again."""
    if settings.weight_decay is not None:
        return settings.weight_decay
    if job.start is None:
        return _WEIGHT_DECAY
    learnt = set(job.start.manifest.get("packs", []))
    return _WEIGHT_DECAY * replay * len(learnt & {pack.key for pack in job.packs}) / max(len(learnt), 1)


def _noise_as_read(noise: np.ndarray, job: TrainingJob, old: set[str], replay: float) -> np.ndarray:
    """A word is drawn as much less as it is read less, or one that only old text holds would be pushed from all."""
    new_share = _counts_outside(old, job) / job.vocabulary.counts
    noise = noise * (new_share + max(replay, 1e-9) * (1 - new_share))
    return noise / noise.sum()


def _start_tables(trainer: WindowTrainer, job: TrainingJob, rate_share: float) -> None:
    settings, start, words = trainer.settings, job.start, len(job.vocabulary)
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    # At a low rate a new word moves little, so its random start must be as much smaller.
    fill_uniform(trainer.tables["input"], settings.dim, rate_share / settings.dim, seeds(job.seed)[0], job.threads)
    if start is None:
        return
    inherit(inputs, job.vocabulary, start, "word")
    # A Huffman tree follows the counts, so its nodes mean something else in every model and are not carried over.
    if settings.loss == "negative":
        inherit(outputs, job.vocabulary, start, "context")
    if start.ngrams is not None and start.ngrams.scheme == settings.ngram_scheme and len(trainer.buckets):
        rows = np.minimum(np.searchsorted(trainer.buckets, start.ngrams.buckets), len(trainer.buckets) - 1)
        rows[trainer.buckets[rows] != start.ngrams.buckets] = -1
        copy_rows(inputs[words:], rows, start.trained_ngrams)
    if settings.ngram_scheme is not None:
        _solve_own_rows(trainer, job.vocabulary.ids_of(start.words))


def _solve_own_rows(trainer: WindowTrainer, known: np.ndarray) -> None:
    """Known words' own rows hold whole word vectors. Change them so that the mean with their n-grams gives those."""
    known, part_counts = known[known >= 0], trainer.part_counts.astype(np.float32)
    own = trainer.tables["input"][:, : trainer.settings.dim]
    own[known] += (own[known] - trainer.composed()[known]) * part_counts[known, None]


def fit(settings: WindowSettings, job: TrainingJob) -> Fitted:
    assert isinstance(job.source, SamplingStage)
    if len(job.vocabulary) < 2:
        raise UserError(f"{job.name} has one word in its vocabulary, so no pair to tell apart. Lower vocab.min_count.")
    old, replay = _old_packs(settings, job), settings.replay or 0.0
    # Replicas and replay deal out units, and need them fine.
    longest = 1 if settings.distributed or old else groups_per_unit(job.packs)
    order, rate_share = Order(job.packs, job.seed, old, replay, longest), _rate_share(job, old, replay)
    decay = _weight_decay(settings, job, replay if old else 1.0)
    rate = settings.learning_rate or rate_share * settings.default_rate()
    settings = settings.model_copy(update={"learning_rate": rate, "weight_decay": decay})
    threads = 1 if settings.distributed else job.threads
    keep, noise = job.source.probabilities()
    noise = _noise_as_read(noise, job, old, replay) if old else noise
    trainer = WindowTrainer(settings, job.vocabulary, (keep, noise), order, job.seed, threads)
    _start_tables(trainer, job, rate_share)
    if settings.distributed:
        losses = run_distributed(trainer, job)
    else:
        losses = run_epochs(job.name, trainer, job.threads, job.checkpoints)

    matrix, state, ngrams = published(trainer, job.vocabulary.counts)
    sampling = job.source.manifest()
    resolved = {"epochs": trainer.epochs, "learning_rate": trainer.learning_rate, "sample": sampling["sample"]}
    resolved |= {"weight_decay": decay, "vectors": settings.published, "replicas": trainer.settings.replicas}
    return Fitted(matrix, state, {"losses": losses, "kept_share": sampling["kept_share"]}, resolved, ngrams)
