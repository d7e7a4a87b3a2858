"""Progress of long work. The library writes log lines; a terminal may install bars instead."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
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


_display: Display = log_lines


def set_display(display: Display) -> None:
    global _display
    _display = display


def track(label: str, total: float, unit: str) -> AbstractContextManager[Advance]:
    """Show work of `total` units; call the yielded function with each amount done."""
    return _display(label, total, unit)
