"""The flow that a deployment runs, and serving it on a schedule."""

import asyncio
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from prefect import flow
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import EntrypointType
from prefect.runner import Runner
from prefect.states import Completed, Failed

from pipelines.console import complain, show_logs
from pipelines.flow import as_task, is_server_fault, run_as_tasks
from pipelines.stopping import deadline_after_signal
from wvcore.errors import UserError, WvError
from wvcore.progress import log
from wvcore.storage.location import Location, without_secrets
from wvcore.storage.records import fingerprint

RECONNECT_SECONDS = 30.0


def fire(run_file: str, folder: str | None) -> Any:
    """One firing, in a process of its own. Returns the flow run's final state."""
    from jobs.run import Run
    from jobs.runner import SparkRunner
    from pipelines.censoring import Censor
    from pipelines.commands.run import show
    from wvcore.release.claims import taking_turns
    from wvcore.settings.loading import load_settings

    show_logs()
    try:
        if folder is not None:
            os.chdir(folder)
        settings = load_settings(run_file)
        turn = taking_turns(Location.of(settings.out), fingerprint(str(Location.of(run_file))))
        with deadline_after_signal(), turn, SparkRunner(settings.spark, settings.threads) as runner:
            plan = partial(Run, settings, runner, unattended=True)
            with closing(as_task("plan", plan, Censor(settings), runner.stop)) as run:
                run.start_spark()
                summary = run_as_tasks(run)
    except (WvError, OSError) as error:
        message = without_secrets(str(error))
        complain(message)
        return Failed(message=message)
    except Exception:
        # Prefect's own console log is off, and would have been the only trace of this here.
        traceback.print_exc()
        raise
    show(summary, json=False)
    sys.stdout.flush()
    held = [f"{name}: {reason}" for name, outcome in summary.outcomes.items() for reason in outcome.held_back_for]
    if held:
        return Failed(name="HeldBack", message="; ".join(held))
    return Completed(message=", ".join(f"{name} {one.version.name}" for name, one in summary.outcomes.items()))


@flow(name="wvcore", persist_result=False)
def scheduled_run(run_file: str, folder: str | None = None) -> Any:
    """Do what `wv run RUN_FILE` would do in `folder`. The run file is read anew each time."""
    return fire(run_file, folder)


def cron_schedule(cron: str, timezone: str) -> tuple[CronSchedule, datetime]:
    """(the schedule, when it next fires)."""
    from prefect._vendor.croniter import croniter

    try:
        now = datetime.now(UTC).astimezone(ZoneInfo(timezone))
    except (KeyError, ValueError, OSError):
        raise UserError(f"{timezone!r} is not a time zone. Use an IANA name, such as Europe/Berlin or UTC.") from None
    try:
        return CronSchedule(cron=cron, timezone=timezone), croniter(cron, now).get_next(datetime)
    except ValueError:
        raise UserError(
            f"--cron {cron!r} is not a cron expression that ever fires. "
            'Give minute, hour, day, month and weekday in quotes, as in --cron "0 2 * * *".'
        ) from None


async def _serve(
    name: str, schedule: CronSchedule, parameters: dict[str, str], limit: int | None, deployed: Callable[[], None]
) -> None:
    runner = Runner(name=name, limit=1)
    await runner.aadd_flow(
        scheduled_run,
        name=name,
        schedules=[schedule],
        paused=False,
        parameters=parameters,
        concurrency_limit=limit,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    deployed()
    await runner.start()


def serve(name: str, schedule: CronSchedule, run_file: Location, own_server: bool, said: str) -> None:
    """Create or update the deployment, log `said`, and run the firings until a signal comes. That pauses it."""
    # A server keeps its concurrency leases in memory. Ours dies with us, and would never free a killed run's slot.
    limit = None if own_server else 1
    parameters, on_sigterm = {"run_file": run_file.url, "folder": os.getcwd()}, signal.getsignal(signal.SIGTERM)
    reconnects = False

    def deployed() -> None:
        nonlocal reconnects
        log.info("%s", "The Prefect server answers again." if reconnects else said)
        # A server that never answered is a mistake to report, and ours does not come back.
        reconnects = not own_server

    while True:
        try:
            return asyncio.run(_serve(name, schedule, parameters, limit, deployed))
        except Exception as error:
            # Prefect's runner gives up after three failed polls, which a restart of the server is enough for.
            if not reconnects or not is_server_fault(error):
                raise
        signal.signal(signal.SIGTERM, on_sigterm)
        log.warning("Cannot use the Prefect server. Trying again in %g s.", RECONNECT_SECONDS)
        time.sleep(RECONNECT_SECONDS)
