"""The settings of sgns, cbow and fasttext."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field, model_validator

from wvcore.core import Record, Stage
from wvcore.text.ngrams import NgramScheme
from wvcore.training.interface import IterativeSettings

if TYPE_CHECKING:
    from wvcore.corpus.vocabulary.word_counts import VocabularyStage

Published = Literal["word", "centered", "half", "centered-half", "sum"]
CONTEXT_WEIGHTS: dict[str | None, float] = {"half": 0.5, "centered-half": 0.5, "sum": 1.0}
_NEAR_WORDS = 20_000
_MILD_DECAY = 5.0
# A new word has only an update's few epochs to reach its length. So the rate is higher, and the decay is lower.
_UPDATE_RATE, _UPDATE_DECAY = 2.0, 0.6  # as multiples of a full training's


class WindowSettings(IterativeSettings):
    family = "word2vec"
    always_keyed = (
        "window shrink_windows loss negatives noise_power sample near_weight weight_decay vectors replay "
        "distributed replicas merges"
    )
    window: int = Field(8, ge=1, le=1000)
    shrink_windows: bool = True
    loss: Literal["negative", "hierarchical"] = "negative"
    negatives: int = Field(11, ge=1, le=200)  # 11 and the centre word fill two of the kernel's blocks
    noise_power: float = Field(0.3, ge=-4, le=4)
    sample: float | None = Field(None, ge=0, le=1)
    near_weight: float | None = Field(None, ge=0, le=100)
    weight_decay: float | None = Field(None, ge=0, le=1000)
    vectors: Published | None = None
    replay: float | None = Field(None, ge=0, le=1)
    distributed: bool = False
    replicas: int | None = Field(None, ge=1, le=4096)
    merges: int | None = Field(None, ge=1, le=10_000)

    @model_validator(mode="after")
    def _check_combinations(self) -> WindowSettings:
        if self.replay is not None and self.init_from is None:
            raise ValueError("replay needs init_from, the earlier model")
        if self.vectors in CONTEXT_WEIGHTS and self.loss == "hierarchical":
            raise ValueError(f'vectors = "{self.vectors}" needs context vectors, and hierarchical softmax has none')
        return self

    def without_effect(self) -> set[str]:
        noise = {"noise_power", "negatives"} if self.loss == "hierarchical" else set()
        # Replicas are merged by a rule that reads `negatives` under either loss.
        return super().without_effect() | (
            noise - {"negatives"} if self.distributed else noise | {"replicas", "merges"}
        )

    @property
    def rereads(self) -> bool:
        return self.replay is not None

    def for_update(self, counts: np.ndarray) -> WindowSettings | None:
        full = self.epochs or self.default_epochs(float(counts.mean()))
        # Skip-gram needs more passes than CBOW to learn a new word.
        replay = self.replay if self.replay is not None else 0.125 if self.averaged else 0.2
        epochs = max(1, math.ceil(round(full * replay, 6)))
        # A Huffman tree follows the counts, so its nodes mean something else in every model and start from zero.
        if epochs == full or self.loss == "hierarchical":
            return None
        rate = self.learning_rate or self.default_rate()
        # A rate that the user has already raised is not raised past the limit for the default one.
        rate = max(rate, min(rate * min(_UPDATE_RATE, full / epochs), self.default_rate() * _UPDATE_RATE))
        decay = _UPDATE_DECAY * self.decay(float(counts.mean()))
        return self.model_copy(update={"epochs": epochs, "learning_rate": rate, "weight_decay": decay})

    def shares_state_with(self, earlier: Record) -> bool:
        ours = self.model_dump(include={"kind", "architecture", "loss", "vectors"}, exclude_none=True)
        return ours.items() <= earlier.items()

    def for_fine_tuning(self, recurs: bool) -> IterativeSettings:
        """Decay erases some of what only the earlier model knows. But without it, rows would grow with each night."""
        default = _MILD_DECAY if recurs else 0.0
        return self.model_copy(update={"weight_decay": default if self.weight_decay is None else self.weight_decay})

    @property
    def averaged(self) -> bool:
        """Whether the context's mean predicts the centre word, as in CBOW."""
        return False

    @property
    def ngram_scheme(self) -> NgramScheme | None:
        return None

    @property
    def needs_cluster(self) -> bool:
        return self.distributed

    def default_rate(self) -> float:
        rate = 0.08 if self.averaged else 0.04
        return rate / 2 if self.loss == "hierarchical" else rate

    @property
    def step_per_rate(self) -> float:
        """Other tools give each of CBOW's context rows the mean's whole gradient, and we give each its share. This
        factor makes one rate learn about as fast here as there."""
        return 3.0 if self.averaged else 1.0

    def decay(self, mean_count: float) -> float:
        """The weight decay. It keeps words that are seen about a hundred times from fitting chance, so that two seeds
        agree. Words that are seen more often do not need as much, and rarer ones would lose what little they learn."""
        if self.weight_decay is not None:
            return self.weight_decay
        if self.ngram_scheme is not None:  # more would leave a word little but its spelling
            return _MILD_DECAY
        share = float(np.interp(mean_count, [15, 80, 120, 400], [0.4, 1, 1, 0.4]))
        return round(share * (11.5 if self.averaged else 17.0), 1)

    @property
    def near(self) -> float:
        """The near head's weight. A skip-gram window makes many predictions, and a CBOW window one."""
        return float(self.near_weight if self.near_weight is not None else 0.4 if self.averaged else 2.2)

    def near_words(self, words: int) -> int:
        """How many words the near head tells apart as neighbours. Rarer ones would have too little evidence."""
        return min(words, _NEAR_WORDS) if self.near else 0

    def default_epochs(self, mean_count: float) -> int:
        """Words that are seldom seen need more passes; words that are seen often would only fit the noise in them."""
        return min(20, max(5, round(8 * (400 / mean_count) ** 0.5)))

    @property
    def published(self) -> Published:
        """Context vectors add topic. At full weight they would drown the grammar that the near head taught."""
        return self.vectors or ("centered" if self.loss == "hierarchical" else "centered-half")

    def memory_bytes(self, words: int) -> int:
        rows = (2 + (self.published in CONTEXT_WEIGHTS)) * words + 2 * self.near_words(words)
        return rows * self.dim * 4

    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        from wvcore.corpus.vocabulary.sampling import SamplingStage

        return SamplingStage(vocabulary, self.sample, self.keyed()["noise_power"])


class SkipGramSettings(WindowSettings):
    algorithm_version = 3
    kind: Literal["sgns"] = "sgns"


class CbowSettings(WindowSettings):
    algorithm_version = 3
    kind: Literal["cbow"] = "cbow"
    window: int = Field(10, ge=1, le=1000)

    @property
    def averaged(self) -> bool:
        return True


class FastTextSettings(WindowSettings):
    algorithm_version = 3
    always_keyed = "architecture min_n max_n buckets"
    kind: Literal["fasttext"] = "fasttext"
    architecture: Literal["skipgram", "cbow"] = "cbow"
    window: int = Field(10, ge=1, le=1000)
    min_n: int = Field(3, ge=1, le=32)
    max_n: int = Field(6, ge=1, le=32)
    buckets: int = Field(2_000_000, ge=1, le=100_000_000)

    @model_validator(mode="after")
    def _check_lengths(self) -> FastTextSettings:
        if self.min_n > self.max_n:
            raise ValueError(f"min_n ({self.min_n}) is above max_n ({self.max_n})")
        return self

    @property
    def averaged(self) -> bool:
        return self.architecture == "cbow"

    @property
    def ngram_scheme(self) -> NgramScheme:
        return NgramScheme(self.min_n, self.max_n, self.buckets)

    def memory_bytes(self, words: int) -> int:
        # Composed vectors and n-grams on top; words seldom reach fewer buckets than their number.
        return super().memory_bytes(words) + (words + min(words, self.buckets)) * self.dim * 4
