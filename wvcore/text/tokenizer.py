"""The rules that split a string into tokens. Training and queries share them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Record, UserError
from wvcore.core.records import without_defaults
from wvcore.text import segmenters, stems

# Part of every pack's key: raise it when any text would give other tokens.
RULES_VERSION = 2
ALWAYS_KEYED = "kind lowercase turkish keep_markup"
_ASCII_SPACE = b" \t\n\r\v\f"


@dataclass(frozen=True)
class Tokenizer:
    """`kind` is unicode, whitespace, chinese, japanese, or verbatim for a model trained on token lists."""

    kind: str = "unicode"
    lowercase: bool = True
    turkish: bool = False
    keep_markup: bool = False
    stem: str | None = None  # a language of Snowball

    def to_record(self) -> Record:
        """Part of keys, so it follows the rule of `Section`."""
        return without_defaults(asdict(self), asdict(Tokenizer()), ALWAYS_KEYED.split())

    @classmethod
    def from_record(cls, record: Record) -> "Tokenizer":
        return cls(**record)

    def library_versions(self) -> list[str]:
        """The releases of other packages that decide its tokens. Refuses if one is not installed."""
        return segmenters.versions(self.kind) + ([stems.version()] if self.stem else [])

    @property
    def finds_words(self) -> bool:
        """Whether it normalises text and leaves punctuation out."""
        return self.kind not in ("whitespace", "verbatim")

    def normalize(self, word: str) -> str:
        """A query word as the vocabulary would spell it."""
        if word.isascii() and not self.turkish:
            word = word.lower() if self.lowercase else word
        else:
            from wvcore.text import words

            word = words.normalize(word) if self.finds_words else word
            word = words.lower(word, self.turkish) if self.lowercase else word
        return stems.stemmed([word], self.stem)[0] if self.stem else word

    def tokenize(self, texts: Sequence[str] | pa.Array) -> pa.LargeListArray:
        """A list of tokens for each text; an empty one for a null."""
        chunks = pc.ascii_split_whitespace(self.prepare(pc.fill_null(as_strings(texts), "")))
        encoded = pc.dictionary_encode(chunks.values)
        tokens = self.split_chunks(encoded.dictionary).take(encoded.indices)
        return pa.LargeListArray.from_arrays(tokens.offsets.take(chunks.offsets), tokens.values)

    def prepare(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        """The one step that looks across white space, and so comes before text is cut into chunks."""
        from wvcore.text.markup import without_markup

        return without_markup(texts) if self.finds_words and not self.keep_markup else texts

    def byte_roles(self) -> tuple[bytes, bytes]:
        """The bytes that are never in a token, and those that are never at its edge.

        Cutting text at the first and trimming the second changes no token, and leaves few distinct chunks.
        """
        if not self.finds_words:
            return _ASCII_SPACE, b""
        inner = b"'.,_"
        return bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte not in inner), inner

    def split_chunks(self, chunks: pa.LargeStringArray) -> pa.LargeListArray:
        """The tokens of each chunk: a string without ASCII white space. Callers pass each distinct chunk once."""
        tokens = self._words_of(chunks)
        if self.stem is None:
            return tokens
        stemmed = stems.stemmed(tokens.values.to_pylist(), self.stem)
        return pa.LargeListArray.from_arrays(tokens.offsets, pa.array(stemmed, pa.large_string()))

    def _words_of(self, chunks: pa.LargeStringArray) -> pa.LargeListArray:
        # Most chunks are one plain word, which the rules would only lower-case.
        is_plain = pc.ascii_is_alnum(chunks)
        if self.turkish:
            is_plain = pc.and_not(is_plain, pc.match_substring(chunks, "I"))
        plain, others = chunks.filter(is_plain), chunks.filter(pc.invert(is_plain))
        plain = pc.ascii_lower(plain) if self.lowercase else plain
        plain = pa.LargeListArray.from_arrays(np.arange(len(plain) + 1), plain)
        if not len(others):
            return plain
        mask = is_plain.to_numpy(zero_copy_only=False)
        places = np.where(mask, np.cumsum(mask), len(plain) + np.cumsum(~mask)) - 1
        return pa.concat_arrays([plain, self._apply_rules(others)]).take(places)

    def _apply_rules(self, chunks: pa.LargeStringArray) -> pa.LargeListArray:
        """Chunks go through each rule together, as the lines of one string."""
        from wvcore.text import words

        text = "\n".join(chunks.to_numpy(zero_copy_only=False)) + "\n"
        if self.finds_words:
            segmented = self.kind in segmenters.PACKAGES
            text = " ".join(words.find_words(words.normalize(text), whole_cjk_clauses=segmented))
            if segmented:
                segment = segmenters.segmenter(self.kind)
                text = words.CJK_CLAUSE.sub(lambda clause: " ".join(segment(clause[0])), text)
        else:
            text = words.OTHER_SPACE.sub(" ", text.replace("\ufeff", "")).replace("\n", " \n ")
        text = words.lower(text, self.turkish) if self.lowercase else text
        items = pc.split_pattern(pa.array([text], pa.large_string()), " ").values
        is_end = pc.equal(items, "\n").to_numpy(zero_copy_only=False)
        is_token = ~is_end & (pc.binary_length(items).to_numpy() > 0)
        return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(is_token)[is_end]), items.filter(is_token))


VERBATIM = Tokenizer("verbatim", lowercase=False)


def as_strings(texts: Sequence[str] | pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        try:
            texts = pa.array(texts, pa.large_string())
        except (UnicodeEncodeError, pa.ArrowException) as error:
            raise UserError(f"Each text must be a string of valid Unicode ({error}).") from None
    texts = texts.cast(pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
