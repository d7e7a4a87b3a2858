"""The settings of contrastive, and the defaults that follow the data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from wvcore.artifacts import Model
from wvcore.core import Record, Stage
from wvcore.corpus.vocabulary.settings import FeatureSettings, VocabularySettings
from wvcore.text.ngrams import FEATURES, NgramScheme
from wvcore.training.interface import IterativeSettings

if TYPE_CHECKING:
    from wvcore.corpus.vocabulary.word_counts import VocabularyStage

_DIMS = {"crops": 512, "next": 256}
_FEWEST_WORDS = 200_000
_UPDATE_SHARE = 0.2  # of a full training's epochs


def _by_size(size: float, sizes: list[float], values: list[float]) -> float:
    return float(np.interp(math.log(size), np.log(sizes), values))


def breadth(counts: np.ndarray) -> float:
    """From 0 for a small collection to 1 for a large one.

    In a small one, few documents hold a query's very words, so vectors must group words by topic. In a large one, many
    share each topic, so vectors must keep words apart.
    """
    return _by_size(counts.sum(), [3e5, 1e7], [0, 1])


def overlap(counts: np.ndarray) -> float:
    """The share of pairs whose crops may overlap.

    Shared tokens teach exact matching, which search needs. But with few words, many passages in a batch are alike in
    all else, and matching tokens would then push the words of one topic apart.
    """
    return _by_size(len(counts), [1000, 4000], [0.1, 1])


class ContrastiveSettings(IterativeSettings):
    family, algorithm_version, few_tokens = "contrastive", 1, 20_000
    always_keyed = "pairs temperature features"
    kind: Literal["contrastive"] = "contrastive"
    dim: int = Field(_DIMS["crops"], ge=1, le=4096)  # until `for_corpus` chooses
    pairs: Literal["crops", "next"] | None = None
    temperature: float | None = Field(None, ge=0.01, le=10)
    features: FeatureSettings | None = None

    @property
    def fixed_dim(self) -> int | None:
        return self.dim if "dim" in self.model_fields_set else None

    def keyed(self, *leaving_out: str) -> Record:
        """The side table is data, and enters the key of its own stage. So a new name for it changes no setting."""
        features = self.features and self.features.keyed("input")
        return super().keyed(*leaving_out) | {"dim": self.fixed_dim, "features": features}

    def vocabulary(self, asked: VocabularySettings) -> VocabularySettings:
        """A rare word is the best clue to its document, and a rare item must still be recommended."""
        is_chosen = asked.model_fields_set & {"min_count", "min_size"}
        return asked if is_chosen else asked.model_copy(update={"min_size": _FEWEST_WORDS})

    def for_corpus(self, of_token_lists: bool, earlier_dim: int | None) -> ContrastiveSettings:
        pairs = self.pairs or ("next" if of_token_lists else "crops")
        return self.model_copy(update={"pairs": pairs, "dim": self.fixed_dim or earlier_dim or _DIMS[pairs]})

    def for_counts(self, counts: np.ndarray) -> ContrastiveSettings:
        """With every value filled in."""
        if self.pairs == "crops":
            epochs = min(80, max(4, round(25 * (1e6 / counts.sum()) ** 0.75)))
            rate, temperature = 0.25 + 0.25 * breadth(counts), 0.17 - 0.1 * breadth(counts)
        else:
            epochs = round(_by_size(counts.sum(), [3e5, 3e7], [8, 4]))
            # Telling one item from more others takes a wider range of scores.
            rate, temperature = 0.3, _by_size(len(counts), [1500, 1e4, 1e5], [0.16, 0.1, 0.08])
        chosen = {"epochs": epochs, "learning_rate": round(rate, 3), "temperature": round(temperature, 3)}
        return self.model_copy(update={name: value for name, value in chosen.items() if getattr(self, name) is None})

    def for_update(self, counts: np.ndarray) -> ContrastiveSettings | None:
        full = self.for_counts(counts).epochs or 1
        return self.model_copy(update={"epochs": max(1, round(full * _UPDATE_SHARE))}) if full > 1 else None

    def reason_to_retrain(self, source: Stage, earlier: Model) -> str | None:
        from wvcore.corpus.vocabulary.features import FeatureStage
        from wvcore.models.contrastive.items import Features

        if not isinstance(source, FeatureStage):
            return None
        changed = Features(source.table(), earlier.text.tokenizer).changed_since(earlier)
        return f"the features of {changed:,} trained items have changed" if changed else None

    def shares_state_with(self, earlier: Record) -> bool:
        return self.model_dump(include={"kind", "pairs"}).items() <= earlier.items()

    def published_as(self, earlier: Record | None) -> ContrastiveSettings:
        return self

    @property
    def ngram_scheme(self) -> NgramScheme | None:
        return FEATURES if self.features else None

    @property
    def embedding(self) -> str:
        """Training has already set each vector's length to its word's weight."""
        return "mean"

    def memory_bytes(self, words: int) -> int:
        tables = 1 + (self.pairs == "next") + bool(self.features)
        return tables * words * self.dim * 4

    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        from wvcore.corpus.vocabulary.features import FeatureStage

        return FeatureStage(vocabulary.out, self.features) if self.features else vocabulary
