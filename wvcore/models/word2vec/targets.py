"""The output rows that a window is trained against: the centre word and noise words, or its Huffman path."""

from typing import NamedTuple

import numpy as np

from wvcore.kernels import inlined, kernel, pointer
from wvcore.kernels.rows import prefetch_row
from wvcore.models.word2vec.hot_rows import View, row_bytes_of, row_of
from wvcore.models.word2vec.windows import Text

# In skip-gram, a noise word serves up to this many windows, far enough apart to share no context word. Its row then
# comes from the cache instead of from memory, and every window still draws from the noise distribution.
NOISE_USES = 5
_PREFETCH_AHEAD = 3
_COLD_NODES = 8  # only those nearest a leaf are rare enough to be out of the cache


class Targets(NamedTuple):
    negatives: int  # 0 for hierarchical softmax
    fresh: int  # noise words drawn for each window
    spacing: int  # windows between two uses of one draw
    path_offsets: np.ndarray  # int64 by word: its bounds in path_nodes
    path_nodes: np.ndarray  # int32
    path_labels: np.ndarray  # int64 by word: bit d is the turn taken at its d-th node


def noise_needed(windows: int, fresh: int, spacing: int) -> int:
    return (windows + NOISE_USES * spacing + _PREFETCH_AHEAD) * fresh


@inlined
def prefetch_target(view: View, targets: Targets, word: int) -> None:
    if targets.negatives:
        prefetch_row(row_of(view, word), row_bytes_of(view))
        return
    offsets = pointer(targets.path_offsets)
    for node in range(max(offsets[word], offsets[word + 1] - _COLD_NODES), offsets[word + 1]):
        prefetch_row(row_of(view, pointer(targets.path_nodes)[node]), row_bytes_of(view))


@inlined
def list_outputs(view: View, targets: Targets, text: Text, position: int, rows: np.ndarray) -> tuple[int, int]:
    """Put the output rows' addresses in `rows`; return their number, and their labels as bits."""
    tokens, row_bytes = text.tokens, row_bytes_of(view)
    word = pointer(tokens)[position]
    prefetch_target(view, targets, pointer(tokens)[min(position + _PREFETCH_AHEAD, len(tokens) - 1)])
    if targets.negatives == 0:
        offsets, nodes = pointer(targets.path_offsets), pointer(targets.path_nodes)
        count = offsets[word + 1] - offsets[word]
        for depth in range(count):
            rows[depth] = row_of(view, nodes[offsets[word] + depth])
        return count, pointer(targets.path_labels)[word]

    noise, fresh = pointer(text.noise), targets.fresh
    newest = (position + NOISE_USES * targets.spacing) * fresh
    for index in range(fresh):
        prefetch_row(row_of(view, noise[newest + _PREFETCH_AHEAD * fresh + index]), row_bytes)
    rows[0] = row_of(view, word)
    index = 0
    for negative in range(targets.negatives):
        rows[1 + negative] = row_of(view, noise[newest + index])
        index += 1
        if index == fresh:
            index, newest = 0, newest - targets.spacing * fresh
    return 1 + targets.negatives, 1


@kernel
def _join_lightest(weights: np.ndarray, parents: np.ndarray, turns: np.ndarray, depths: np.ndarray) -> None:
    """Huffman's two-queue method. Leaves come first in `weights`, heaviest first; inner nodes follow as made."""
    leaves = (len(weights) + 1) // 2
    leaf, inner = leaves - 1, leaves
    for node in range(leaves, len(weights)):
        for turn in range(2):
            if leaf >= 0 and (inner == node or weights[leaf] <= weights[inner]):
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            weights[node] += weights[child]
            parents[child], turns[child] = node, turn
    for node in range(len(weights) - 2, -1, -1):
        depths[node] = depths[parents[node]] + 1


def huffman_paths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(path_offsets, path_nodes, path_labels) for falling counts. Paths start at the root, which is node 0."""
    words, nodes = len(counts), 2 * len(counts) - 1
    parents, turns, depths = (np.zeros(nodes, np.int64) for _ in range(3))
    # A floor of 2^-40 of the corpus keeps every path within an int64's bits.
    weights = np.pad(np.maximum(counts, counts.sum() >> 40), (0, words - 1))
    _join_lightest(weights, parents, turns, depths)
    offsets = np.append(0, np.cumsum(depths[:words]))
    path_nodes, labels = np.empty(offsets[-1], np.int32), np.zeros(words, np.int64)
    word = node = np.flatnonzero(depths[:words])
    while len(word):
        depth = depths[node] - 1
        labels[word] |= turns[node] << depth
        path_nodes[offsets[word] + depth] = nodes - 1 - parents[node]
        word, node = word[depth > 0], parents[node][depth > 0]
    return offsets, path_nodes, labels
