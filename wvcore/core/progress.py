"""Progress of long work. The library writes log lines; a terminal or a notebook may have bars instead."""

import logging
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], object]
Display = Callable[[str, float, str], AbstractContextManager[Advance]]

log = logging.getLogger("wvcore")
SECONDS_BETWEEN_LINES = 10.0


def abbreviate(amount: float) -> str:
    """1234567 becomes '1.2M'."""
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if amount >= size:
            return f"{amount / size:.1f}{suffix}"
    return f"{amount:.0f}"


@contextmanager
def log_lines(label: str, total: float, unit: str) -> Iterator[Advance]:
    started = last_line = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if now - last_line >= SECONDS_BETWEEN_LINES and 0 < done < total:
            last_line = now
            rate = done / (now - started)
            left = (total - done) / rate
            log.info("%s: %.0f%%, %s %s/s, %.0f s left", label, 100 * done / total, abbreviate(rate), unit, left)

    yield advance


@contextmanager
def bar(label: str, total: float, unit: str) -> Iterator[Advance]:
    from tqdm import tqdm

    # Left to itself, tqdm draws nothing on a terminal that reports no size, as a container's may.
    columns, rows = shutil.get_terminal_size()
    with tqdm(
        desc=label, total=total, unit=f" {unit}", unit_scale=True, leave=False, ncols=columns - 1, nrows=rows
    ) as shown:
        yield lambda amount: shown.update(min(amount, total - shown.n))


_display: Display = log_lines
_own_display: ContextVar[Display | None] = ContextVar("display", default=None)


def set_display(display: Display) -> None:
    """For the whole process."""
    global _display
    _display = display


@contextmanager
def showing_bars(wanted: bool | None) -> Iterator[None]:
    """For this thread. None shows them where someone is watching."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    token = _own_display.set(bar if wanted else log_lines)
    try:
        yield
    finally:
        _own_display.reset(token)


def track(label: str, total: float, unit: str) -> AbstractContextManager[Advance]:
    """Show work of `total` units; call the yielded function with each amount done."""
    return (_own_display.get() or _display)(label, total, unit)
