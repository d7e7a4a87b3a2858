"""The second half of the job: add up one file's blocks a tile at a time, mirror them, and write the file."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from wvcore.core.parquet import parquet_writer, part_file
from wvcore.core.runner import BlockStore
from wvcore.corpus.cooccurrence.count_table import SCHEMA
from wvcore.corpus.cooccurrence.span_sums import Block, Cells, CountJob, Tally
from wvcore.kernels import inlined, kernel, pointer

_BATCH_BITS = 6
_CELL_BITS = 31 + _BATCH_BITS + 1
_FOLD_CELLS = 1 << 19
# A tile has few distinct values in each column, so dictionaries shrink it as zstd would and decode much faster.
_ENCODING = {"compression": "none", "use_dictionary": True}


@dataclass(frozen=True)
class Merged:
    tiles: list[tuple[int, int, int, int]] = field(default_factory=list)  # word stripe, context stripe, cells, mass
    tallies: list[Tally] = field(default_factory=list)


@inlined
def _scramble(value: np.int64, salt: int, bits: int) -> np.int64:
    """A permutation of the integers below 2 ** bits: each step can be undone."""
    mask = (1 << bits) - 1
    value = ((value + salt) * 0x2545F4914F6CDD1D) & mask
    value = ((value ^ (value >> (bits // 2))) * 0x5851F42D4C957F2D) & mask
    return ((value ^ (value >> (bits // 2))) * 0x14057B7EF767814F) & mask


@kernel
def _order_keys(cells: Cells, salt: int, keys: np.ndarray) -> None:
    """A different key for each cell, in whose order a tile is fit for stochastic gradient descent.

    The order is random, except that cells stay together whose rarer word is in the same batch of 64. That batch's
    vectors are then fetched once, and the more frequent words' are mostly in cache anyway.
    """
    for at in range(len(keys)):
        word, context = np.int64(pointer(cells.words)[at]), np.int64(pointer(cells.contexts)[at])
        rarer = max(word, context)
        inside = (min(word, context) << _BATCH_BITS | rarer & ((1 << _BATCH_BITS) - 1)) << 1 | (word > context)
        batch = _scramble(rarer >> _BATCH_BITS, salt, 63 - _CELL_BITS)
        pointer(keys)[at] = batch << _CELL_BITS | _scramble(inside, salt, _CELL_BITS)


@kernel
def _add_equal(cells: Cells, keys: np.ndarray, order: np.ndarray, sums: Cells) -> int:
    last, previous = -1, -1
    for at in order:
        key = pointer(keys)[at]
        last += key != previous
        previous = key
        pointer(sums.words)[last] = pointer(cells.words)[at]
        pointer(sums.contexts)[last] = pointer(cells.contexts)[at]
        pointer(sums.weights)[last] += pointer(cells.weights)[at]
    return last + 1


def _fold(parts: list[Cells], salt: int) -> Cells:
    columns = zip(zip(*parts, strict=True), (np.int32, np.int32, np.int64), strict=True)
    cells = Cells(*(np.concatenate(parts, dtype=type_) for parts, type_ in columns))
    keys, sums = np.empty(len(cells.words), np.int64), Cells(*map(np.zeros_like, cells))
    _order_keys(cells, salt, keys)
    size = _add_equal(cells, keys, np.argsort(keys), sums)
    return Cells(*(column[:size] for column in sums))


def _add_up(parts: Iterable[Cells], salt: int) -> Cells:
    """Each cell once. Parts are folded in as they come, so memory follows the tile and not the number of spans."""
    held, waiting = [Cells(*np.zeros((3, 0), np.int32))], 0
    for part in parts:
        if waiting > max(_FOLD_CELLS, len(held[0].words)):
            held, waiting = [_fold(held, salt)], 0
        held.append(part)
        waiting += len(part.words)
    return _fold(held, salt)


def _mirrored(cells: Cells) -> Cells:
    return Cells(cells.contexts, cells.words, cells.weights)


def _both_sides(spool: BlockStore, stripe: int, other: int) -> Iterator[Cells]:
    """A word on the right of another has that one on its left."""
    yield from spool.read(stripe)
    yield from map(_mirrored, spool.read(other))


def _tiles(job: CountJob, file: int, spool: BlockStore) -> Iterator[tuple[int, int, Cells]]:
    for stripe in range(job.tiling.side):
        other = job.tiling.partner(file, stripe)
        salt = stripe * job.tiling.side + other
        if not job.settings.symmetric:
            yield stripe, other, _add_up(spool.read(stripe), salt)
        elif stripe <= other:
            cells = _add_up(_both_sides(spool, stripe, other), salt)
            yield stripe, other, cells
            if stripe != other:
                yield other, stripe, _mirrored(cells)


def merge_file(job: CountJob, file: int, blocks: Iterator[Block | Tally]) -> Merged:
    merged, side, target, parquet = Merged(), job.tiling.side, part_file(job.folder, file), None
    with ExitStack() as stack:
        spool = stack.enter_context(closing(BlockStore(job.settings.memory_budget // 2)))
        for block in blocks:
            if isinstance(block, Tally):
                merged.tallies.append(block)
            else:
                spool.add(block.word_stripe, block.cells)
        for stripe, other, cells in _tiles(job, file, spool):
            # Some readers refuse an empty row group.
            if size := len(cells.words):
                parquet = parquet or stack.enter_context(parquet_writer(target, SCHEMA, **_ENCODING))
                ids = cells.words * side + stripe, cells.contexts * side + other
                columns = [*ids, cells.weights / job.weights.scale]
                parquet.write_table(pa.table(columns, schema=SCHEMA), row_group_size=size)
                merged.tiles.append((stripe, other, size, int(cells.weights.sum())))
    return merged
