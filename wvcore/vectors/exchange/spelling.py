"""From the bytes of a file's words to distinct strings."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from wvcore.text.tokenizer import Tokenizer
from wvcore.vectors.exchange.vector_bytes import with_option


def distinct_words(spelled: list[bytes], encoding: str | None) -> tuple[pa.Array, list[str]]:
    """(words, warnings). word2vec.c cuts long words, even inside a character, which leaves stray bytes and repeats."""
    codec, warnings = encoding or "utf-8", list[str]()
    # Most files need no repair, and Arrow finds that out quickly.
    with suppress(pa.ArrowInvalid):
        if codec == "utf-8" and len(set(spelled)) == len(spelled):
            return pa.array(spelled, pa.large_binary()).cast(pa.large_string()), warnings
    words = [word.decode(codec, "backslashreplace") for word in spelled]
    suspects = (row for row, word in enumerate(words) if "\\x" in word)
    if broken := [row for row in suspects if words[row] != spelled[row].decode(codec, "ignore")]:
        warnings.append(
            f"{len(broken):,} words are not {encoding or 'UTF-8'}; their stray bytes are spelled out, as in "
            f"{words[broken[0]]}. If the file is in another encoding, name it, as in {with_option('encoding', 'gbk')}"
        )
    if len(taken := set(words)) < len(words):
        copies: dict[str, int] = {}
        renamed = []
        for row, word in enumerate(words):
            copies[word] = copies.get(word, 0) + 1
            if copies[word] > 1:
                while f"{word}#{copies[word]}" in taken:
                    copies[word] += 1
                words[row] = f"{word}#{copies[word]}"
                renamed.append(words[row])
        warnings.append(f"{len(renamed):,} rows repeat an earlier word, and are kept under names like {renamed[0]}")
    return pa.array(words, pa.large_string()), warnings


def likely_tokenizer(words: pa.Array) -> Tokenizer:
    """Nothing says how their text was split, so text is split at spaces, and lowered if all the words were."""
    cased = words.filter(pc.not_equal(words, pc.utf8_lower(words)))
    markers = pc.match_substring_regex(cased, r"^(<.*>|\[.*\]|UNK|PAD)$")
    return Tokenizer("whitespace", lowercase=pc.all(markers, min_count=0).as_py())
