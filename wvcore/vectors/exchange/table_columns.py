"""Which columns of a table are its key and its vector."""

import re
from collections import Counter
from typing import Literal, NamedTuple

from wvcore.vectors.exchange.vector_bytes import Malformed

Kind = Literal["text", "integer", "float", "list", "other"]

_WORD_NAME = re.compile(r"(?i)(word|token|term|key)s?")
_ID_NAME = re.compile(r"(?i)(.*[ _])?(id|item|node)|.*(?-i:Id)")
_VECTOR_NAME = re.compile(r"(?i)(vector|embedding)s?")
_INDEX_NAME = re.compile(r"(?i)|index|unnamed: 0|__index_level_0__")
_COUNT_NAME = re.compile(r"(?i)count|freq(uency)?|rank")
_MOST_AXES = 10


class Layout(NamedTuple):
    key: int
    vector: list[int]  # one column of lists, or a column for each coordinate
    is_stated: bool  # by names or types, so that the key cannot be a coordinate


def names_a_key(name: str) -> bool:
    return bool(_WORD_NAME.fullmatch(name) or _ID_NAME.fullmatch(name))


def layout_of(names: list[str], kinds: list[Kind]) -> Layout:
    def columns(*wanted: Kind, named: re.Pattern[str] | None = None) -> list[int]:
        return [at for at, kind in enumerate(kinds) if kind in wanted and (not named or named.fullmatch(names[at]))]

    listed = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    counts, indices = columns("integer", named=_COUNT_NAME), columns("integer", named=_INDEX_NAME)
    words, texts = columns("text", "integer", "float", named=_WORD_NAME), columns("text")
    ids = columns("text" if texts else "integer", named=_ID_NAME)
    coordinates = _numbered_alike(columns("integer", "float"), names)
    integers = [at for at in columns("integer") if at not in counts + indices + coordinates]
    keys = words or (texts if len(texts) == 1 else ids or texts) or integers or indices or [0]
    if len(keys) > 1:
        raise Malformed(f"has {len(keys)} columns that could be its key, among {listed}. Name one of them `word`.")

    lists = columns("list", named=_VECTOR_NAME) or columns("list")
    numbers = [at for at in columns("integer", "float") if at not in keys + counts + indices + ids]
    # Columns with names of their own are coordinates only if they are few, as x and y are, and all of one kind.
    are_axes = len(texts) < 2 and len(numbers) <= _MOST_AXES and len({kinds[at] for at in numbers}) == 1
    vector = lists or _numbered_alike(numbers, names) or (numbers if are_axes else [])
    if not vector or len(lists) > 1 or kinds[keys[0]] in ("list", "other"):
        raise Malformed(
            f"is not a table of a key and its numbers: its columns are {listed}. Give it a column `word`, and "
            "either a column `vector` of lists or columns numbered alike, such as d0, d1, d2. If its words "
            "are the columns, transpose it."
        )
    return Layout(keys[0], vector, bool(lists or words))


def _numbered_alike(columns: list[int], names: list[str]) -> list[int]:
    """If most have names such as d0, d1, d2, those in that order. Any other, such as a price, is left out."""
    patterns = {at: re.sub(r"\d+", "0", names[at]) for at in columns}
    common, size = max(Counter(patterns.values()).items(), key=lambda item: item[1], default=("", 0))
    family = [at for at in columns if patterns[at] == common and size > max(1, len(columns) / 2)]
    return sorted(family, key=lambda at: list(map(int, re.findall(r"\d+", names[at]))))
