"""WikiExtractor's output: articles between <doc> tags, or as JSON Lines. Both keep some of the wiki's markup."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.corpus.input.batch import NEW_DOCUMENT, SAME_TEXT, TEXTS, Batch
from wvcore.corpus.input.fields import Rows
from wvcore.corpus.input.formats.lines import whole_lines, without_damage
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.text.markup import tag_pattern, unescaped

DOC_START = re.compile(rb"\s*<doc\s+id=[^\r\n]*>")
JSON_START = re.compile(rb'\s*\[?\s*\{\s*"(id|url)":[^{}]{0,300}\?curid=')
_BEFORE_DOC = re.compile(rb"\n(?=<doc id=)")
# A title may hold any character, but text may also follow the tag on its line.
_DOC_TAG = re.compile(r'<doc\s+id=(?:[^\r\n]*">(?=[ \t]*[\r\n])|[^>\r\n]*>)')
# Magic words, the extractor's stand-ins for formulas and code, and the attributes of wiki tables.
_LEFTOVERS = r'__[A-Z]+__|\b(?:formula|codice)_\d+\b|\b(?:class|style|colspan|rowspan|v?align|bgcolor)="[^"\n]*"'
_MARKUP = tag_pattern("[a-z][a-z0-9]*") + "|" + _LEFTOVERS


def _without_wiki_markup(texts: pa.Array) -> pa.Array:
    # Twice, since the extractor escapes the wiki's own entities again.
    return pc.replace_substring_regex(unescaped(unescaped(texts)), _MARKUP, " ")


def clean_rows(rows: Rows, file: OpenExtent) -> Rows:
    fields = [field for field in file.settings.text_field if rows.columns[field].type == TEXTS]
    return replace(rows, columns=rows.columns | {field: _without_wiki_markup(rows.columns[field]) for field in fields})


def read_docs(file: OpenExtent) -> Iterator[Batch]:
    blocks = without_damage(whole_lines(file.blocks(_BEFORE_DOC), file.name), file)
    held = ""
    for number, (_, block) in enumerate(blocks):
        # The next block starts with this one's last line end, so that a blank line across the cut is still seen.
        articles = _DOC_TAG.split(held + block.decode())
        held = "\n" if block.endswith(b"\n") else ""
        follows = np.full(len(articles), NEW_DOCUMENT, np.int8)
        follows[0] = SAME_TEXT if number else NEW_DOCUMENT
        yield Batch(_without_wiki_markup(pa.array(articles, TEXTS)), follows)
