"""The settings of glove."""

from typing import Literal

from pydantic import Field

from wvcore.cooccurrence.settings import CountSettings
from wvcore.models.base import Fitted, IterativeSettings, TrainingJob


class GloveSettings(CountSettings, IterativeSettings):
    kind: Literal["glove"] = "glove"
    epochs: int = Field(15, ge=1, le=100_000)
    learning_rate: float = Field(0.2, gt=0, le=1000)
    decay: bool = True
    x_max: float = Field(10.0, gt=0, le=1e12)
    alpha: float = Field(0.75, ge=0, le=4)
    adagrad: Literal["row", "coordinate"] = "row"
    vectors: Literal["sum", "word"] = "sum"

    def memory_bytes(self, words: int) -> int:
        # Both sides and their sum, and under per-coordinate AdaGrad as much again for each side.
        return (3 if self.adagrad == "row" else 5) * words * self.dim * 4

    def fit(self, job: TrainingJob) -> Fitted:
        from wvcore.models.glove.fitting import fit

        return fit(self, job)
