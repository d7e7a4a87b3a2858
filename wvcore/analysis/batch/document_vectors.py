"""A vector for each row of a table of documents."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from wvcore.core.section import Section
from wvcore.vectors import Vectors
from wvcore.vectors.weighting import Weighting


class EmbedOptions(Section):
    column: str = Field("vector", min_length=1)
    weighting: Weighting | None = None

    @property
    def if_unknown(self) -> tuple[str, str]:
        return "rows_without_vector", "have no token that the model knows, so their vector is null"

    def columns(self, vectors: Vectors, texts: pa.Array) -> tuple[dict[str, pa.Array], np.ndarray]:
        matrix, known = vectors.embed_and_count(texts, self.weighting, threads=1)
        offsets = np.append(0, np.cumsum(known > 0) * vectors.dim).astype(np.int32)
        column = pa.ListArray.from_arrays(offsets, matrix[known > 0].reshape(-1), mask=pa.array(known == 0))
        return {self.column: column, f"{self.column}_tokens": pa.array(known)}, known
