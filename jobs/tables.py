"""Spark tables and DataFrames as input: their wanted columns are saved under OUT/tables, and read from there."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from wvcore.core import Location, UserError
from wvcore.corpus.input.fields import wanted_columns
from wvcore.corpus.input.settings import CorpusSettings, SourceSettings
from wvcore.corpus.input.spooling import spool_partition

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

__all__ = ["CorpusSettings", "Location", "spool_frame", "with_tables_spooled"]
Settings = TypeVar("Settings", bound=SourceSettings)


def with_tables_spooled(corpus: CorpusSettings, out: Location, session: Callable[[], SparkSession]) -> CorpusSettings:
    """The settings with each `table` replaced by files. Spark is not touched unless a source names a table."""

    def spooled(source: Settings) -> Settings:
        if source.table is None:
            return source
        if source.input:
            raise UserError(f"A source has both input and the table {source.table}. Give each a source of its own.")
        return spool_frame(_open_table(session(), source.table), source, out, f"The table {source.table}")

    return spooled(corpus).model_copy(update={"sources": [spooled(source) for source in corpus.sources]})


def _open_table(session: SparkSession, name: str) -> DataFrame:
    from pyspark.errors import AnalysisException

    try:
        return session.table(name)
    except AnalysisException as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"Cannot open the table {name}: {cause} Check corpus.table and the [spark] catalog.") from None


def spool_frame(frame: DataFrame, settings: Settings, out: Location, label: str = "The DataFrame") -> Settings:
    """The settings with the frame's rows as their input. The frame is computed once."""
    names = frame.columns
    columns = ["`" + names[place].replace("`", "``") + "`" for place in wanted_columns(names, settings, label)]

    # Nested, so that it is shipped by value: executors hold wvcore, but not this package.
    def spool(batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow as pa
        from pyspark import TaskContext

        task = TaskContext.get()
        assert task is not None
        if file := spool_partition(out, task.partitionId(), batches):
            yield pa.record_batch({"name": [file.name]})

    written = frame.select(*columns).mapInArrow(spool, "name string").collect()
    if not written:
        raise UserError(f"{label} has no rows. Check its name and its query.")
    files = [(out / "tables" / row["name"]).url for row in written]
    return settings.model_copy(update={"input": files, "table": None, "format": "parquet"})
