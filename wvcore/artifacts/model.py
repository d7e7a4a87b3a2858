"""A trained model in memory: what trainers and importers make, and what a version folder holds."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from wvcore.storage.records import Record
from wvcore.text.ngrams import NgramVectors
from wvcore.text.pipeline import TextPipeline


@dataclass(frozen=True)
class Model:
    words: pa.Array  # strings, by id
    counts: np.ndarray  # int64 by id; 0 where an imported file gave none
    matrix: np.ndarray  # float32 [id, dim]: the published vectors, with n-grams already composed in
    text: TextPipeline
    ngrams: NgramVectors | None = None
    # Arrays by id that training needs to go on. "word" and "context" are the two sides of the inner product;
    # "word" is absent where `as_trained` gives it from `matrix`.
    state: dict[str, np.ndarray] = field(default_factory=dict)
    # kind, settings, corpus, vocabulary, training, scores and so on: see docs/output.md.
    manifest: Record = field(default_factory=dict)

    def as_trained(self, published: np.ndarray) -> np.ndarray:
        """Rows of `matrix` or of the n-grams, as they were before centring and alignment."""
        rows = published @ self.state["rotation"].T if "rotation" in self.state else published
        return rows + self.state["mean"] if "mean" in self.state else rows
