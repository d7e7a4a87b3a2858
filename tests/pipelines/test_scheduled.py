import os
import re
import shutil
import subprocess
from contextlib import nullcontext
from datetime import UTC
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from nights import Team, manifest, topic_text
from prefect.utilities.services import ServiceErrorThresholdExceeded
from watching import BIN, Watched

from pipelines.flows import schedules
from pipelines.flows.schedules import cron_schedule
from pipelines.flows.stage_tasks import reaching_the_server
from wvcore.core import Location, WvError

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
    assert team.run(unattended=True, corpus={"input": str(team.data)}).exit_status == 3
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
    assert deployment["global_concurrency_limit"]["limit"] == 1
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


@pytest.mark.parametrize(("own_server", "ever_up", "attempts"), [(False, True, 3), (False, False, 1), (True, True, 1)])
def test_a_schedule_outlives_an_outage_of_the_users_server(monkeypatch, own_server, ever_up, attempts):
    gave_up = ExceptionGroup("polling", [ServiceErrorThresholdExceeded("Service exceeded error threshold.")])
    faults, tried = [gave_up, httpx.ConnectError("refused")], []

    async def serving(*arguments):
        tried.append(arguments)
        if ever_up and len(faults) != 1:
            arguments[-1]()
        if faults:
            raise faults.pop(0)

    monkeypatch.setattr(schedules, "_serve", serving)
    monkeypatch.setattr(schedules, "RECONNECT_SECONDS", 0)
    ending = pytest.raises(WvError, match="Cannot use the Prefect server") if attempts == 1 else nullcontext()
    with ending, reaching_the_server():
        schedules.serve(None, "nightly", None, Location.of("nightly.toml"), own_server, "Serving")
    assert len(tried) == attempts
