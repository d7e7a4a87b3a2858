"""Telling that the Prefect server is out of reach, and waiting for it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect.client.orchestration import get_client

from wvcore.core import WvError, log

RECONNECT_SECONDS = 10.0
_PATIENCE_SECONDS = 1800.0
_SERVER_FAULTS = ("Failed to reach API", "Found incompatible versions", "Service exceeded error threshold")


def is_server_fault(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_server_fault, error.exceptions))
    if isinstance(error, RuntimeError):
        return any(said in str(error) for said in _SERVER_FAULTS)
    return isinstance(error, httpx.HTTPError | httpx.InvalidURL)


@contextmanager
def reaching_the_server() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_server_fault(error):
            raise
        raise WvError("Cannot use the Prefect server. Check PREFECT_API_URL and its key, or unset it.") from error


def wait_for_server() -> None:
    """Call before a flow ends. Prefect tries for only a minute to record how it ended, and then leaves it running."""
    deadline, client = time.monotonic() + _PATIENCE_SECONDS, get_client(sync_client=True)
    while client.api_healthcheck() is not None and time.monotonic() < deadline:
        log.warning("Cannot tell the Prefect server how this run ended. Trying again in %g s.", RECONNECT_SECONDS)
        time.sleep(RECONNECT_SECONDS)
