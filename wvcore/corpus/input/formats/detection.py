"""Which format a file is in: by the `format` setting, else by its name, else by how it starts."""

import re

from wvcore.core import UserError
from wvcore.corpus.input.formats.json_records import OBJECT_START, looks_like_json
from wvcore.corpus.input.formats.lines import after_last_line, is_utf8
from wvcore.corpus.input.formats.table_layout import starts_like_a_table
from wvcore.corpus.input.formats.wikiextractor import DOC_START
from wvcore.corpus.input.open_extent import HEAD_BYTES, OpenExtent

_BY_SUFFIX = {"json": "json", "jsonl": "json", "ndjson": "json", "csv": "csv", "tsv": "tsv", "parquet": "parquet"}
# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_MARKS = {"\ufeff".encode(name): name[:6] for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")}
# Each pattern goes on past the signature, which prose could hold too: Spanish "gustar" has that of tar.
_BINARY = re.compile(
    rb"%PDF-\d\.\d\s*[\r\n]|PK\x03\x04|\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,6}[\0-\x08]|\{\\rtf1\\|.{257}ustar {0,2}\0",
    re.DOTALL,
)
_MEDIAWIKI = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<mediawiki[^>]*>\s*<")
_MARKUP = re.compile(rb"\s*<(\?xml|!doctype|html)\b[^>]*>\s*<", re.IGNORECASE)
# How most lines start in files whose tags and separators would be read as words.
_A_WORD_A_LINE = 'Keep the column of words alone, without any # lines, and set corpus.context = "paragraph".'
_TAG = rb"O|[BIESLU]-\S+|NOUN|PROPN|PRON|VERB|AUX|DET|AD[JPV]|[CS]CONJ|NUM|PART|PUNCT"
_STRUCTURES = {
    rb"[\d.-]+(\t[^\t\n]+){9}$": f"is CoNLL-U. {_A_WORD_A_LINE}",
    rb"(\S+[ \t]){1,3}(%s)\s*$" % _TAG: f"has a word and its tags on each line, as CoNLL does. {_A_WORD_A_LINE}",
    rb".*__label__": "has fastText's __label__ tags. Take them out, as `sed 's/__label__[^ ]* *//g'` does.",
    rb"\[u?'.*'\],?\s*$": "holds printed Python lists. Write them with json.dumps instead.",
    rb"\d+::": 'is a table without a header. Set corpus.delimiter = "::" and corpus.columns.',
}
_STARTS_AS_ONE = re.compile(rb"(?:\s|#.*)*+(?:" + b"|".join(_STRUCTURES) + b")", re.MULTILINE)


class NotText(Exception):
    """The file holds no text to read. The message says what it is."""


def detect_format(file: OpenExtent) -> str:
    asked = file.settings.format
    if asked == "parquet" or (file.head.startswith(b"PAR1\x15") and asked == "auto"):
        return "parquet"
    stated = _BY_SUFFIX.get(file.suffix) if asked == "auto" else asked
    if stated == "parquet":
        return stated
    if _BINARY.match(file.head) or (file.suffix == "pdf" and not stated):
        raise NotText("a binary file or an archive of files")
    _require_encoding(file, should_be_text=bool(stated) or file.suffix == "txt")
    head = file.head_text
    if not head.strip() and len(file.head) < HEAD_BYTES:
        return "empty"
    if _MEDIAWIKI.match(head):
        raise UserError(
            f"{file.name} is a raw MediaWiki XML dump, full of markup. Extract its text with WikiExtractor "
            "(https://github.com/attardi/wikiextractor), and give that tool's output folder as the input."
        )
    if stated == "wikiextractor" or (not stated and DOC_START.match(head)):
        return "json" if OBJECT_START.match(head) else "wikiextractor"
    if stated:
        return stated
    if _MARKUP.match(head) or file.suffix in ("html", "htm", "xml"):
        raise NotText("HTML or XML markup")
    if file.settings.columns or file.settings.delimiter:
        return "csv"
    if looks_like_json(head):
        return "json"
    if delimiter := starts_like_a_table(file):
        return "tsv" if delimiter == "\t" else "csv"
    for pattern, what in _STRUCTURES.items() if _STARTS_AS_ONE.match(head) else ():
        lines = [line for line in head.splitlines() if line.strip() and not line.startswith(b"#")]
        if 2 * sum(bool(re.match(pattern, line)) for line in lines) > max(len(lines), 2):
            raise UserError(f'{file.name} {what} To read it as prose after all, set corpus.format = "text".')
    return "text"


def _require_encoding(file: OpenExtent, should_be_text: bool) -> None:
    marked = next((name for mark, name in _MARKS.items() if file.head.startswith(mark)), None)
    if marked and not file.encoding.startswith(marked):
        raise UserError(
            f"{file.name} starts with a {marked} byte-order mark, but corpus.encoding is {file.encoding}. "
            f'Set corpus.encoding = "{marked}".'
        )
    head = file.head_text
    if not (zeros := head.count(0)):
        return
    # Text from the web holds a stray zero byte now and then.
    if not should_be_text and (zeros > len(head) // 1000 or not is_utf8(head[: after_last_line(head) or None])):
        raise NotText("a binary file")
    if zeros > max(1, len(head) // 100):
        raise UserError(
            f"{file.name} is full of zero bytes, so it is not {file.encoding} text. If it is UTF-16, set "
            'corpus.encoding = "utf-16-le" (or "utf-16-be"); if it is binary, take it out of corpus.input.'
        )
