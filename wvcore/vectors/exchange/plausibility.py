"""Checking that what was read looks like words and their vectors. A file can parse and still have been misread."""

import re

import numpy as np

from wvcore.artifacts.files import row_blocks
from wvcore.vectors.exchange.vector_bytes import NUMBER, Found, Malformed

_LARGEST_VALUE = 1e10
_SAMPLED_ROWS = 1000
_ENDS_IN_COORDINATE = re.compile(rb"[\s:]-?\d*\.\d+(e-\d+)?$")
_HOLDS_A_ROW = re.compile(rb"\d\.\d+(e-\d+)?\r?\n")
_ADD_HEADER = "add a header: names above a table's columns, or `ROWS DIMENSIONS` above a text file"


def first_row_beyond(matrix: np.ndarray, largest: float) -> int | None:
    """The first row with a value that is larger in size, or NaN."""
    for block in row_blocks(matrix):
        if not -largest <= matrix[block].min() <= matrix[block].max() <= largest:
            return block.start + int((np.abs(matrix[block]) <= largest).all(axis=1).argmin())
    return None


def check(found: Found) -> None:
    if not found.words:
        raise Malformed("holds no vectors. Check the path.")
    if (row := first_row_beyond(found.matrix, _LARGEST_VALUE)) is not None:
        largest = np.abs(found.matrix[row]).max()
        value = f"a value of size {largest:.0e}" if np.isfinite(largest) else "a value that is not finite"
        raise Malformed(
            f"has {value} in the vector of {found.words[row].decode(errors='backslashreplace')!r} (row {row + 1:,}). "
            "Its training diverged or it is damaged: remove that row, or train it again."
        )
    if found.ngrams and first_row_beyond(found.ngrams.matrix, _LARGEST_VALUE) is not None:
        raise Malformed("has n-gram vectors that are huge or not finite. Its training diverged: train it again.")
    _check_keys_hold_no_cells(found.words)
    if not found.states_layout:
        _check_words_are_no_coordinates(found.words[:_SAMPLED_ROWS], found.matrix[:_SAMPLED_ROWS])
        _check_coordinates_are_no_counts(found.matrix[:_SAMPLED_ROWS])


def _check_keys_hold_no_cells(words: list[bytes]) -> None:
    some = words[:_SAMPLED_ROWS]
    if 2 * len(joined := [word for word in some if b"\t" in word]) > len(some):
        raise Malformed(f"has two columns before its numbers, as in {joined[0]!r}. Remove one, or {_ADD_HEADER}.")
    if b"\n" in b"".join(words) and (rows := list(filter(_HOLDS_A_ROW.search, words))):
        raise Malformed(f"has a key that runs over several rows, {rows[0][:40]!r}. Quote each key that holds a quote.")


def _check_words_are_no_coordinates(words: list[bytes], matrix: np.ndarray) -> None:
    """Item ids are numbers too, but whole and distinct ones."""
    if 2 * len(cut := list(filter(_ENDS_IN_COORDINATE.search, words))) > len(words):
        raise Malformed(
            f"has keys that end in a coordinate, such as {cut[0].decode(errors='replace')!r}. Put the same delimiter "
            f"after the key as between the numbers. If these are the keys, {_ADD_HEADER}."
        )
    spelled = [word.strip().replace(b",", b".") or b"0" for word in words]
    if not all(map(NUMBER.fullmatch, spelled)):
        return
    numbers = np.array(list(map(float, spelled)))
    is_quantized = numbers.min() < 0 and not (matrix % 1).any()
    if (numbers != numbers.round()).any() or len(set(spelled)) < 0.9 * len(spelled) or is_quantized:
        raise Malformed(
            f"is a matrix without words: its rows start with numbers such as {spelled[0].decode()}. Put each word "
            "before its row; for the Embedding Projector's files, `tail -n +2 metadata.tsv | cut -f1 | paste - "
            f"vectors.tsv`, without `tail` if the labels have no header. If these numbers are the keys, {_ADD_HEADER}."
        )


def _check_coordinates_are_no_counts(matrix: np.ndarray) -> None:
    whole = matrix % 1 == 0
    for name, column, others in (("first", 0, whole[:, 1:]), ("last", -1, whole[:, :-1])):
        stands_out = min(matrix.shape) >= 3 and whole[:, column].all() and others.mean() < 0.1
        if stands_out and matrix[:, column].max() > 1:
            raise Malformed(
                f"has a whole number as the {name} value of each row, such as {matrix[0, column]:.0f}, so that is a "
                f"count, an id or part of the key, and no coordinate. Remove that column, or {_ADD_HEADER}."
            )
