"""A real S3 server and a real standalone Spark cluster, both on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

KEY, SECRET = "CANARYKEYID7Q", "canary-s3cr3t/Zq81"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def free_ports(count):
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, log, seconds=300):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(OSError):
            if condition():
                return
        assert time.monotonic() < deadline, log.read_text()[-3000:]
        time.sleep(0.2)


def _start(command, folder, environment):
    with open(folder / "server.log", "ab") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
        return subprocess.Popen(command, cwd=folder, env=environment, **options)


def _end(process):
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def s3_server(folder):
    """Yields the environment variables that reach it. It holds one bucket, s3://bucket."""
    weed = os.environ.get("WVCORE_TEST_WEED") or shutil.which("weed")
    if not weed:
        pytest.skip("no S3 server: put seaweedfs's `weed` on PATH, or name it in WVCORE_TEST_WEED")
    s3fs = pytest.importorskip("s3fs")
    identity = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=.", "-s3"]
    command += ["-s3.config=identities.json", "-s3.port.iceberg=0", "-master.peers=none", "-volume.max=200"]
    command += ["-master.volumeSizeLimitMB=256", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    server = _start([*command, *(f"-{name}={port}" for name, port in ports.items())], folder, {"HOME": str(folder)})
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    try:
        wait_for(lambda: not socket.create_connection(("127.0.0.1", ports["s3.port"])).close(), folder / "server.log")
        store = s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=endpoint, skip_instance_cache=True)
        store.mkdir("bucket")
        wait_for(lambda: store.pipe_file("bucket/ready", b"yes") or True, folder / "server.log")
        keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": endpoint}
        yield keys | {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1"}
    finally:
        _end(server)


@contextmanager
def reaching(environment):
    """fsspec keeps its clients, and each of them the keys that it was made with."""
    import s3fs

    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            yield
        finally:
            s3fs.S3FileSystem.clear_instance_cache()


def python_without_wvcore(folder, libraries=True):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir() if libraries else ():
        if "wvcore" not in entry.name and entry.name not in ("jobs", "pipelines"):
            (site / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


def _hiding(folder):
    """A prefix for a command that finds `folder` empty, where the system allows a mount namespace."""
    prefix = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(folder)]
    allowed = shutil.which("unshare") and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    return prefix if allowed else []


class Standalone:
    """A master and two workers of one core. Each has its own folders, no credentials and no wvcore.

    A worker that dies is started again. `driver` is a folder for drivers, which is hidden from workers if it can be.
    """

    def __init__(self, folder):
        from pyspark.find_spark_home import _find_spark_home

        from jobs.spark.java import java_home
        from wvcore.kernels.jit import cache_folder

        self.folder, self.driver = folder, folder / "driver"
        self.driver.mkdir()
        self.python = python_without_wvcore(folder / "python")
        self._port, self._page = free_ports(2)
        self.url = f"spark://127.0.0.1:{self._port}"
        self._class = [f"{_find_spark_home()}/bin/spark-class"]
        self._environment = {
            "PATH": os.environ["PATH"],
            "JAVA_HOME": java_home(folder) or "",
            "SPARK_HOME": _find_spark_home(),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
            "AWS_EC2_METADATA_DISABLED": "true",
            # These choose the arithmetic, and results are compared byte for byte with this process's.
            **{name: value for name, value in os.environ.items() if name.startswith(("OPENBLAS_", "NUMBA_CPU_"))},
        }
        for name in ("master", "worker0", "worker1"):
            (folder / name).mkdir()
            if name != "master" and os.path.isdir(cache_folder()):
                shutil.copytree(cache_folder(), folder / name / ".cache" / "wvcore" / "kernels")
        self._hidden, self._processes, self._ending = _hiding(self.driver), {}, threading.Event()
        self._keeper = threading.Thread(target=self._keep_workers)
        self.deaths = 0

    @property
    def conf(self):
        return {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.defaultJavaOptions": QUICK_JVM,
            "spark.executor.defaultJavaOptions": QUICK_JVM,
            "spark.executor.memory": "1g",
            "spark.pyspark.python": str(self.python),
            "spark.shuffle.io.maxRetries": 0,
        }

    def __enter__(self):
        self._launch("master", "master.Master", "--port", self._port, "--webui-port", self._page)
        try:
            wait_for(self._state, self.folder / "master" / "server.log")
            self._keeper.start()
            wait_for(lambda: self._state()["aliveworkers"] == 2, self.folder / "worker0" / "server.log")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure):
        self._ending.set()
        if self._keeper.is_alive():
            self._keeper.join()
        for process in self._processes.values():
            _end(process)

    def _state(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(opener.open(f"http://127.0.0.1:{self._page}/json/", timeout=60))

    def _launch(self, name, program, *arguments):
        home = self.folder / name
        command = [*self._hidden, *self._class, f"org.apache.spark.deploy.{program}", "--host", "127.0.0.1"]
        own = dict.fromkeys(["HOME", "TMPDIR", "SPARK_LOCAL_DIRS", "SPARK_WORKER_DIR"], str(home))
        self._processes[name] = _start([*command, *map(str, arguments)], home, self._environment | own)

    def _keep_workers(self):
        while not self._ending.wait(0.1):
            for name in ("worker0", "worker1"):
                if name not in self._processes or self._processes[name].poll() is not None:
                    self.deaths += name in self._processes
                    self._launch(name, "worker.Worker", "--webui-port", 0, "--cores", 1, "--memory", "2g", self.url)
