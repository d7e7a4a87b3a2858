"""Starting Spark: quiet, and in local mode reachable from this machine alone."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.java import java_home
from wvcore.errors import WvError
from wvcore.settings.spark import SparkSettings

if TYPE_CHECKING:
    from pyspark import SparkContext

_ATTEMPTS = 3
_EVERYWHERE = {
    "spark.app.name": "wvcore",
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
    "spark.python.unix.domain.socket.dir": "/tmp",  # a socket's path may be only 107 bytes long
}


def spark_options(settings: SparkSettings, threads: int) -> dict[str, str]:
    chosen = {
        key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in settings.conf.items()
    }
    master = settings.master or chosen.get("spark.master") or f"local[{threads},{_ATTEMPTS}]"
    return _EVERYWHERE | (_LOCAL if master.startswith("local") else {}) | chosen | {"spark.master": master}


def start_context(settings: SparkSettings, threads: int, scratch: Path, verbose: bool) -> "SparkContext":
    """Unless `verbose`, all that the JVM and its workers print goes to scratch/spark.log."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    options = spark_options(settings, threads)
    if options["spark.master"].startswith("local"):
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # Spark's scripts run this Python to find their own folder.
    os.environ.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    if home := java_home(scratch):
        os.environ["JAVA_HOME"] = home
    else:
        os.environ.pop("JAVA_HOME", None)

    conf = SparkConf(loadDefaults=False).setAll(list(options.items()))
    with open(scratch / "spark.log", "ab") as log:
        output = sys.__stderr__ if verbose else log
        try:
            gateway = SparkContext._gateway or launch_gateway(conf, {"stdout": output, "stderr": output})
        except PySparkRuntimeError:
            said = (scratch / "spark.log").read_text(errors="replace").strip().splitlines()[:5]
            raise WvError("\n".join(["Spark did not start. Check the [spark] settings.", *said])) from None
    return SparkContext(conf=conf, gateway=gateway)
