"""The documents to embed, from training's own readers: each row with all its columns, and its text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import UserError, grouped_by_size
from wvcore.corpus.input.batch import SAME_TEXT, TEXTS
from wvcore.corpus.input.formats.lines import whole_lines, without_damage
from wvcore.corpus.input.limits import BLOCK_BYTES
from wvcore.corpus.input.open_extent import LINE_FEED, OpenExtent
from wvcore.corpus.input.reading import batches_of, rows_of
from wvcore.corpus.input.selection import text_columns

# The type of each JSON field. One whose values share no type is None, and is kept as text.
JsonTypes = dict[str, pa.DataType | None]
T = TypeVar("T")


def read_documents(types: JsonTypes, file: OpenExtent, kind: str) -> Iterator[tuple[pa.Table, pa.Array]]:
    """Some rows, and a text or a token list for each."""
    if kind in ("text", "wikiextractor"):
        for some in _undamaged(_texts(file, kind), file):
            yield pa.table({"text": (texts := pa.array(some, pa.string()))}), texts
        return
    for rows in _undamaged(rows_of(file, kind, all_columns=True), file):
        if isinstance(table := rows.whole(), list):
            objects = _as_objects(table, file)
            table = pa.table({name: _json_column([one.get(name) for one in objects], types[name]) for name in types})
        yield table, _joined(text_columns(rows, file) or [pa.nulls(len(table), TEXTS)])


def _undamaged(items: Iterator[T], file: OpenExtent) -> Iterator[T]:
    """Training skips a damaged row. Here that would be a document that silently has no vector, so it is refused."""
    while True:
        item = next(items, None)
        for found in file.ledger.damaged:
            raise UserError(
                f"{found['file']}, {found['at']}: {found['reason']}. Mend that row, or check corpus.encoding."
            )
        if item is None:
            return
        yield item


def _texts(file: OpenExtent, kind: str) -> Iterator[Sequence[str | bytes]]:
    """For formats without fields: the lines, or the articles."""
    if kind == "text":
        return (block.splitlines() for _, block in without_damage(whole_lines(file.blocks(LINE_FEED), file.name), file))
    return grouped_by_size((text for place, text in enumerate(_articles(file)) if place or text), len, BLOCK_BYTES)


def _articles(file: OpenExtent) -> Iterator[str]:
    """The text before the first article, and then each article. One may go on over several batches."""
    parts = list[str]()
    for batch in batches_of(file, "wikiextractor"):
        for text, follows in zip(batch.items.to_pylist(), batch.follows, strict=True):
            if parts and follows != SAME_TEXT:
                yield "".join(parts).strip()
                parts = []
            parts.append(text)
    yield "".join(parts).strip()


def _joined(fields: list[pa.Array]) -> pa.Array:
    """Several text fields as one text, or one token list, for each row."""
    if len(fields) == 1:
        return fields[0]
    if fields[0].type == TEXTS:
        return pc.binary_join_element_wise(*fields, pa.scalar("\n\n", TEXTS), null_handling="replace")
    places = np.arange(len(fields) * len(fields[0])).reshape(len(fields), -1)
    by_row = pa.concat_arrays(fields).fill_null([]).take(places.T.ravel())
    return pa.LargeListArray.from_arrays(by_row.offsets.to_numpy()[:: len(fields)], by_row.values)


def _as_objects(records: list[Any], file: OpenExtent) -> list[dict[str, Any]]:
    return [record if isinstance(record, dict) else {file.settings.text_field[0]: record} for record in records]


def json_types_in(file: OpenExtent, kind: str) -> Iterator[JsonTypes]:
    for rows in _undamaged(rows_of(file, kind), file) if kind == "json" else ():
        objects, types = _as_objects(rows.whole(), file), {}
        for name in dict.fromkeys(name for one in objects for name in one):
            try:
                types[name] = pa.array([one.get(name) for one in objects]).type
            except (pa.ArrowException, OverflowError, UnicodeError):
                types[name] = None
        yield types


def shared_types(found: Iterable[JsonTypes]) -> JsonTypes:
    shared: JsonTypes = {}
    for name, kind in (entry for types in found for entry in types.items()):
        both = shared.get(name, kind), kind
        try:
            schemas = [pa.schema({name: one}) for one in both if one is not None]
            shared[name] = pa.unify_schemas(schemas, promote_options="permissive")[0].type if schemas[1:] else None
        except pa.ArrowException:
            shared[name] = None
    return shared


def _json_column(values: list[Any], kind: pa.DataType | None) -> pa.Array:
    # Parquet can store neither an object without fields nor, for Spark, a column of no type.
    if kind is None or kind == pa.null() or "struct<>" in str(kind):
        texts = (one if one is None or isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in values)
        return pa.array([text and text.encode(errors="backslashreplace") for text in texts], pa.string())
    try:
        return pa.array(values, kind)
    except pa.ArrowInvalid as error:
        raise UserError(f"A JSON field's values do not fit one column ({error}). Write them as strings.") from None
