"""Weights by distance, as integers: their sums are then the same in any order and under any partitioning."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from wvcore.corpus.cooccurrence.settings import CountSettings

_FINEST_SCALE = 1 << 40


def _fractions(settings: CountSettings) -> list[Fraction]:
    window, distances = settings.window, range(1, settings.window + 1)
    if settings.weighting == "harmonic":
        return [Fraction(1, distance) for distance in distances]
    if settings.weighting == "linear":
        return [Fraction(window - distance + 1, window) for distance in distances]
    return [Fraction(1)] * window


@dataclass(frozen=True)
class Weights:
    scale: int  # the integer that stands for a weight of 1
    by_distance: np.ndarray  # int64, from distance 1

    @classmethod
    def of(cls, settings: CountSettings, tokens: int) -> "Weights":
        """Exact if the whole table's sum fits in 63 bits over the weights' common denominator, or else rounded."""
        fractions = _fractions(settings)
        largest = min(_FINEST_SCALE, int((1 << 61) / (tokens * sum(fractions))))
        scale = min(math.lcm(*(fraction.denominator for fraction in fractions)), largest)
        return cls(scale, np.array([max(1, round(fraction * scale)) for fraction in fractions], np.int64))

    def mass(self, lengths: np.ndarray) -> int:
        """What sentences of these lengths add to a left-only table: n tokens hold n - d pairs at distance d."""
        sizes, sentences = np.unique(lengths, return_counts=True)
        pairs = np.maximum(sizes[:, None] - np.arange(1, len(self.by_distance) + 1), 0)
        return int(sentences @ pairs @ self.by_distance)
