"""What a model family provides: a subclass of `ModelSettings`, and a `fit` from a `TrainingJob` to `Fitted`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field, model_validator

from wvcore.artifacts import Model
from wvcore.core import Record, Runner, Stage, UserError
from wvcore.core.machine import memory_limit
from wvcore.core.section import Section
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.shards import Pack
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.text.ngrams import NgramVectors
from wvcore.text.tokenizer import VERBATIM, Tokenizer
from wvcore.training.checkpoints import Checkpoints

if TYPE_CHECKING:  # these import Numba, which checking a run file should not wait for
    from wvcore.corpus.vocabulary.word_counts import VocabularyStage
    from wvcore.corpus.vocabulary.word_ids import Vocabulary
    from wvcore.training.earlier_rows import Start


@dataclass(frozen=True)
class TrainingJob:
    name: str  # the model's, for progress and messages
    vocabulary: Vocabulary
    packs: list[Pack]
    source: Stage  # what `ModelSettings.source_stage` returned, now complete
    seed: int
    threads: int
    runner: Runner
    checkpoints: Checkpoints | None = None
    start: Start | None = None  # the rows that training starts from
    tokenizer: Tokenizer = VERBATIM
    # Given the losses so far, the planned epochs and a way to get the result as it stands, it says whether to stop.
    after_epoch: Callable[[list[float | None], int, Callable[[], Fitted]], bool] | None = None


@dataclass(frozen=True)
class Fitted:
    matrix: np.ndarray  # float32 [id, dim], possibly a view of a padded table
    state: dict[str, np.ndarray]  # as `Model.state`
    training: Record  # for the manifest: "losses" by epoch, and whatever else was measured
    resolved: Record = field(default_factory=dict)  # the values chosen for settings that were left to the data
    ngrams: NgramVectors | None = None
    prediction: Record | None = None  # for the manifest: how `predict` scores, unless by word . context
    finish: Callable[[Model], Model] | None = None  # a last step, after any blending with the earlier model


class ModelSettings(Section):
    family: ClassVar[str]  # the folder in wvcore/models whose `fitting.fit` trains it
    algorithm_version: ClassVar[int]  # as a stage's. Raise it also when a default that follows the data changes
    few_tokens: ClassVar[int] = 1_000_000  # less text than this gets a warning
    always_keyed = "kind dim"
    kind: str
    dim: int = Field(100, ge=1, le=4096)

    @abstractmethod
    def memory_bytes(self, words: int) -> int:
        """The least memory that training needs for a vocabulary of this size."""

    @abstractmethod
    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        """The stage that this model reads besides the vocabulary. Models whose stages have one key share it."""

    @property
    def needs_cluster(self) -> bool:
        """Whether training uses `job.runner`."""
        return False

    @property
    def fixed_dim(self) -> int | None:
        """None if `for_corpus` will choose it."""
        return self.dim

    @property
    def embedding(self) -> str:
        """The weighting that `embed` will default to."""
        return "whitened"

    def vocabulary(self, asked: VocabularySettings) -> VocabularySettings:
        """The run's [vocab], with this kind's own defaults."""
        return asked

    def for_corpus(self, of_token_lists: bool, earlier_dim: int | None) -> ModelSettings:
        """With the defaults that follow from the kind of corpus, or from the model in `init_from`."""
        return self


class IterativeSettings(ModelSettings):
    """Models trained by `wvcore.training.loop`. Where a value is None, the family chooses it."""

    always_keyed = "epochs learning_rate"
    epochs: int | None = Field(None, ge=1, le=100_000)
    learning_rate: float | None = Field(None, gt=0, le=1000)
    init_from: str | None = Field(None, min_length=1)
    keep_vocabulary: bool | None = None
    freeze: bool = False
    max_change: float = Field(0.3, ge=0)
    new_weight: float = Field(0.5, ge=0, le=1e6)

    @model_validator(mode="after")
    def _check_continuing(self) -> IterativeSettings:
        if self.init_from is None and (self.freeze or self.keep_vocabulary):
            raise ValueError(f"{'freeze' if self.freeze else 'keep_vocabulary'} needs init_from, the earlier model")
        return self

    def without_effect(self) -> set[str]:
        return set() if self.init_from else {"keep_vocabulary", "max_change", "new_weight"}

    @property
    def rereads(self) -> bool:
        """Whether the settings say that the corpus still holds the earlier model's text."""
        return False

    def for_update(self, counts: np.ndarray) -> IterativeSettings | None:
        """The settings of a short training from the earlier rows. None if the family has none that saves work."""
        return None

    def reason_to_retrain(self, source: Stage, earlier: Model) -> str | None:
        """A change in `source` that an update would miss, since it goes by the words' counts."""
        return None

    @abstractmethod
    def shares_state_with(self, earlier: Record) -> bool:
        """Whether the state of a model with those resolved settings means what ours does."""

    def for_fine_tuning(self, recurs: bool) -> IterativeSettings:
        """`recurs` says that the result will be fine-tuned in its turn, night after night."""
        return self

    def published_as(self, earlier: Record | None) -> IterativeSettings:
        """Rows that will stand beside an earlier model's must be published in the same way, unless the user chose.

        `earlier` is None where only published vectors are inherited. Ours must then be published as they are.
        """
        ours = getattr(self, "vectors") if "vectors" in self.model_fields_set else None  # noqa: B009
        return self.model_copy(update={"vectors": ours or (earlier["vectors"] if earlier else "word")})


class CountBasedSettings(CountSettings, ModelSettings):
    """Models that read a co-occurrence table."""

    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage

        return CooccurrenceStage(vocabulary, self, seed)


def require_memory(name: str, settings: ModelSettings, words: int) -> None:
    needed, limit = settings.memory_bytes(words), memory_limit()
    if needed > limit:
        raise UserError(
            f"{name} needs at least {needed / 1e9:.1f} GB for {words:,} words at dim {settings.dim}, and this machine "
            f"has {limit / 1e9:.1f} GB. Lower models.{name}.dim or vocab.max_size, or raise vocab.min_count."
        )
