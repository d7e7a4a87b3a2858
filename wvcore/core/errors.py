"""Failures that are explained in one message, without a traceback."""


class WvError(Exception):
    """A failure whose cause is known. The message gives the cause and the next step."""

    exit_status = 1


class UserError(WvError, ValueError):
    """Bad settings or input. Trying again cannot help, so nothing retries it."""

    exit_status = 2


class DivergedError(UserError):
    """Training blew up under the given settings."""


class LastingError(WvError):
    """Not the input's fault, but trying again cannot help until someone has mended it."""
