"""From a training job to vectors: start the tables, run the epochs, and compose what is published."""

import numpy as np

from wvcore.core import Record, UserError, log
from wvcore.corpus.vocabulary.sampling import SamplingStage
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import fill_uniform
from wvcore.models.word2vec.settings import CONTEXT_WEIGHTS, WindowSettings
from wvcore.models.word2vec.token_stream import Order, groups_per_unit
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.text.ngrams import NgramVectors
from wvcore.training.continuing import copy_rows, inherit
from wvcore.training.interface import Fitted, TrainingJob
from wvcore.training.loop import run_epochs

_LEAST_RATE_SHARE = 0.03
_WEIGHT_DECAY = 6.0
_UNTRAINED = 0.25  # a vector shorter than this share of the mean's length is not centred


def _counts_outside(old: set[str], job: TrainingJob) -> np.ndarray:
    counts = np.zeros(len(job.vocabulary) + 1, np.int64)  # an unknown word has id -1, and lands in the spare entry
    for words in (shard.words() for pack in job.packs if pack.key not in old for shard in pack.shards):
        np.add.at(counts, job.vocabulary.ids_of(words["word"]), words["count"].to_numpy())
    return counts[:-1]


def _objective(settings: Record) -> tuple[str, str | None]:
    return settings["kind"], settings.get("architecture")


def _old_packs(settings: WindowSettings, job: TrainingJob) -> set[str]:
    """The packs that the earlier model was trained on. Empty if replay cannot be used, so all count as new."""
    if settings.replay is None or job.start is None:
        return set()
    old = set(job.start.manifest.get("packs", []))
    learnable = np.append(_counts_outside(old, job) > 0, True)  # with a spare entry for id -1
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
    """Decay erases what is not trained again, so scale it by the share of the earlier model's text that is reread."""
    if settings.weight_decay is not None:
        return settings.weight_decay
    if job.start is None:
        return _WEIGHT_DECAY
    learnt = set(job.start.manifest.get("packs", []))
    return _WEIGHT_DECAY * replay * len(learnt & {pack.key for pack in job.packs}) / max(len(learnt), 1)


def _noise_as_read(noise: np.ndarray, job: TrainingJob, old: set[str], replay: float) -> np.ndarray:
    """Replay reads old words less often, so draw them as noise less often too, or they are pushed more than pulled."""
    new_share = _counts_outside(old, job) / job.vocabulary.counts
    noise = noise * (new_share + max(replay, 1e-9) * (1 - new_share))
    return noise / noise.sum()


def _start_tables(trainer: WindowTrainer, job: TrainingJob, rate_share: float) -> None:
    settings, start, words = trainer.settings, job.start, len(job.vocabulary)
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    # At a low rate a new word moves little, so its random start is scaled down by the same factor.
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
    """Inherited rows hold whole word vectors. Solve for own rows whose mean with the n-grams gives those vectors."""
    known, part_counts = known[known >= 0], trainer.part_counts.astype(np.float32)
    own = trainer.tables["input"][:, : trainer.settings.dim]
    own[known] += (own[known] - trainer.composed()[known]) * part_counts[known, None]


def _center(matrix: np.ndarray, ngram_rows: np.ndarray, counts: np.ndarray) -> dict[str, np.ndarray]:
    """Subtract the mean in place, and return the state that is needed to add it back."""
    # Roots of counts, so that neither the many rare words nor the few frequent ones decide the mean.
    weights = np.sqrt(counts)
    mean = np.einsum("w,wd->d", weights / weights.sum(), matrix).astype(np.float32)
    # A word that was hardly trained is still near zero. Subtracting the mean would make all such words alike.
    trained = np.vecdot(matrix, matrix) >= _UNTRAINED**2 * (mean @ mean)
    np.subtract(matrix, mean, out=matrix, where=trained[:, None])
    ngram_rows -= mean
    return {"mean": mean, "centered": trained}


def _final_vectors(
    trainer: WindowTrainer, counts: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray], NgramVectors | None]:
    """(the vectors, the state to go on from, the n-grams). The trainer's tables are changed in place."""
    settings, scheme = trainer.settings, trainer.settings.ngram_scheme
    for table in trainer.tables.values():
        table *= np.float32(trainer.scale(1.0))
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    matrix, ngram_rows = trainer.composed() if scheme else inputs, inputs[len(counts) :]
    state = {"context": outputs} if settings.loss == "negative" else {}
    if settings.published == "centered":
        state |= _center(matrix, ngram_rows, counts)
    elif weight := CONTEXT_WEIGHTS.get(settings.published):
        state["word"], matrix = matrix, outputs * np.float32(weight)
        matrix += state["word"]
    return matrix, state, NgramVectors(scheme, trainer.buckets, ngram_rows) if scheme else None


def fit(settings: WindowSettings, job: TrainingJob) -> Fitted:
    assert isinstance(job.source, SamplingStage)
    if len(job.vocabulary) < 2:
        raise UserError(f"{job.name} has one word in its vocabulary, so no pair to tell apart. Lower vocab.min_count.")
    old, replay = _old_packs(settings, job), settings.replay or 0.0
    # Replicas and replay each take a share of the units, which is accurate only if units are small.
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
        from wvcore.models.word2vec.replicas.rounds import run_distributed

        losses = run_distributed(trainer, job)
    else:
        losses = run_epochs(job.name, trainer, job.threads, job.checkpoints)

    matrix, state, ngrams = _final_vectors(trainer, job.vocabulary.counts)
    sampling = job.source.manifest()
    resolved = {"epochs": trainer.epochs, "learning_rate": trainer.learning_rate, "sample": sampling["sample"]}
    resolved |= {"weight_decay": decay, "vectors": settings.published, "replicas": trainer.settings.replicas}
    return Fitted(matrix, state, {"losses": losses, "kept_share": sampling["kept_share"]}, resolved, ngrams)
