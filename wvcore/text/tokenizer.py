"""The rules that split a string into tokens. Training and queries share them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa
import regex

from wvcore.storage.records import Record

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


@dataclass(frozen=True)
class Tokenizer:
    kind: str = "unicode"
    lowercase: bool = True

    def to_record(self) -> Record:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Record) -> "Tokenizer":
        return cls(**record)

    def normalize(self, word: str) -> str:
        """A query word as the vocabulary would spell it."""
        word = unicodedata.normalize("NFKC", word) if self.kind == "unicode" else word
        return word.lower() if self.lowercase else word

    def tokenize(self, texts: Sequence[str] | pa.Array) -> pa.LargeListArray:
        """A list of tokens for each text."""
        texts = texts.to_pylist() if isinstance(texts, pa.Array) else texts
        split = _WORD.findall if self.kind == "unicode" else str.split
        return pa.array([split(self.normalize(text)) for text in texts], pa.large_list(pa.large_string()))
