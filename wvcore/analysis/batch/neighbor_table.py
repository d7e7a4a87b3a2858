"""Every word's nearest words, as a Parquet table."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import Field

from wvcore.analysis.batch.approximate import ApproximateSearch
from wvcore.analysis.batch.result_folder import result_folder
from wvcore.analysis.batch.shared_model import once_a_job
from wvcore.artifacts.files import read_array, write_array
from wvcore.core import Location, Record, Runner, ceil_div
from wvcore.core.parquet import open_parquet, parquet_writer, part_file, read_table
from wvcore.core.section import Section
from wvcore.vectors import search
from wvcore.vectors.index import as_integers

SCHEMA = pa.schema({"word": pa.string(), "rank": pa.int32(), "neighbor": pa.string(), "similarity": pa.float32()})
WORDS_A_TASK = 1 << 13
_WORDS_A_GROUP = 1 << 11

Finder = Callable[[np.ndarray, int], search.Ranking]


class NeighborTableOptions(Section):
    always_keyed = "k top min_similarity approximate recall"
    k: int = Field(10, ge=1, le=1000)
    top: int | None = Field(None, ge=1)  # only this many of the most frequent words, on both sides
    min_similarity: float | None = Field(None, ge=-1, le=1)
    approximate: bool = False  # through FAISS
    recall: float = Field(0.95, gt=0, le=1)  # what the approximate search is tuned to reach
    integers: bool = False  # store the words as int64

    def without_effect(self) -> set[str]:
        return set() if self.approximate else {"recall"}


def write_neighbor_table(options: NeighborTableOptions, version: Location, target: Location, runner: Runner) -> Record:
    """Write the folder `target` from a version's vectors.npy and vectors.parquet; its manifest is not needed."""
    with open_parquet(version / "vectors.parquet") as parquet:
        words = min(parquet.metadata.num_rows, options.top or parquet.metadata.num_rows)
    with result_folder(target) as folder:
        job = _Job(uuid.uuid4().hex, version, folder, options)
        accuracy: Record = {"recall": 1.0}
        if options.approximate:
            index = ApproximateSearch.build(read_array(version / "vectors.npy")[:words])
            accuracy = index.tune(options.k, options.recall)
            write_array(job.index_file, index.to_array())
            del index
        rows = runner.map("neighbors", job.write_part, range(ceil_div(words, WORDS_A_TASK)))
        job.index_file.remove()
    return {"path": str(target), "words": words, "rows": sum(rows), "approximate": options.approximate, **accuracy}


@dataclass(frozen=True)
class _Job:
    id: str
    version: Location
    folder: Location
    options: NeighborTableOptions

    @property
    def index_file(self) -> Location:
        return self.folder / ".index.partial"

    def write_part(self, number: int) -> int:
        index_file = self.index_file if self.options.approximate else None
        words, find = _open(self.id, self.version, self.options.top, index_file)
        least, written = self.options.min_similarity, 0
        part = np.arange(number * WORDS_A_TASK, min((number + 1) * WORDS_A_TASK, len(words)))
        schema = SCHEMA
        if self.options.integers:
            words = as_integers(words)
            schema = pa.schema(field.with_type(words.type) if field.type == pa.string() else field for field in SCHEMA)
        with parquet_writer(part_file(self.folder, number), schema) as writer:
            for start in range(0, len(part), _WORDS_A_GROUP):
                own = part[start : start + _WORDS_A_GROUP]
                rows, cosines = find(own, self.options.k)
                kept = cosines >= (-1 if least is None else least)
                query, place = np.nonzero(kept)
                columns = [words.take(own[query]), place + 1, words.take(rows[kept]), cosines[kept]]
                writer.write_table(pa.table(columns, schema=schema))
                written += len(query)
        return written


@once_a_job
def _open(version: Location, top: int | None, index_file: Location | None) -> tuple[pa.Array, Finder]:
    words = read_table(version / "vectors.parquet", ["word"])["word"].combine_chunks()[:top]
    matrix = read_array(version / "vectors.npy")[:top]
    if index_file:
        return words, ApproximateSearch.from_array(matrix, read_array(index_file)).neighbors
    return words, partial(search.neighbors_of_rows, matrix, search.inverse_norms(matrix))
