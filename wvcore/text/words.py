"""What a word is, in any script. Each rule looks no further than the white space around a word.

The model2vec export hands these patterns to Hugging Face tokenizers, so they must suit both `regex` and Oniguruma.
"""

import unicodedata

import regex

_SOUTHEAST_ASIAN = r"\p{Line_Break=Complex_Context}"  # Thai, Lao, Khmer, Burmese and their relatives
_KATAKANA = r"\p{Katakana}ー"
# Scripts written without spaces are left out. With no dictionary, each of their characters is a token of its own.
_LETTERS = rf"[[\p{{L}}\p{{N}}]&&[^\p{{Han}}\p{{Hiragana}}{_SOUTHEAST_ASIAN}{_KATAKANA}]]"
_STEM = rf"{_LETTERS}[{_LETTERS}\p{{M}}]*+"
# An apostrophe, underscores, Persian and Indic joiners, Hebrew's marks, Catalan's l·l, and the inside of 3.14 or 1,000.
_JOINER = r"(?:['׳״]|_++|[\u200c\u200d]++\p{M}*+|(?<=[lL])·(?=[lL])|(?<=\d)[.,⁄٫٬](?=\d))"
_SPACED_WORD = rf"{_STEM}(?:{_JOINER}{_STEM})*+"
_OTHER_WORD = rf"[{_KATAKANA}][{_KATAKANA}\p{{M}}]*+|[\p{{L}}\p{{N}}]\p{{M}}*+"
_CJK = rf"[[\p{{L}}\p{{N}}]&&[\p{{Han}}\p{{Hiragana}}{_KATAKANA}]]"

# (pattern, replacement), applied in order before NFKC.
BEFORE_NFKC = (
    # Soft hyphens, byte-order marks, direction marks and the like. The zero-width space and the joiners have a meaning.
    (r"[[\p{Default_Ignorable_Code_Point}ـ]&&[^\u200b-\u200d]]", ""),
    # NFKC would glue these to their neighbour: Java™ to JavaTM, 3½ to 31⁄2, 10² to 102.
    (r"[\p{So}\p{Sc}]", " "),
    (r"(?=\p{No})(?<=\d)", " "),
    ("[’‘ʼ´]", "'"),
)
TURKISH_LETTERS = "[ıİğĞ]"  # in a word that has one, the lower case of I is ı

OTHER_SPACE = regex.compile(r"[^\S\n]")
CJK_CLAUSE = regex.compile(rf"{_CJK}++", regex.V1)
_WORD = regex.compile(rf"\n|{_SPACED_WORD}|{_OTHER_WORD}", regex.V1)
_WORD_OR_CJK_CLAUSE = regex.compile(rf"\n|{_SPACED_WORD}|{_CJK}++|{_OTHER_WORD}", regex.V1)
_BEFORE_NFKC = [(regex.compile(pattern, regex.V1), replacement) for pattern, replacement in BEFORE_NFKC]
_TURKISH_WITH_CAPITAL_I = regex.compile(rf"(?<!\S)(?=\S*{TURKISH_LETTERS})\S*I\S*")


def exported_word_pattern() -> str:
    """Oniguruma has no Line_Break property, so its characters are listed."""
    listed = "".join(regex.findall(_SOUTHEAST_ASIAN, "".join(map(chr, range(0x20000)))))
    return f"{_SPACED_WORD}|{_OTHER_WORD}".replace(_SOUTHEAST_ASIAN, listed)


def normalize(text: str) -> str:
    """One spelling for text that looks the same."""
    if text.isascii():
        return text
    for pattern, replacement in _BEFORE_NFKC:
        text = pattern.sub(replacement, text)
    return unicodedata.normalize("NFKC", text)


def find_words(text: str, whole_cjk_clauses: bool = False) -> list[str]:
    """The words of normalised text, and its line feeds."""
    return (_WORD_OR_CJK_CLAUSE if whole_cjk_clauses else _WORD).findall(text)


def lower(words: str, turkish: bool) -> str:
    """Lower-case words that are set apart by white space, which is what decides a final sigma."""
    if turkish:
        words = words.replace("I", "ı")
    elif "I" in words and not words.isascii():
        words = _TURKISH_WITH_CAPITAL_I.sub(lambda word: word[0].replace("I", "ı"), words)
    return words.replace("İ", "i").lower()
