import os
import re
import shutil
import signal
import subprocess
import sys
from datetime import UTC
from functools import partialmethod
from itertools import pairwise
from pathlib import Path

import httpx
import psutil
import pytest
from nights import Team, manifest, topic_text
from prefect.client.orchestration import PrefectClient, SyncPrefectClient
from prefect.runner import Runner
from prefect.settings import temporary_settings
from watching import BIN, Watched

from pipelines import scheduled
from pipelines.flows import outages, schedules
from pipelines.flows.schedules import cron_schedule
from pipelines.flows.time_limit import time_limit
from wvcore.core import LocalRunner, Location, WvError
from wvcore.run.execution import Run

RUN_FILE = '[corpus]\ninput = "data"\n[models.sgns]\ndim = 16\nsample = 0\n'
CONF = Path(__file__).parents[2] / "conf"


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path)
    (tmp_path / "nightly.toml").write_text(RUN_FILE)
    return team


def test_a_real_server_fires_the_schedule_and_a_later_firing_picks_up_a_file_and_an_edit(team):
    every_five_seconds = ["--cron", "* * * * * */5", "--timezone", "Asia/Tokyo"]
    env = {"PREFECT_HOME": str(team.folder / "prefect"), "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    env |= team.own_packages()
    (team.folder / "conf").mkdir()
    run_file = (team.folder / "nightly.toml").rename(team.folder / "conf/nightly.toml")
    # Made here, so that only the later firing has to start Spark.
    with team.plan() as run:
        run.perform_all([stage for stage in run.pending if stage.needs_cluster])
    with Watched(team.folder, "schedule", "conf/nightly.toml", *every_five_seconds, env=env) as schedule:
        schedule.until(lambda: "v0001 (promoted)" in schedule.out)
        run_file.write_text("a mistake")
        schedule.until(lambda: "is not valid TOML" in schedule.err)
        team.add("b.txt", topic_text(1, prefix="new"))
        run_file.write_text(RUN_FILE + "window = 3\n")
        schedule.until(lambda: "v0002 (promoted)" in schedule.out)

        server = re.search(r"http://127\.0\.0\.1:\d+/api", schedule.err)[0]
        (deployment,) = httpx.post(f"{server}/deployments/filter").json()
        ended = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}, "sort": "START_TIME_ASC"}
        runs = httpx.post(f"{server}/flow_runs/filter", json=ended).json()
        schedule.process.terminate()
        assert schedule.finish(patience=40) == 0

    second = manifest(team.version(2))
    assert (second["words"], second["corpus"]["packs_reused"], second["settings"]["window"]) == (192, 1, 3)
    assert deployment["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    assert deployment["parameters"] == {"run_file": str(run_file), "folder": str(team.folder)}
    assert all(run["auto_scheduled"] and run["run_count"] == 1 for run in runs)
    assert runs[0]["state_type"] == "COMPLETED" and "FAILED" in [run["state_type"] for run in runs]
    assert all(earlier["end_time"] <= later["start_time"] for earlier, later in pairwise(runs))
    assert "Traceback" not in schedule.err
    assert all(address.endswith("127.0.0.1") for address in schedule.listening)


def test_the_work_pool_example_deploys_and_a_worker_reports_a_held_back_version(team, prefect_server):
    team.run()
    team.add("a.txt", topic_text(0, lines=100))
    # Made here, so that the worker needs no Spark and only has to judge it.
    assert team.run(corpus={"input": str(team.data)}).exit_status == 3
    (team.folder / "nightly.toml").write_text(RUN_FILE.replace('"data"', f'"{team.data}"'))
    shutil.copy(CONF / "prefect.yaml", team.folder)
    env = os.environ | {"PREFECT_API_URL": prefect_server, "WV_FOLDER": str(team.folder)} | team.own_packages()

    def prefect(*arguments):
        done = subprocess.run([BIN / "prefect", *arguments], cwd=team.folder, env=env, capture_output=True, timeout=150)
        assert done.returncode == 0, done

    with httpx.Client(base_url=prefect_server) as api:
        prefect("work-pool", "create", "wvcore", "--type", "process")
        prefect("--no-prompt", "deploy", "--prefect-file", "prefect.yaml", "--all")
        deployment = api.get("/deployments/name/wvcore/nightly").json()
        run = api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).json()
        prefect("worker", "start", "--pool", "wvcore", "--run-once")
        state = api.get(f"/flow_runs/{run['id']}").json()["state"]
        api.delete(f"/deployments/{deployment['id']}")
    assert deployment["global_concurrency_limit"] is None
    assert deployment["schedules"][0]["schedule"]["cron"] == "0 2 * * *"
    assert (state["type"], state["name"]) == ("FAILED", "HeldBack")
    assert "tokens fell by 83.3%" in state["message"]


def test_the_first_firing_is_in_the_time_zone():
    _, first = cron_schedule("0 2 * * *", "Asia/Tokyo")
    assert (first.astimezone(UTC).hour, first.minute) == (17, 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nightly.toml", "--cron", "nightly"], "not a cron expression"),
        (["nightly.toml", "--cron", "0 0 30 2 *"], "not a cron expression that ever fires"),
        (["nightly.toml", "--cron", "0 2 * * *", "--timezone", "Mars/Olympus"], "not a time zone"),
        (["nightly.toml", "--cron", "0 2 * * *", "--name", "a/b"], "--name"),
        (["nightly.toml", "--cron", "0 2 * * *", "--port", "70000"], "Cannot listen on port"),
        (["missing.toml", "--cron", "0 2 * * *"], "Cannot read the run file"),
        (["memory://me:hunter2@host/run.toml", "--cron", "0 2 * * *"], "holds credentials"),
    ],
)
def test_a_mistake_is_refused_at_once(wv, team, monkeypatch, arguments, said):
    monkeypatch.chdir(team.folder)
    done = wv("schedule", *arguments)
    assert done.status == 2
    assert said in done.err and "hunter2" not in done.err


@pytest.fixture
def on_the_server(prefect_server):
    with temporary_settings({"PREFECT_API_URL": prefect_server}), httpx.Client(base_url=prefect_server) as api:
        yield api


@pytest.mark.parametrize(("own_server", "polls"), [(False, 10), (True, 3)])
def test_a_schedule_polls_on_through_an_outage_of_the_users_server(on_the_server, monkeypatch, own_server, polls):
    """The runner must not end, since it would kill the firing that is under way."""
    faults = [EOFError("the test is over"), *[httpx.ConnectError("refused")] * 9]

    async def poll(*_, **__):
        raise faults.pop()

    monkeypatch.setattr(PrefectClient, "get_scheduled_flow_runs_for_deployments", poll)
    monkeypatch.setattr(Runner, "__init__", partialmethod(Runner.__init__, query_seconds=0.001))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    never, _ = cron_schedule("0 0 29 2 *", "UTC")
    with pytest.raises(WvError if own_server else ExceptionGroup), outages.reaching_the_server():
        schedules.serve(scheduled.scheduled_run, "outage", never, Location.of("nightly.toml"), own_server, "Serving")
    deployment = on_the_server.get("/deployments/name/wvcore/outage").json()
    on_the_server.delete(f"/deployments/{deployment['id']}")
    assert (10 - len(faults), deployment["global_concurrency_limit"]) == (polls, None)


def test_a_firing_lists_changed_input_again_and_waits_to_say_how_it_ended(team, on_the_server, monkeypatch):
    perform, health = Run.perform, [None, httpx.ConnectError("refused"), httpx.ConnectError("refused")]
    shorter = [topic_text(0, lines=500)]

    def perform_here(run, stage):
        while shorter:
            team.add("a.txt", shorter.pop())
        with monkeypatch.context() as patch:
            patch.setattr(run, "runner", LocalRunner())
            return perform(run, stage)

    monkeypatch.chdir(team.folder)
    monkeypatch.setattr(Run, "perform", perform_here)
    monkeypatch.setattr(SyncPrefectClient, "api_healthcheck", lambda _: health.pop())
    monkeypatch.setattr(outages, "RECONNECT_SECONDS", 0)
    assert scheduled.scheduled_run("nightly.toml", return_state=True).is_completed()
    assert (manifest(team.version(1))["corpus"]["tokens"], health) == (5000, [])


# It starts a process, and then stays in native code that keeps the interpreter lock.
STUCK = """
import ctypes, subprocess
from pipelines import scheduled
scheduled._plan_and_run = lambda _: (subprocess.Popen(["sleep", "300"]), ctypes.PyDLL(None).sleep(300))
scheduled.scheduled_run("limited.toml")
"""


def test_the_time_limit_ends_a_stuck_firing_and_tells_prefect(team, prefect_server):
    (team.folder / "limited.toml").write_text(RUN_FILE + "[schedule]\ntime_limit_minutes = 0.005\n")
    env = os.environ | {"PREFECT_API_URL": prefect_server}
    # Every process that it starts shares the pipes, so they close only once all have ended.
    done = subprocess.run([sys.executable, "-c", STUCK], cwd=team.folder, env=env, capture_output=True, timeout=150)
    runs = httpx.post(f"{prefect_server}/flow_runs/filter", json={"sort": "EXPECTED_START_TIME_DESC"}).json()
    (state,) = [run["state"] for run in runs if run["parameters"].get("run_file") == "limited.toml"]
    assert (done.returncode, state["type"], state["name"]) == (-signal.SIGKILL, "FAILED", "TimedOut")
    assert "schedule.time_limit_minutes = 0.005" in state["message"] and state["message"] in done.stderr.decode()


def test_the_time_limit_is_in_no_key_and_its_keeper_ends_with_the_block(team):
    with team.plan() as plain, team.plan(schedule={"time_limit_minutes": 5}) as limited:
        assert [stage.key for stage in plain.plan.stages] == [stage.key for stage in limited.plan.stages]
    before = set(psutil.Process().children())
    with time_limit(5):
        (keeper,) = set(psutil.Process().children()) - before
    assert not keeper.is_running()
