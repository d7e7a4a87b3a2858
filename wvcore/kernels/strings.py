"""A hash table from strings to dense ids that, unlike Arrow's, lives on between calls."""

import numpy as np
import pyarrow as pa

from wvcore.kernels.jit import inlined, kernel
from wvcore.kernels.memory import address, load_uint64, pointer, prefetch

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_AHEAD = 16


@inlined
def _eight_bytes(data: np.ndarray, start: int, end: int) -> np.uint64:
    """Up to eight bytes of data[start:end] as an integer, zero-filled."""
    if start + 8 <= len(data):
        value = load_uint64(address(data) + start)
        return value if end - start >= 8 else value & ((_ONE << np.uint64(8 * (end - start))) - _ONE)
    value = np.uint64(0)
    for at in range(start, end):
        value |= np.uint64(data[at]) << np.uint64(8 * (at - start))
    return value


@inlined
def _hash(data: np.ndarray, start: int, end: int) -> np.uint64:
    state = (_eight_bytes(data, start, end) + np.uint64(end - start)) * _MIXER
    for at in range(start + 8, end, 8):
        state = (state ^ (state >> np.uint64(32)) ^ _eight_bytes(data, at, end)) * _MIXER
    return (state ^ (state >> np.uint64(32))) * _MIXER


@kernel
def _hash_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    for span in range(len(starts)):
        hashes[span] = _hash(data, starts[span], ends[span])


@inlined
def _same_tail(data: np.ndarray, start: int, end: int, text: np.ndarray, other: int, other_end: int) -> bool:
    same = end - start == other_end - other
    for at in range(8, end - start if same else 0, 8):
        same &= _eight_bytes(data, start + at, end) == _eight_bytes(text, other + at, other_end)
    return same


@kernel
def _look_up(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    hashes: np.ndarray,
    ids: np.ndarray,
    slots: np.ndarray,
    text: np.ndarray,
    offsets: np.ndarray,
    size: int,
    insert: bool,
) -> tuple[int, int]:
    """Fill `ids` until done or out of room; return how many were filled, and the table's new size.

    A slot is two words: the string's first eight bytes, then (length capped at 9) << 32 | id + 1. Most words are
    thus matched inside their slot, with one cache miss that was prefetched.
    """
    slot, mask, count = pointer(slots), len(slots) - 1, len(starts)
    for span in range(count):
        if span + _AHEAD < count:
            prefetch(address(slots) + 16 * (np.int64(hashes[span + _AHEAD] >> np.uint64(32)) & mask))
        start, end = starts[span], ends[span]
        head, length = _eight_bytes(data, start, end), np.uint64(min(end - start, 9))
        at = np.int64(hashes[span] >> np.uint64(32)) & mask
        while True:
            entry = slot[2 * at + 1]
            found = int(np.int64(np.uint32(entry))) - 1
            if found < 0:
                break
            alike = slot[2 * at] == head and entry >> np.uint64(32) == length
            if alike and (length < 9 or _same_tail(data, start, end, text, offsets[found], offsets[found + 1])):
                break
            at = (at + 1) & mask
        if found < 0 and insert:
            used = offsets[size]
            if size + 1 == len(offsets) or used + end - start > len(text):
                return span, size
            for byte in range(end - start):
                pointer(text)[used + byte] = pointer(data)[start + byte]
            found, size = size, size + 1
            offsets[size] = used + end - start
            slot[2 * at], slot[2 * at + 1] = head, length << np.uint64(32) | np.uint64(size)
        ids[span] = found
    return count, size


Spans = tuple[np.ndarray, np.ndarray, np.ndarray]


def spans_of(strings: pa.Array | pa.ChunkedArray) -> Spans:
    """Arrow strings without nulls as (UTF-8 bytes, starts, ends)."""
    strings = strings.cast(pa.large_string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, 8 * strings.offset)
    return np.frombuffer(data or b"", np.uint8), offsets[:-1], offsets[1:]


def _read_only(*arrays: np.ndarray) -> list[np.ndarray]:
    """Numba compiles once for each mix of writable and read-only arrays; one mix is enough."""
    views = [np.ascontiguousarray(array).view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    return views


def hash_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A uint64 for each data[start:end], the same in every process. Its high bits are the best mixed."""
    hashes = np.empty(len(starts), np.uint64)
    data, starts, ends = _read_only(data, starts, ends)
    _hash_spans(data, starts, ends, hashes)
    return hashes


class StringTable:
    """Numbers strings from 0 in the order that they are first added. Threads may share it for `find` alone."""

    def __init__(self, capacity: int = 1 << 14) -> None:
        self._size = 0
        self._allocate(capacity, 8 * capacity)

    def __len__(self) -> int:
        return self._size

    def add(self, strings: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return self.add_spans(*spans_of(strings))

    def add_spans(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The int32 id of each data[start:end]; `data` is uint8 and the bounds are int64."""
        return self._ids(data, starts, ends, insert=True)

    def find(self, strings: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """The id of each string, or -1."""
        return self._ids(*spans_of(strings), insert=False)

    def strings(self, start: int = 0) -> pa.LargeStringArray:
        """The strings from id `start` on, without a copy. Their UTF-8 is not validated."""
        buffers = pa.py_buffer(self._offsets), pa.py_buffer(self._text)
        return pa.LargeStringArray.from_buffers(self._size, *buffers)[start:]

    def _allocate(self, capacity: int, text_bytes: int) -> None:
        capacity = 1 << max(capacity - 1, 1).bit_length()
        self._slots = np.zeros((2 * capacity, 2), np.uint64)
        self._offsets = np.zeros(capacity + 1, np.int64)
        self._text = np.empty(text_bytes, np.uint8)

    def _ids(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, insert: bool) -> np.ndarray:
        data, starts, ends = _read_only(data, starts, ends)
        hashes, ids, done = hash_spans(data, starts, ends), np.empty(len(starts), np.int32), 0
        while True:
            spans = starts[done:], ends[done:], hashes[done:], ids[done:]
            filled, size = _look_up(data, *spans, self._slots, self._text, self._offsets, self._size, insert)
            done += filled
            if insert:
                self._size = size
            if done == len(starts):
                return ids
            self._grow(int(ends[done] - starts[done]))

    def _grow(self, next_length: int) -> None:
        size, text, offsets = self._size, self._text, self._offsets
        if size + 1 < len(offsets):
            self._text = np.concatenate([text, np.empty(len(text) + next_length, np.uint8)])
            return
        self._size = 0
        self._allocate(2 * size, 2 * len(text))
        self.add_spans(text, offsets[:size], offsets[1 : size + 1])
