"""JSON Lines, JSON arrays, and objects written one after another."""

import codecs
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from wvcore.core import UserError
from wvcore.core.frames import whole_if_possible
from wvcore.corpus.input.batch import TEXTS
from wvcore.corpus.input.fields import (
    Rows,
    field_names,
    is_valid,
    missing_field,
    rows_of_records,
    wanted_fields,
)
from wvcore.corpus.input.formats.lines import too_large, whole_lines, without_damage
from wvcore.corpus.input.ledger import EXAMPLES
from wvcore.corpus.input.limits import RECORD_BYTES
from wvcore.corpus.input.open_extent import LINE_FEED, OpenExtent

# Not strict: a raw tab inside a string is a common slip with only one reading.
_DECODER = json.JSONDecoder(strict=False)
_NOT_JSON = (ValueError, RecursionError)
_ARROW_TYPES = {str: TEXTS, int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_FIRST_LINE = re.compile(rb"\s*([^\r\n]*)\s*(.?)")
OBJECT_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_RECORD_START = re.compile(rb'[\[{]\s*"|\[\d+,')
_KEY = re.compile(r'[{,]\s*"[^"\n]*"\s*:')
_LINES_JUDGED = 50
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")


def _next_record(text: str, at: int) -> int:
    return _BETWEEN_RECORDS.match(text, at).end()  # type: ignore[union-attr]


def _parses(text: bytes) -> bool:
    try:
        _DECODER.decode(text.decode(errors="replace"))
    except _NOT_JSON:
        return False
    return True


def _first_line(text: bytes) -> tuple[bytes, ...]:
    """The first line that is not blank, and how the next one starts."""
    return next(_FIRST_LINE.finditer(text)).groups()


def looks_like_json(head: bytes) -> bool:
    """Prose may start as JSON does, and JSON Lines may start with a damaged line, so more than the start is judged."""
    if b'"' not in head and not head.startswith(b"["):
        return False
    lines = list(filter(None, map(bytes.strip, head.split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED])))
    records = sum(bool(_RECORD_START.match(line)) and _parses(line.removesuffix(b",")) for line in lines)
    if records > max(1, len(lines) / 2):
        return True
    if not OBJECT_START.match(head):
        return False
    text = head.decode(errors="replace").lstrip()
    try:
        return text[_DECODER.raw_decode(text)[1] :].lstrip()[:1] in "{[,"
    except json.JSONDecodeError as error:
        return _is_cut_short(error) or len(_KEY.findall(text)) > 1
    except _NOT_JSON:
        return True


def _is_cut_short(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or error.pos > len(error.doc) - 16


def _cause(error: Exception) -> str:
    return getattr(error, "msg", "nested too deeply, or a number too long")


def _has_a_record_a_line(file: OpenExtent) -> bool:
    line, following = _first_line(file.head_text)
    if line.startswith(b"["):
        return _parses(line) if following else file.suffix != "json" and b"{" not in line[:8]
    return not line.startswith(b"{") or following in (b"", b"{") or _parses(line)


def read_json(file: OpenExtent) -> Iterator[Rows]:
    has_text = bool(file.extent.start) or file.settings.max_damaged == 1
    for rows in _read_lines(file) if _has_a_record_a_line(file) else _read_stream(file):
        present = [field for field, column in rows.columns.items() if column.null_count < len(column)]
        present += [field for field in rows.columns if field in file.fields and field not in present]
        file.ledger.note_fields(present)
        has_text = has_text or any(field in present for field in file.settings.text_field)
        if not has_text and any(map(len, rows.columns.values())):
            raise missing_field(file.name, file.settings.text_field[0], list(file.fields), file.settings)
        yield rows


def _note_fields(records: list[Any], file: OpenExtent) -> None:
    """Keep some names, to list them if a wanted field turns out to be missing."""
    if not file.fields:
        file.fields = dict.fromkeys(name for record in records[:100] for name in field_names(record))
        file.ledger.note_fields(list(file.fields)[: max(0, EXAMPLES - len(file.ledger.fields))])


def _read_lines(file: OpenExtent) -> Iterator[Rows]:
    for before, block in without_damage(whole_lines(file.blocks(LINE_FEED), file.name), file):
        yield _parse_in_bulk(block, before, file) or _parse_each_line(block, before, file)


def _schema_like(record: Any, fields: list[str]) -> pa.Schema | None:
    """The wanted fields with the types that they have in one record, if all are plain values or lists of them."""

    def members(record: Any, paths: list[list[str]]) -> list[pa.Field]:
        found = []
        for key in dict.fromkeys(path[0] for path in paths):
            value, deeper = record[key], [path[1:] for path in paths if path[0] == key]
            if isinstance(value, dict):
                found.append(pa.field(key, pa.struct(members(value, deeper))))
            elif any(deeper):
                raise KeyError(key)
            else:
                kind = pa.list_(_ARROW_TYPES[type(value[0])]) if isinstance(value, list) else _ARROW_TYPES[type(value)]
                found.append(pa.field(key, kind))
        return found

    try:
        return pa.schema(members(record, [field.split(".") for field in fields]))
    except (LookupError, TypeError):
        return None


def _parse_in_bulk(block: bytes, before: int, file: OpenExtent) -> Rows | None:
    """With Arrow, if every line is well formed and typed like the first."""
    fields = wanted_fields(file.settings)
    try:
        record = _DECODER.decode(_first_line(block)[0].decode())
        if (schema := _schema_like(record, fields)) is None:
            return None
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        table = pyarrow.json.read_json(pa.BufferReader(block), reading, parsing)
    except (*_NOT_JSON, pa.ArrowException):
        return None
    columns = {}
    for field in fields:
        key, *path = field.split(".")
        column = table[key].chunk(0) if table[key].num_chunks == 1 else table[key].combine_chunks()
        columns[field] = whole_if_possible(pc.struct_field(column, path) if path else column)
    if not is_valid(columns):
        return None
    _note_fields([record], file)

    @functools.cache
    def lines() -> list[int]:
        return [number for number, line in enumerate(block.splitlines()) if line.strip()]

    def records() -> Iterator[Any]:
        text, at = block.decode(), 0
        while (at := _next_record(text, at)) < len(text):
            try:
                record, at = _DECODER.raw_decode(text, at)
            except _NOT_JSON as error:
                place = file.line(before + text.count("\n", 0, at))
                raise UserError(f"{file.name}, {place}: {_cause(error)}.") from None
            yield record

    return Rows(columns, lambda row: file.line(before + lines()[min(row, len(lines()) - 1)]), lambda: list(records()))


def _records_in(line: str) -> list[Any]:
    """Joining files that lack a last line end leaves two objects on a line."""
    records, at = list[Any](), 0
    while not records or line.startswith("{", at):
        record, at = _DECODER.raw_decode(line, at)
        records.append(record)
    if at < len(line) and line[at:].strip():
        raise json.JSONDecodeError("Extra data", line, at)
    return records


def _parse_each_line(block: bytes, before: int, file: OpenExtent) -> Rows:
    records, numbers = list[Any](), list[int]()
    for number, line in enumerate(block.splitlines(), before):
        if not (text := line.decode().lstrip("\ufeff").strip().removesuffix(",")):
            continue
        try:
            records += _records_in(text)
            numbers += [number] * (len(records) - len(numbers))
        except _NOT_JSON as error:
            reason = f"not valid JSON: {_cause(error)}"
            file.damage.add(file.line(number), reason, "If the file is not JSON Lines, set corpus.format.")
    _note_fields(records, file)
    return rows_of_records(records, file.lines_at(numbers), file, is_utf8=True)


def _read_stream(file: OpenExtent) -> Iterator[Rows]:
    """Parses one record at a time, holding little more text than the longest needs."""
    blocks = codecs.iterdecode(file.blocks(None), "utf-8", "surrogateescape")
    text, lines, in_array, ended = "", 0, False, False

    def refusal(more_lines: int, cause: str) -> UserError:
        return UserError(
            f"{file.name}, {file.line(lines + more_lines)}: not valid JSON ({cause}). If the file was cut short, "
            "write it again; if it is not JSON, set corpus.format."
        )

    while not ended:
        enough = min(2 * len(text), RECORD_BYTES)
        while len(text) <= enough and not ended:
            block = next(blocks, None)
            text, ended = text + (block or ""), block is None
        records, numbers, at, counted, is_ascii = [], [], 0, 0, text.isascii()
        while (at := _next_record(text, at)) < len(text):
            if text[at] == "[]"[in_array]:
                in_array, at = not in_array, at + 1
                continue
            try:
                record, end = _DECODER.raw_decode(text, at)
            except _NOT_JSON as error:
                if not ended and isinstance(error, json.JSONDecodeError) and _is_cut_short(error):
                    break
                raise refusal(text.count("\n", counted, getattr(error, "pos", at)), _cause(error)) from None
            if end == len(text) and not ended:  # a number may go on in the next block
                break
            lines, counted, at = lines + text.count("\n", counted, at), at, end
            records.append(record)
            numbers.append(lines)
        lines, text = lines + text.count("\n", counted, at), text[at:]
        if len(text) > RECORD_BYTES:
            raise UserError(too_large(file.name))
        if ended and in_array:
            raise refusal(0, "the array never closes")
        file.damage.count(len(records))
        _note_fields(records, file)
        yield rows_of_records(records, file.lines_at(numbers), file, is_ascii)
