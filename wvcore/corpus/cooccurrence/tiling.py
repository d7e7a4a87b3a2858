"""How the matrix is cut up: stripe s holds the ids that are s modulo `side`, and a tile is a pair of stripes.

Ids fall by count, so all stripes get a like share of frequent and rare words. File f holds the tiles whose two
stripes add up to f modulo `side`. No two of those share a row or a column, and each one's mirror image is among them.
"""

import math
from dataclasses import dataclass

import numpy as np

from wvcore.core import ceil_div

_LARGEST_TILE = 1 << 20
_LARGEST_SIDE = 1024


@dataclass(frozen=True)
class Tiling:
    words: int
    side: int  # a power of two

    @classmethod
    def fitted(cls, counts: np.ndarray, neighbours: int) -> "Tiling":
        """For words with these counts, and so many tokens in each window."""
        cells = max(1.0, expected_cells(counts, neighbours))
        # More stripes feed more threads, and larger tiles cost less to fetch: both grow with the table.
        balanced, capped = math.floor(math.log2(cells / 8192) / 3), math.ceil(math.log2(cells / _LARGEST_TILE) / 2)
        return cls(len(counts), min(1 << max(0, balanced, capped), _LARGEST_SIDE))

    @property
    def shift(self) -> int:
        """An id shifted right by this is its index in its stripe."""
        return self.side.bit_length() - 1

    @property
    def stripe_rows(self) -> int:
        return ceil_div(self.words, self.side)

    def partner(self, file: int, stripe: int) -> int:
        """The other stripe of a file's tile."""
        return (file - stripe) % self.side

    def rows(self, stripe: int) -> slice:
        """A stripe's place in a table that keeps each stripe's rows together."""
        return slice(stripe * self.stripe_rows, (stripe + 1) * self.stripe_rows)

    def positions(self) -> np.ndarray:
        """Each id's row in such a table."""
        ids = np.arange(self.words)
        return ids % self.side * self.stripe_rows + ids // self.side


def expected_cells(counts: np.ndarray, neighbours: int) -> float:
    """How many cells would be filled if words fell independently. Real text fills somewhat fewer."""
    bands = np.frexp(counts)[1]
    bands -= bands.min()
    words = np.bincount(bands)
    typical = np.bincount(bands, counts) / np.maximum(words, 1)
    return float(words @ -np.expm1(-np.outer(typical, typical) * neighbours / counts.sum()) @ words)
