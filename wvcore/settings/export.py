"""How a model is written for another tool, and how its table of neighbours is made."""

from typing import Literal

from pydantic import Field

from wvcore.settings.section import Section

Format = Literal["word2vec-text", "word2vec-binary", "glove", "fasttext", "model2vec", "projector", "synonyms"]


class ExportOptions(Section):
    format: Format
    top: int | None = Field(None, ge=1)  # only this many of the most frequent words
    unit: bool = False
    float16: bool = False
    vectors: Literal["published", "word", "context", "summed"] = "published"
    unfit: Literal["refuse", "escape", "drop"] = "refuse"  # for words that the format cannot hold
    min_similarity: float = Field(0.7, ge=-1, le=1)  # for synonyms
    k: int = Field(10, ge=1, le=1000)  # for synonyms: the most that a word gets


class NeighborTableOptions(Section):
    k: int = Field(10, ge=1, le=1000)
    top: int | None = Field(None, ge=1)  # only this many of the most frequent words, on both sides
    min_similarity: float | None = Field(None, ge=-1, le=1)
    approximate: bool = False  # through FAISS
    recall: float = Field(0.95, gt=0, le=1)  # what the approximate search is tuned to reach
