"""What a word is, in any script. Each rule looks no further than the white space around a word."""

import unicodedata

import regex

# Scripts written without spaces. With no dictionary, a character is the only unit that is never a whole clause.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Line_Break=Complex_Context}"
_KATAKANA = r"\p{Katakana}ー"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}{_KATAKANA}]]"
_STEM = rf"{_LETTERS}[{_LETTERS}\p{{M}}]*+"
# An apostrophe, underscores, Persian and Indic joiners, Hebrew's marks, Catalan's l·l, and the inside of 3.14 or 1,000.
_JOINER = r"(?:['׳״]|_++|[\u200c\u200d]++\p{M}*+|(?<=[lL])·(?=[lL])|(?<=\d)[.,⁄٫٬](?=\d))"
_SPACED_WORD = rf"{_STEM}(?:{_JOINER}{_STEM})*+"
_OTHER_WORD = rf"[{_KATAKANA}][{_KATAKANA}\p{{M}}]*+|[\p{{L}}\p{{N}}]\p{{M}}*+"
_CJK = rf"[[\p{{L}}\p{{N}}]&&[\p{{Han}}\p{{Hiragana}}{_KATAKANA}]]"

OTHER_SPACE = regex.compile(r"[^\S\n]")
CJK_RUN = regex.compile(rf"{_CJK}++", regex.V1)
_WORD = regex.compile(rf"\n|{_SPACED_WORD}|{_OTHER_WORD}", regex.V1)
_WORD_OR_CJK_RUN = regex.compile(rf"\n|{_SPACED_WORD}|{_CJK}++|{_OTHER_WORD}", regex.V1)
# Soft hyphens, byte-order marks, direction marks and the like. The zero-width space and the joiners have a meaning.
_INVISIBLE = regex.compile(r"[[\p{Default_Ignorable_Code_Point}ـ]--[\u200b\u200c\u200d]]", regex.V1)
# Normalising would glue these to their neighbour: Java™ to JavaTM, 3½ to 31⁄2, 10² to 102.
_SYMBOL = regex.compile(r"[\p{So}\p{Sc}]")
_RAISED_AFTER_DIGIT = regex.compile(r"\p{No}(?<=\d.)")
_TURKISH_WITH_CAPITAL_I = regex.compile(r"(?<!\S)(?=\S*[ıİğĞ])\S*I\S*")


def normalize(text: str) -> str:
    """One spelling for text that looks the same."""
    if text.isascii():
        return text
    text = _RAISED_AFTER_DIGIT.sub(r" \g<0>", _SYMBOL.sub(" ", _INVISIBLE.sub("", text)))
    for apostrophe in "’‘ʼ´":
        text = text.replace(apostrophe, "'")
    return unicodedata.normalize("NFKC", text)


def find_words(text: str, whole_cjk_runs: bool = False) -> list[str]:
    """The words of normalised text, and its line feeds."""
    return (_WORD_OR_CJK_RUN if whole_cjk_runs else _WORD).findall(text)


def lower(words: str, turkish: bool) -> str:
    """Lower-case words that are set apart by white space, which is what decides a final sigma."""
    if turkish:
        words = words.replace("I", "ı")
    elif "I" in words and not words.isascii():
        words = _TURKISH_WITH_CAPITAL_I.sub(lambda word: word[0].replace("I", "ı"), words)
    return words.replace("İ", "i").lower()
