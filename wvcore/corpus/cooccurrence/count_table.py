"""Reading a stored table, a tile at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wvcore.core import Location, Record, UserError
from wvcore.core.parquet import open_parquet
from wvcore.corpus.cooccurrence.tiling import Tiling

SCHEMA = pa.schema(
    [
        pa.field("word_id", pa.int32(), nullable=False),
        pa.field("context_id", pa.int32(), nullable=False),
        pa.field("weight", pa.float64(), nullable=False),
    ]
)


class Tile(NamedTuple):
    """One row group."""

    file: str
    group: int
    word_stripe: int
    context_stripe: int
    cells: int


class Triples(NamedTuple):
    word_ids: np.ndarray
    context_ids: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class CountTable:
    folder: Location
    tiling: Tiling
    files: list[list[Tile]]  # the tiles of one file share no word stripe and no context stripe
    summary: Record

    @classmethod
    def from_record(cls, folder: Location, record: Record) -> "CountTable":
        files = []
        for file in record["files"]:
            tiles = zip(file["word_stripes"], file["context_stripes"], file["cells"], strict=True)
            files.append([Tile(file["name"], group, *tile) for group, tile in enumerate(tiles)])
        return cls(folder, Tiling(record["words"], record["stripes"]), files, record["summary"])

    @property
    def tiles(self) -> list[Tile]:
        return [tile for tiles in self.files for tile in tiles]

    def file(self, tile: Tile) -> Location:
        return self.folder / tile.file

    def read(self, tile: Tile) -> Triples:
        file = self.file(tile)
        with open_parquet(file) as parquet:
            if tile.group < parquet.num_row_groups and parquet.schema_arrow == SCHEMA:
                columns = parquet.read_row_group(tile.group, use_threads=False).columns
                triples = Triples(*(column.to_numpy() for column in columns))
                if self._is_tile(triples, tile):
                    return triples
        raise UserError(f"{file} does not hold what its manifest lists. Delete {self.folder} and run again.")

    def _is_tile(self, triples: Triples, tile: Tile) -> bool:
        """Kernels index by these ids unchecked."""
        return len(triples.weights) == tile.cells and all(
            ids.view(np.uint32).max() < self.tiling.words and ids[0] % self.tiling.side == stripe
            for ids, stripe in ((triples.word_ids, tile.word_stripe), (triples.context_ids, tile.context_stripe))
        )
