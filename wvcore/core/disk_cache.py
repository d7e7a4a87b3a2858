"""Read-ahead and a disk cache for trainers, which read the same files from a store in every epoch.

The cache lasts for one `disk_cache` block, during which the files it holds never change, so it is never stale.
"""

import os
import shutil
import threading
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import pyarrow as pa
from pydantic import Field

from wvcore.core.errors import UserError
from wvcore.core.location import Location
from wvcore.core.scratch import scratch_folder
from wvcore.core.section import Section

FILES_AHEAD = 4
_RANGE_BYTES = 1 << 16


class StorageSettings(Section):
    cache_gb: float = Field(default=10, ge=0)
    cache_folder: str | None = Field(default=None, min_length=1)


class DiskCache:
    """Whole files, within a budget of bytes. A file that does not fit is read from the store in ranges."""

    def __init__(self, folder: str, budget: int) -> None:
        self._folder, self._room = folder, budget
        self._lock, self._pool = threading.Lock(), ThreadPoolExecutor(FILES_AHEAD, "read-ahead")
        self._fetches: dict[Location, Future[None]] = {}
        self._held: dict[Location, tuple[str, int]] = {}  # path and size, in order of arrival
        self.plan([])

    def plan(self, reads: Iterable[Location]) -> None:
        with self._lock:
            self._reads_left = Counter(file for file in reads if not file.is_local)
            self._files = list(self._reads_left)
            self._places = {file: place for place, file in enumerate(self._files)}
            self._fetched_to = 0
            self._fetch_to(FILES_AHEAD)

    def open(self, file: Location) -> pa.NativeFile | None:
        with self._lock:
            fetch = self._fetch(file)
            self._fetch_to(self._places.get(file, -1) + 1 + FILES_AHEAD)
        fetch.result()
        with self._lock:
            self._reads_left[file] -= 1
            # Opened under the lock: a file that is open can still be read once it is evicted.
            return pa.OSFile(self._held[file][0]) if file in self._held else None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _fetch_to(self, stop: int) -> None:
        for file in self._files[max(self._fetched_to, stop - FILES_AHEAD) : stop]:
            self._fetch(file)
        self._fetched_to = max(self._fetched_to, stop)

    def _fetch(self, file: Location) -> Future[None]:
        if file not in self._fetches or (self._fetches[file].done() and file not in self._held):
            self._fetches[file] = self._pool.submit(self._download, file)
        return self._fetches[file]

    def _download(self, file: Location) -> None:
        path, reserved = os.path.join(self._folder, uuid.uuid4().hex), 0
        try:
            with file.on_store() as (store, remote):
                size = store.size(remote)
                if not self._reserve(size):
                    return
                reserved = size
                store.get_file(remote, path)
        except OSError:
            # A full disk costs only speed; a fault of the store is met again by the direct read, which reports it.
            with suppress(OSError):
                os.unlink(path)
            with self._lock:
                self._room += reserved
        else:
            with self._lock:
                self._held[file] = path, size

    def _reserve(self, size: int) -> bool:
        """Make room by evicting files that this epoch has finished with, newest first. The oldest serve the next."""
        with self._lock:
            spare = [file for file in self._held if self._reads_left[file] <= 0] if size > self._room else []
            if size > self._room + sum(self._held[file][1] for file in spare):
                return False
            while size > self._room:
                path, freed = self._held.pop(spare.pop())
                os.unlink(path)
                self._room += freed
            self._room -= size
            return True


_active: list[tuple[DiskCache, StorageSettings]] = []


@contextmanager
def disk_cache(settings: StorageSettings) -> Iterator[None]:
    """Inside this, `open_stored` keeps local copies, in at most half of the disk's free space."""
    if _active:
        yield
        return
    parent = settings.cache_folder and os.path.expanduser(settings.cache_folder)
    scratch = ExitStack()
    try:
        if parent:
            os.makedirs(parent, exist_ok=True)
        folder = str(scratch.enter_context(scratch_folder("cache", parent)))
    except OSError as error:
        raise UserError(f"Cannot write to {error.filename}: {error.strerror}. Change storage.cache_folder.") from None
    with scratch:
        entry = DiskCache(folder, min(int(settings.cache_gb * 1e9), shutil.disk_usage(folder).free // 2)), settings
        _active.append(entry)
        try:
            yield
        finally:
            _active.remove(entry)
            entry[0].close()


def cache_settings() -> StorageSettings:
    """Those of the enclosing `disk_cache`, for tasks that open one of their own."""
    return _active[0][1] if _active else StorageSettings()


def read_ahead(reads: Iterable[Location]) -> None:
    """Announce the coming reads in order, a file once for each time that it will be opened."""
    for cache, _ in _active[:1]:
        cache.plan(reads)


def open_stored(file: Location) -> pa.NativeFile | IO[bytes]:
    """Open a file that a stage wrote. A local file or copy is a native one, read without the interpreter lock."""
    if file.is_local:
        return pa.OSFile(file.url)
    for cache, settings in _active[:1]:
        if settings.cache_gb and (copy := cache.open(file)) is not None:
            return copy
    return file.open(_RANGE_BYTES)
