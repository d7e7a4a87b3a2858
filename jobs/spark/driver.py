"""A job as a program under spark-submit: its arguments, its work, and its result as JSON."""

import json
import logging
import os
import sys
import threading
import time
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil

from jobs.spark.spark_runner import SparkRunner
from wvcore.analysis.batch.shared_model import version_of
from wvcore.core import Location, Record, Runner, WvError, log
from wvcore.core.section import validate
from wvcore.run.settings import SparkSettings


def _exit_with(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def arguments(description: str | None) -> ArgumentParser:
    """An option that is not given is left out, so that the default is the library's."""
    parser = ArgumentParser(description=description, argument_default=SUPPRESS)
    parser.add_argument("--result", type=Path, help="write the JSON result here rather than among Spark's logs")
    parser.add_argument("--exit-with", type=int, metavar="PID", help="stop as soon as that process has ended")
    return parser


def drive(parser: ArgumentParser, job: Callable[..., Any]) -> NoReturn:
    """Call `job` with the parsed arguments as keywords, and exit. It returns a record, or a run's `Summary`."""
    options = vars(parser.parse_args())
    result_file = options.pop("result", None)
    if parent := options.pop("exit_with", None):
        threading.Thread(target=_exit_with, args=[parent], daemon=True).start()
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        done = job(**options)
        result, status = (done, 0) if isinstance(done, dict) else (done.to_record(), done.exit_status)
    except (WvError, OSError) as error:
        log.error("error: %s", error)
        result, status = {"error": str(error)}, getattr(error, "exit_status", 1)
    (result_file.write_text if result_file else print)(json.dumps(result, indent=1))
    sys.exit(status)


def on_model(model: str, to: str, master: str | None, job: Callable[[Location, Location, Runner], Record]) -> Record:
    """Call `job(version, target, runner)`, on executors that can read that version and write the target folder."""
    target, spark = Location.of(to), validate(SparkSettings, {"master": master})
    with version_of(Location.of(model), target) as version, SparkRunner(spark) as runner:
        runner.require_shared(target.parent, [version / "vectors.npy"])
        return job(version, target, runner)
