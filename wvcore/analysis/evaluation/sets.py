"""Reading labelled sets: files of word pairs, sentence pairs or analogies, and folders of them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations, takewhile
from pathlib import PurePosixPath

from wvcore.analysis.evaluation.search_sets import SearchSet, is_search_set, read_search_set
from wvcore.core import Location, UserError, read_text

MAX_MB = 64
_MOST_PAIRS = 300  # every two pairs make an analogy
_NUMBER = re.compile(r"[-+]?(\d{1,99}([.,]\d*)?|[.,]\d+)([eE][-+]?0?\d\d?)?")
_PLACES = "(1|a|one)|(2|b|two)|(3|c|three)|(4|d|four|target|answer|expected)"  # a group for each word of an analogy
_WORD_NAME = re.compile(rf"(?i)#? ?(?:word|w|term|sentence|text|(?=[a-e]|target))[ _]?(?:{_PLACES})")
_MEAN_NAME = re.compile(r"(?i)mean|average|avg|gold")
_SCORE_NAME = re.compile(rf"{_MEAN_NAME.pattern}|(score|sim|rating|human|relat)(?![ _]?\d\d?$)")
_EXACT_NAME = re.compile(r"(?i)^(score|sim(ilarity)?|relatedness|rating|mean|gold)$")
_OTHER_FIGURE = re.compile(r"(?i)^(n|num)[ _]|(^|[ _])(sd|std\w*|var\w*|id|count)($|[ _(])")
# Four words, or eight characters of a script that is written without spaces.
_SENTENCE = re.compile(r"^(\S+ ){3}|[\u0e00-\u0eff\u3040-\u9fff]{8}")
_INDEX_NAME = re.compile(r"(?i)|#|no\.?|(row|pair)?[ _]?(id|index)?|unnamed: 0")

Row = tuple[int, list[str], str]  # a line's number, its cells and its section


@dataclass(frozen=True)
class SimilaritySet:
    pairs: list[tuple[str, str]]
    ratings: list[float]


@dataclass(frozen=True)
class SentenceSet(SimilaritySet):
    kind: str = "sentences"  # so that its key is not that of the same rows read as words


@dataclass(frozen=True)
class AnalogySet:
    questions: list[tuple[str, ...]]  # a is to b as c is to d, or to any further word
    sections: list[str]  # of each question; "" before the first heading


LabelledSet = SimilaritySet | AnalogySet | SearchSet


def read_sets(names: Iterable[str], encoding: str = "utf-8") -> dict[str, LabelledSet]:
    """Each file, or each file of a folder and its subfolders, under its name without the extension.

    A search collection is one set, under the name of its folder.
    """
    files: dict[str, Location] = {}
    for file in (file for place in map(Location.of, names) for file in _files_at(place)):
        name = file.name if is_search_set(file) else PurePosixPath(file.name).stem
        if files.setdefault(name, file) != file:
            raise UserError(f"{files[name]} and {file} would both be scored as {name!r}. Rename one of them.")
    return {name: read_set(file, encoding) for name, file in files.items()}


def _files_at(place: Location) -> Iterator[Location]:
    inside = [] if is_search_set(place) else [one for one in place.children() if not one.name.startswith((".", "_"))]
    if not inside:
        yield place
    for child in inside:
        yield from _files_at(child)


def read_set(file: Location, encoding: str = "utf-8") -> LabelledSet:
    if is_search_set(file):
        return read_search_set(file, encoding)
    text = read_text(file, "evaluation file", MAX_MB, encoding, "Name a similarity or analogy file.")
    if "\0" in text:
        raise UserError(f"{file} holds NUL bytes, so it is not {encoding} text. Save it as UTF-8, or set its encoding.")
    rows = list(_rows(file, unicodedata.normalize("NFC", text.rstrip("\x1a"))))
    width = Counter(len(cells) for _, cells, _ in rows[::-1]).most_common(1)[0][0] if rows else 0
    while rows and len(rows[0][1]) == 1:  # a title
        rows.pop(0)
    rows = [row for row in rows if len(row[1]) == width or not row[1][0].startswith("#")]
    header = rows.pop(0)[1] if len(rows) > 1 and _is_header(rows[0][1], rows[1][1]) else []
    if not (full := [cells for _, cells, _ in rows if len(cells) == width]):
        raise UserError(f"{file} has no rows to score. Rows are `word word score` or, for analogies, four words.")
    names, columns = dict(enumerate(header)), dict(enumerate(zip(*full, strict=True)))
    all_ids = all(cell.isdigit() for cells in full for cell in cells)
    # Row numbers and separators such as `--` are neither words nor ratings.
    if width > 3 and (_INDEX_NAME.fullmatch(header[0]) if header else _counts_up(columns[0]) and not all_ids):
        del columns[0]
    columns = {at: cells for at, cells in columns.items() if not set(cells) <= {"--", "-", ":", "::", "->", ""}}
    numeric = [at for at in columns if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in columns[at]) > len(full)]
    places = {m.lastindex: at for at in columns if len(header) == width and (m := _WORD_NAME.fullmatch(names[at]))}
    named = [places[place] for place in takewhile(places.__contains__, (1, 2, 3, 4))]
    only_words = (len(columns) in (2, 4) and not numeric) or (len(columns) == 4 and all_ids)
    if len(named) == 4 or (only_words and (not places or len(named) == len(columns))):
        section = [at for at in columns if names.get(at, "").lower() in ("type", "category", "section", "relation")]
        return _analogies(file, rows, width, named or list(columns), section)
    words = named if len(named) > 1 else _word_columns(columns, numeric)
    scores = [at for at in numeric if at > max(words, default=0)] or [at for at in numeric if at not in words]
    scores = _score_columns({at: columns[at] for at in scores}, names)
    if len(words) != 2 or len(scores) != 1:
        repair = "Add a header that names one column `score`, and the words `word1`, `word2` and so on"
        raise _bad_row(file, rows[0], "two words and one score, or four words", f"Rows are not guessed at. {repair}")
    # Before the words, row numbers may be shuffled. After them, a few ratings may count up by chance.
    ratings, is_first = columns[scores[0]], scores[0] < words[0]
    is_index = _counts_up(sorted(ratings, key=lambda cell: cell.zfill(20)), 3) if is_first else _counts_up(ratings, 10)
    if is_index and not _SCORE_NAME.search(names.get(scores[0], "")):
        raise _bad_row(file, rows[0], f"a score, and column {scores[0] + 1} numbers the rows", "Add a column `score`")
    most_cells = None if len(numeric) > 3 else max(width, len(header))  # some pairs may have more raters
    return _similarities(file, rows, words, scores[0], most_cells)


def _rows(file: Location, text: str) -> Iterator[Row]:
    """Cells are split at whichever of tabs, semicolons, commas or bars most lines hold, or else at spaces."""
    numbered = enumerate(io.StringIO(text, newline=None), start=1)
    lines = [(number, line.rstrip()) for number, line in numbered if line.strip() and not re.match(r"\s*#+\s", line)]
    shares = {m: sum(line.count(m) >= (2 if " " in line else 1) for _, line in lines) for m in "\t;,|"}
    mark = next((m for m in shares if 2 * shares[m] > len(lines)), " " * all(line[0] == '"' for _, line in lines))
    section = ""
    for number, line in lines:
        try:
            split = next(csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True)) if mark else None
        except csv.Error as error:
            if mark != "\t":  # many writers of TSV quote nothing
                raise UserError(f"{file}, line {number}: {error}. Mend or remove that line.") from None
            split = line.split(mark)
        cells = [" ".join(cell.split()) for cell in split or line.split()]
        while cells and not cells[-1]:
            cells.pop()
        # `#nlp` and `:)` may be words, so a comment's mark stands apart, and so does a full row's colon.
        if not (filled := " ".join(filter(None, cells))) or re.match(r"#+( |$)", filled):
            continue
        if filled[0] == ":" and not (filled[1:2].strip() and (len(cells) == 4 or _NUMBER.fullmatch(cells[-1]))):
            section = filled[1:].strip()
        else:
            yield number, line.split() if len(cells) == 1 and len(line.split()) > 2 else cells, section


def _is_header(cells: list[str], below: list[str]) -> bool:
    """Only a row with telling names is one. Any other may be a damaged first row, and is not skipped in silence."""
    over = [a for a, b in zip(cells, below, strict=False) if _NUMBER.fullmatch(b) and not _NUMBER.fullmatch(a)]
    numbered = any(a[:-1] == b[:-1] and a[-1:] + b[-1:] == "12" for a, b in pairwise(cells))
    is_rated = over and (numbered or "" in over or any(map(_SCORE_NAME.search, over + cells[len(below) :])))
    is_from_pandas = cells[-3:] == ["0", "1", "2"] and not _NUMBER.fullmatch(below[-3:][0])
    words_named = len({name.lastindex for name in map(_WORD_NAME.fullmatch, cells) if name})
    return bool(is_rated) or is_from_pandas or words_named >= min(4, len(cells))


def _counts_up(cells: Sequence[str], fewest: int = 2) -> bool:
    return len(cells) >= fewest and all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))


def _word_columns(columns: dict[int, tuple[str, ...]], numeric: list[int]) -> list[int]:
    """A column of labels, such as parts of speech, has fewer distinct values than one of words."""
    variety = {at: len(set(cells)) for at, cells in columns.items() if at not in numeric}
    if len(variety) < 2:  # item ids
        return list(columns)[:2]
    return [at for at in variety if variety[at] > 0.7 * sorted(variety.values())[-2]]


def _score_columns(columns: dict[int, tuple[str, ...]], names: dict[int, str]) -> list[int]:
    """The one that the header names. Without a name, raters' mean comes first, and it alone is seldom whole."""
    likely = {at: names[at] for at in columns if at in names and not _OTHER_FIGURE.search(names[at])}
    named = [at for name in (_EXACT_NAME, _MEAN_NAME, _SCORE_NAME) for at in likely if name.search(likely[at])]
    means = [at for at, cells in columns.items() if 2 * sum(map(str.isdecimal, cells)) < len(cells)]
    return named[:1] or (means if len(columns) > 2 and means == [min(columns)] else list(columns))


def _similarities(file: Location, rows: list[Row], words: list[int], score: int, most: int | None) -> SimilaritySet:
    for row in rows:
        fits = max(*words, score) < len(cells := row[1]) <= (most or len(cells))
        if not (fits and all(cells[at] for at in words) and _NUMBER.fullmatch(cells[score])):
            raise _bad_row(file, row, "two words and a score")
    pairs = [(cells[words[0]], cells[words[1]]) for _, cells, _ in rows]
    are_sentences = sum(bool(_SENTENCE.search(cell)) for pair in pairs for cell in pair) > len(pairs)
    return (SentenceSet if are_sentences else SimilaritySet)(
        pairs, [float(cells[score].replace(",", ".")) for _, cells, _ in rows]
    )


def _analogies(file: Location, rows: list[Row], width: int, words: list[int], section: list[int]) -> AnalogySet:
    for row in rows:
        if len(row[1]) != width or not all(row[1][at] for at in words):
            raise _bad_row(file, row, f"{len(words)} words, or `# ` before a title")
    items = [(tuple(cells[at] for at in words), cells[section[0]] if section else name) for _, cells, name in rows]
    if len(words) == 2:  # as in BATS, where `b/c` accepts either word
        if not 2 <= max(Counter(name for _, name in items).values()) <= _MOST_PAIRS:
            raise _bad_row(file, rows[0], f"a score, or 2 to {_MOST_PAIRS} pairs of one relation", "Mend the file")
        pairs = [(a.split("/")[0], b.split("/"), name) for (a, b), name in items]
        items = [((a, b[0], c, *d), name) for (a, b, name), (c, d, other) in permutations(pairs, 2) if name == other]
    return AnalogySet([question for question, _ in items], [name for _, name in items])


def _bad_row(file: Location, row: Row, needed: str, repair: str = "Mend or remove that line") -> UserError:
    return UserError(f"{file}, line {row[0]}: found {str(row[1])[:200]} but needed {needed}. {repair}.")
