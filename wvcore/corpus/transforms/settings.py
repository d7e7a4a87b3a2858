"""The [phrases] and [bpe] sections."""

from typing import Literal

from pydantic import Field, model_validator

from wvcore.core.section import MinCount, Section


class PhraseSettings(Section):
    always_keyed = "score threshold min_count passes delimiter"
    score: Literal["mikolov", "npmi"] = "npmi"
    threshold: float | None = None
    min_count: MinCount = Field(5, ge=1, lt=2**63)
    passes: int = Field(1, ge=1, le=4)
    delimiter: str = Field("_", min_length=1, max_length=8)

    @model_validator(mode="after")
    def _check_threshold(self) -> "PhraseSettings":
        if self.score == "npmi" and not -1 <= self.cutoff <= 1:
            raise ValueError('an NPMI threshold lies between -1 and 1; for gensim\'s scale set score = "mikolov"')
        return self

    @property
    def cutoff(self) -> float:
        return {"mikolov": 10.0, "npmi": 0.5}[self.score] if self.threshold is None else self.threshold


class BpeSettings(Section):
    always_keyed = "vocab_size tokenizer"
    vocab_size: int = Field(30_000, ge=2, le=2_000_000)
    tokenizer: str | None = None

    @model_validator(mode="after")
    def _check_one_source(self) -> "BpeSettings":
        if self.tokenizer is not None and "vocab_size" in self.model_fields_set:
            raise ValueError("give vocab_size to learn merges or tokenizer to take them from a file, not both")
        return self
