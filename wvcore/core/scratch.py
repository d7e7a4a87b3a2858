"""Temporary folders that a later run clears if their owner was killed.

The owner holds a lock on a marker file in the folder, and the system releases that lock however the owner ends. So a
folder is abandoned exactly when it has the marker and the lock is free.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "wvcore-"
_MARKER = ".wvcore-scratch"


@contextmanager
def scratch_folder(purpose: str, parent: str | None = None) -> Iterator[Path]:
    """A new private folder in `parent`, or in the system's temporary folder. Abandoned ones beside it are cleared."""
    parent = os.path.abspath(parent or tempfile.gettempdir())
    _clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{purpose}-", dir=parent))
    try:
        with open(folder / f"{_MARKER}.new", "wb") as marker:
            # The marker gets its name only once it is locked. On a file system without locks it never does.
            with suppress(OSError):
                fcntl.flock(marker, fcntl.LOCK_EX)
                os.rename(marker.name, folder / _MARKER)
            yield folder
    finally:
        _remove(folder)


def _clear_abandoned(parent: str) -> None:
    with suppress(OSError):
        for folder in [Path(parent, name) for name in os.listdir(parent) if name.startswith(_PREFIX)]:
            if _is_abandoned(folder):
                _remove(folder)


def _is_abandoned(folder: Path) -> bool:
    try:
        if folder.is_symlink() or folder.stat().st_uid != os.geteuid():
            return False
        with open(folder / _MARKER, "r+b") as marker:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:  # it has no marker, or is in use, or another run has just cleared it
        return False
    return True


def _remove(folder: Path) -> None:
    """The marker goes last, so that a kill at this point still leaves a folder that is known to be ours."""
    with suppress(OSError):
        for entry in folder.iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.name != _MARKER:
                entry.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
