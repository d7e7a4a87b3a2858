"""Reaching Prefect: the user's server if one is configured, or else our own on loopback. Import Prefect after this."""

import http.client
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from wvcore.core import Location, UserError, WvError
from wvcore.core.locks import locked
from wvcore.core.scratch import scratch_folder

_STARTUP_SECONDS = 300
_PRIVATE = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
# By default Prefect lets any web page that the user has open call its API.
_NO_BROWSERS = {"PREFECT_UI_ENABLED": "false", "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": ""}
_QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL", "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL"}


def prepare_environment(verbose: bool = False) -> None:
    """Prefect reads these on import. What the user has set stays."""
    for name, value in (_PRIVATE | ({} if verbose else _QUIET)).items():
        os.environ.setdefault(name, value)
    if os.environ.get("PREFECT_API_URL") == "":
        # Prefect's own child processes would prefer the empty value to our server's address.
        del os.environ["PREFECT_API_URL"]
    # A proxy from the environment must not be handed the traffic meant for our own server.
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if bypassed != "*" and "127.0.0.1" not in bypassed.split(","):
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{bypassed},127.0.0.1".lstrip(",")


def configured_server() -> str | None:
    """The API address from PREFECT_API_URL or from the user's Prefect profile."""
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on port {port} ({error}). Choose another with --port.") from None


def _wait_until_serving(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_STARTUP_SECONDS)
    try:
        # The socket already listens, so this is answered as soon as the server is up, and reset if it dies.
        connection.request("GET", "/api/health")
        connection.getresponse()
    except (OSError, http.client.HTTPException):
        server.kill()
        said = log.read_text(errors="replace").strip().splitlines()[-3:]
        advice = "Prefect's server did not start. Check that PREFECT_HOME is writable, or set PREFECT_API_URL."
        raise WvError("\n".join([advice, *said])) from None
    finally:
        connection.close()


@contextmanager
def own_server(scheduling: bool = False, verbose: bool = False, port: int = 0) -> Iterator[str]:
    """Run a server on the user's Prefect database, and yield its API address once it answers."""
    from prefect.settings import get_current_settings

    # Two servers that migrate one new database at the same time break it.
    migrating = locked(Location.of(get_current_settings().home) / ".wvcore-start.lock")
    with scratch_folder("prefect") as scratch, open(scratch / "server.log", "wb") as log:
        with migrating:
            with _listen(port) as listener:
                port, mode = listener.getsockname()[1], "scheduling" if scheduling else "embedded"
                command = [
                    sys.executable,
                    "-P",
                    str(Path(__file__).with_name("server.py")),
                    str(listener.fileno()),
                    mode,
                ]
                output = sys.__stderr__ if verbose else log
                server = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    pass_fds=[listener.fileno()],
                    env=os.environ | _NO_BROWSERS,
                    start_new_session=True,
                )
            import_module("pipelines.flows.stage_tasks")  # while the server starts
            _wait_until_serving(server, port, Path(log.name))
        with server:
            yield f"http://127.0.0.1:{port}/api"


def flush_reports() -> None:
    """Prefect sends logs and events in the background; they must reach the server before it stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)


@contextmanager
def connected(scheduling: bool = False, verbose: bool = False, port: int = 0) -> Iterator[str]:
    """Inside this, flows report to the server whose address is yielded."""
    prepare_environment(verbose)
    if address := configured_server():
        yield address
        return
    from prefect.settings import temporary_settings

    with own_server(scheduling, verbose, port) as address, temporary_settings({"api.url": address}):
        try:
            yield address
        finally:
            flush_reports()
