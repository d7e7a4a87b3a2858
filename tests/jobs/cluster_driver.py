"""Drivers that test_cluster.py runs in processes of their own: cluster_driver.py SCENE FILE.toml. They print JSON."""

import json
import os
import signal
import sys
import zipfile
from functools import partial

from jobs.spark.spark_run import SparkRun
from jobs.spark.spark_runner import SparkRunner
from wvcore.core import Location, UserError
from wvcore.run.executor import package_files
from wvcore.run.run_file import load_settings


def _then_die(mark, task, *arguments):
    """The first task to come here does its work, and then kills the worker that it runs on before it can report."""
    result = task(*arguments)
    try:
        os.close(os.open(mark, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return result
    # The test started each worker as the leader of a session; its executor is in the same process group.
    os.killpg(os.getsid(0), signal.SIGKILL)
    os._exit(1)


class Killing(SparkRunner):
    """Loses a worker in each kind of job. In a shuffle, that worker also holds blocks which others still need."""

    def _mark(self, label):
        return os.path.join(os.environ["KILL_MARKS"], label.partition(":")[0].partition(" ")[0])

    def map(self, label, task, items):
        return super().map(label, partial(_then_die, self._mark(label), task), items)

    def shuffle(self, label, split, items, merge, partitions):
        return super().shuffle(label, split, items, partial(_then_die, self._mark(label), merge), partitions)


def killing(settings):
    with Killing(settings.spark) as runner:
        return SparkRun(settings, runner).complete().to_record()


def _refusal(runner, written, read=()):
    runner.require_shared(written, read)
    try:
        return runner.map("work", abs, [-1, -2])
    except UserError as error:
        return str(error)
    finally:
        runner._shared.clear()


def refusals(settings):
    """One application, whose executors are mended a step at a time."""
    said, out = {}, Location.of(settings.out)
    with SparkRunner(settings.spark.model_copy(update={"ship_package": False})) as runner:
        said["no wvcore"] = _refusal(runner, out)
        context = runner._starting.result()
        good = context.pythonExec
        for case, python in {"no libraries": os.environ["BARE_PYTHON"], "no python": "/no/such/python"}.items():
            context.pythonExec = python
            said[case] = _refusal(runner, out)
        context.pythonExec = good
        for case, addition in {"other build": b"# changed\n", "fit": b""}.items():
            with zipfile.ZipFile(f"{case[0]}.zip", "w") as archive:
                for name, data in package_files("wvcore").items():
                    archive.writestr(name, data + addition * (name == "wvcore/core/errors.py"))
            context._python_includes.clear()
            context.addPyFile(f"{case[0]}.zip")
            context.environment["FRESH_WORKERS"] = case
            said[case] = _refusal(runner, out)
        # One name, but another folder in each process.
        said["own folder"] = _refusal(runner, Location("/proc/self/cwd/out"))
        said["own input"] = _refusal(runner, out, [Location("/proc/self/cwd/run.toml")])
        said["shared folder"] = _refusal(runner, Location(os.environ["KILL_MARKS"]))
        os.environ["AWS_SECRET_ACCESS_KEY"] = "wrong"
        said["wrong key"] = _refusal(runner, out)
    return said


if __name__ == "__main__":
    print(json.dumps({"killing": killing, "refusals": refusals}[sys.argv[1]](load_settings(sys.argv[2]))))
