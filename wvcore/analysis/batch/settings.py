"""The options of the batch jobs."""

from typing import Literal

from pydantic import Field

from wvcore.core.section import Section


class EmbedOptions(Section):
    column: str = Field("vector", min_length=1)
    weighting: Literal["mean", "frequency"] = "mean"


class NeighborTableOptions(Section):
    always_keyed = "k top min_similarity approximate recall"
    k: int = Field(10, ge=1, le=1000)
    top: int | None = Field(None, ge=1)  # only this many of the most frequent words, on both sides
    min_similarity: float | None = Field(None, ge=-1, le=1)
    approximate: bool = False  # through FAISS
    recall: float = Field(0.95, gt=0, le=1)  # what the approximate search is tuned to reach

    def without_effect(self) -> set[str]:
        return set() if self.approximate else {"recall"}
