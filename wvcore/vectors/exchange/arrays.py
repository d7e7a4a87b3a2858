"""A model from a list of words and a matrix."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.artifacts import Model
from wvcore.core import UserError
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import as_strings
from wvcore.vectors.asking import as_words
from wvcore.vectors.exchange.spelling import likely_tokenizer


def model_of(words: Any, matrix: Any, counts: Any) -> Model:
    spelled = as_strings(as_words(words, "words")).cast(pa.string())
    try:
        rows = np.array(matrix, np.float32, order="C")
        counts = np.zeros(len(spelled), np.int64) if counts is None else np.array(counts, np.int64)
    except (TypeError, ValueError) as error:
        raise UserError(f"The matrix and the counts must hold numbers alone ({error}).") from None
    if rows.ndim != 2 or len(rows) != len(spelled) or not rows.size:
        raise UserError(
            f"There are {len(spelled):,} words, and the matrix has the shape {rows.shape}. Give a row for each word."
        )
    if counts.shape != (len(spelled),) or counts.min() < 0:
        raise UserError("Give one count for each word, and none below 0.")
    if not (is_finite := np.isfinite(np.vecdot(rows, rows))).all():
        raise UserError(f"The vector of {spelled[is_finite.argmin()].as_py()!r} is huge or not finite. Leave it out.")
    if len(found := pc.value_counts(spelled)) < len(spelled):
        raise UserError(
            f"{found[np.argmax(found.field('counts'))][0].as_py()!r} is listed twice. Keep one of its rows."
        )
    return Model(spelled, counts, rows, TextPipeline(likely_tokenizer(spelled)), manifest={"kind": "imported"})
