"""conf/standalone.toml on a real master with two workers, with input and output on a real S3 server."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import tomli_w
from planted import Planted
from servers import KEY, SECRET, Standalone, python_without_wvcore, reaching, s3_server
from watching import BIN, Watched

import wvcore
from wvcore.core import LocalRunner, Location
from wvcore.core.parquet import read_table
from wvcore.run.plan import plan_run
from wvcore.run.run_file import run_settings

pytestmark = pytest.mark.cluster

PROFILE = Path(__file__).parents[2] / "conf" / "standalone.toml"
MODELS = {
    "sgns": {"distributed": True, "replicas": 2, "merges": 2, "epochs": 1, "dim": 16},
    "glove": {"epochs": 2, "dim": 16},
}
CONF_SECRET = "canary-in-conf-91x"


@pytest.fixture(scope="module")
def planted():
    return Planted(words=1000, tokens=1_100_000)


@pytest.fixture(scope="module")
def s3(tmp_path_factory, planted):
    with s3_server(tmp_path_factory.mktemp("s3")) as environment, reaching(environment):
        for number in range(3):
            text = "".join(" ".join(line) + "\n" for line in planted.lines[number::3])
            Location(f"s3://bucket/text/part [{number}].txt").write_bytes(text.encode())
        yield environment


@pytest.fixture(scope="module")
def local(tmp_path_factory, s3):
    """The same run in this process, on a disk: its stages by name."""
    out = str(tmp_path_factory.mktemp("local"))
    stages = plan_run(run_settings({"out": out, "corpus": {"input": "s3://bucket/text"}, "models": MODELS})).stages
    for stage in stages:
        if not stage.name.startswith("publish"):
            stage.run(LocalRunner(2))
    return {stage.name: stage for stage in stages}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, local):
    with Standalone(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def run_file(cluster, request):
    name = request.node.name[5:25]
    table = tomllib.loads(PROFILE.read_text())
    table |= {"out": f"s3://bucket/{name}", "corpus": {"input": ["s3://bucket/text"]}, "models": MODELS}
    folder = cluster.driver / name
    (folder / "events").mkdir(parents=True)
    table["spark"]["master"] = cluster.url
    table["spark"]["conf"] |= cluster.conf | {
        "spark.eventLog.enabled": True,
        "spark.eventLog.compress": False,
        "spark.eventLog.dir": str(folder / "events"),
        "spark.local.dir": str(folder),
        "spark.hadoop.fs.s3a.secret.key": CONF_SECRET,
    }
    (folder / "run.toml").write_text(tomli_w.dumps(table))
    return folder / "run.toml"


def drive(scene, run_file, **environment):
    command = [sys.executable, Path(__file__).with_name("cluster_driver.py"), scene, run_file]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(command, cwd=run_file.parent, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def table_in(folder, order):
    import pyarrow as pa

    parts = [read_table(file) for file in Location.of(folder).children() if file.name.endswith(".parquet")]
    return pa.concat_tables(parts).sort_by([(column, "ascending") for column in order])


def assert_counts_equal(result, local, names=("vocab", "cooccurrence")):
    paths = {stage["name"]: stage["path"] for stage in result["stages"]}
    for name in names:
        order = ["id"] if name == "vocab" else ["word_id", "context_id"]
        expected = table_in(local[name].location, order)
        assert paths[name].startswith("s3://") and len(expected) >= 1000
        assert table_in(paths[name], order).equals(expected)


def assert_models_equal(result, local):
    for name in MODELS:
        assert (wvcore.load(result["models"][name]["path"]).matrix == local[f"train:{name}"].model().matrix).all()


def holds_secret(data):
    return any(secret.encode() in data for secret in (KEY, SECRET, CONF_SECRET))


def test_the_flow_gives_what_one_machine_does_and_shows_no_credential(cluster, run_file, local, planted):
    folder, command_lines = run_file.parent, set()

    def ended():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                command_lines.add(" ".join(process.cmdline()))
        return wv.process.poll() is not None

    own = {"PREFECT_HOME": str(folder / "prefect"), "TMPDIR": str(folder)}
    with Watched(folder, "run", "run.toml", "--json", "--verbose", env=own) as wv:
        wv.until(ended, patience=900)
        assert wv.finish() == 0, wv.err
    result = json.loads(wv.out)
    assert_counts_equal(result, local)
    assert_models_equal(result, local)
    vectors = wvcore.load(result["models"]["sgns"]["path"])
    assert planted.precision(list(vectors.words), vectors.matrix) > 0.9

    events = b"".join(file.read_bytes() for file in (folder / "events").rglob("events_*"))
    assert b'"Executor ID":"0"' in events and b'"Executor ID":"1"' in events
    assert any("CoarseGrainedExecutorBackend" in line for line in command_lines)
    assert not holds_secret("".join(command_lines).encode())
    files = [file for top in cluster.folder.iterdir() if top.name != "python" for file in top.rglob("*")]
    assert folder / "prefect" / "prefect.db" in files
    assert not [
        file for file in files if file.is_file() and file.name != "run.toml" and holds_secret(file.read_bytes())
    ]
    store, path = Location.of(tomllib.loads(run_file.read_text())["out"]).resolve()
    stored = store.cat(store.find(path))
    assert any(name.endswith("report.html") for name in stored)
    assert not any(map(holds_secret, stored.values()))


def test_spark_submit_runs_the_printed_line(run_file, local):
    folder = run_file.parent
    line = subprocess.check_output([BIN / "wv", "submit", "run.toml", "--until", "vocab"], cwd=folder, text=True)
    assert not holds_secret(line.encode())
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    result = json.loads(done.stdout[done.stdout.index('{\n "stages"') : done.stdout.rindex("\n}") + 2])
    assert [stage["name"] for stage in result["stages"]] == ["tokenize", "vocab"]
    assert_counts_equal(result, local, ["vocab"])
    imported = done.stdout + done.stderr
    assert "jobs.spark.spark_runner" in imported and "prefect" not in imported
    assert not holds_secret(imported.encode())


def test_unfit_executors_are_reported_before_any_work(run_file, tmp_path):
    bare = python_without_wvcore(tmp_path / "bare", libraries=False)
    said = drive("refusals", run_file, BARE_PYTHON=bare, KILL_MARKS=tmp_path)
    assert said["fit"] == said["shared folder"] == [1, 2]
    assert "lacks wvcore" in said["no wvcore"]
    assert f"{bare}, lacks numpy, pyarrow" in said["no libraries"]
    assert "/no/such/python" in said["no python"] and "spark.pyspark.python" in said["no python"]
    assert "another build of wvcore" in said["other build"]
    assert "/proc/self/cwd/out is a local path" in said["own folder"]
    assert "run.toml is a local path" in said["own input"]
    assert "cannot reach s3://bucket/" in said["wrong key"]
    assert not list(tmp_path.glob(".*.probe"))


def test_killing_a_worker_in_each_job_changes_nothing(cluster, run_file, local, tmp_path):
    result = drive("killing", run_file, KILL_MARKS=tmp_path)
    marks = {mark.name for mark in tmp_path.iterdir()}
    assert marks >= {"tokenize", "vocab", "cooccurrence", "train"} and cluster.deaths == len(marks)
    assert_counts_equal(result, local)
    assert_models_equal(result, local)
