"""A firing's time limit, kept by a process of its own: `python time_limit.py SECONDS FLOW_RUN_ID MESSAGE`.

No thread or signal handler of the firing could keep it, since native code may never hand back the interpreter. This
process exits as soon as its standard input closes, so it outlives neither the firing's work nor a killed firing.
"""

import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

import psutil

_REPORTING_SECONDS = 30.0


@contextmanager
def time_limit(minutes: float | None) -> Iterator[None]:
    """Call inside a flow. If the block lasts longer, the flow run fails and this process and all its children end."""
    if minutes is None:
        yield
        return
    from prefect.runtime import flow_run
    from prefect.settings import get_current_settings

    message = (
        f"Stopped at schedule.time_limit_minutes = {minutes:g}. The next firing carries on from the last checkpoint. "
        "If none gets further, raise that limit or lower checkpoint_seconds."
    )
    command = [sys.executable, "-P", __file__, str(60 * minutes), str(flow_run.id), message]
    environment = os.environ | get_current_settings().to_environment_variables(exclude_unset=True)
    # In a session of its own, so that Ctrl-C does not reach it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as keeper:
        try:
            yield
        finally:
            keeper.kill()


def _report(flow_run_id: str, message: str) -> None:
    from prefect.client.orchestration import get_client
    from prefect.states import Failed

    try:
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(UUID(flow_run_id), Failed(name="TimedOut", message=message), force=True)
    except Exception as error:
        print(f"warning: The Prefect server could not be told ({type(error).__name__}).", file=sys.stderr)


def _end(firing: psutil.Process, flow_run_id: str, message: str) -> None:
    """The firing is frozen first and killed last. Once it is dead, Prefect would record a crash with no cause."""
    firing.suspend()
    try:
        for process in firing.children(recursive=True):
            with suppress(psutil.Error):
                if process.pid != os.getpid():
                    process.kill()
        print("error:", message, file=sys.stderr, flush=True)
        reporting = threading.Thread(target=_report, args=[flow_run_id, message], daemon=True)
        reporting.start()
        reporting.join(_REPORTING_SECONDS)
    finally:
        firing.kill()


def keep(seconds: float, flow_run_id: str, message: str) -> None:
    firing = psutil.Process(os.getppid())
    if not select.select([sys.stdin], [], [], seconds)[0]:
        # Ending here would leave the firing frozen.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with suppress(psutil.NoSuchProcess):
            _end(firing, flow_run_id, message)


if __name__ == "__main__":
    keep(float(sys.argv[1]), *sys.argv[2:4])
