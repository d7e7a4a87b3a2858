"""The next items for each history of a table: a row that lists its items, or a group of events."""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from wvcore.analysis.batch.added_columns import ROWS_AT_ONCE, add_columns, load_once, report, with_columns
from wvcore.analysis.batch.result_folder import result_folder
from wvcore.core import Location, Record, Runner, UserError, blocks_of
from wvcore.core.parquet import part_file, write_table
from wvcore.core.section import Section
from wvcore.corpus.input.events import sequences_of
from wvcore.corpus.input.extents import group_extents
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.settings import CorpusSettings, ReadingSettings
from wvcore.corpus.input.sources import list_sources
from wvcore.corpus.tokenizing.from_events import gathered, split_events
from wvcore.vectors import Vectors, load, search
from wvcore.vectors.index import as_integers


class PredictOptions(Section):
    column: str = Field("next", min_length=1)
    k: int = Field(10, ge=1, le=1000)
    repeats: bool = False
    integers: bool = False

    @property
    def if_unknown(self) -> tuple[str, str]:
        return "rows_without_history", "have no item that the model knows, so they get the most popular ones"

    def columns(self, vectors: Vectors, texts: pa.Array) -> tuple[dict[str, pa.Array], np.ndarray]:
        histories = vectors.predictor.histories(texts)
        rows, scores = vectors.predictor.rank(histories, self.k, self.repeats)
        allowed = scores > search.BARRED
        offsets, items = np.append(0, np.cumsum(allowed.sum(axis=1))), vectors.model.words.take(rows[allowed])
        lists = {"": as_integers(items) if self.integers else items, "_scores": pa.array(scores[allowed])}
        columns = {self.column + end: pa.ListArray.from_arrays(offsets, values) for end, values in lists.items()}
        return columns | {f"{self.column}_known": pa.array(histories.lengths, pa.int32())}, histories.lengths


def predict_table(
    inputs: Sequence[str],
    reading: ReadingSettings,
    options: PredictOptions,
    version: Location,
    target: Location,
    runner: Runner,
) -> Record:
    vectors = load(version)
    (vectors.as_integers() if options.integers else vectors).predictor  # noqa: B018  # refuse before any task starts
    if not (reading.group_by or reading.order_by):
        return add_columns(inputs, reading, options, version, target, runner)
    corpus = CorpusSettings(input=list(inputs), max_damaged=0.0, **reading.model_dump(exclude={"max_damaged"}))
    source, ledger = list_sources(corpus, target)[0], Ledger()
    ledger.pass_over(source.passed_over)
    tasks = list(enumerate(group_extents(source.extents)))
    with result_folder(target, source.files) as folder:
        merge = partial(_predict_groups, uuid.uuid4().hex, version, folder, str(reading.group_by), options)
        results = runner.shuffle("predict", partial(split_events, source.reading, len(tasks)), tasks, merge, len(tasks))
        for _, _, record in results:
            ledger.add(record)
        source.require_content(ledger, has_tokens=True)
        if not any(rows for rows, _, _ in results):
            raise UserError("The input has no events. Check its path and its fields.")
    return report(target, options, results, ledger)


def _predict_groups(
    job: str,
    version: Location,
    folder: Location,
    key: str,
    options: PredictOptions,
    partition: int,
    blocks: Iterator[Any],
) -> tuple[int, int, Record]:
    events, ledger = gathered(blocks)
    if events is None:
        return 0, 0, ledger.to_record()
    groups, histories = pa.table({key: events["group"].unique().cast(pa.string())}), sequences_of(events).items
    vectors = load_once(job, version)
    parts = [
        with_columns(groups[some], histories[some], vectors, options) for some in blocks_of(len(groups), ROWS_AT_ONCE)
    ]
    write_table(part_file(folder, partition), pa.concat_tables(table for table, _ in parts), compression="snappy")
    return len(groups), sum(unknown for _, unknown in parts), ledger.to_record()
