"""The stage that reads a side table of items' attributes, and stores a row for each item and feature."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Location, Record, Runner, Stage, UserError, fingerprint
from wvcore.core.frames import is_list
from wvcore.core.parquet import part_file, read_table, write_table
from wvcore.corpus.input.extents import keys_of
from wvcore.corpus.input.fields import Rows
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.reading import read_with, rows_of
from wvcore.corpus.input.selection import as_text, flags, scalar_column, unless_printed_lists
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.corpus.input.sources import list_sources
from wvcore.corpus.vocabulary.settings import FeatureSettings

MOST_FEATURES = 1000  # of one item
_SCHEMA = pa.schema({"item": pa.large_string(), "feature": pa.large_string()})


@contextmanager
def _naming_our_keys() -> Iterator[None]:
    """The readers' messages name the keys of [corpus]."""
    try:
        yield
    except UserError as error:
        said = str(error).replace("corpus.text_field", "features.key and features.fields")
        said = re.sub(r", more than corpus.max_damaged = 0 allows| To skip such records.*", "", said)
        said = said.replace("no word in", "no feature in").replace("the [corpus] settings", "its key and fields")
        raise UserError(
            re.sub(r"(?<= )corpus\.(?=input|format|encoding|columns|delim|escape)", "features.", said)
        ) from None


class FeatureStage(Stage):
    """A feature is spelled `field=value`. A list gives one for each of its values, and an item may have many rows."""

    algorithm_version = 1
    needs_cluster = False

    def __init__(self, out: Location, settings: FeatureSettings) -> None:
        reading = settings.model_dump(exclude={"key", "fields", "separator"})
        corpus = CorpusSettings(**reading, text_field=[settings.key, *settings.fields], max_damaged=0.0)
        with _naming_our_keys():
            self._settings, self._source = settings, list_sources(corpus, out)[0]
        files = fingerprint(*keys_of(self._source.extents).values())
        super().__init__("features", out, "features", [], settings.keyed("input") | {"files": files})

    def table(self) -> pa.Table:
        return read_table(part_file(self.location))

    def build(self, runner: Runner) -> Record:
        source, ledger = self._source, Ledger()
        ledger.pass_over(source.passed_over)
        with _naming_our_keys():
            parts = [
                part for extent in source.extents for part in read_with(self._read, extent, source.reading, ledger)
            ]
            table = pa.concat_tables([_SCHEMA.empty_table(), *parts])
            source.require_content(ledger, len(table) > 0)
        table = table.group_by(_SCHEMA.names, use_threads=False).aggregate([])
        counts = pc.value_counts(table["item"])
        if (most := pc.max(counts.field("counts")).as_py()) > MOST_FEATURES:
            item = counts.field("values")[counts.field("counts").index(most).as_py()].as_py()
            raise UserError(
                f"{source}: the item {item[:80]!r} has {most:,} features, and the limit is {MOST_FEATURES:,}. "
                "Check that features.key names the items' ids."
            )
        ledger.tell()
        write_table(part_file(self.location), table)
        return {"summary": {"items": len(counts), "dropped": ledger.to_record()["dropped"]}}

    def _read(self, file: OpenExtent, kind: str) -> Iterator[pa.Table]:
        if kind in ("text", "wikiextractor"):
            raise UserError(f"{file.name} is text without fields. If it is a table, set features.format.")
        return (table for rows in rows_of(file, kind) for table in self._features(rows, file))

    def _features(self, rows: Rows, file: OpenExtent) -> Iterator[pa.Table]:
        items, separator = as_text(scalar_column(rows, self._settings.key, file)), self._settings.separator
        file.ledger.drop("rows of the feature table with no key", items.null_count)
        for field in self._settings.fields:
            values, owners = unless_printed_lists(rows.columns[field], field, file), items
            if separator and not is_list(values):
                values = pc.split_pattern(as_text(values), separator)
            if is_list(values):
                values, owners = values.flatten(), items.take(pc.list_parent_indices(values))
            named = pc.utf8_replace_slice(as_text(values), 0, 0, f"{field}=")
            yield pa.table([owners, named], schema=_SCHEMA).filter(flags(pc.and_(owners.is_valid(), named.is_valid())))
