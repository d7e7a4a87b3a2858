"""Reading a search collection in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/test.tsv."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wvcore.core import Location, UserError, read_text

MAX_MB = 512
_HEADER = ("query-id", "corpus-id", "score")
_GAIN = re.compile(r"-?\d{1,9}(\.0*)?")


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


def _gains(file: Location, encoding: str, queries: dict[str, str]) -> dict[str, dict[str, int]]:
    """By query and document, where above 0. A header may put the columns in any order."""
    gains, columns = dict[str, dict[str, int]](), [0, 1, 2]
    for place, (number, line) in enumerate(_lines(file, encoding)):
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        names = [cell.lower().replace("_", "-") for cell in cells]
        if not place and set(_HEADER) <= set(names):
            columns = list(map(names.index, _HEADER))
            continue
        query, document, gain = (cells[column] if column < len(cells) else "" for column in columns)
        if query not in queries or not _GAIN.fullmatch(gain):
            needed = f"a known query's id, a document's id and a whole number ({', '.join(_HEADER)}), between tabs"
            raise UserError(f"{file}, line {number}: found {line[:200]!r} but needed {needed}. Mend that line.")
        if float(gain) > 0:
            gains.setdefault(query, {})[document] = int(float(gain))
    return gains


def read_search_set(folder: Location, encoding: str) -> SearchSet:
    """The judgments are those of test.tsv or, without one, of the only file in qrels."""
    listed = [file for file in (folder / "qrels").children() if file.name.endswith(".tsv")]
    file = listed[0] if len(listed) == 1 else folder / "qrels" / "test.tsv"
    documents, queries = (_texts(folder / f"{name}.jsonl", encoding) for name in ("corpus", "queries"))
    gains = _gains(file, encoding, queries)
    places = {key: place for place, key in enumerate(documents)}
    if not any(key in places for found in gains.values() for key in found):
        raise UserError(f"{file} calls no document of corpus.jsonl relevant. Check that both use the same ids.")
    judgments = [[(places.get(key, -1), gain) for key, gain in found.items()] for found in gains.values()]
    copies = [
        places[key] if key not in gains[key] and documents.get(key, "").endswith(queries[key] or "\0") else -1
        for key in gains
    ]
    return SearchSet(list(documents.values()), [queries[key] for key in gains], judgments, copies)
