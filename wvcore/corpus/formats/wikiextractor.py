"""WikiExtractor's output: articles between <doc> tags, or as JSON Lines. Both keep some of the wiki's markup."""

import html
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.corpus.batch import NEW_DOCUMENT, SAME_TEXT, TEXTS, Batch
from wvcore.corpus.formats.lines import whole_lines, without_damage
from wvcore.corpus.opened import OpenPiece
from wvcore.corpus.rows import Rows

DOC_START = re.compile(rb"\s*<doc\s+id=")
JSON_START = re.compile(rb'\s*\[?\s*\{\s*"(id|url)":[^{}]{0,300}\?curid=')
_BEFORE_DOC = re.compile(rb"\n(?=<doc id=)")
_DOC_TAG = re.compile(r"<doc\s+id=[^\r\n]*>")
_ENTITY = re.compile(r"&#?\w{1,8};")
_MARKUP = r"</?[A-Za-z][A-Za-z0-9]*(\s[^<>\n=]*=[^<>\n]*)?\s?/?>|__[A-Z]+__"


def without_markup(texts: pa.Array) -> pa.Array:
    is_escaped = pc.fill_null(pc.match_substring_regex(texts, _ENTITY.pattern), False)
    if is_escaped.true_count:
        # Twice, since the extractor escapes the wiki's own entities again.
        unescaped = [_unescape(_unescape(text)) for text in texts.filter(is_escaped).to_pylist()]
        texts = pc.replace_with_mask(texts, is_escaped, pa.array(unescaped, TEXTS))
    return pc.replace_substring_regex(texts, _MARKUP, " ")


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def clean_rows(rows: Rows, file: OpenPiece) -> Rows:
    fields = [field for field in file.settings.text_field if rows.columns[field].type == TEXTS]
    return Rows(rows.columns | {field: without_markup(rows.columns[field]) for field in fields}, rows.locate)


def read_docs(file: OpenPiece) -> Iterator[Batch]:
    blocks = without_damage(whole_lines(file.blocks(_BEFORE_DOC), file.name), file)
    held = ""
    for number, (_, block) in enumerate(blocks):
        # The last line end goes with the next block too, which then shows a blank line at the cut.
        articles = _DOC_TAG.split(held + block.decode())
        held = "\n" if block.endswith(b"\n") else ""
        follows = np.full(len(articles), NEW_DOCUMENT, np.int8)
        follows[0] = SAME_TEXT if number else NEW_DOCUMENT
        yield Batch(without_markup(pa.array(articles, TEXTS)), follows)
