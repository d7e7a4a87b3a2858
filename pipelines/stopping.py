"""Ending promptly on SIGTERM or Ctrl-C, with no process left behind. Every write is safe to cut short."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

# How long Spark and Prefect get to stop in good order.
_GRACE_SECONDS = 5.0


def _kill(known: list[psutil.Process]) -> None:
    """`known` holds the descendants seen earlier: those whose parent has died are no longer found as ours."""
    for process in {*known, *psutil.Process().children(recursive=True)}:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Both signals raise KeyboardInterrupt. If the block has not ended soon after, the process exits anyway."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signalled, descendants = threading.Event(), list[psutil.Process]()

    def give_up() -> None:
        _kill(descendants)
        print("error: Stopped. The same command carries on from here.", file=sys.stderr, flush=True)
        os._exit(1)

    deadline = threading.Timer(_GRACE_SECONDS, give_up)
    deadline.daemon = True

    def interrupt(*_: Any) -> None:
        if not signalled.is_set():
            signalled.set()
            descendants.extend(psutil.Process().children(recursive=True))
            deadline.start()
        raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    except BaseException:
        if signalled.is_set():
            # Whatever failed on the way out failed because of the signal.
            raise KeyboardInterrupt from None
        raise
    finally:
        deadline.cancel()
        if signalled.is_set():
            _kill(descendants)
        for number, handler in before.items():
            signal.signal(number, handler)
