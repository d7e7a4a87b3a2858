"""The model between two rounds: its tables cut into slices of rows, one file each, which is also its checkpoint."""

import zlib
from typing import NamedTuple

import numpy as np

from wvcore.core import Location, UserError, ceil_div
from wvcore.core.disk_cache import open_stored

_SLICE_BYTES = 12 << 20
# A merge holds every replica's changes to its slice, at one byte a value.
_CHANGE_BYTES = 256 << 20


class Slice(NamedTuple):
    table: str
    start: int
    stop: int
    dim: int

    def of(self, tables: dict[str, np.ndarray]) -> np.ndarray:
        return tables[self.table][self.start : self.stop, : self.dim]

    def file(self, folder: Location) -> Location:
        return folder / f"{self.table}-{self.start}.bin"

    def write(self, folder: Location, values: np.ndarray) -> None:
        values = np.ascontiguousarray(values, "<f4")
        with self.file(folder).create() as sink:
            sink.write(values.data)
            sink.write(zlib.crc32(values.data).to_bytes(4))

    def read(self, folder: Location, verify: bool = True) -> np.ndarray:
        values = np.empty((self.stop - self.start, self.dim), "<f4")
        try:
            with open_stored(self.file(folder)) as source:
                source.readinto(values.data.cast("B"))  # type: ignore[union-attr]
                checksum = source.read(4)
        except FileNotFoundError:
            checksum = b""
        if len(checksum) < 4 or (verify and checksum != zlib.crc32(values.data).to_bytes(4)):
            raise UserError(f"{self.file(folder)} is missing or damaged. Delete {folder.parent} and run again.")
        return values


def cut(tables: dict[str, np.ndarray], dim: int, replicas: int) -> list[Slice]:
    most = max(1, min(_SLICE_BYTES // 4, _CHANGE_BYTES // replicas) // dim)
    slices = []
    for name, table in tables.items():
        count = ceil_div(len(table), most)
        slices += [Slice(name, len(table) * n // count, len(table) * (n + 1) // count, dim) for n in range(count)]
    return slices
