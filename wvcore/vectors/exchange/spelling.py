"""From the bytes of a file's words to distinct strings."""

import codecs

import pyarrow as pa

from wvcore.vectors.exchange.vector_bytes import Malformed, with_option

_NAME_ENCODING = f"Name the file's encoding, such as gbk or cp1252, with {with_option('encoding', 'NAME')}"


def distinct_words(spelled: list[bytes], encoding: str | None) -> tuple[pa.Array, list[str]]:
    """(words, warnings). word2vec.c cuts long words, even inside a character, which leaves stray bytes and repeats."""
    codec, warnings = encoding or "utf-8", []
    words = [word.decode(codec, "backslashreplace") for word in spelled]
    suspects = (row for row, word in enumerate(words) if "\\x" in word)
    if broken := [row for row in suspects if words[row] != spelled[row].decode(codec, "ignore")]:
        problem = f"{len(broken):,} words are not {encoding or 'UTF-8'}"
        if encoding is None and _is_another_encoding(spelled, broken):
            raise Malformed(f"is in another encoding: {problem}, such as {words[broken[0]]}. {_NAME_ENCODING}.")
        warnings.append(f"{problem}; their stray bytes are spelled out, as in {words[broken[0]]}. {_NAME_ENCODING}")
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


def _is_another_encoding(spelled: list[bytes], broken: list[int]) -> bool:
    """True if most words outside ASCII are broken before their end, and they are more than a few strays."""
    # A decoder that awaits more input holds back a character that was merely cut.
    garbled = sum("\ufffd" in codecs.getincrementaldecoder("utf-8")("replace").decode(spelled[row]) for row in broken)
    return garbled > max(1, len(spelled) / 50, sum(not word.isascii() for word in spelled) / 2)
