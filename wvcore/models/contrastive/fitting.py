"""From a training job to vectors: start the table, run the epochs, and compose what is published."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from wvcore.artifacts import Model
from wvcore.artifacts.model import LEAD
from wvcore.core import Location, Record, UserError, blocks_of, log
from wvcore.corpus.shards.hashing import hashes_of
from wvcore.corpus.vocabulary.features import FeatureStage
from wvcore.kernels.random import seeds
from wvcore.kernels.rows import fill_uniform
from wvcore.models.contrastive.items import Features, shares_of, summed
from wvcore.models.contrastive.pairs import HISTORY_WEIGHTS, LEAD_WEIGHTS, Composition
from wvcore.models.contrastive.settings import ContrastiveSettings, breadth
from wvcore.models.contrastive.trainer import FIRST_SQUARES, PRIOR, ContrastiveTrainer
from wvcore.text import stems
from wvcore.text.ngrams import FEATURES, NgramVectors
from wvcore.text.tokenizer import as_strings
from wvcore.training.earlier_rows import Start
from wvcore.training.interface import Fitted, TrainingJob
from wvcore.training.loop import Losses, train_job
from wvcore.vectors.weighting import frequency_weights, whitening

_ITEM_LENGTH, _FUNCTION_WORD_WEIGHT = 0.3, 0.2
_BLOCK_ROWS = 1 << 13


def _weights_and_lengths(settings: ContrastiveSettings, job: TrainingJob) -> tuple[np.ndarray, np.ndarray]:
    """By word: the fixed factor on its rows, and the length that its own row starts with.

    Random rows are nearly orthogonal, so with rare words made heavy, an untrained model already ranks as TF-IDF does.
    In a small collection that weight lies in the length, which training soon changes. In a large one it is fixed.
    """
    counts = job.vocabulary.counts
    if settings.pairs == "next":
        return np.ones(len(counts), np.float32), np.full(len(counts), _ITEM_LENGTH, np.float32)
    rarity, fixed = np.log1p(counts.sum() / (100 * counts)), breadth(counts)
    weights, lengths = rarity**fixed, frequency_weights(counts) ** (1 - fixed)
    # Documents may seldom hold the words that questions are made of, which would then pass for rare and telling.
    ids = job.vocabulary.ids_of(as_strings(stems.function_words(job.tokenizer.stem)))
    weights[ids[ids >= 0]] *= _FUNCTION_WORD_WEIGHT
    return tuple((values / np.sqrt(np.mean(values**2))).astype(np.float32) for values in (weights, lengths))


class Rows:
    """Views of a trainer's table, and how they make up the published vectors."""

    def __init__(self, trainer: ContrastiveTrainer, dim: int, weights: np.ndarray, held: csr_array) -> None:
        self.weights, self.held, cuts = weights[:, None], held, [len(weights), trainer.first_lead]
        self.own, self.features, self.leads = np.split(trainer.tables["rows"][:, :dim], cuts)
        self.squares, self._feature_squares, self._lead_squares = np.split(trainer.tables["squares"], cuts)

    def inherit(self, start: Start, hashes: np.ndarray) -> None:
        """Give each known word the own row that makes its earlier vector, with the features that it has now."""
        known = start.rows >= 0
        if "squares" not in start.model.state:  # another kind's vectors may be of any length
            earlier = start.model.matrix[start.rows[known][:_BLOCK_ROWS]]
            ours = (self.own * self.weights)[known][:_BLOCK_ROWS]
            self.weights *= np.linalg.norm(earlier) / np.linalg.norm(ours) or 1
        start.inherit_ngrams(self.features, hashes)
        start.inherit(self.own, "word")
        start.inherit(self.leads, LEAD)
        self.leads /= self.weights[: len(self.leads)]
        np.divide(self.own, self.weights, out=self.own, where=known[:, None])
        self._add_features(-1.0 * known)
        # AdaGrad's sums keep settled rows in place. A feature's gradient is a share of each of its items'.
        start.inherit(self.squares, "squares")
        np.maximum(self.squares, FIRST_SQUARES, out=self.squares)
        self._feature_squares += self.held.T @ (self.squares * shares_of(self.held) ** 2)
        self._lead_squares += self.squares[: len(self.leads)] * LEAD_WEIGHTS[0] ** 2

    def publish(self) -> None:
        """Turn the own rows into whole vectors."""
        self._add_features(np.ones(len(self.own)))
        self.own *= self.weights
        self.leads *= self.weights[: len(self.leads)]

    def whiten(self, counts: np.ndarray, power: float) -> None:
        """A few broad topics come to outweigh all else in a large collection. This evens the directions out."""
        transform = whitening(self.own, counts, power)
        for table in (self.own, self.features):
            for block in blocks_of(len(table), _BLOCK_ROWS):
                table[block] = table[block] @ transform

    def _add_features(self, factors: np.ndarray) -> None:
        rows = np.ascontiguousarray(self.features)
        for block in blocks_of(len(self.own), _BLOCK_ROWS) if len(rows) else ():
            self.own[block] += factors[block, None] * summed(self.held[block], rows)


def _resolved(settings: ContrastiveSettings) -> Record:
    resolved = settings.model_dump(include={"epochs", "learning_rate", "temperature", "features"})
    if settings.features:
        resolved["features"]["input"] = [str(Location.of(name)) for name in settings.features.input]
    return resolved


def _prediction(settings: ContrastiveSettings) -> Record:
    """How `predict` scores with this model. It is stored, so that a later release scores it alike."""
    if settings.pairs == "crops":
        return {"temperature": settings.temperature, "prior": 0.0, "weights": None}
    weights = {"weights": HISTORY_WEIGHTS.tolist(), "lead_weights": LEAD_WEIGHTS.tolist()}
    return {"temperature": settings.temperature, "prior": PRIOR} | weights


def fit(settings: ContrastiveSettings, job: TrainingJob) -> Fitted:
    vocabulary, features = job.vocabulary, None
    counts, settings = vocabulary.counts, settings.for_counts(vocabulary.counts)
    held, hashes = csr_array((len(counts), 0), dtype=np.float32), np.zeros(0, np.int64)
    if isinstance(job.source, FeatureStage):
        features = Features(job.source.table(), job.tokenizer)
        if not len(hashes := features.hashes(vocabulary.words)):
            raise UserError(
                f"No item of models.{job.name}.features is in the vocabulary: the table has "
                f"{features.items[0].as_py()!r}, and the corpus {vocabulary.words[0].as_py()!r}. "
                "Check its `key`, and that both spell ids alike."
            )
        held = features.held(vocabulary.words, hashes)
    weights, lengths = _weights_and_lengths(settings, job)
    feature_rows = (len(counts) + held.indices).astype(np.int32)
    words = Composition(weights, shares_of(held), held.indptr.astype(np.int64), feature_rows)
    trainer = ContrastiveTrainer(settings, job, words, len(hashes))
    rows = Rows(trainer, settings.dim, weights, held)
    # Much of a rare word's random start remains. Drawn by its spelling, that is the same in each night's retrain.
    starts, limit = hashes_of(vocabulary.words).view(np.int64), (3 / settings.dim) ** 0.5
    fill_uniform(trainer.tables["rows"][: len(counts)], settings.dim, limit, seeds(job.seed)[0], job.threads, starts)
    rows.own *= lengths[:, None]
    if job.start is not None:
        rows.inherit(job.start, hashes)
    return train_job(
        job,
        trainer,
        lambda losses: _result(settings, job, Rows(trainer, settings.dim, weights, held), features, losses),
    )


def _result(
    settings: ContrastiveSettings, job: TrainingJob, rows: Rows, features: Features | None, losses: Losses
) -> Fitted:
    counts = job.vocabulary.counts
    rows.publish()
    if settings.pairs == "crops" and job.start is None and breadth(counts):
        rows.whiten(counts, 0.5 * breadth(counts))
    state = {"squares": rows.squares} | ({LEAD: rows.leads} if len(rows.leads) else {})
    fitted = Fitted(rows.own, state, {"losses": losses}, _resolved(settings), prediction=_prediction(settings))
    if features is None:
        return fitted
    hashes = features.hashes(job.vocabulary.words)
    summary = {"features": len(hashes), "items_without": int((np.diff(rows.held.indptr) == 0).sum())}

    def finish(model: Model) -> Model:
        model, counted = features.with_unseen_items(model, rows.weights[-1, 0], settings.freeze)
        summary.update(counted)
        if left_out := counted["items_left_out"]:
            message = (
                "%s: %s items of the feature table share no feature with an item of the corpus, and get no vector."
            )
            log.warning(message, job.name, f"{left_out:,}")
        return model

    ngrams = NgramVectors(FEATURES, hashes, rows.features)
    return replace(fitted, training=fitted.training | {"features": summary}, ngrams=ngrams, finish=finish)
