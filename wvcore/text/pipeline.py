"""All that a model does to a string: its tokenizer, then its phrases, then its BPE merges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from wvcore.text.phrases import Joiner, passes_of
from wvcore.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from wvcore.text.pieces import Pieces


@dataclass(frozen=True)
class TextPipeline:
    tokenizer: Tokenizer
    phrases: pa.Table | None = None  # columns pass, left, right, phrase, count, score
    bpe: str | None = None  # the text of a Hugging Face tokenizer.json, applied to one token at a time

    def tokenize(self, texts: Sequence[str] | pa.Array) -> pa.LargeListArray:
        """For each text, the tokens that training would have seen."""
        return self.refine(self.tokenizer.tokenize(texts))

    def tokens_of(self, items: pa.Array) -> pa.LargeListArray:
        """Of texts or of token lists."""
        return self.tokenize(items) if items.type == pa.large_string() else self.refine(items)

    def refine(self, token_lists: pa.LargeListArray) -> pa.LargeListArray:
        """Apply the phrases and the merges to lists of the tokenizer's tokens."""
        for joiner in self._joiners:
            token_lists = joiner.join(token_lists)
        return self.pieces.split(token_lists) if self.pieces else token_lists

    @cached_property
    def pieces(self) -> "Pieces | None":
        if self.bpe is None:
            return None
        from wvcore.text.pieces import Pieces

        return Pieces(self.bpe)

    @cached_property
    def _joiners(self) -> list[Joiner]:
        return [] if self.phrases is None else [Joiner(table) for table in passes_of(self.phrases)]
