"""The settings of glove."""

from typing import Literal

from pydantic import Field

from wvcore.models.count_based import CountBasedSettings
from wvcore.training.interface import IterativeSettings

_X_MAX, _ALPHA, _RATE = 10.0, 0.75, 0.2


class GloveSettings(CountBasedSettings, IterativeSettings):
    family, algorithm_version = "glove", 2
    always_keyed = "decay x_max alpha adagrad vectors"
    kind: Literal["glove"] = "glove"
    epochs: int = Field(15, ge=1, le=100_000)
    decay: bool = True
    x_max: float = Field(_X_MAX, gt=0, le=1e12)
    alpha: float = Field(_ALPHA, ge=0, le=4)
    adagrad: Literal["row", "coordinate"] = "row"
    vectors: Literal["sum", "word"] = "sum"

    def default_rate(self) -> float:
        """Most cells count less than 1 and are mostly chance. Where they weigh more than by default, the rate falls
        in proportion: longer steps on them scatter the rare words, though the loss still falls."""
        return _RATE * min(1.0, self.x_max**self.alpha / _X_MAX**_ALPHA)

    def memory_bytes(self, words: int) -> int:
        # Both sides and their sum, and under per-coordinate AdaGrad as much again for each side.
        return (3 if self.adagrad == "row" else 5) * words * self.dim * 4
