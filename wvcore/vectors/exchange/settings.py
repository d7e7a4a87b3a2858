"""How a model is written for another tool."""

from typing import Literal

from pydantic import Field

from wvcore.core.section import Section

Format = Literal["word2vec-text", "word2vec-binary", "glove", "fasttext", "model2vec", "projector", "synonyms"]


class ExportOptions(Section):
    always_keyed = "format top unit float16 vectors unfit min_similarity k"
    format: Format
    top: int | None = Field(None, ge=1)  # only this many of the most frequent words
    unit: bool = False
    float16: bool = False
    vectors: Literal["published", "word", "context", "summed"] = "published"
    unfit: Literal["refuse", "escape", "drop"] = "refuse"  # for words that the format cannot hold
    min_similarity: float = Field(0.7, ge=-1, le=1)  # for synonyms
    k: int = Field(10, ge=1, le=1000)  # for synonyms: the most that a word gets

    def without_effect(self) -> set[str]:
        return set() if self.format == "synonyms" else {"min_similarity", "k"}
