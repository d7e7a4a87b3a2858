"""A lock for object stores, which have neither file locks nor, in general, an atomic create.

A contender writes a lease under a name of its own, then lists the others. Of two that overlap, at least one sees the
other and withdraws. That needs a store whose listings show every finished write, and clocks that roughly agree.
"""

import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from wvcore.core.location import Location
from wvcore.core.progress import log
from wvcore.core.records import Record, fingerprint, read_record, write_record

LEASE_SECONDS = 120.0


@cache
def _process_space() -> str:
    """Equal for two processes only if a process id means the same to both."""
    try:
        return fingerprint(Path("/proc/sys/kernel/random/boot_id").read_text(), os.readlink("/proc/self/ns/pid"))
    except OSError:
        return fingerprint(socket.gethostname(), psutil.boot_time())


def _is_alive(lease: Record) -> bool:
    if lease["expires"] < time.time():
        return False
    try:
        # A run that was killed on this machine need not be waited for.
        return lease["space"] != _process_space() or psutil.Process(lease["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def live_leases(folder: Location) -> list[Location]:
    """Dead ones are removed on the way."""
    live = []
    for file in folder.children():
        if file.name.startswith("."):  # still being written
            continue
        with suppress(FileNotFoundError):
            if _is_alive(read_record(file, "lease")):
                live.append(file)
            else:
                file.remove()
    return live


class Lease:
    def __init__(self, folder: Location) -> None:
        self._folder, self._file = folder, folder / f"{uuid.uuid4().hex}.json"
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def try_acquire(self) -> bool:
        self._write()
        try:
            alone = live_leases(self._folder) == [self._file]
        except BaseException:
            self._file.remove()
            raise
        if alone:
            self._renewer.start()
        else:
            self._file.remove()
        return alone

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        self._file.remove()

    def _write(self) -> None:
        holder = {"space": _process_space(), "pid": os.getpid(), "expires": time.time() + LEASE_SECONDS}
        write_record(self._file, "lease", holder)

    def _keep_renewing(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            try:
                self._write()
            except Exception as error:  # each store's driver has errors of its own
                log.warning("Could not renew the lease in %s (%s). Trying again.", self._folder, type(error).__name__)
