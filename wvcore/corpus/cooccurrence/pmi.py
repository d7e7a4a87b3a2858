"""Pointwise mutual information: log P(context | word) / P(context), less log k where it is shifted."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wvcore.core import Location, in_parallel
from wvcore.core.disk_cache import read_ahead
from wvcore.core.parquet import parquet_writer
from wvcore.corpus.cooccurrence.count_table import SCHEMA, CountTable, Tile, Triples
from wvcore.kernels import kernel, pointer

PPMI_SCHEMA = SCHEMA.set(2, pa.field("ppmi", pa.float64(), nullable=False))


@dataclass(frozen=True)
class Totals:
    """The table's sums, by id."""

    words: np.ndarray
    contexts: np.ndarray

    @classmethod
    def of(cls, table: CountTable, threads: int | None = None) -> "Totals":
        totals = cls(*np.zeros((2, table.tiling.words)))
        side, shift = table.tiling.side, table.tiling.shift

        def add_up(tile: Tile) -> np.ndarray:
            sums = np.zeros((2, table.tiling.stripe_rows))
            _add_weights(table.read(tile), shift, sums[0], sums[1])
            return sums

        read_ahead(map(table.file, table.tiles))
        for tile, sums in zip(table.tiles, in_parallel(add_up, table.tiles, threads), strict=True):
            stripes = totals.words[tile.word_stripe :: side], totals.contexts[tile.context_stripe :: side]
            for stripe, more in zip(stripes, sums, strict=True):
                stripe += more[: len(stripe)]
        return totals


@kernel
def _add_weights(triples: Triples, shift: int, words: np.ndarray, contexts: np.ndarray) -> None:
    for cell, weight in enumerate(triples.weights):
        pointer(words)[pointer(triples.word_ids)[cell] >> shift] += weight
        pointer(contexts)[pointer(triples.context_ids)[cell] >> shift] += weight


@kernel
def _ratios(triples: Triples, words: np.ndarray, contexts: np.ndarray, floor: float, kept: Triples) -> int:
    size = 0
    for cell, weight in enumerate(triples.weights):
        word, context = pointer(triples.word_ids)[cell], pointer(triples.context_ids)[cell]
        ratio = weight / (pointer(words)[word] * pointer(contexts)[context])
        pointer(kept.word_ids)[size], pointer(kept.context_ids)[size] = word, context
        pointer(kept.weights)[size] = ratio
        size += ratio > floor
    return size


class Pmi:
    def __init__(self, word_totals: np.ndarray, context_weights: np.ndarray, shift: float = 1.0) -> None:
        """P(context) is in proportion to `context_weights`, and `shift` is k."""
        self._words, self._contexts = word_totals, context_weights * (shift / context_weights.sum())

    @classmethod
    def smoothed(cls, totals: Totals, smoothing: float = 1.0, shift: float = 1.0) -> "Pmi":
        """Raising contexts' totals to a power below 1 tempers the high PMI that rare contexts get by chance."""
        return cls(totals.words, np.where(totals.contexts > 0, totals.contexts**smoothing, 0), shift)

    def of(self, triples: Triples) -> np.ndarray:
        return self._above(triples, -1.0).weights

    def positive(self, triples: Triples) -> Triples:
        """The cells whose value is above zero, with that value as their weight."""
        return self._above(triples, 1.0)

    def _above(self, triples: Triples, floor: float) -> Triples:
        kept = Triples(*map(np.empty_like, triples))
        size = _ratios(triples, self._words, self._contexts, floor, kept)
        return Triples(kept.word_ids[:size], kept.context_ids[:size], np.log(kept.weights[:size]))


def write_ppmi(table: CountTable, pmi: Pmi, file: Location) -> int:
    """Write the positive cells as one Parquet file, and return their number."""
    cells = 0
    with parquet_writer(file, PPMI_SCHEMA, use_dictionary=["word_id", "context_id"]) as writer:
        for triples in in_parallel(lambda tile: pmi.positive(table.read(tile)), table.tiles):
            if len(triples.weights):
                writer.write_table(pa.table(list(triples), schema=PPMI_SCHEMA))
                cells += len(triples.weights)
    return cells
