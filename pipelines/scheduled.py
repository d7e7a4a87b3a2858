"""The flow that a deployment runs. Deployments stored on users' Prefect servers name this module, so it stays here."""

import os
import sys
import traceback
from functools import partial
from typing import Any

from prefect import flow
from prefect.states import Failed

from jobs.spark.spark_run import SparkRun
from jobs.spark.spark_runner import SparkRunner
from pipelines.console import complain, show_logs, show_summary
from pipelines.flows.censoring import Censor
from pipelines.flows.outages import wait_for_server
from pipelines.flows.stage_tasks import as_task, final_state, run_as_tasks
from pipelines.flows.time_limit import time_limit
from pipelines.stopping import deadline_after_signal
from wvcore.core import Location, WvError, fingerprint, log, without_secrets
from wvcore.corpus.input.changes import InputChangedError
from wvcore.release.reservations import taking_turns
from wvcore.run.run_file import load_settings
from wvcore.run.settings import RunSettings
from wvcore.run.summary import Summary

_RELISTINGS = 2


def _fire(run_file: str) -> Summary:
    settings = load_settings(run_file)
    turn = taking_turns(Location.of(settings.out), fingerprint(str(Location.of(run_file))))
    with time_limit(settings.schedule.time_limit_minutes), deadline_after_signal(), turn:
        for _ in range(_RELISTINGS):
            try:
                return _plan_and_run(settings)
            except InputChangedError as error:
                log.warning("Listing the input again, after: %s", error)
        return _plan_and_run(settings)


def _plan_and_run(settings: RunSettings) -> Summary:
    with SparkRunner(settings.spark, settings.threads) as runner:
        plan = partial(SparkRun, settings, runner)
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
        wait_for_server()
        return Failed(message=message)
    except Exception:
        # Prefect's own console log is off, so nothing else would show this error on this machine.
        traceback.print_exc()
        wait_for_server()
        raise
    show_summary(summary)
    sys.stdout.flush()
    wait_for_server()
    return final_state(summary)
