"""Timing a call, or a whole process."""

import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


class Crashed(Exception):
    """A signal ended the process."""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best_of(repeats: int, work: Callable[[], Any]) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def _peak_megabytes(pid: int) -> float:
    """Linux's high-water mark for this process alone; rusage would fold in its children's, such as the JVM's."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return 0.0


def run(command: list, folder: Path, source: Path | None = None, target: str = "printed", **options) -> dict:
    """Run in `folder`, reading `source` and printing to `target` there. Gives its seconds and peak megabytes."""
    peak, errors = 0.0, folder / "errors"
    with open(source or "/dev/null", "rb") as given, open(folder / target, "wb") as made, open(errors, "wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=given, stdout=made, stderr=log, cwd=folder, **options)
        pause = 0.001
        while process.poll() is None:
            peak = max(peak, _peak_megabytes(process.pid))
            time.sleep(pause := min(pause * 1.02, 0.05))
        seconds = time.perf_counter() - started
    if process.returncode in (-signal.SIGSEGV, -signal.SIGABRT):
        raise Crashed(f"{command[0]} crashed in {folder}")
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed ({process.returncode}): {errors.read_text(errors='replace')[-2000:]}")
    return {"seconds": seconds, "peak": peak}
