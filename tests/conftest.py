"""One Spark session and one Prefect server for all tests, both on loopback."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from pipelines.flows.orchestrator import own_server, prepare_environment

_PREFECT_HOME = tempfile.TemporaryDirectory(prefix="wvcore-tests-")
for _name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[_name]
os.environ.update(PREFECT_HOME=_PREFECT_HOME.name, AWS_EC2_METADATA_DISABLED="true", HF_HUB_DISABLE_TELEMETRY="1")
prepare_environment()
_DATA = Path(os.environ.get("WVCORE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def spark():
    from jobs.spark.spark_runner import SparkRunner

    with SparkRunner(threads=2) as runner:
        yield runner


@pytest.fixture(scope="session")
def prefect_server():
    """The address of a real server, with its scheduler."""
    with own_server(scheduling=True) as address:
        yield address


@pytest.fixture
def wv(capsys, monkeypatch, request):
    """Run the command in this process, on the shared Prefect server.

    It borrows the shared Spark session, which is quick but which it cannot stop. With `own_spark` it starts, stops
    and restarts Spark as it does for a user; the shared session makes way, and starts again when next needed.
    """
    from contextlib import ExitStack

    from jobs.spark.spark_runner import SparkRunner
    from pipelines.cli.main import execute

    start = SparkRunner.start

    def borrow(runner):
        shared = request.getfixturevalue("spark")
        start(shared)
        runner._starting = shared._starting

    def run(*arguments, own_spark=False):
        capsys.readouterr()
        with ExitStack() as stack:
            patch = stack.enter_context(monkeypatch.context())
            if own_spark:
                request.getfixturevalue("spark").stop()
            else:
                patch.setattr(SparkRunner, "start", borrow)
                patch.setattr(SparkRunner, "stop", lambda runner: None)
            if arguments[0] == "run" and "--in-process" not in arguments:
                from prefect.settings import temporary_settings

                stack.enter_context(temporary_settings({"PREFECT_API_URL": request.getfixturevalue("prefect_server")}))
            status = execute([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def wv_process():
    """Run the installed command in a new process, as a user would."""

    def run(*arguments, cwd=None, env=None, timeout=300):
        command = [Path(sys.executable).with_name("wv"), *map(str, arguments)]
        environment = os.environ | (env or {})
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout)
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def shared_data():
    """Real corpora and evaluation sets, which are not part of the repository."""
    if not _DATA.is_dir():
        pytest.skip("no real corpora: set WVCORE_TEST_DATA to their folder")
    return _DATA


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips, as CI does")


def pytest_collection_modifyitems(config, items):
    """CI can install all that a test needs, except the real corpora."""
    if config.getoption("--no-skips"):
        impossible = [item for item in items if "shared_data" in item.fixturenames and not _DATA.is_dir()]
        config.hook.pytest_deselected(items=impossible)
        items[:] = [item for item in items if item not in impossible]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure under --no-skips. {report.longrepr}"
    return report
