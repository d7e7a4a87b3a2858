"""Keeping two processes from doing one thing at once: by a file lock on a disk, and by a lease on a store."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wvcore.core.location import Location
from wvcore.core.progress import log

_QUIET_SECONDS = 2.0
_held: set[tuple[int, Location]] = set()  # by thread


def _try_acquire(file: Location) -> Callable[[], None] | None:
    """What releases the lock, or None if another holds it."""
    if not file.is_local:
        from wvcore.core.leases import Lease

        lease = Lease(file)
        return lease.release if lease.try_acquire() else None
    from filelock import FileLock, Timeout

    os.makedirs(file.parent.url, exist_ok=True)
    lock = FileLock(file.url, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock.release


@contextmanager
def locked(file: Location) -> Iterator[None]:
    """Re-entrant within a thread, and released if the holder dies."""
    holder = threading.get_ident(), file
    if holder in _held:
        yield
        return
    started, told = time.monotonic(), False
    while (release := _try_acquire(file)) is None:
        waited = time.monotonic() - started
        if waited > _QUIET_SECONDS and not told:
            log.info("Waiting for another run, which holds %s", file)
            told = True
        # The wait is random, since two contenders for a lease could otherwise collide again and again.
        time.sleep(random.random() * min(0.05 + waited / 4, 0.2 if file.is_local else 10))
    _held.add(holder)
    try:
        yield
    finally:
        _held.discard(holder)
        release()


def is_locked(file: Location) -> bool:
    """Whether anyone holds it now, this thread included."""
    if not file.is_local:
        from wvcore.core.leases import live_leases

        return bool(live_leases(file))
    if not file.exists():
        return False
    release = _try_acquire(file)
    if release:
        release()
    return release is None
