"""All that a model does to a string: its tokenizer, then its phrases, then its BPE merges."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from wvcore.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class TextPipeline:
    tokenizer: Tokenizer
    phrases: pa.Table | None = None  # columns pass, left, right, phrase, count, score
    bpe: str | None = None  # the text of a Hugging Face tokenizer.json, applied to one token at a time

    def tokenize(self, texts: Sequence[str] | pa.Array) -> pa.LargeListArray:
        """For each text, the tokens that training would have seen."""
        return self.tokenizer.tokenize(texts)
