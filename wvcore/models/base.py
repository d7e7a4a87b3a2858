"""What a model family provides. Its settings class is its entry point, and imports its trainer only to train."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pydantic import Field

from wvcore.settings.section import Section

if TYPE_CHECKING:
    import numpy as np

    from wvcore.artifacts.model import Model
    from wvcore.runner import Runner
    from wvcore.shards.packs import Pack
    from wvcore.storage.records import Record
    from wvcore.storage.stage import Stage
    from wvcore.text.ngrams import NgramVectors
    from wvcore.training.checkpoints import Checkpoints
    from wvcore.vocabulary.stages import VocabularyStage
    from wvcore.vocabulary.table import Vocabulary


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
    start: Model | None = None  # `init_from`, opened


@dataclass(frozen=True)
class Fitted:
    matrix: np.ndarray  # float32 [id, dim], possibly a view of a padded table
    state: dict[str, np.ndarray]  # as `Model.state`
    training: Record  # for the manifest: "losses" by epoch, and whatever else was measured
    resolved: Record = field(default_factory=dict)  # the values chosen for settings that were left to the data
    ngrams: NgramVectors | None = None


class ModelSettings(Section):
    kind: str
    dim: int = Field(100, ge=1, le=4096)

    @abstractmethod
    def memory_bytes(self, words: int) -> int:
        """The least memory that training needs for a vocabulary of this size."""

    @abstractmethod
    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        """The stage that this model reads besides the vocabulary. Models whose stages have one key share it."""

    @abstractmethod
    def fit(self, job: TrainingJob) -> Fitted: ...

    @property
    def needs_cluster(self) -> bool:
        """Whether `fit` uses `job.runner`."""
        return False


class IterativeSettings(ModelSettings):
    """Models trained by `wvcore.training.loop`. Where a value is None, the family chooses it."""

    epochs: int | None = Field(None, ge=1, le=100_000)
    learning_rate: float | None = Field(None, gt=0, le=1000)
    init_from: str | None = Field(None, min_length=1)
