"""What live runs use, so that pruning spares it. A reservation is a record in OUT/.runs, valid while it is locked."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field

from wvcore.core import Location, read_record, write_record
from wvcore.core.locks import is_locked, locked
from wvcore.core.records import as_dataclass


@dataclass(frozen=True)
class Uses:
    """What a version was made from, and an unchanged rerun would need. A manifest holds it under "uses"."""

    stages: list[str] = field(default_factory=list)  # as FOLDER/KEY
    versions: list[str] = field(default_factory=list)  # as NAME/vNNNN
    tables: list[str] = field(default_factory=list)  # files in OUT/tables


@dataclass(frozen=True)
class Reservation(Uses):
    last_numbers: dict[str, int] = field(default_factory=dict)  # by model: any later version may be this run's
    packing: bool = False  # it may reuse any pack or saved table, and writes packs that no manifest lists yet


def stage_lock(out: Location, key: str) -> AbstractContextManager[None]:
    """Held to write a stage. Take it only under a reservation: with no run live, pruning clears these files."""
    return locked(out / ".locks" / key)


def no_new_runs(out: Location) -> AbstractContextManager[None]:
    """While this is held, no reservation is added and nobody else prunes."""
    return locked(out / ".runs" / "entry")


def taking_turns(out: Location, schedule: str) -> AbstractContextManager[None]:
    """Held by each firing of a schedule, so that none overlaps another, whoever started it."""
    return locked(out / ".locks" / f"schedule-{schedule}")


def _lock_of(record: Location) -> Location:
    return record.parent / f"{record.name.removesuffix('.json')}.lock"


@contextmanager
def reserved(out: Location, describe: Callable[[], Reservation]) -> Iterator[None]:
    """`describe` is called while nothing can be pruned, so all that it finds stays until the end of the block."""
    record = out / ".runs" / f"{uuid.uuid4().hex}.json"
    with ExitStack() as held:
        with no_new_runs(out):
            held.callback(_lock_of(record).remove)
            held.enter_context(locked(_lock_of(record)))
            held.callback(record.remove)
            write_record(record, "lease", asdict(describe()))
        yield


def live_reservations(out: Location) -> list[Reservation]:
    """Call under `no_new_runs`."""
    live = []
    for record in (out / ".runs").children():
        if record.name.endswith(".json") and is_locked(_lock_of(record)):
            with suppress(FileNotFoundError):
                live.append(as_dataclass(Reservation, read_record(record, "lease")))
    return live


def clear_reservations(out: Location) -> None:
    """Remove what ended runs left. Call under `no_new_runs`, with no run live."""
    for file in (out / ".runs").children():
        if file.name != "entry":
            file.remove()
