"""Failures that are explained in one message, and telling those that may pass from those that would recur."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_NO_ROOM = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_IN_THE_CODE = (ArithmeticError, AssertionError, AttributeError, LookupError, NameError, TypeError, ValueError)
_IN_THE_SETUP = (FileExistsError, ImportError, IsADirectoryError, MemoryError, NotADirectoryError, PermissionError)


class WvError(Exception):
    """A failure whose cause is known. The message gives the cause and the next step."""

    exit_status = 1


class UserError(WvError, ValueError):
    """Bad settings or input; a `ValueError`. Trying again cannot help, so nothing retries it."""

    exit_status = 2


class DivergedError(UserError):
    """Training blew up under the given settings."""


class LastingError(WvError):
    """Not the input's fault, but trying again cannot help until someone has mended it."""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def lack_of_room(error: BaseException) -> str | None:
    """Goes by the text, since Arrow and Spark pass the system's error on as no more than that."""
    return next((text for text in _NO_ROOM for link in _chain(error) if text in str(link)), None)


@contextmanager
def explaining_full_disk(out: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (cause := lack_of_room(error)) is None or isinstance(error, LastingError):
            raise
        raise LastingError(
            f"The disk is full ({cause}). Free some space for {out}, as `wv prune` does, or for "
            f"{tempfile.gettempdir()}. No version was harmed, and the same command carries on from here."
        ) from None


def may_pass(error: BaseException) -> bool:
    """A lost connection, executor or file may pass. Drivers of stores each have their own errors for those."""
    if isinstance(error, UserError):
        # Input that could not be reached is reported as bad input.
        return any(isinstance(link, ConnectionError | TimeoutError) for link in _chain(error))
    return isinstance(error, Exception) and not isinstance(error, (LastingError, *_IN_THE_CODE, *_IN_THE_SETUP))
