"""The first half of the job: count one span's words against those on their left, and deal the sums out by file.

Positions are sorted by word. A word's whole row is then added up in one dense array, with no hashing, and the most
frequent word costs a task no more than its share of that task's tokens.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wvcore.core import Location
from wvcore.corpus.cooccurrence.distance_weights import Weights
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.cooccurrence.spans import BREAK, Span, read_span, sentence_lengths
from wvcore.corpus.cooccurrence.tiling import Tiling
from wvcore.corpus.vocabulary.sampling import keep_probability
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.kernels import address, inlined, kernel, pointer, prefetch

_BYTES_PER_TOKEN = 24  # an id, a break and a position, and the copy that joins row groups
_LARGEST_SPAN = 1 << 29  # tokens; with their breaks, positions fit in 32 bits
_LARGEST_BUFFER = 1 << 22  # cells
_AHEAD = 12  # positions between a prefetch and its use


@dataclass(frozen=True)
class CountJob:
    """What every task is sent. It is small, since tasks read the vocabulary themselves."""

    vocabulary: Location
    folder: Location
    settings: CountSettings
    seed: int
    tiling: Tiling
    weights: Weights


class Cells(NamedTuple):
    """Cells of one tile. Words and contexts are indices in their stripes; weights are fixed point."""

    words: np.ndarray
    contexts: np.ndarray
    weights: np.ndarray


class Block(NamedTuple):
    word_stripe: int
    cells: Cells


class Tally(NamedTuple):
    """What a span should add to the table, worked out from its sentences' lengths alone."""

    tokens_read: int
    tokens_kept: int
    mass: int


def span_tokens(settings: CountSettings) -> int:
    """The most that a span may hold within the memory budget."""
    return min(settings.memory_budget // _BYTES_PER_TOKEN, _LARGEST_SPAN)


@kernel
def _sort_positions(tokens: np.ndarray, own: int, starts: np.ndarray, positions: np.ndarray) -> None:
    """Counting sort. Afterwards word w is at positions[starts[w]:starts[w + 1]]."""
    for position in range(own, len(tokens)):
        word = pointer(tokens)[position]
        pointer(starts)[word + 2] += word != BREAK
    for word in range(1, len(starts)):
        starts[word] += starts[word - 1]
    for position in range(own, len(tokens)):
        word = pointer(tokens)[position]
        if word != BREAK:
            pointer(positions)[pointer(starts)[word + 1]] = position
            pointer(starts)[word + 1] += 1


class _Index(NamedTuple):
    tokens: np.ndarray
    starts: np.ndarray
    positions: np.ndarray  # with _AHEAD spare entries
    row: np.ndarray  # int64 by id; all zero between words
    touched: np.ndarray  # the ids at which `row` is not zero


@inlined
def _add_row(index: _Index, word: int, by_distance: np.ndarray) -> int:
    """Sum the windows of one word into `row`. Returns how many cells that touched."""
    tokens, row, touched, filled = pointer(index.tokens), pointer(index.row), pointer(index.touched), 0
    for at in range(index.starts[word], index.starts[word + 1]):
        coming = address(index.tokens) + 4 * pointer(index.positions)[at + _AHEAD]
        prefetch(coming - 4)
        prefetch(coming - 4 * len(by_distance))
        before = pointer(index.positions)[at] - 1
        for gap in range(len(by_distance)):
            context = tokens[before - gap]
            if context == BREAK:
                break
            touched[filled] = context
            filled += row[context] == 0
            row[context] += pointer(by_distance)[gap]
    return filled


@kernel
def _count_rows(index: _Index, word: int, shift: int, by_distance: np.ndarray, out: Cells, sizes: np.ndarray) -> int:
    """Count a stripe's words from `word` on, into one row of `out` a tile. Returns the first word not counted."""
    words, side, width = len(index.row), 1 << shift, out.words.shape[1]
    fullest, limit = 0, width - (words >> shift) - 1
    while word < words and fullest <= limit:
        for at in range(_add_row(index, word, by_distance)):
            context = pointer(index.touched)[at]
            stripe = context & (side - 1)
            size = pointer(sizes)[stripe]
            pointer(out.words)[stripe * width + size] = word >> shift
            pointer(out.contexts)[stripe * width + size] = context >> shift
            pointer(out.weights)[stripe * width + size] = pointer(index.row)[context]
            pointer(index.row)[context] = 0
            pointer(sizes)[stripe] = size + 1
            fullest = max(fullest, size + 1)
        word += side
    return word


def _narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype(np.min_scalar_type(values.max()))


def _count_tokens(tokens: np.ndarray, own: int, job: CountJob) -> Iterator[tuple[int, Block]]:
    words, side = job.tiling.words, job.tiling.side
    starts, positions = np.zeros(words + 2, np.int32), np.zeros(len(tokens) + _AHEAD, np.int32)
    _sort_positions(tokens, own, starts, positions)
    index = _Index(tokens, starts, positions, np.zeros(words, np.int64), np.empty(words + 1, np.int32))
    shape = side, job.tiling.stripe_rows + 1 + min(job.settings.memory_budget // 128, _LARGEST_BUFFER) // side
    out = Cells(np.empty(shape, np.int32), np.empty(shape, np.int32), np.empty(shape, np.int64))
    for stripe in range(side):
        word = stripe
        while word < words:
            sizes = np.zeros(side, np.int64)
            word = _count_rows(index, word, job.tiling.shift, job.weights.by_distance, out, sizes)
            for other in np.flatnonzero(sizes).tolist():
                cells = Cells(*(_narrowed(column[other, : sizes[other]]) for column in out))
                yield (stripe + other) % side, Block(stripe, cells)


def count_span(job: CountJob, span: Span) -> Iterator[tuple[int, Block | Tally]]:
    vocabulary = Vocabulary.read(job.vocabulary)
    keep = keep_probability(vocabulary.counts, job.settings.sample)
    stream = read_span(span, vocabulary, keep, job.seed, job.settings.window)
    whole, history = sentence_lengths(stream.tokens), sentence_lengths(stream.tokens[: stream.own])
    yield 0, Tally(stream.read, int(whole.sum() - history.sum()), job.weights.mass(whole) - job.weights.mass(history))
    yield from _count_tokens(stream.tokens, stream.own, job)
