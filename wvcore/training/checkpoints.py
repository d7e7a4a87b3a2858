"""A checkpoint is a trainer's tables and its place in the plan."""

import time
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from wvcore.core import Location, log, read_record, write_record

_RECORD = "checkpoint.json"
_BLOCK_BYTES = 1 << 24


@dataclass
class Cursor:
    epoch: int = 0
    units: int = 0  # finished in this epoch
    loss: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # of those units, summed
    losses: list[float | None] = field(default_factory=list)  # means of the finished epochs

    def advance(self, loss: Sequence[float]) -> None:
        self.units += 1
        self.loss = [so_far + float(more) for so_far, more in zip(self.loss, loss, strict=True)]


def _blocks(tables: dict[str, np.ndarray]) -> list[memoryview]:
    flat = [table.reshape(-1).view(np.uint8).data for table in tables.values()]
    return [data[start : start + _BLOCK_BYTES] for data in flat for start in range(0, len(data), _BLOCK_BYTES)]


def _layout(tables: dict[str, np.ndarray]) -> list[list[object]]:
    return [[name, table.dtype.str, list(table.shape)] for name, table in tables.items()]


class Checkpoints:
    """Keeps the newest checkpoint in a folder. `plan` names all that must be the same for it to be carried on."""

    def __init__(self, folder: Location, seconds: float, plan: str) -> None:
        self.folder, self._seconds, self.plan = folder, seconds, plan
        self._last = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self._last >= self._seconds

    def save(self, tables: dict[str, np.ndarray], cursor: Cursor) -> None:
        """The record moves to the new tables only once they are whole, so a kill leaves the old checkpoint."""
        file, crc = self.folder / f"tables-{uuid.uuid4().hex}.bin", 0
        with file.create() as sink:
            for block in _blocks(tables):
                sink.write(block)
                crc = zlib.crc32(block, crc)
        body = {"plan": self.plan, "file": file.name, "crc32": crc, "tables": _layout(tables)}
        write_record(self.folder / _RECORD, "checkpoint", body | {"cursor": asdict(cursor)})
        for other in self.folder.children():
            if other.name not in (file.name, _RECORD):
                other.remove()
        self._last = time.monotonic()

    def restore(self, tables: dict[str, np.ndarray]) -> Cursor | None:
        """Fill `tables` from the checkpoint. Without a usable one, leave them as they are and return None."""
        try:
            record = read_record(self.folder / _RECORD, "checkpoint")
            if record["plan"] != self.plan or record["tables"] != _layout(tables):
                return None
            with (self.folder / record["file"]).open() as source:
                crc = 0
                while data := source.read(_BLOCK_BYTES):
                    crc = zlib.crc32(data, crc)
                if crc != record["crc32"]:
                    log.warning("The checkpoint in %s is damaged; training starts again.", self.folder)
                    return None
                source.seek(0)
                for block in _blocks(tables):
                    block[:] = source.read(len(block))
        except FileNotFoundError:
            return None
        return Cursor(**record["cursor"])
