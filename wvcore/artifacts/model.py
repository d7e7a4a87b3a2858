"""A trained model in memory: what trainers and importers make, and what a version folder holds."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from wvcore.core import Location, Record, UserError
from wvcore.text.ngrams import NgramVectors
from wvcore.text.pipeline import TextPipeline

CORPUS_COUNTS = "corpus_counts"  # state of a fine-tuned model, whose `counts` include the earlier text's
WEIGHING_COUNTS = "weighing_counts"  # state of a frozen model: the earlier one's counts, which `embed` goes on using
WHITENING = "whitening"  # state of a pruned model: the whole one's centre, and below it its whitening matrix

NEAR_STATE = ("left", "right")  # vectors of words as neighbours; only the most frequent words have them
LEAD = "lead"  # a contrastive model's vectors of items as the latest of a history


@dataclass(frozen=True)
class Model:
    words: pa.Array  # strings, by id
    counts: np.ndarray  # int64 by id; 0 where an imported file gave none
    matrix: np.ndarray  # float32 [id, dim]: the published vectors, with n-grams already composed in
    text: TextPipeline
    ngrams: NgramVectors | None = None
    # Arrays by id that training needs to go on. "word" and "context" are the two sides of the inner product;
    # "word" is absent where `trained_words` can give it from `matrix`. Those of NEAR_STATE may be shorter.
    state: dict[str, np.ndarray] = field(default_factory=dict)
    # kind, settings, corpus, vocabulary, training, scores and so on: see docs/output.md.
    manifest: Record = field(default_factory=dict)
    folder: Location | None = None  # the version that it was read from

    @property
    def state_by_word(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in self.state.items() if name not in ("mean", "rotation", WHITENING)}

    def trained_words(self, ids: np.ndarray | slice) -> np.ndarray:
        """The word side of the inner product, as training left it."""
        if "word" in self.state:
            return self.state["word"][ids]
        rows = self._unrotated(self.matrix[ids])
        return rows + self.state["centered"][ids, None] * self.state["mean"] if "mean" in self.state else rows

    def trained_ngrams(self, rows: np.ndarray | slice) -> np.ndarray:
        assert self.ngrams is not None
        return self._unrotated(self.ngrams.matrix[rows]) + self.state.get("mean", np.float32(0))

    def side(self, name: str, top: int | None = None) -> np.ndarray:
        """The "word" or the "context" side of the trained inner product, in the space of the published vectors."""
        if name == "word" and not self.state.keys() & {"word", "mean"}:
            return self.matrix[:top]
        if name == "context" and name not in self.state:
            raise UserError(
                "This model has no context vectors: it is imported, compact or contrastive, or has hierarchical "
                "softmax. Use its published vectors."
            )
        return self.rotated(self.trained_words(slice(top)) if name == "word" else self.state[name][:top])

    def rotated(self, rows: np.ndarray) -> np.ndarray:
        """From the space of the state to that of the published vectors."""
        rows = rows @ self.state["rotation"].astype(np.float32) if "rotation" in self.state else rows
        return rows.astype(np.float32, copy=False)

    def _unrotated(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.state["rotation"].T if "rotation" in self.state else rows
