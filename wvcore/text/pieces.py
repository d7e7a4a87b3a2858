"""Splitting tokens into the pieces of a Hugging Face tokenizer. Training and queries share this rule."""

import json
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from wvcore.core import UserError

_BATCH_WORDS = 20_000


class Pieces:
    def __init__(self, description: str) -> None:
        """`description` is the text of a tokenizer.json."""
        self._description = json.loads(description)
        self._tokenizer = Tokenizer.from_str(description)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        if hasattr(self._tokenizer.model, "dropout"):
            self._tokenizer.model.dropout = None
        # A byte-level tokenizer knows the words of running text by the space before them.
        self._lead = " " if "ByteLevel" in json.dumps(self._description["pre_tokenizer"]) else ""
        by_id = {id_: piece for piece, id_ in self._tokenizer.get_vocab().items()}
        self.strings = pa.array([by_id.get(id_, "") for id_ in range(max(by_id, default=0) + 1)], pa.large_string())

    @property
    def unknown_id(self) -> int:
        """The piece that stands for unknown letters, or -1."""
        model = self._description["model"]
        found = self._tokenizer.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
        return -1 if found is None else found

    def encode(self, words: pa.Array) -> pa.LargeListArray:
        """Each word's pieces, as indices into `strings`."""
        kind, parts = pa.large_list(pa.int32()), []
        for start in range(0, max(len(words), 1), _BATCH_WORDS):
            texts = [self._lead + word for word in words[start : start + _BATCH_WORDS].to_pylist()]
            try:
                encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            except Exception as error:  # the tokenizers package raises plain Exception
                raise UserError(f"bpe.tokenizer cannot split every word ({error}). Give it an unknown token.") from None
            parts.append(pa.array([encoding.ids for encoding in encodings], kind))
        return pa.concat_arrays(parts)

    def split(self, token_lists: pa.LargeListArray) -> pa.LargeListArray:
        tokens, offsets = token_lists.flatten().dictionary_encode(), token_lists.offsets.to_numpy()
        ids, offsets = expand(self.encode(tokens.dictionary), tokens.indices, offsets - offsets[0])
        return pa.LargeListArray.from_arrays(offsets, self.strings.take(ids))

    def stand_ins(self, piece: str, has_vector: Callable[[str], bool]) -> list[str]:
        """The pieces with vectors that `piece` was merged from. One that always merges further has no vector."""
        found, waiting = [], [piece]
        while waiting:
            if has_vector(piece := waiting.pop()):
                found.append(piece)
            else:
                waiting += reversed(self._halves.get(piece, ()))
        return found

    @cached_property
    def _halves(self) -> dict[str, list[str]]:
        model = self._description["model"]
        prefix = model.get("continuing_subword_prefix") or ""
        merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model.get("merges", [])]
        return {left + right[len(prefix) :]: [left, right] for left, right in reversed(merges)}


def expand(pieces: pa.LargeListArray, ids: np.ndarray | pa.Array, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(ids, offsets) with each word id replaced by that word's pieces."""
    taken = pieces.take(ids)
    return taken.values.to_numpy(), taken.offsets.to_numpy()[offsets]
