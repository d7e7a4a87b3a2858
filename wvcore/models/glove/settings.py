"""The settings of glove."""

from typing import Literal

import numpy as np
from pydantic import Field

from wvcore.core import Record
from wvcore.training.interface import CountBasedSettings, IterativeSettings

_X_MAX, _ALPHA, _RATE = 10.0, 0.75, 0.2


class GloveSettings(CountBasedSettings, IterativeSettings):
    family, algorithm_version = "glove", 3
    always_keyed = "decay x_max alpha chance_weight adagrad vectors"
    kind: Literal["glove"] = "glove"
    new_weight: float = Field(2.0, ge=0, le=1e6)  # its rows move less than a window model's
    decay: bool = True
    x_max: float = Field(_X_MAX, gt=0, le=1e12)
    alpha: float = Field(_ALPHA, ge=0, le=4)
    chance_weight: float = Field(1.5, ge=0, le=100)
    adagrad: Literal["row", "coordinate"] = "row"
    vectors: Literal["sum", "word"] = "sum"

    def without_effect(self) -> set[str]:
        return CountBasedSettings.without_effect(self) | IterativeSettings.without_effect(self)

    def shares_state_with(self, earlier: Record) -> bool:
        return self.model_dump(include={"kind"} | self.model_fields_set & {"vectors"}).items() <= earlier.items()

    def default_epochs(self, is_prose: bool, cells: int) -> int:
        """An item of a small log has few cells, so 15 passes would end with its biases fitted and little else."""
        return 15 if is_prose else round(float(np.interp(cells, [2e6, 2e7], [50, 15])))

    def default_rate(self) -> float:
        """Most cells have a count below 1, and are mostly noise. A lower `x_max` or `alpha` gives them more weight,
        which scatters the rare words' vectors even though the loss falls. So the rate is lowered in proportion.
        Chance pairs move rare words too: at the full rate, two seeds would agree far less."""
        rate = _RATE / 2 if self.chance_weight else _RATE
        return rate * min(1.0, self.x_max**self.alpha / _X_MAX**_ALPHA)

    def memory_bytes(self, words: int) -> int:
        # Both sides and their sum, and under per-coordinate AdaGrad as much again for each side.
        return (3 if self.adagrad == "row" else 5) * words * self.dim * 4
