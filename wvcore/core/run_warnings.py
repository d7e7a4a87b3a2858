"""Gathering warnings, so that manifests and JSON output hold them as well as the log."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wvcore.core.location import without_secrets
from wvcore.core.progress import log


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Yields a list that gathers what this thread warns of. The warnings are still logged."""
    warnings, thread = list[str](), threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and record.thread == thread:
            warnings.append(without_secrets(record.getMessage()))
        return True

    log.addFilter(note)
    try:
        yield warnings
    finally:
        log.removeFilter(note)
