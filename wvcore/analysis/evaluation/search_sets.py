"""Reading a search collection in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/test.tsv."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wvcore.core import Location, UserError, read_text

MAX_MB = 512
_JUDGMENT = re.compile(r"([^\t]+)\t([^\t]+)\t(-?\d{1,9})(?:\.0*)?")


@dataclass(frozen=True)
class SearchSet:
    documents: list[str]
    queries: list[str]  # those that have a relevant document
    judgments: list[list[tuple[int, int]]]  # by query: (document, gain), with -1 for a document that the corpus lacks
    copies: list[int]  # by query: the document that is the query itself, and so no answer; or -1


def is_search_set(folder: Location) -> bool:
    return bool({"corpus.jsonl", "queries.jsonl", "qrels"} & {child.name for child in folder.children()})


def _lines(file: Location, encoding: str) -> Iterator[tuple[int, str]]:
    advice = "A search collection has corpus.jsonl, queries.jsonl and qrels/test.tsv."
    text = read_text(file, "evaluation file", MAX_MB, encoding, advice)
    return ((number, line.strip()) for number, line in enumerate(re.split("\r\n?|\n", text), 1) if line.strip())


def _texts(file: Location, encoding: str) -> dict[str, str]:
    texts = {}
    for number, line in _lines(file, encoding):
        try:
            record = json.loads(line)
            key, text = str(record["_id"]), "\n".join(filter(None, [record.get("title"), record["text"]]))
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{file}, line {number}: needed a JSON object with `_id` and `text`. Mend it.") from None
        if key in texts:
            raise UserError(f"{file}, line {number}: the id {key[:80]!r} is there twice. Remove one.")
        texts[key] = text.encode(errors="replace").decode()
    return texts


def read_search_set(folder: Location, encoding: str) -> SearchSet:
    """The judgments are those of test.tsv or, without one, of the only file in qrels."""
    listed = [file for file in (folder / "qrels").children() if file.name.endswith(".tsv")]
    file = listed[0] if len(listed) == 1 else folder / "qrels" / "test.tsv"
    documents, queries = (_texts(folder / f"{name}.jsonl", encoding) for name in ("corpus", "queries"))
    gains: dict[str, dict[str, int]] = {}
    for place, (number, line) in enumerate(_lines(file, encoding)):
        if (row := _JUDGMENT.fullmatch(line)) and row[1] in queries:
            if int(row[3]) > 0:
                gains.setdefault(row[1], {})[row[2]] = int(row[3])
        elif row or place:  # the first line may be a header
            needed = "the id of a query in queries.jsonl, a document's id and a whole number, between tabs"
            raise UserError(f"{file}, line {number}: found {line[:200]!r} but needed {needed}. Mend that line.")
    places = {key: place for place, key in enumerate(documents)}
    if not any(key in places for found in gains.values() for key in found):
        raise UserError(f"{file} calls no document of corpus.jsonl relevant. Check that both use the same ids.")
    judgments = [[(places.get(key, -1), gain) for key, gain in found.items()] for found in gains.values()]
    copies = [
        places[key] if key not in gains[key] and documents.get(key, "").endswith(queries[key] or "\0") else -1
        for key in gains
    ]
    return SearchSet(list(documents.values()), [queries[key] for key in gains], judgments, copies)
