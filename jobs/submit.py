"""A run without Prefect, for spark-submit:  spark-submit [OPTIONS] submit.py FILE.toml [--until STAGE]"""

import argparse
import json
import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import psutil

from jobs.run import Run
from jobs.runner import SparkRunner
from wvcore.errors import UserError, WvError
from wvcore.progress import log
from wvcore.settings.loading import load_settings
from wvcore.storage.records import Record
from wvcore.storage.stage import Stage, in_order


def stages_until(run: Run, name: str) -> list[Stage]:
    """The stages of that name or address, after all that they read."""
    stages = run.plan.stages
    if not (named := [stage for stage in stages if name in (stage.name, stage.address)]):
        names = ", ".join(dict.fromkeys(stage.name for stage in stages))
        raise UserError(f"This run has no stage {name}. Give --until one of: {names}.")
    return in_order(named)


def _perform(options: argparse.Namespace) -> tuple[Record, int]:
    settings = load_settings(options.file, overrides=[*options.set, "spark.launch=attach"])
    with SparkRunner(settings.spark, settings.threads, verbose=True) as runner, closing(Run(settings, runner)) as run:
        if options.until is None:
            run.start_spark()
            summary = run.complete(release_spark=True)
            return summary.to_record(), summary.exit_status
        stages = [
            {"name": stage.name, "reused": run.perform(stage), "path": str(stage.location)}
            for stage in stages_until(run, options.until)
        ]
        return {"stages": stages, "models": {}}, 0


def _exit_with(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="the run file: a path or a URL")
    parser.add_argument("--until", metavar="STAGE", help="stop after this stage, such as vocab or train:sgns")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override a setting")
    parser.add_argument("--result", type=Path, help="write the JSON result here rather than among Spark's logs")
    parser.add_argument("--exit-with", type=int, metavar="PID", help="stop as soon as that process has ended")
    options = parser.parse_args(arguments)
    if options.exit_with:
        threading.Thread(target=_exit_with, args=[options.exit_with], daemon=True).start()
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        result, status = _perform(options)
    except (WvError, OSError) as error:
        log.error("error: %s", error)
        result, status = {"error": str(error)}, getattr(error, "exit_status", 1)
    if options.result:
        options.result.write_text(json.dumps(result))
    else:
        print(json.dumps(result, indent=1))
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
