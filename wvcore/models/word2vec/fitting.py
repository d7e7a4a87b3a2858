"""From a training job to vectors: start the tables, run the epochs, and compose what is published."""

from functools import partial

import numpy as np

from wvcore.core import UserError
from wvcore.corpus.vocabulary.sampling import SamplingStage
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import fill_uniform
from wvcore.models.word2vec.near import side_rows
from wvcore.models.word2vec.settings import CONTEXT_WEIGHTS, WindowSettings
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.text.ngrams import NgramVectors
from wvcore.training.interface import Fitted, TrainingJob
from wvcore.training.loop import Losses, train_job
from wvcore.training.token_stream import Order, groups_per_unit

_UNTRAINED = 0.25  # a vector shorter than this share of the mean's length is not centred


def _near_state(trainer: WindowTrainer) -> dict[str, np.ndarray]:
    return side_rows(trainer.tables["near"][:, : trainer.settings.dim]) if "near" in trainer.tables else {}


def _start_tables(trainer: WindowTrainer, job: TrainingJob) -> None:
    settings, start, words = trainer.settings, job.start, len(job.vocabulary)
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    fill_uniform(trainer.tables["input"], settings.dim, 1 / settings.dim, seeds(job.seed)[0], job.threads)
    if start is None:
        return
    start.inherit(inputs, "word")
    start.inherit(outputs, "context")
    for name, rows in _near_state(trainer).items():
        start.inherit(rows, name)
    if settings.ngram_scheme is not None:
        start.inherit_ngrams(inputs[words:], trainer.buckets)
        _solve_own_rows(trainer, np.flatnonzero(start.rows >= 0))


def _solve_own_rows(trainer: WindowTrainer, known: np.ndarray) -> None:
    """Inherited rows hold whole word vectors. Solve for own rows whose mean with the n-grams gives those vectors."""
    part_counts = trainer.part_counts.astype(np.float32)
    own = trainer.tables["input"][:, : trainer.settings.dim]
    own[known] += (own[known] - trainer.composed()[known]) * part_counts[known, None]


def _mean(matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weighted by the roots of the counts, so that neither the many rare words nor the few frequent ones decide it."""
    weights = np.sqrt(counts)
    return np.einsum("w,wd->d", weights / weights.sum(), matrix).astype(np.float32)


def _final_vectors(
    trainer: WindowTrainer, counts: np.ndarray, progress: float
) -> tuple[np.ndarray, dict[str, np.ndarray], NgramVectors | None]:
    """(the vectors, the state to go on from, the n-grams). The trainer's tables are changed in place."""
    settings, scheme = trainer.settings, trainer.settings.ngram_scheme
    for table in trainer.tables.values():
        table *= np.float32(trainer.scale(progress))
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    words = matrix = trainer.composed() if scheme else inputs
    ngram_rows = inputs[len(counts) :]
    state = ({"context": outputs} if settings.loss == "negative" else {}) | _near_state(trainer)
    if weight := CONTEXT_WEIGHTS.get(settings.published):
        state["word"], matrix = words, outputs * np.float32(weight)
        matrix += words
    if settings.published.startswith("centered"):
        word_mean = _mean(words, counts)
        # A word that was hardly trained is still near zero. Subtracting the mean would make all such words alike.
        trained = np.vecdot(words, words) >= _UNTRAINED**2 * (word_mean @ word_mean)
        np.subtract(matrix, _mean(matrix, counts) if weight else word_mean, out=matrix, where=trained[:, None])
        # An untrained word's context vector has only served as noise, which is alike for all of them.
        matrix[~trained] = words[~trained]
        ngram_rows -= word_mean
        state |= {"mean": word_mean, "centered": trained}
    return matrix, state, NgramVectors(scheme, trainer.buckets, ngram_rows) if scheme else None


def fit(settings: WindowSettings, job: TrainingJob) -> Fitted:
    assert isinstance(job.source, SamplingStage)
    if len(job.vocabulary) < 2:
        raise UserError(f"{job.name} has one word in its vocabulary, so no pair to tell apart. Lower vocab.min_count.")
    # Replicas each take a share of the units, which is accurate only if units are small.
    order = Order(job.packs, job.seed, 1 if settings.distributed else groups_per_unit(job.packs))
    decay = settings.decay(float(job.vocabulary.counts.mean()))
    settings = settings.model_copy(update={"weight_decay": decay, "near_weight": settings.near})
    threads = 1 if settings.distributed else job.threads
    trainer = WindowTrainer(settings, job.vocabulary, job.source.probabilities(), order, job.seed, threads)
    _start_tables(trainer, job)
    if settings.distributed:
        from wvcore.models.word2vec.replicas.rounds import run_distributed

        return _result(settings, job, trainer, run_distributed(trainer, job))
    return train_job(job, trainer, partial(_result, settings, job, trainer))


def _result(settings: WindowSettings, job: TrainingJob, trainer: WindowTrainer, losses: Losses) -> Fitted:
    matrix, state, ngrams = _final_vectors(trainer, job.vocabulary.counts, len(losses) / trainer.epochs)
    sampling = job.source.manifest()
    resolved = {"epochs": trainer.epochs, "learning_rate": trainer.learning_rate, "sample": sampling["sample"]}
    resolved |= {"weight_decay": settings.weight_decay, "vectors": settings.published}
    resolved |= {"near_weight": settings.near_weight, "replicas": trainer.settings.replicas}
    return Fitted(matrix, state, {"losses": losses, "kept_share": sampling["kept_share"]}, resolved, ngrams)
