"""The exports and neighbour tables that a run file lists, written into a version before it is sealed."""

from collections import Counter

from wvcore.analysis.batch.neighbor_table import write_neighbor_table
from wvcore.artifacts import Model
from wvcore.core import LocalRunner, Location, Record, Runner, UserError
from wvcore.release.settings import ListedExport, ListedNeighbors, ReleaseSections
from wvcore.vectors.exchange.exporting import check_options, export

FOLDER = "exports"


def require_models(run: ReleaseSections, setting: str, names: list[str]) -> None:
    if unknown := [name for name in names if name not in run.models]:
        raise UserError(f"{setting} names {unknown[0]!r}, which is no model of this run. Use: {', '.join(run.models)}.")


class Attachments:
    """Those of one model. Constructing it refuses what is known to be wrong, before any training."""

    def __init__(self, run: ReleaseSections, name: str) -> None:
        require_models(run, "exports.models", [model for one in run.exports for model in one.models])
        require_models(run, "neighbors.models", [model for one in run.neighbors for model in one.models])
        self._exports = [one for one in run.exports if name in (one.models or [name])]
        self._tables = [one for one in run.neighbors if name in (one.models or [name])]
        self._threads = run.threads
        listed: list[ListedExport | ListedNeighbors] = [*self._exports, *self._tables]
        for file, count in Counter(one.file.lower() for one in listed).items():
            if count > 1:
                raise UserError(f"{count} exports of {name} would be written as {file}. Give each its own `name`.")
        for one in self._exports:
            check_options(one)
        self.described = {one.file: one.keyed("name", "models", "distributed") for one in listed}
        self.needs_cluster = any(table.distributed for table in self._tables)

    def write(self, version: Location, model: Model, runner: Runner) -> Record:
        """`version` already holds the vectors. Returns each file's settings and counts."""
        written = {}
        for one in self._exports:
            written[one.file] = export(model, version / FOLDER / one.file, one)
        for table in self._tables:
            where = runner if table.distributed else LocalRunner(self._threads)
            written[table.file] = write_neighbor_table(table, version, version / FOLDER / table.file, where)
        return {
            file: {"settings": self.described[file]} | outcome | {"path": f"{FOLDER}/{file}"}
            for file, outcome in written.items()
        }
