"""The inputs of the table, all derived from the user's raw English and German text."""

import functools
import io
import random
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

_WORD = re.compile(r"[^\W_]+")
BASE_TOKENS, SHORT_TOKENS, MILLION, SMALL_BYTES = 17_000_000, 4_000_000, 1_000_000, 100_000
FEW_WORDS, MANY_WORDS, MIN_COUNT = 1000, 2_000_000, 5

NAMES = {
    "full": "all the English",
    "german": "German",
    "base": "17M tokens",
    "short": "4M tokens",
    "million": "1M tokens",
    "small": "100 KB",
    "triples": "three-token lines",
    "line": "one line",
    "few": "1,000 words",
    "many": "2M words",
}

Lines = Iterator[list[str]]


def raw_lines(source: Path) -> Iterator[str]:
    """The lines of a text file, or of every file in a folder, compressed or not."""
    for file in sorted(source.iterdir()) if source.is_dir() else [source]:
        yield from io.TextIOWrapper(pa.input_stream(file), encoding="utf-8")


def _tokenized(source: Path) -> Lines:
    return filter(None, (_WORD.findall(line.lower()) for line in raw_lines(source)))


def _first(lines: Lines, tokens: int) -> Lines:
    for words in lines:
        yield words
        tokens -= len(words)
        if tokens <= 0:
            return


class Corpora:
    """Each is made once. Peers have no tokenizer, so they are given lower-case words between spaces."""

    def __init__(self, folder: Path, english: Path, german: Path | None) -> None:
        self.folder, self.english, self.german = folder, english, german

    def __getitem__(self, name: str) -> Path:
        file = self.folder / f"{name}.txt"
        if not file.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with open(unfinished := file.with_suffix(".part"), "w", encoding="utf-8") as out:
                out.writelines(" ".join(words) + "\n" for words in getattr(self, f"_{name}")())
            unfinished.rename(file)
        return file

    def _lines(self, name: str) -> Lines:
        with open(self[name], encoding="utf-8") as lines:
            yield from map(str.split, lines)

    def _words(self, name: str) -> Iterator[str]:
        return (word for words in self._lines(name) for word in words)

    def _full(self) -> Lines:
        return _tokenized(self.english)

    def _german(self) -> Lines:
        return _tokenized(self.german)

    def _base(self) -> Lines:
        return _first(self._lines("full"), BASE_TOKENS)

    def _short(self) -> Lines:
        return _first(self._lines("full"), SHORT_TOKENS)

    def _three(self) -> Lines:
        return _first(self._lines("full"), 3 * MILLION)

    def _million(self) -> Lines:
        return _first(self._lines("full"), MILLION)

    def _small(self) -> Lines:
        return _first(self._lines("full"), SMALL_BYTES // 6)

    def _raw(self) -> Lines:
        """Untokenized, and as long as `base`."""
        return _first(map(str.split, raw_lines(self.english)), BASE_TOKENS)

    def _triples(self) -> Lines:
        words = self._words("short")
        return iter(lambda: list(islice(words, 3)), [])

    def _line(self) -> Lines:
        yield list(self._words("short"))

    def _few(self) -> Lines:
        """Words are numbered as they first appear, and the numbers wrap around."""
        known: list[str] = []

        @functools.cache
        def folded(word: str) -> str:
            known.append(word)
            return known[(len(known) - 1) % FEW_WORDS]

        return (list(map(folded, words)) for words in self._lines("short"))

    def _many(self) -> Lines:
        """`short` mixed with made-up words, each just frequent enough to be kept."""
        draw = random.Random(1)
        made = ["".join(draw.choices("abcdefghiklmnoprstuw", k=8)) for _ in range(MANY_WORDS)] * MIN_COUNT
        draw.shuffle(made)
        lines = [*self._lines("short"), *(made[at : at + 50] for at in range(0, len(made), 50))]
        draw.shuffle(lines)
        return iter(lines)
