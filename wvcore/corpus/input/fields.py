"""Records from any format, as one column for each field that the settings name."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from wvcore.core import UserError
from wvcore.corpus.input.batch import TEXTS, TOKEN_LISTS
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.settings import ReadingSettings

# Ends the name of a field that is a list of texts, where a list would otherwise be a list of tokens.
EACH = "[]"
# JSON's escapes can spell half a character, as where a text was cut to length.
_HALVES = re.compile(r"[\ud800-\udfff]")
_SURE_HALVES = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")  # the others may stand for undecodable bytes


@dataclass(frozen=True)
class Rows:
    columns: dict[str, pa.Array]  # scalars or lists of scalars, of equal length
    locate: Callable[[int], str]  # where a row is in its file
    whole: Callable[[], pa.Table | list[Any]]  # the same rows with every field, as a table or as JSON values


def wanted_fields(settings: ReadingSettings) -> list[str]:
    others = [*settings.where, settings.group_by, settings.order_by]
    return list(dict.fromkeys([*settings.text_field, *filter(None, others)]))


def missing_field(where: str, field: str, found: Sequence[str], settings: ReadingSettings, more: str = "") -> UserError:
    named_by = {"text_field": settings.text_field, "where": settings.where, "group_by": [settings.group_by]}
    setting = next((key for key, fields in named_by.items() if field in fields), "order_by")
    listed = ", ".join(repr(name[:40]) for name in found[:40]) or "none"
    return UserError(f"{where} has no field {field!r}. The fields found are: {listed}. Set corpus.{setting}.{more}")


def require_fields(where: str, found: Sequence[str], settings: ReadingSettings) -> None:
    """For JSON, which has no header, a field is known to be missing only once every record has been read."""
    for field in wanted_fields(settings):
        if found and field not in found:
            raise missing_field(where, field, found, settings)


def find_column(field: str, names: Sequence[str], where: str) -> int | None:
    """The column of that name or, failing that, the one that differs only in case or padding."""
    for spell in (str, lambda name: name.strip().casefold()):
        places = [place for place, name in enumerate(names) if spell(name) == spell(field)]
        if len(places) > 1:
            raise UserError(f"{where} has {len(places)} columns named {field!r}. Rename all but the one to read.")
        if places:
            return places[0]
    return None


def wanted_columns(names: Sequence[str], settings: ReadingSettings, where: str) -> list[int]:
    """Which of a frame's columns hold the wanted fields."""
    columns = []
    for field in wanted_fields(settings):
        whole = field.replace(EACH, "")
        places = (find_column(name, names, where) for name in (whole, whole.partition(".")[0]))
        if (place := next((place for place in places if place is not None), None)) is None:
            raise missing_field(where, field, names, settings)
        columns.append(place)
    return list(dict.fromkeys(columns))


def field_names(record: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(record, list) and record and isinstance(record[0], dict):
        record = record[0]
    if isinstance(record, dict) and record and prefix.count(".") < 4:
        for key, value in record.items():
            yield from field_names(value, f"{prefix}{key}.")
    elif prefix:
        yield prefix[:-1]


class _Unusable(Exception):
    """A field holds what cannot be text or tokens."""


def _scalar(value: Any) -> str | None:
    """As Arrow would spell it, so that every format gives the same tokens."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, dict | list):
        raise _Unusable("a field holds an object, not text: " + ", ".join(list(field_names(value))[:8]))
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _scalars(values: Sequence[Any]) -> list[str | None]:
    """Lists in a list, such as the sentences of a text, run on."""
    try:
        return [_scalar(value) for value in values]
    except _Unusable:
        return [_scalar(one) for value in values for one in (value if isinstance(value, list) else [value])]


def _joined(texts: Sequence[Any]) -> str | None:
    return "\n\n".join(filter(None, _scalars(texts))) or None


def value_at(record: Any, field: str) -> Any:
    """The value at a dotted path. A path through a list gives the texts of all its items, as paragraphs."""
    if isinstance(record, list):
        return _joined([value_at(item, field) for item in record])
    if not isinstance(record, dict):
        return None
    if field in record:
        return record[field]
    key, dot, rest = field.partition(".")
    value = record.get(key.removesuffix(EACH))
    if dot:
        return value_at(value, rest)
    return _joined(value) if isinstance(value, list) else value


def _cell(record: Any, field: str, settings: ReadingSettings) -> str | list[str | None] | None:
    is_bare = isinstance(record, str) or (isinstance(record, list) and not any(isinstance(x, dict) for x in record))
    value = (record if field == settings.text_field[0] else None) if is_bare else value_at(record, field)
    return _scalars(value) if isinstance(value, list) else _scalar(value)


def _column(cells: list[Any]) -> pa.Array:
    """Raises unless the cells are all texts, or all token lists."""
    first = next((cell for cell in cells if cell), None)
    if not isinstance(first, list):
        return pa.array([cell or None for cell in cells], TEXTS)
    if any(cell and isinstance(cell, str) for cell in cells):
        raise _Unusable
    return pa.array([cell or None for cell in cells], TOKEN_LISTS)


def rows_of_records(records: list[Any], locate: Callable[[int], str], file: OpenExtent, is_utf8: bool = False) -> Rows:
    """From Python objects, parsed from valid text if `is_utf8`. Those that cannot be used are counted as damaged."""
    settings, fields = file.settings, wanted_fields(file.settings)
    try:
        columns = {field: _column([_cell(one, field, settings) for one in records]) for field in fields}
        return Rows(columns, locate, lambda: records)
    except (_Unusable, UnicodeEncodeError, pa.ArrowException):
        spelled = json.dumps(records, ensure_ascii=False, default=str)
        mended, halves = (_HALVES if is_utf8 else _SURE_HALVES).subn("\ufffd", spelled)
    if halves:
        file.ledger.drop("halves of an emoji or other character (lone surrogates)", halves)
        return rows_of_records(json.loads(mended), locate, file)
    kept: dict[int, list[Any]] = {}
    kinds: dict[str, type] = {}
    for number, record in enumerate(records):
        try:
            cells = [_cell(record, field, settings) for field in fields]
            for field, cell in zip(fields, cells, strict=True):
                _column([cell])
                if cell and kinds.setdefault(field, type(cell)) is not type(cell):
                    raise _Unusable(f"a field is text in some records and a list in others: {field}")
            kept[number] = cells
        except _Unusable as error:
            file.damage.add(locate(number), str(error), "Name the field in corpus.text_field, as in 'body.text'.")
        except (UnicodeEncodeError, pa.ArrowException):
            file.undecodable(locate(number))
    numbers = list(kept)
    columns = {field: _column([cells[place] for cells in kept.values()]) for place, field in enumerate(fields)}
    return Rows(columns, lambda row: locate(numbers[row]), lambda: [records[number] for number in numbers])


def is_valid(columns: dict[str, pa.Array]) -> bool:
    """Arrow's readers let some invalid UTF-8 through."""
    try:
        for column in columns.values():
            column.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
