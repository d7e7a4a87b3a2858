"""Approximate neighbours through FAISS: an inverted file, probed as widely as the wanted recall needs."""

from typing import Any

import numpy as np

from wvcore.core import Record, UserError, blocks_of
from wvcore.vectors import search

_SAMPLE = 1000
_TRAINING_ROWS_A_LIST = 40
_ROWS_AT_ONCE = 1 << 16


def require_faiss() -> Any:
    try:
        import faiss
    except ImportError:
        raise UserError("Approximate neighbours need FAISS. Run: pip install 'wvcore[faiss]'") from None
    return faiss


class ApproximateSearch:
    def __init__(self, matrix: np.ndarray, index: Any) -> None:
        self._matrix, self._index = matrix, index

    @classmethod
    def build(cls, matrix: np.ndarray) -> "ApproximateSearch":
        faiss, dim = require_faiss(), matrix.shape[1]
        lists = max(1, min(int(2 * len(matrix) ** 0.5), len(matrix) // _TRAINING_ROWS_A_LIST))
        index = faiss.index_factory(dim, f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid = 1  # or it prints a warning for a small model
        index.train(search.unit(matrix[:: max(1, len(matrix) // (lists * _TRAINING_ROWS_A_LIST))]))
        for block in blocks_of(len(matrix), _ROWS_AT_ONCE):
            index.add(search.unit(matrix[block]))
        return cls(matrix, index)

    def to_array(self) -> np.ndarray:
        return require_faiss().serialize_index(self._index)

    @classmethod
    def from_array(cls, matrix: np.ndarray, stored: np.ndarray) -> "ApproximateSearch":
        return cls(matrix, require_faiss().deserialize_index(stored))

    def neighbors(self, own: np.ndarray, k: int) -> search.Ranking:
        """As `search.neighbors_of_rows`. A word whose probed lists hold too few others is searched in all lists."""
        queries, k = search.unit(self._matrix[own]), min(k + 1, len(self._matrix))
        cosines, rows = self._index.search(queries, k)
        if (short := rows[:, -1] < 0).any():
            everywhere = require_faiss().SearchParametersIVF(nprobe=self._index.nlist)
            cosines[short], rows[short] = self._index.search(queries[short], k, params=everywhere)
        return search.without_self((rows, np.clip(cosines, -1, 1)), own)

    def tune(self, k: int, wanted_recall: float) -> Record:
        """Widen the search until one sample reaches the recall, then measure it on another."""
        matrix = self._matrix
        sample = np.random.default_rng(0).permutation(len(matrix))[: 2 * _SAMPLE]
        exact = search.neighbors_of_rows(matrix, search.inverse_norms(matrix), sample, k)[1]

        def recall(part: slice) -> float:
            """By cosine, since any of several equally near words is a right answer."""
            found = self.neighbors(sample[part], k)[1]
            return float((found >= exact[part, -1:] - 1e-6).mean()) if found.size else 1.0

        while self._index.nprobe < self._index.nlist and recall(slice(0, None, 2)) < wanted_recall:
            self._index.nprobe = min(self._index.nlist, self._index.nprobe * 3 // 2 + 1)
        measured = {"recall": recall(slice(1, None, 2)), "recall_sample": len(sample) // 2}
        return measured | {"lists": self._index.nlist, "probes": self._index.nprobe}
