"""Kernels that cut text into chunks, and turn the chunks' ids into their tokens' ids."""

import numpy as np

from wvcore.kernels import inlined, kernel, pointer

# A byte's role. The low bit says that it may be in a chunk.
SEPARATOR, WORD, INNER = 0, 1, 3
_LINE_FEED, _RETURN, _SPACE = 10, 13, 32


@inlined
def _line_ends(data: np.ndarray, start: int, end: int) -> int:
    """The most line ends in data[start:end] that have only white space between them."""
    most = seen = previous = 0
    for at in range(start, end):
        byte = int(pointer(data)[at])
        if byte == _RETURN or (byte == _LINE_FEED and previous != _RETURN):
            seen += 1
            most = seen if seen > most else most
        elif byte > _SPACE:
            seen = 0
        previous = byte
    return most


@kernel
def find_chunks(
    data: np.ndarray,
    bounds: np.ndarray,
    roles: np.ndarray,
    line_ends_to_break: int,
    edges: np.ndarray,
    spans: np.ndarray,
    fragments: np.ndarray,
) -> tuple[int, int]:
    """Cut each text data[bounds[t]:bounds[t + 1]] into chunks and fragments; return how many there are of each.

    spans[:, c] is chunk c's start and end. fragments[:, r] is fragment r's first chunk and its text. A fragment starts
    with each text, and after each `line_ends_to_break` line ends.
    """
    byte, role, edge = pointer(data), pointer(roles), pointer(edges)
    starts, ends = pointer(spans), spans.shape[1]
    firsts, texts = pointer(fragments), fragments.shape[1]
    chunk = fragment = 0
    for text in range(len(bounds) - 1):
        begin, stop = pointer(bounds)[text], pointer(bounds)[text + 1]
        # No branch here: where a word ends cannot be predicted.
        count = inside = 0
        for at in range(begin, stop):
            now = role[byte[at]] & 1
            edge[count] = at
            count += now ^ inside
            inside = now
        edge[count] = stop
        count += inside
        edge[count] = edge[count + 1] = stop  # an empty last chunk, so that the text's last gap is looked at too

        firsts[fragment], firsts[texts + fragment] = chunk, text
        fragment += 1
        gap = begin
        for pair in range(0, count + 1, 2):
            start, end = edge[pair], edge[pair + 1]
            is_one_space = start == gap + 1 and byte[gap] == _SPACE
            if not is_one_space and _line_ends(data, gap, start) >= line_ends_to_break:
                firsts[fragment], firsts[texts + fragment] = chunk, text
                fragment += 1
            gap = end
            while start < end and role[byte[end - 1]] == INNER:
                end -= 1
            while start < end and role[byte[start]] == INNER:
                start += 1
            starts[chunk], starts[ends + chunk] = start, end
            chunk += start < end
    return chunk, fragment


@kernel
def expand_chunks(
    chunks: np.ndarray, firsts: np.ndarray, bounds: np.ndarray, words: np.ndarray, ids: np.ndarray, offsets: np.ndarray
) -> int:
    """Chunk c stands for words[bounds[c]:bounds[c + 1]], and fragment r for chunks[firsts[r]:firsts[r + 1]].

    Fills the fragments' `offsets`, and `ids` as far as it has room. A negative word is left out; returns how many were.
    """
    bound, size, left_out = pointer(bounds), 0, 0
    for fragment in range(len(firsts) - 1):
        for at in range(pointer(firsts)[fragment], pointer(firsts)[fragment + 1]):
            chunk = pointer(chunks)[at]
            place, stop = bound[chunk], bound[chunk + 1]
            while place < stop:
                word = pointer(words)[place]
                if size < len(ids):
                    pointer(ids)[size] = word
                size += word >= 0
                left_out += word < 0
                place += 1
        pointer(offsets)[fragment + 1] = size
    return left_out
