"""Turning a row group into the tokens that windows are formed from."""

import numpy as np

from wvcore.kernels.jit import kernel
from wvcore.kernels.memory import pointer
from wvcore.kernels.random import random_bits, thresholds


def keep_table(ids: np.ndarray, keep_probability: np.ndarray) -> np.ndarray:
    """For each of a shard's words, given its vocabulary id or -1: int32 [id, threshold below which it is kept]."""
    return np.column_stack([ids.astype(np.int32), thresholds(keep_probability[ids]).view(np.int32)])


@kernel
def _subsample(
    ids: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
    seed: int,
    tokens: np.ndarray,
    bounds: np.ndarray,
) -> None:
    kept = 0
    for index, sentence in enumerate(order):
        for position in range(offsets[sentence], offsets[sentence + 1]):
            entry = 2 * np.int64(pointer(ids)[position])
            word, threshold = pointer(table)[entry], np.uint32(pointer(table)[entry + 1])
            pointer(tokens)[kept] = word
            kept += (word >= 0) & (np.uint32(random_bits(seed, position)) <= threshold)
        bounds[index + 1] = kept


def subsample(
    ids: np.ndarray, offsets: np.ndarray, order: np.ndarray, table: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(vocabulary ids, sentence bounds) of the sentences in `order`, less rare words and subsampled tokens.

    Whether a token is kept depends on `seed` and on its position in `ids` alone.
    """
    tokens, bounds = np.empty(len(ids), np.int32), np.zeros(len(order) + 1, np.int64)
    ids = ids.view()
    ids.flags.writeable = False
    _subsample(ids, offsets, order, table, seed, tokens, bounds)
    return tokens[: bounds[-1]], bounds
