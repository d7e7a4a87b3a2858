"""Keeping two processes from doing one thing at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from wvcore.progress import log
from wvcore.storage.location import Location


@contextmanager
def locked(file: Location) -> Iterator[None]:
    """Re-entrant, and released if the holder dies. A store has no lock, and takes one writer at a time."""
    if not file.is_local:
        yield
        return
    from filelock import FileLock, Timeout

    os.makedirs(file.parent.url, exist_ok=True)
    lock = FileLock(file.url, is_singleton=True)
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        log.info("Waiting for another run, which holds %s", file)
        held = lock.acquire()
    with held:
        yield
