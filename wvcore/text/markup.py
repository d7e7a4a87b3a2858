"""Markup left inside text: HTML tags and entities, and terminal colour codes."""

import html
import re
from html.entities import html5

import pyarrow as pa
import pyarrow.compute as pc

# Known names only, and attributes only with values, so that <unk> and "a <b and c> d" stay text.
_HTML_NAMES = (
    "a|abbr|b|big|blockquote|body|br|caption|center|cite|code|dd|del|div|dl|dt|em|figcaption|figure|font|h[1-6]|head|hr|"
    "html|i|iframe|img|ins|li|mark|meta|ol|p|pre|section|small|span|strike|strong|sub|sup|table|tbody|td|th|thead|title|"
    "tr|tt|u|ul|article|aside|button|footer|form|header|kbd|main|nav|noscript|picture|script|style|tfoot|wbr"
)
# Scripts and style sheets with their code, and tags of any name whose attributes are all quoted.
_CODE = (
    r"<(?i:script|style)(?:[ \t][^<>\r\n]*)?>[^<]*[{=][^<]*</(?i:script|style)>|<!--[^<>\r\n]*-->|<!(?i:doctype) html>"
)
_TAG_WITH_ATTRIBUTES = r'<[a-zA-Z][\w:-]*(?:[ \t]+[\w:-]+="[^"<>\r\n]*")+[ \t]*/?>'
_COLOUR = r"\x1b\[[0-9;]*[mK]"
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,7});")


def tag_pattern(names: str) -> str:
    return rf"{_CODE}|{_TAG_WITH_ATTRIBUTES}|</?(?i:{names})(?:[ \t]+[\w:-]+=[^<>\r\n]*)?[ \t]*/?>"


# (pattern, replacement). Exported tokenizers use these too, so they must suit both RE2 and Oniguruma.
REPLACEMENTS = ((_COLOUR, ""), (tag_pattern(_HTML_NAMES), " "))


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]) if entity[0][1] == "#" else html5.get(entity[0][1:], entity[0])


def _holding(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.fill_null(pc.match_substring_regex(texts, pattern), False)


def unescaped(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    is_escaped = _holding(texts, _ENTITY.pattern)
    if not is_escaped.true_count:
        return texts
    changed = [_ENTITY.sub(_character, text) for text in texts.filter(is_escaped).to_pylist()]
    return pc.replace_with_mask(texts, is_escaped, pa.array(changed, texts.type))


def without_markup(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    # Each pattern starts with one fixed byte, so text that has no markup is passed at the speed of memory.
    for pattern, replacement in REPLACEMENTS:
        if _holding(texts, pattern).true_count:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return unescaped(texts)
