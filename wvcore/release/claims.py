"""What live runs use, so that pruning can spare it. A claim is a record in OUT/.runs, good while its lock is held."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from wvcore.storage.location import Location
from wvcore.storage.locks import is_locked, locked
from wvcore.storage.records import Record, read_record, write_record


def stage_lock(out: Location, key: str) -> AbstractContextManager[None]:
    """Held to write a stage. Take it only under a claim: with no run live, pruning clears these files."""
    return locked(out / ".locks" / key)


def no_new_runs(out: Location) -> AbstractContextManager[None]:
    """While this is held, no claim is added and nobody else prunes."""
    return locked(out / ".runs" / "entry")


def taking_turns(out: Location, schedule: str) -> AbstractContextManager[None]:
    """Held by each firing of a schedule, so that none overlaps another, whoever started it."""
    return locked(out / ".locks" / f"schedule-{schedule}")


def _lock_of(record: Location) -> Location:
    return record.parent / f"{record.name.removesuffix('.json')}.lock"


@contextmanager
def claimed(out: Location, describe: Callable[[], Record]) -> Iterator[None]:
    """`describe` is called while nothing can be pruned, so all that it finds stays until the end of the block."""
    record = out / ".runs" / f"{uuid.uuid4().hex}.json"
    with ExitStack() as held:
        with no_new_runs(out):
            held.callback(_lock_of(record).remove)
            held.enter_context(locked(_lock_of(record)))
            held.callback(record.remove)
            write_record(record, "lease", describe())
        yield


def live_claims(out: Location) -> list[Record]:
    """Call under `no_new_runs`."""
    live = []
    for record in (out / ".runs").children():
        if record.name.endswith(".json") and is_locked(_lock_of(record)):
            with suppress(FileNotFoundError):
                live.append(read_record(record, "lease"))
    return live


def clear_claims(out: Location) -> None:
    """Remove what ended runs left. Call under `no_new_runs`, with no run live."""
    for file in (out / ".runs").children():
        if file.name != "entry":
            file.remove()
