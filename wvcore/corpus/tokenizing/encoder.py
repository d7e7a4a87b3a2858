"""Turns batches of text or of token lists into a pack's shards.

Text is cut into chunks at bytes that no token holds. The tokenizer's rules see each distinct chunk once, and every
later occurrence costs one hash lookup.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.corpus.input.batch import NEW_DOCUMENT, SAME_TEXT, Batch, coalesced
from wvcore.corpus.input.limits import LONG_TOKEN, TOKEN_BYTES
from wvcore.corpus.shards import Fragments, PackWriter, offsets_of
from wvcore.corpus.tokenizing.chunks import INNER, SEPARATOR, WORD, expand_chunks, find_chunks
from wvcore.kernels.strings import StringTable, spans_of
from wvcore.text.tokenizer import Tokenizer

SHARD_WORDS = 1 << 20
_USUAL_WORDS = 1 << 18  # in a pack; starting this large spares the tables several rebuilds
_TABLE_BYTES = 1 << 26
_LINE_ENDS_TO_BREAK = {"line": 1, "paragraph": 2, "record": 1 << 62}


class Encoder:
    """Numbers the words of one shard at a time, and counts the tokens that it leaves out."""

    def __init__(self, tokenizer: Tokenizer, sentence_unit: str) -> None:
        self._tokenizer, self._sentence_unit = tokenizer, sentence_unit
        self._roles = np.full(256, WORD, np.uint8)
        for role, members in zip((SEPARATOR, INNER), tokenizer.byte_roles(), strict=True):
            self._roles[list(members)] = role
        self._last_document = -1
        self._edges = np.empty(0, np.int64)
        self.dropped: Counter[str] = Counter()
        self.kinds: set[str] = set()  # "text", "token lists" or both
        self.lone_tokens = 0  # that are a whole sentence
        self._start_shard()

    def write(self, batches: Iterable[Batch], writer: PackWriter) -> None:
        for batch in coalesced(batches):
            writer.add(fragments := self.encode(batch))
            self.lone_tokens += int(np.count_nonzero(np.diff(fragments.sentence_offsets()) == 1))
            if _is_full(self.words):
                writer.end_shard(self.words.strings())
                self._start_shard()
        writer.end_shard(self.words.strings())

    def encode(self, batch: Batch) -> Fragments:
        """The batch as fragments of ids into `words`."""
        self.kinds.add("token lists" if batch.holds_token_lists else "text")
        ids, offsets, items = (self._encode_lists if batch.holds_token_lists else self._encode_texts)(batch.items)
        documents = self._last_document + np.cumsum(batch.follows == NEW_DOCUMENT)
        self._last_document = int(documents[-1])
        joined = batch.follows != NEW_DOCUMENT if self._sentence_unit == "record" else batch.follows == SAME_TEXT
        return Fragments(ids, offsets, documents[items], joined[items] & (np.diff(items, prepend=-1) > 0))

    def _start_shard(self) -> None:
        self.words = StringTable(_USUAL_WORDS)
        self._forget_chunks()

    def _forget_chunks(self) -> None:
        self._chunks = StringTable(_USUAL_WORDS)
        self._chunk_bounds, self._chunk_words = np.zeros(1, np.int32), np.zeros(0, np.int32)

    def _encode_lists(self, lists: pa.LargeListArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tokens = pc.fill_null(lists.flatten(), "")
        ids = self._word_ids(tokens)
        empty = pc.sum(pc.equal(tokens, ""), min_count=0).as_py()
        self.dropped += Counter({"empty tokens": empty, LONG_TOKEN: int((ids < 0).sum()) - empty})
        bounds = lists.offsets.to_numpy()
        return ids[ids >= 0], offsets_of(ids >= 0)[bounds - bounds[0]], np.arange(len(lists))

    def _encode_texts(self, texts: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        texts = self._tokenizer.prepare(texts)
        if self._sentence_unit == "paragraph":
            # A line that holds only a no-break space is a blank line.
            texts = pc.replace_substring(texts, "\xa0", " ")
        data, starts, ends = spans_of(texts)
        data.flags.writeable = False
        self._make_room(int(ends[-1] - starts[0]) + 4 * len(texts))
        bounds, breaks = np.append(starts, ends[-1]), _LINE_ENDS_TO_BREAK[self._sentence_unit]
        count, fragments = find_chunks(data, bounds, self._roles, breaks, self._edges, self._spans, self._fragments)
        chunks = self._chunk_ids(data, self._spans[0, :count], self._spans[1, :count])
        firsts, offsets = np.append(self._fragments[0, :fragments], count), np.zeros(fragments + 1, np.int64)
        room = count + count // 8
        while True:
            ids = np.empty(room, np.int32)
            too_long = expand_chunks(chunks, firsts, self._chunk_bounds, self._chunk_words, ids, offsets)
            if offsets[-1] <= room:
                self.dropped += Counter({LONG_TOKEN: too_long})
                return ids[: offsets[-1]], offsets, self._fragments[1, :fragments]
            room = int(offsets[-1])

    def _make_room(self, size: int) -> None:
        if size > len(self._edges):
            size += size // 8
            self._edges = np.empty(size, np.int64)
            self._spans, self._fragments = np.empty((2, 2, size // 2 + 1), np.int64)

    def _chunk_ids(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        if _is_full(self._chunks):
            self._forget_chunks()
        known = len(self._chunks)
        chunks = self._chunks.add_spans(data, starts, ends)
        if len(self._chunks) > known:
            tokens = self._tokenizer.split_chunks(self._chunks.strings(known))
            bounds = len(self._chunk_words) + tokens.offsets.to_numpy()[1:]
            self._chunk_bounds = np.concatenate([self._chunk_bounds, bounds.astype(np.int32)])
            self._chunk_words = np.concatenate([self._chunk_words, self._word_ids(tokens.flatten())])
        return chunks

    def _word_ids(self, tokens: pa.LargeStringArray) -> np.ndarray:
        """-1 for a token that is empty or too long."""
        data, starts, ends = spans_of(tokens)
        fits = (ends > starts) & (ends - starts <= TOKEN_BYTES)
        ids = np.full(len(tokens), -1, np.int32)
        ids[fits] = self.words.add_spans(data, starts[fits], ends[fits])
        return ids


def _is_full(table: StringTable) -> bool:
    return len(table) >= SHARD_WORDS or table.strings().nbytes >= _TABLE_BYTES
