"""Digests of local files whose modification time cannot be trusted to show an edit.

A write sets a file's mtime and ctime alike. Programs can set the mtime back but not the ctime, so where the two
differ, the file was renamed, copied with its times, given other permissions, or edited. Only its content tells which.
Digests are remembered in the user's cache folder. That saves reading, and never changes a result.
"""

import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wvcore.core.machine import usable_cpus
from wvcore.core.progress import track

# Some file systems count whole seconds, so a second edit this soon after the first may leave the same ctime.
SETTLING_SECONDS = 2.0
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class FileState:
    """No edit leaves all of these as they were."""

    path: str
    size: int
    ctime_ns: int

    def __str__(self) -> str:
        return f"{self.size}:{self.ctime_ns}"


def digests_of(files: Iterable[FileState]) -> dict[FileState, str]:
    """Reads only the files that are not remembered in this state."""
    settled_ns = time.time_ns() - SETTLING_SECONDS * 1e9
    by_folder = defaultdict(list)
    for file in files:
        by_folder[os.path.dirname(file.path)].append(file)
    memories = {folder: _Memory(folder) for folder in by_folder}
    known = {file: memories[folder].get(file) for folder, group in by_folder.items() for file in group}
    read = _read_all([file for file, digest in known.items() if digest is None])
    for folder, group in by_folder.items():
        memories[folder].add({file: read[file] for file in group if file in read and file.ctime_ns < settled_ns})
    # A file that cannot be read is named by its state. Whoever reads it next reports why.
    return {file: digest or read.get(file, str(file)) for file, digest in known.items()}


def _read_all(files: list[FileState]) -> dict[FileState, str]:
    read: dict[FileState, str] = {}
    if files:
        total = sum(file.size for file in files)
        with track("checksums", total, "bytes") as advance, ThreadPoolExecutor(usable_cpus()) as pool:
            for file, digest in zip(files, pool.map(_digest, files), strict=True):
                read |= {file: digest} if digest else {}
                advance(file.size)
    return read


def _digest(file: FileState) -> str | None:
    """Of no more than its size, since it may be growing."""
    digest, left = hashlib.sha256(), file.size
    with suppress(OSError), open(file.path, "rb") as stream:
        while block := stream.read(min(left, _BLOCK_BYTES)):
            digest.update(block)
            left -= len(block)
    return None if left else f"sha256:{digest.hexdigest()[:32]}"


class _Memory:
    """The digests of one folder's files, as {path: [state, digest]}. A damaged or unwritable cache only costs time."""

    def __init__(self, folder: str) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._file = Path(cache, "wvcore", "digests", f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:20]}.json")
        self._entries: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self._entries = json.loads(self._file.read_bytes())

    def get(self, file: FileState) -> str | None:
        state, digest = self._entries.get(file.path, (None, None))
        return digest if state == str(file) else None

    def add(self, digests: dict[FileState, str]) -> None:
        if not digests:
            return
        self._entries = {path: entry for path, entry in self._entries.items() if os.path.exists(path)}
        self._entries |= {file.path: [str(file), digest] for file, digest in digests.items()}
        with suppress(OSError):
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._file.write_text(json.dumps(self._entries))
