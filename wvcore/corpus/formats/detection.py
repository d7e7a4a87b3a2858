"""Which format a file is in: by the `format` setting, else by its name, else by how it starts."""

import codecs
import re

from wvcore.corpus.formats.json_records import first_line, parses
from wvcore.corpus.formats.wikiextractor import DOC_START
from wvcore.corpus.opened import HEAD_BYTES, OpenPiece
from wvcore.errors import UserError

_BY_SUFFIX = {"json": "json", "jsonl": "json", "ndjson": "json", "csv": "csv", "tsv": "tsv", "parquet": "parquet"}
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BINARY = re.compile(rb"%PDF-|PK\x03\x04|\x89PNG|\xff\xd8\xff|GIF8[79]a|\{\\rtf|.{257}ustar[ \0]", re.DOTALL)
_MEDIAWIKI = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<mediawiki")
_MARKUP = re.compile(rb"\s*<(\?xml|!doctype|html)", re.IGNORECASE)
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


class NotText(Exception):
    """The file holds no text to read. The message says what it is."""


def detect_format(file: OpenPiece) -> str:
    asked = file.settings.format
    if asked == "parquet" or (file.head.startswith(b"PAR1\x15") and asked == "auto"):
        return "parquet"
    claimed = _BY_SUFFIX.get(file.suffix) if asked == "auto" else asked
    if claimed == "parquet":
        return claimed
    if _BINARY.match(file.head):
        raise NotText("a binary file or an archive of files")
    _require_encoding(file, should_be_text=bool(claimed) or file.suffix == "txt")
    head = file.head_text
    if not head.strip() and len(file.head) < HEAD_BYTES:
        return "empty"
    if _MEDIAWIKI.match(head):
        raise UserError(
            f"{file.name} is a raw MediaWiki XML dump, full of markup. Extract its text with WikiExtractor "
            "(https://github.com/attardi/wikiextractor), and give that tool's output folder as the input."
        )
    if claimed == "wikiextractor" or (not claimed and DOC_START.match(head)):
        return "json" if _JSON.match(head) else "wikiextractor"
    if claimed:
        return claimed
    if _MARKUP.match(head) or file.suffix in ("html", "htm", "xml"):
        raise NotText("HTML or XML markup")
    line = first_line(head)[0]
    return "json" if _JSON.match(head) or (line.startswith(b'["') and parses(line)) else "text"


def _require_encoding(file: OpenPiece, should_be_text: bool) -> None:
    marked = next((name for mark, name in _MARKS.items() if file.head.startswith(mark)), None)
    if marked and not file.encoding.startswith(marked):
        raise UserError(
            f"{file.name} starts with a {marked} byte-order mark, but corpus.encoding is {file.encoding}. "
            f'Set corpus.encoding = "{marked}".'
        )
    if b"\0" not in file.head_text:
        return
    if not should_be_text:
        raise NotText("a binary file")
    if file.head_text.count(0) > max(1, len(file.head_text) // 100):
        raise UserError(
            f"{file.name} is full of zero bytes, so it is not {file.encoding} text. If it is UTF-16, set "
            'corpus.encoding = "utf-16-le" (or "utf-16-be"); if it is binary, take it out of corpus.input.'
        )
