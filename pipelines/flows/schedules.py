"""Serving a flow on a cron schedule."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import EntrypointType
from prefect.runner import Runner
from prefect.server.schemas.schedules import CronSchedule as CronDates

from pipelines.flows.stage_tasks import is_server_fault
from wvcore.core import Location, UserError, log

RECONNECT_SECONDS = 30.0


def cron_schedule(cron: str, timezone: str) -> tuple[CronSchedule, datetime]:
    """(the schedule, when it next fires)."""
    try:
        zone = ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise UserError(f"{timezone!r} is not a time zone. Use an IANA name, such as Europe/Berlin or UTC.") from None
    try:
        (first,) = asyncio.run(CronDates(cron=cron, timezone=timezone).get_dates(n=1))
        return CronSchedule(cron=cron, timezone=timezone), first.astimezone(zone)
    except ValueError:
        raise UserError(
            f"--cron {cron!r} is not a cron expression that ever fires. "
            'Give minute, hour, day, month and weekday in quotes, as in --cron "0 2 * * *".'
        ) from None


async def _serve(
    flow: Flow,
    name: str,
    schedule: CronSchedule,
    parameters: dict[str, str],
    limit: int | None,
    deployed: Callable[[], None],
) -> None:
    runner = Runner(name=name, limit=1)
    await runner.aadd_flow(
        flow,
        name=name,
        schedules=[schedule],
        paused=False,
        parameters=parameters,
        concurrency_limit=limit,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    deployed()
    await runner.start()


def serve(flow: Flow, name: str, schedule: CronSchedule, run_file: Location, own_server: bool, said: str) -> None:
    """Create or update the deployment, log `said`, and run the firings until a signal comes. That pauses it."""
    # A server keeps its concurrency leases in memory. Ours dies with us, and would never free a killed run's slot.
    limit = None if own_server else 1
    parameters, on_sigterm = {"run_file": run_file.url, "folder": os.getcwd()}, signal.getsignal(signal.SIGTERM)
    reconnects = False

    def deployed() -> None:
        nonlocal reconnects
        log.info("%s", "The Prefect server answers again." if reconnects else said)
        # Retry only the user's server, and only once it has answered. Our own never restarts.
        reconnects = not own_server

    while True:
        try:
            return asyncio.run(_serve(flow, name, schedule, parameters, limit, deployed))
        except Exception as error:
            # Prefect's runner gives up after three failed polls, which a restart of the server is enough for.
            if not reconnects or not is_server_fault(error):
                raise
        signal.signal(signal.SIGTERM, on_sigterm)
        log.warning("Cannot use the Prefect server. Trying again in %g s.", RECONNECT_SECONDS)
        time.sleep(RECONNECT_SECONDS)
