"""`wv run` in this process, on the shared Spark session and Prefect server."""

import json
import shutil
import time
from collections import Counter
from pathlib import Path

import httpx
import pyarrow.parquet as pq
import pytest
from nights import Team, manifest, topic_text

from jobs.spark.spark_runner import SparkRunner
from pipelines.cli.main import execute
from pipelines.flows import stage_tasks as flow
from pipelines.flows.orchestrator import flush_reports
from wvcore.artifacts import Versions
from wvcore.core import UserError
from wvcore.run.execution import Run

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
    state = {"path": str(team.version(1)), "promoted": True, "held_back_for": [], "latest": str(team.version(1))}
    assert result["models"] == {"sgns": state | {"method": "retrain", "reason": None, "scores": {}}}
    assert ["only 6,000 tokens" in warning for warning in result["warnings"]] == [True]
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


def test_the_nightly_example_continues_exports_and_holds_back(wv, team, prefect_server):
    shutil.copy(Path(__file__).parents[2] / "conf/nightly.toml", ".")
    team.add("a.txt", topic_text(0, lines=4000))
    assert wv("run", "nightly.toml").status == 0
    team.add("b.txt", topic_text(1, lines=200))
    state, method, scores = wv("run", "nightly.toml").out.splitlines()
    assert state == f"sgns: {team.version(2)} (promoted)" and method.startswith("  update: ")
    assert f"holdout_auc {manifest(team.version(2))['scores']['holdout_auc']['score']:.3f}" in scores
    assert {file.name for file in (team.version(2) / "exports").iterdir()} == {"vectors.bin", "neighbors"}
    (team.data / "a.txt").unlink()
    done = wv("run", "nightly.toml")
    assert (done.status, team.latest()) == (3, "v0002")
    assert "held back" in done.out and "gates.max_token_drop" in done.out
    assert f"wv promote {team.version(3)}" in done.out
    state = last_flow_run(prefect_server)[0]["state"]
    assert (state["type"], state["name"]) == ("FAILED", "HeldBack")


def test_prefect_names_what_latest_is_and_fails_a_run_that_lost_a_model(wv, team, prefect_server):
    team.run()
    assert wv("promote", team.version(1), "--pin").status == 0
    assert wv("run", "--input", "data", *SMALL).status == 0
    state = last_flow_run(prefect_server)[0]["state"]
    assert (state["type"], state["message"]) == ("COMPLETED", "sgns v0001 (LATEST is pinned)")

    wild = ["models.glove.learning_rate=1000", "models.glove.adagrad=coordinate", "models.cbow.epochs=1"]
    done = wv("run", "--input", "data", *(f"--set={one}" for one in wild), "--json")
    result = json.loads(done.out)
    assert (done.status, list(result["failed"]), team.latest("cbow")) == (2, ["glove"], "v0001")
    assert "diverged" in done.err and "diverged" in last_flow_run(prefect_server)[0]["state"]["message"]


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


def test_a_finished_run_succeeds_although_prefect_cannot_be_told(wv, team, monkeypatch):
    from prefect.client.orchestration import SyncPrefectClient

    complete = Run.complete

    def refuse(*_, **__):
        raise httpx.ConnectError("refused")

    def losing_the_server(*arguments):
        monkeypatch.setattr(SyncPrefectClient, "request", refuse)
        return complete(*arguments)

    team.run()
    monkeypatch.setattr(Run, "complete", losing_the_server)
    done = wv("run", "--input", "data", *SMALL, "--set", "models.sgns.sample=0", "--set", "models.sgns.window=2")
    assert (done.status, team.latest()) == (0, "v0002")
    assert "the Prefect server could not be told" in done.err


def test_a_lost_jvm_is_replaced_and_the_last_one_ends_before_training(wv, team, monkeypatch):
    perform, jvms, alive_in_training = Run.perform, [], []

    def losing_the_first_jvm(run, stage):
        if stage.needs_cluster:
            jvms.append(run.runner.sc._gateway.proc)
        if stage.name == "vocab" and len(jvms) == 2:
            jvms[-1].kill()
            jvms[-1].wait()
        if stage.name == "train:sgns":
            jvms[-1].wait(timeout=30)
            alive_in_training.extend(jvm.pid for jvm in jvms if jvm.poll() is None)
        return perform(run, stage)

    monkeypatch.setattr(flow, "RETRY_DELAYS", [0.0, 0.0])
    monkeypatch.setattr(Run, "perform", losing_the_first_jvm)
    done = wv("run", "--input", "data", *SMALL, own_spark=True)
    assert (done.status, team.latest(), alive_in_training) == (0, "v0001", []), done.err
    assert len({jvm.pid for jvm in jvms}) == 2 and "Trying vocab again" in done.err


EVERY_STAGE = """
threads = 1
corpus = { input = "data", deduplicate = "lines", drop_words = ["t0w0"], weight = 1.5 }
phrases = {}
evaluation.holdout = 0.05
models = { sgns.dim = 8, glove.dim = 8, svd.dim = 8 }
"""


def test_in_process_writes_what_spark_does_and_each_reuses_the_others_stages(wv, team):
    def stages(out, *flags):
        return json.loads(wv("run", "run.toml", "--out", out, "--json", *flags).out)["stages"]

    def stored(out):
        files = [file for pattern in ("*.parquet", "*.npy") for file in Path(out).rglob(pattern)]
        return {file.relative_to(out): file.read_bytes() for file in files}

    Path("run.toml").write_text(EVERY_STAGE)
    assert not any(stage["reused"] for stage in stages("spark") + stages("threads", "--in-process"))
    assert len(stored("spark")) > 30 and stored("spark") == stored("threads")
    assert all(stage["reused"] for stage in stages("spark", "--in-process") + stages("threads"))


def test_in_process_refuses_a_spark_table(wv, team):
    done = wv("run", "--in-process", "--set", "corpus.table=shop.reviews")
    assert done.status == 2 and "without --in-process" in done.err


@pytest.mark.parametrize(("start_up", "work", "mentions"), [(1, 0, [1, 0]), (0, 1, [0])], ids=["start-up", "work"])
def test_in_process_is_mentioned_once_and_only_if_it_would_help(wv, team, monkeypatch, start_up, work, mentions):
    """The clock is pushed on by an hour, either outside the stages or inside one."""
    clock, ahead, run_flow, perform = time.perf_counter, [], flow.run_flow, Run.perform
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 3600 * sum(ahead))
    monkeypatch.setattr(flow, "run_flow", lambda run: ahead.append(start_up) or run_flow(run))
    monkeypatch.setattr(Run, "perform", lambda run, stage: ahead.append(work) or perform(run, stage))
    said = [wv("run", "--input", "data", *SMALL, "--set", f"seed={seed}").err for seed in range(len(mentions))]
    assert [text.count("--in-process") for text in said] == mentions
