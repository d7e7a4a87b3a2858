"""`wv run` in this process, on the shared Spark session and Prefect server."""

import json
import shutil
from collections import Counter
from pathlib import Path

import httpx
import pyarrow.parquet as pq
import pytest
from nights import Team, topic_text

from jobs.run import Run
from jobs.runner import SparkRunner
from pipelines import flow
from pipelines.cli import execute
from pipelines.orchestrator import flush_reports
from wvcore.artifacts.versions import Versions
from wvcore.errors import UserError

SMALL = ["--set", "models.sgns.dim=16"]


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Team(tmp_path)


def last_flow_run(server):
    """All that the server holds of it: (the run, its task runs, its logs, its artifacts)."""
    flush_reports()
    (run,) = httpx.post(f"{server}/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}).json()
    by_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    logs = httpx.post(f"{server}/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).json()
    tasks, artifacts = (
        httpx.post(f"{server}/{kind}/filter", json=by_run).json() for kind in ("task_runs", "artifacts")
    )
    return run, tasks, logs, artifacts


def test_a_run_prints_the_json_contract_and_is_recorded_by_prefect(wv, team, prefect_server):
    done = wv("run", "--input", "data", *SMALL, "--json")
    result = json.loads(done.out)
    assert done.status == 0
    assert result["models"] == {"sgns": {"path": str(team.version(1)), "promoted": True, "held_back_for": []}}
    stages = {stage["name"]: stage for stage in result["stages"]}
    assert list(stages) == ["tokenize", "vocab", "sampling", "train:sgns", "publish:sgns"]
    for stage in stages.values():
        assert stage.keys() == {"name", "seconds", "reused", "path"}
        assert not stage["reused"] and Path(stage["path"]).is_dir()
    vocabulary = pq.read_table(stages["vocab"]["path"]).to_pydict()
    assert dict(zip(vocabulary["word"], vocabulary["count"], strict=True)) == Counter(topic_text(0).split())
    assert wv("neighbors", "out/models/sgns", "t3w0", "-k", "3").out.count("t3w") >= 3

    run, _, logs, artifacts = last_flow_run(prefect_server)
    assert (run["state_type"], run["parameters"]) == ("COMPLETED", {})
    assert any("train:sgns: epoch 1" in entry["message"] and entry["task_run_id"] for entry in logs)
    assert [artifact["key"] for artifact in artifacts] == ["wvcore-sgns"]


def test_our_server_does_not_answer_web_pages(prefect_server):
    asking = {"Origin": "http://page.invalid", "Access-Control-Request-Method": "POST"}
    assert "access-control-allow-origin" not in httpx.options(f"{prefect_server}/flow_runs/", headers=asking).headers


@pytest.mark.parametrize("change", [[], ["--set", "models.sgns.window=2"]], ids=["nothing", "a training setting"])
def test_spark_is_not_started_unless_a_stage_needs_it(team, monkeypatch, capsys, prefect_server, change):
    from prefect.settings import temporary_settings

    team.run()
    monkeypatch.setattr(SparkRunner, "start", lambda _: pytest.fail("Spark was started"))
    with temporary_settings({"PREFECT_API_URL": prefect_server}):
        assert execute(["run", "--input", "data", *SMALL, "--set", "models.sgns.sample=0", *change, "--json"]) == 0
    redone = [stage["name"] for stage in json.loads(capsys.readouterr().out)["stages"] if not stage["reused"]]
    assert redone == (["train:sgns", "publish:sgns"] if change else [])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "There is no input"),
        (["--input", "nowhere"], "nowhere"),
        (["--input", "empty.txt"], "empty.txt is empty"),
        (["--input", "data", "--out", "empty.txt"], "Cannot write to the output folder"),
        (["--input", "data", "--out", "empty.txt/out"], "Cannot write to the output folder"),
        (["--input", "data", "--set", "models.sgns.dimm=3"], "Did you mean dim?"),
        (["--input", "data", "--set", "models.sgns.dim=0"], "models.sgns.dim is 0"),
        (["--input", "data", "--model", "bert"], "not a kind of model"),
        (["--input", "data", "--set", "gates.min_score=0.5"], "needs scores"),
        (["missing.toml"], "Cannot read the run file"),
    ],
)
def test_a_mistake_gets_one_message_before_spark_starts(team, monkeypatch, capsys, arguments, said):
    Path("empty.txt").touch()
    monkeypatch.setattr(SparkRunner, "start", lambda _: pytest.fail("Spark was started"))
    assert execute(["run", *arguments]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), err[:7]) == ("", 1, "error: ")
    assert said in err
    assert not team.out.exists()


def test_an_empty_vocabulary_exits_2(wv, team):
    done = wv("run", "--input", "data", "--set", "vocab.min_count=100000")
    assert done.status == 2
    assert "vocab.min_count" in done.err.splitlines()[-1]
    assert "again" not in done.err


def test_the_nightly_example_continues_exports_and_holds_back(wv, team):
    shutil.copy(Path(__file__).parents[2] / "conf/nightly.toml", ".")
    team.add("a.txt", topic_text(0, lines=4000))
    assert wv("run", "nightly.toml").status == 0
    team.add("b.txt", topic_text(1, lines=200))
    assert wv("run", "nightly.toml").out == f"sgns: {team.version(2)} (promoted)\n"
    assert {file.name for file in (team.version(2) / "exports").iterdir()} == {"vectors.bin", "neighbors"}
    (team.data / "a.txt").unlink()
    done = wv("run", "nightly.toml")
    assert (done.status, team.latest()) == (3, "v0002")
    assert "held back" in done.out and "gates.max_token_drop" in done.out


@pytest.mark.parametrize(
    ("error", "attempts", "status"), [(ConnectionResetError("lost"), 2, 0), (UserError("bad"), 1, 2)], ids=str
)
def test_a_passing_fault_is_retried_and_bad_input_is_not(wv, team, monkeypatch, error, attempts, status):
    perform, tried = Run.perform, []

    def fail_once(run, stage):
        tried.append(stage.name)
        if tried == ["tokenize"]:
            raise error
        return perform(run, stage)

    monkeypatch.setattr(flow, "RETRY_DELAYS", [0.0, 0.0])
    monkeypatch.setattr(Run, "perform", fail_once)
    assert wv("run", "--input", "data", *SMALL).status == status
    assert tried.count("tokenize") == attempts


def test_no_credential_reaches_prefect_or_the_terminal(wv, team, monkeypatch, prefect_server):
    secrets = "hunter" + "2", "SIG" + "NED", "conf" + "idential"

    def fail(run, stage):
        raise OSError("GET https://me:{}@store.invalid/a?sig={} with {} failed".format(*secrets))

    monkeypatch.setattr(flow, "RETRY_DELAYS", [0.0, 0.0])
    monkeypatch.setattr(Run, "perform", fail)
    done = wv("run", "--input", "data", "--set", f"spark.conf.spark.hadoop.fs.s3a.secret.key={secrets[2]}")
    recorded = json.dumps(last_flow_run(prefect_server))
    assert done.status == 1
    for text in (recorded, done.err):
        assert "https://store.invalid/a with *** failed" in text
        assert not [secret for secret in secrets if secret in text]


def test_a_passing_fault_in_promotion_is_retried(wv, team, monkeypatch):
    decide, faults = Versions.decide, [ConnectionResetError("lost")]

    def fail_once(*arguments, **options):
        if faults:
            raise faults.pop()
        decide(*arguments, **options)

    team.run()
    monkeypatch.setattr(flow, "RETRY_DELAYS", [0.0, 0.0])
    monkeypatch.setattr(Versions, "decide", fail_once)
    done = wv("run", "--input", "data", *SMALL, "--set", "models.sgns.sample=0", "--set", "models.sgns.window=2")
    assert (done.status, faults, team.latest()) == (0, [], "v0002")
