"""The flow that a deployment runs. Deployments stored on users' Prefect servers name this module, so it stays here."""

import os
import sys
import traceback
from functools import partial
from typing import Any

from prefect import flow
from prefect.states import Completed, Failed

from jobs.spark.spark_run import SparkRun
from jobs.spark.spark_runner import SparkRunner
from pipelines.console import complain, show_logs, show_summary
from pipelines.flows.censoring import Censor
from pipelines.flows.stage_tasks import as_task, run_as_tasks
from pipelines.stopping import deadline_after_signal
from wvcore.core import Location, WvError, fingerprint, without_secrets
from wvcore.release.reservations import taking_turns
from wvcore.run.execution import Summary
from wvcore.run.run_file import load_settings


def _fire(run_file: str) -> Summary:
    settings = load_settings(run_file)
    turn = taking_turns(Location.of(settings.out), fingerprint(str(Location.of(run_file))))
    with deadline_after_signal(), turn, SparkRunner(settings.spark, settings.threads) as runner:
        plan = partial(SparkRun, settings, runner, unattended=True)
        with as_task("plan", plan, Censor(settings), runner.stop) as run:
            return run_as_tasks(run)


@flow(name="wvcore", persist_result=False)
def scheduled_run(run_file: str, folder: str | None = None) -> Any:
    """Do what `wv run RUN_FILE` would do in `folder`. The run file is read anew each time."""
    show_logs()
    try:
        os.chdir(folder or ".")
        summary = _fire(run_file)
    except (WvError, OSError) as error:
        message = without_secrets(str(error))
        complain(message)
        return Failed(message=message)
    except Exception:
        # Prefect's own console log is off, so nothing else would show this error on this machine.
        traceback.print_exc()
        raise
    show_summary(summary)
    sys.stdout.flush()
    held = [f"{name}: {reason}" for name, outcome in summary.outcomes.items() for reason in outcome.held_back_for]
    if held:
        return Failed(name="HeldBack", message="; ".join(held))
    return Completed(message=", ".join(f"{name} {one.version.name}" for name, one in summary.outcomes.items()))
