"""Ending promptly on SIGTERM or Ctrl-C, with no process left behind. Every write is safe to cut short."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class _Watchdog(threading.Thread):
    """Learns of signals through the interpreter's wake-up socket, which works whatever handler is installed.

    A handler's exception alone cannot be relied on: it waits for native code, and can leave a lock held for ever.
    """

    def __init__(self, signals: socket.socket, grace_seconds: float) -> None:
        super().__init__(daemon=True)
        self._signals, self._grace_seconds = signals, grace_seconds
        self.signalled, self.dismissed = False, threading.Event()

    def run(self) -> None:
        while (heard := self._signals.recv(1)) and heard[0] not in _SIGNALS:
            pass
        if not heard:
            return
        self.signalled = True
        # Noted now, since a process whose parent has ended is no longer found as ours.
        descendants = psutil.Process().children(recursive=True)
        ended = self.dismissed.wait(self._grace_seconds)
        for process in {*descendants, *psutil.Process().children(recursive=True)}:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if not ended:
            os.write(2, b"error: Stopped. The same command carries on from here.\n")
            os._exit(1)


@contextmanager
def deadline_after_signal(grace_seconds: float = 5.0) -> Iterator[None]:
    """After a signal, the block has this long to end in good order. Then the process exits."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    watchdog, earlier = _Watchdog(reader, grace_seconds), signal.set_wakeup_fd(writer.fileno())
    watchdog.start()
    failure = None
    try:
        yield
    except Exception as error:
        failure = error
    finally:
        signal.set_wakeup_fd(earlier)
        writer.close()
        watchdog.dismissed.set()
        watchdog.join()
        reader.close()
    if failure is not None:
        # What fails on the way out fails because of the signal.
        raise KeyboardInterrupt if watchdog.signalled else failure


@contextmanager
def stopping_on_signals(grace_seconds: float = 5.0) -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does, and both with a deadline."""
    with deadline_after_signal(grace_seconds), ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            restoring.callback(signal.signal, signal.SIGTERM, earlier)
        yield
