"""The settings of svd."""

from typing import Literal

from pydantic import Field

from wvcore.core import ceil_div
from wvcore.training.interface import CountBasedSettings


class SvdSettings(CountBasedSettings):
    family, algorithm_version = "svd", 2
    always_keyed = "shift smoothing exponent iterations"
    kind: Literal["svd"] = "svd"
    shift: float = Field(1.0, gt=0, le=1e9)
    smoothing: float = Field(0.75, ge=0, le=1)
    exponent: float = Field(0.5, ge=0, le=1)
    iterations: int = Field(5, ge=1, le=1000)

    def sketch_width(self, words: int) -> int:
        """Spare columns speed up the last singular vectors. Rows are padded to 16 floats, so those come free."""
        return min(words, ceil_div(self.dim + max(16, self.dim // 4), 16) * 16)

    def memory_bytes(self, words: int) -> int:
        return words * (2 * self.sketch_width(words) + 2 * self.dim) * 4
