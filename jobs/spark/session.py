"""Starting Spark: quiet, and in local mode reachable from this machine alone."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs.spark.java import java_home
from wvcore.core import UserError, WvError, without_secrets
from wvcore.core.errors import LastingError
from wvcore.core.runner import TASK_CPUS
from wvcore.run.settings import SparkSettings, is_local, is_secret

if TYPE_CHECKING:
    from pyspark import SparkContext

_ATTEMPTS = 3
_SOCKET_FOLDER = "spark.python.unix.domain.socket.dir"
_LONGEST_SOCKET_FOLDER = 60  # a socket's path may be only 103 bytes long on macOS, and Spark's names take 43
_EVERYWHERE = {
    "spark.app.name": "wvcore",
    "spark.log.level": "WARN",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # Workers would otherwise import the user's files from the working folder, ahead of any installed package.
    "spark.executorEnv.PYTHONSAFEPATH": "1",
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # The JVM only moves opaque blocks, so starting quickly matters more than its optimising compiler.
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.driver.memory": "2g",
    "spark.driver.maxResultSize": "0",
    # Over TCP each task waits tens of milliseconds for a delayed acknowledgement.
    "spark.python.unix.domain.socket.enabled": "true",
    _SOCKET_FOLDER: "/tmp",
}


def _chosen(settings: SparkSettings) -> dict[str, str]:
    conf = settings.conf | ({"spark.master": settings.master} if settings.master else {})
    return {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in conf.items()}


def spark_options(settings: SparkSettings, threads: int, given: Mapping[str, str] = {}) -> dict[str, str]:
    """What was `given` to spark-submit wins over the run file, and that over our defaults."""
    chosen = {"spark.master": f"local[{threads},{_ATTEMPTS}]"} | _chosen(settings) | dict(given)
    return _EVERYWHERE | (_LOCAL if is_local(chosen["spark.master"]) else {}) | chosen


def public_options(options: Mapping[str, str]) -> dict[str, str]:
    """Those that may stand on a command line, which any user of the machine can read. The driver sets the rest."""
    return {key: value for key, value in options.items() if not is_secret(key, value)}


def _executors_python(options: Mapping[str, str]) -> str:
    usual = sys.executable if is_local(options["spark.master"]) else os.environ.get("PYSPARK_PYTHON", sys.executable)
    return options.get("spark.pyspark.python", usual)


def launch_environment(options: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """The variables that Spark's scripts need. `scratch` must outlive the launch."""
    environment = {
        "PYSPARK_PYTHON": _executors_python(options),
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "JAVA_HOME": java_home(scratch) or "",
    }
    return environment | ({"SPARK_LOCAL_IP": "127.0.0.1"} if is_local(options["spark.master"]) else {})


def temporary_files_in(scratch: Path) -> dict[str, str]:
    """The variable that makes the driver's JVM keep its blocks and unpacked libraries in `scratch`.

    The user's own `java.io.tmpdir` and `spark.local.dir` still win.
    """
    escaped = str(scratch).replace("\\", "\\\\").replace('"', '\\"')
    return {"SPARK_SUBMIT_OPTS": f'"-Djava.io.tmpdir={escaped}" {os.environ.get("SPARK_SUBMIT_OPTS", "")}'}


@contextmanager
def _exported(variables: Mapping[str, str]) -> Iterator[None]:
    """pyspark launches with this process's variables. A later launch, for another master, must not inherit ours."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


def _under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _given_to_spark_submit() -> dict[str, str]:
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()
    given = dict(SparkConf().getAll())
    # This is what spark-submit fills in when no master is named.
    if given.get("spark.master") == "local[*]":
        del given["spark.master"]
    return given


def _launch(options: Mapping[str, str], scratch: Path, verbose: bool) -> Any:
    from pyspark import SparkConf
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    if options.get("spark.submit.deployMode") == "cluster":
        raise UserError(
            'A driver in cluster mode has to be submitted. Use `wv submit`, or set spark.launch = "submit".'
        )
    conf = SparkConf(loadDefaults=False).setAll(list(public_options(options).items()))
    environment = launch_environment(options, scratch) | temporary_files_in(scratch)
    with open(scratch / "spark.log", "ab") as log, _exported(environment):
        output = sys.__stderr__ if verbose else log
        try:
            return launch_gateway(conf, {"stdout": output, "stderr": output})
        except PySparkRuntimeError:
            said = (scratch / "spark.log").read_text(errors="replace").strip().splitlines()[:5]
            raise LastingError("\n".join(["Spark did not start. Check the [spark] settings.", *said])) from None


def start_spark(settings: SparkSettings, threads: int, scratch: Path, verbose: bool) -> "SparkContext":
    """Unless `verbose`, all that the JVM and its workers print goes to scratch/spark.log."""
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException

    options = spark_options(settings, threads, _given_to_spark_submit() if _under_spark_submit() else {})
    if options.get(_SOCKET_FOLDER) == _LOCAL[_SOCKET_FOLDER] and len(bytes(scratch)) <= _LONGEST_SOCKET_FOLDER:
        options[_SOCKET_FOLDER] = str(scratch)
    gateway = SparkContext._gateway or _launch(options, scratch, verbose)
    try:
        sc = SparkContext(conf=SparkConf(loadDefaults=False).setAll(list(options.items())), gateway=gateway)
    except (Py4JError, PySparkException) as error:
        _end_jvm()
        raise WvError(
            f"Spark did not start on {options['spark.master']}: {cause_of(error)}\n"
            "Check that the master is up, and the [spark] settings."
        ) from None
    sc.pythonExec = _executors_python(options)
    sc.environment[TASK_CPUS] = sc.getConf().get("spark.task.cpus") or "1"
    return sc


def stop_spark(sc: "SparkContext") -> None:
    """Also when its JVM has died, so that another can be started."""
    from py4j.protocol import Py4JError

    with warnings.catch_warnings(action="ignore"), suppress(Py4JError, ConnectionError):
        sc.stop()
    type(sc)._active_spark_context = None
    _end_jvm()


def _end_jvm() -> None:
    """A JVM outlives its context, and would keep its heap while the models train."""
    from pyspark import SparkContext

    gateway = SparkContext._gateway
    if gateway is not None and gateway.proc is not None and SparkContext._active_spark_context is None:
        SparkContext._gateway = SparkContext._jvm = None
        gateway.close()
        gateway.proc.stdin.close()  # its signal to exit
        threading.Thread(target=gateway.proc.wait, daemon=True).start()


def cause_of(error: Exception) -> str:
    """The last line of a Java trace that is not a stack frame: the innermost error, in Python or in Java."""
    trace = str(error).split("Driver stacktrace:")[0]
    lines = [line for line in trace.splitlines() if line.strip() and not line[0].isspace()] or [repr(error)]
    return without_secrets(lines[-1].removeprefix("Caused by: ").removeprefix(": "))
