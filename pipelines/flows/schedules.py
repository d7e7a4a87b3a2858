"""Serving a flow on a cron schedule."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

import httpx
from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import EntrypointType
from prefect.runner import Runner
from prefect.server.schemas.schedules import CronSchedule as CronDates

from wvcore.core import Location, UserError, log
from wvcore.core.scratch import scratch_folder

Poll = Callable[..., Awaitable[list[Any]]]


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


class _Runner(Runner):
    """Prefect's runner gives up after three failed polls, and kills the firing that is under way. This one polls on."""

    def __init__(self, name: str, scratch: Path, outlasts_outages: bool) -> None:
        super().__init__(name=name, limit=1)
        self._tmp_dir, self._outlasts_outages = scratch / "runner", outlasts_outages

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        if self._outlasts_outages:
            client: Any = self._client
            client.get_scheduled_flow_runs_for_deployments = patiently(client.get_scheduled_flow_runs_for_deployments)
        return self


def patiently(poll: Poll) -> Poll:
    """While the server is out of reach, no firing is due."""
    is_down = False

    async def patient_poll(**query: Any) -> list[Any]:
        nonlocal is_down
        try:
            due = await poll(**query)
        except httpx.HTTPError:
            if not is_down:
                log.warning("Cannot use the Prefect server. A firing that is under way goes on; the next ones wait.")
            is_down = True
            return []
        if is_down:
            log.info("The Prefect server answers again.")
        is_down = False
        return due

    return patient_poll


def serve(flow: Flow, name: str, schedule: CronSchedule, run_file: Location, own_server: bool, said: str) -> None:
    """Create or update the deployment, log `said`, and run the firings until a signal comes. That pauses it."""

    async def deploy_and_run(scratch: Path) -> None:
        # Our own server never restarts, so there is no use in waiting for it.
        runner = _Runner(name, scratch, outlasts_outages=not own_server)
        # The deployment has no concurrency limit, since firings take turns by a lock in the output folder. Prefect's
        # lease would outlast a killed firing by minutes, and cancel a live one whenever it could not be renewed.
        await runner.aadd_flow(
            flow,
            name=name,
            schedules=[schedule],
            paused=False,
            parameters={"run_file": run_file.url, "folder": os.getcwd()},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        log.info("%s", said)
        await runner.start()

    with scratch_folder("schedule") as scratch:
        asyncio.run(deploy_and_run(scratch))
