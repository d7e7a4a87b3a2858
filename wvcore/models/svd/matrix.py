"""The PPMI matrix as an operator, whose products stream the table."""

import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wvcore.core.disk_cache import read_ahead
from wvcore.corpus.cooccurrence.count_table import CountTable, Tile
from wvcore.corpus.cooccurrence.pmi import Pmi
from wvcore.kernels import address, kernel, pointer
from wvcore.kernels.rows import add_scaled, prefetch_row

_AHEAD = 8  # cells between a prefetch and its use


class _Entries(NamedTuple):
    """One tile's positive cells, by index in their stripes."""

    words: np.ndarray
    contexts: np.ndarray
    values: np.ndarray


@kernel
def _add_product(
    targets: np.ndarray, sources: np.ndarray, values: np.ndarray, into: np.ndarray, rows: np.ndarray
) -> None:
    """into[target] += value * rows[source], for each entry."""
    row_bytes, last = 4 * rows.shape[1], len(values) - 1
    for cell in range(len(values)):
        coming = min(cell + _AHEAD, last)
        prefetch_row(address(into) + np.int64(pointer(targets)[coming]) * row_bytes, row_bytes)
        prefetch_row(address(rows) + np.int64(pointer(sources)[coming]) * row_bytes, row_bytes)
        target, source = np.int64(pointer(targets)[cell]), np.int64(pointer(sources)[cell])
        value = pointer(values)[cell]
        add_scaled(address(into) + target * row_bytes, value, address(rows) + source * row_bytes, row_bytes)


class PpmiMatrix:
    """Dense operands are `aligned_table`s in the order of `Tiling.positions`. Tiles that fit the budget are kept."""

    def __init__(self, table: CountTable, pmi: Pmi, budget: int) -> None:
        self.tiling, self._table, self._pmi = table.tiling, table, pmi
        self.positive_cells: dict[Tile, int] = {}
        self._kept: dict[Tile, _Entries] = {}
        self._room, self._lock = budget, threading.Lock()
        self._tiles: dict[tuple[bool, int], list[Tile]] = defaultdict(list)
        for tile in table.tiles:
            self._tiles[False, tile.word_stripe].append(tile)
            self._tiles[True, tile.context_stripe].append(tile)

    def announce_pass(self, transposed: bool) -> None:
        tiles = (tile for stripe in range(self.tiling.side) for tile in self._tiles[transposed, stripe])
        read_ahead([self._table.file(tile) for tile in tiles if tile not in self._kept])

    def add_product(self, stripe: int, transposed: bool, operand: np.ndarray, into: np.ndarray) -> None:
        """Add one stripe of the product with `operand` to that stripe of `into`. Stripes may run at once."""
        for tile in self._tiles[transposed, stripe]:
            words, contexts, values = self._kept.get(tile) or self._read(tile)
            targets, sources = (contexts, words) if transposed else (words, contexts)
            other = tile.word_stripe if transposed else tile.context_stripe
            _add_product(targets, sources, values, into[self.tiling.rows(stripe)], operand[self.tiling.rows(other)])

    def _read(self, tile: Tile) -> _Entries:
        word_ids, context_ids, values = self._pmi.positive(self._table.read(tile))
        index = np.uint16 if self.tiling.stripe_rows <= 1 << 16 else np.uint32
        words, contexts = ((ids >> self.tiling.shift).astype(index) for ids in (word_ids, context_ids))
        entries = _Entries(words, contexts, values.astype(np.float32))
        size = sum(column.nbytes for column in entries)
        with self._lock:
            self.positive_cells[tile] = len(values)
            if size <= self._room:
                self._room -= size
                self._kept[tile] = entries
        return entries
