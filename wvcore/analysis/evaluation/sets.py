"""Reading similarity and analogy files."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from wvcore.core import Location, UserError, read_text

MAX_MB = 64
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_SCORE_COLUMN = re.compile(r"score|sim|rating|mean|average|human|gold|relat", re.IGNORECASE)
_COLUMN_NAMES = re.compile(r"((?:word|term)[ _]?)1 \1[2] \1[3] \1[4]|a b c (d|answer|expected|target)", re.IGNORECASE)
_LAYOUTS = "Rows are `word word score` or, for analogies, four words"

Row = tuple[int, list[str]]  # a line's number and its cells


@dataclass(frozen=True)
class SimilaritySet:
    pairs: list[tuple[str, str]]
    ratings: list[float]


@dataclass(frozen=True)
class AnalogySet:
    questions: list[tuple[str, ...]]  # a is to b as c is to d
    sections: list[str]  # of each question; "" before the first heading


LabelledSet = SimilaritySet | AnalogySet


def read_sets(names: Iterable[str], encoding: str = "utf-8") -> dict[str, LabelledSet]:
    """Each file, or each file of a folder and its subfolders, under its name without the extension."""
    files: dict[str, Location] = {}
    for file in (file for place in map(Location.of, names) for file in _files_at(place)):
        name = PurePosixPath(file.name).stem
        if files.setdefault(name, file) != file:
            raise UserError(f"{files[name]} and {file} would both be scored as {name!r}. Rename one of them.")
    return {name: read_set(file, encoding) for name, file in files.items()}


def _files_at(place: Location) -> Iterator[Location]:
    inside = [child for child in place.children() if not child.name.startswith((".", "_"))]
    if not inside:
        yield place
    for child in inside:
        yield from _files_at(child)


def read_set(file: Location, encoding: str = "utf-8") -> LabelledSet:
    rows = _rows(file, _text(file, encoding))
    body = [(line, cells) for line, cells in rows if not _is_heading(cells)]
    if not body:
        raise UserError(f"{file} has no rows to score. {_LAYOUTS}.")
    rated = sum(any(_NUMBER.fullmatch(cell) for cell in cells[2:]) for _, cells in body)
    width = Counter(len(cells) for _, cells in body[::-1]).most_common(1)[0][0]
    # Four whole numbers are an analogy between item ids.
    all_ids = all(cell.isdigit() for _, cells in body for cell in cells)
    if width == 4 and (2 * rated < len(body) or all_ids):
        return _analogies(file, rows)
    return _similarities(file, body, width)


def _text(file: Location, encoding: str) -> str:
    text = read_text(file, "evaluation file", MAX_MB, encoding, "Name a similarity or analogy file.")
    if "\0" in text:
        raise UserError(f"{file} holds NUL bytes, so it is not {encoding} text. Save it as UTF-8, or set its encoding.")
    return unicodedata.normalize("NFC", text.rstrip("\x1a"))


def _rows(file: Location, text: str) -> list[Row]:
    """Cells are split at whichever of tabs, semicolons, commas or bars most lines have two of, or else at spaces."""
    numbered = enumerate(io.StringIO(text, newline=None), start=1)
    lines = [(number, line.rstrip()) for number, line in numbered if line.strip() and not _is_comment(line)]
    mark = next((m for m in "\t;,|" if 2 * sum(line.count(m) >= 2 for _, line in lines) > len(lines)), None)
    rows = []
    for number, line in lines:
        try:
            cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True)) if mark else line.split()
        except csv.Error as error:
            raise UserError(f"{file}, line {number}: {error}. {_LAYOUTS}.") from None
        cells = [" ".join(cell.split()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _is_comment(cells[0] + " " * (len(cells) == 1)):
            rows.append((number, line.split() if len(cells) == 1 and len(line.split()) > 2 else cells))
    margin = min((next(at for at, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return [(number, cells[margin:]) for number, cells in rows]


def _is_comment(line: str) -> bool:
    """`#nlp` may be a word, so a comment's mark stands apart; other titles are told by their shape."""
    return re.match(r"\s*#+\s", line) is not None


def _is_heading(cells: list[str]) -> bool:
    """`: plurals` or `:plurals`. A full row may start with a word such as `:)`."""
    is_full = len(cells) == 4 or any(map(_NUMBER.fullmatch, cells[2:]))
    return cells[0].startswith(":") and not (is_full and cells[0][1:2].strip())


def _bad_row(file: Location, row: Row, needed: str) -> UserError:
    line, cells = row
    return UserError(f"{file}, line {line}: found {str(cells)[:200]} but needed {needed}. Mend or remove that line.")


def _is_title(cells: list[str]) -> bool:
    """A line of several cells may be a damaged first row, which must not be skipped in silence."""
    return len(cells) == 1 or cells[0].startswith("#")


def _is_header(cells: list[str]) -> bool:
    numbered = (a[:-1] == b[:-1] and {a[-1:], b[-1:]} == {"1", "2"} for a, b in pairwise(cells))
    return any(map(_SCORE_COLUMN.search, cells[2:])) or any(numbered)


def _is_rated(cells: list[str], width: int) -> bool:
    return len(cells) == width and any(map(_NUMBER.fullmatch, cells))


def _analogies(file: Location, rows: list[Row]) -> AnalogySet:
    questions: list[tuple[str, ...]] = []
    sections, section = [], ""
    for line, cells in rows:
        if _is_heading(cells):
            section = " ".join(cells)[1:].strip()
        elif len(cells) == 4 and all(cells):
            if questions or not _COLUMN_NAMES.fullmatch(" ".join(cells)):
                questions.append(tuple(cells))
                sections.append(section)
        elif not (cells[0].startswith("#") if questions or section else _is_title(cells)):
            raise _bad_row(file, (line, cells), "four words, or `# ` before a title")
    if not questions:
        raise UserError(f"{file} has no rows to score. {_LAYOUTS}.")
    return AnalogySet(questions, sections)


def _similarities(file: Location, rows: list[Row], width: int) -> SimilaritySet:
    rated = (at for at, (_, cells) in enumerate(rows) if len(cells) >= 3 and _is_rated(cells, width))
    if (first := next(rated, None)) is None:
        raise UserError(f"{file}, line {rows[0][0]}: found {str(rows[0][1])[:200]}. {_LAYOUTS}.")
    above, rows, header = rows[:first], rows[first:], []
    if above and _is_header(above[-1][1]):
        header = above.pop()[1]
    for row in reversed(above):
        if not _is_title(row[1]):
            raise _bad_row(file, row, "two words and a score, or `# ` before a title")
    rows = [(line, cells) for line, cells in rows if len(cells) == width or not cells[0].startswith("#")]
    left, right, score = _columns(file, rows, header, width)
    for row in rows:
        cells = row[1]
        fits = len(cells) > max(left, right, score) and len(cells) <= max(width, len(header))
        if not (fits and cells[left] and cells[right] and _NUMBER.fullmatch(cells[score])):
            raise _bad_row(file, row, "two words and a score")
        if not math.isfinite(float(cells[score].replace(",", "."))):
            raise _bad_row(file, row, "a finite score")
    pairs = [(cells[left], cells[right]) for _, cells in rows]
    return SimilaritySet(pairs, [float(cells[score].replace(",", ".")) for _, cells in rows])


def _columns(file: Location, rows: list[Row], header: list[str], width: int) -> tuple[int, int, int]:
    """Where the two words and the score are. Published sets add row numbers, parts of speech and raters' scores."""
    full = [cells for _, cells in rows if len(cells) == width]
    numeric = [at for at in range(width) if 2 * sum(bool(_NUMBER.fullmatch(cells[at])) for cells in full) > len(full)]
    words = [at for at in range(width) if at not in numeric]
    left, right = words[:2] if len(words) >= 2 else (0, 1)
    scores = [at for at in numeric if at > right] or [at for at in numeric if at not in (left, right)]
    if len(scores) > 1:
        scores = [at for at in scores if at < len(header) and _SCORE_COLUMN.search(header[at])][:1]
    if len(scores) != 1:
        raise _bad_row(file, rows[0], "two words and one score, or a header that names one column `score`")
    return left, right, scores[0]
