"""`wv run` as a process of its own, with its own Spark and, where no server is set, its own Prefect server."""

import ipaddress
import json
import os
import pty
import re
import socket
import threading
from contextlib import suppress

import pytest
from nights import Team
from watching import Watched

RUN = ["run", "--input", "data", "--set", "models.sgns.dim=16", "--set", "models.sgns.sample=0"]


def is_loopback(address):
    address = ipaddress.ip_address(address)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def test_a_default_run_is_quiet_and_private_and_a_rerun_starts_nothing(team):
    with Watched(team.folder, *RUN, "--json", env={"PREFECT_HOME": str(team.folder / "prefect")}) as first:
        assert first.finish() == 0, first.err
    assert json.loads(first.out)["models"]["sgns"]["promoted"]
    ours = re.compile(
        r"(tokenize|vocab|sampling|train:sgns|publish:sgns): |warning: sgns trains on only|Spark and Prefect took"
    )
    assert [line for line in first.err.splitlines() if not ours.match(line)] == []
    assert "java" in first.names
    assert first.listening and all(map(is_loopback, first.listening))

    with Watched(team.folder, *RUN, "--json") as second:
        assert second.finish() == 0
    assert all(stage["reused"] for stage in json.loads(second.out)["stages"])
    assert (len(second.family), second.listening, team.versions()) == (1, set(), ["v0001"])


def test_a_terminal_gets_a_bar_and_sigterm_ends_the_run_and_all_it_started(team, prefect_server):
    terminal, device = pty.openpty()
    shown = bytearray()

    def read():
        with suppress(OSError):
            while data := os.read(terminal, 4096):
                shown.extend(data)

    # A distributed table of neighbours keeps Spark up while the model trains.
    endless = ["--set", "models.sgns.epochs=100000", "--set", "neighbors.distributed=true"]
    env = {"PREFECT_API_URL": prefect_server, "TERM": "xterm", "COLUMNS": "120"}
    with Watched(team.folder, *RUN, *endless, env=env, stderr=device) as run:
        os.close(device)
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        run.until(lambda: re.search(rb"train:sgns: .*%.*<[\d:]+, .* tokens/s", bytes(shown[-20000:])))
        assert "java" in [member.name() for member in run.survivors()]
        run.process.terminate()
        assert run.finish(patience=30) == 1
    reader.join()
    os.close(terminal)
    assert b"Stopped. The same command carries on" in shown and b"Traceback" not in shown
    assert team.versions() == []


def test_an_unreachable_prefect_server_gets_one_message(team, wv_process):
    team.run()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = {"PREFECT_API_URL": f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/api"}
        done = wv_process(*RUN, cwd=team.folder, env=env)
    assert (done.status, done.out) == (1, "")
    assert done.err == "error: Cannot use the Prefect server. Check PREFECT_API_URL and its key, or unset it.\n"


def test_in_process_imports_and_starts_neither_spark_nor_prefect(team):
    with Watched(team.folder, *RUN, "--model", "glove", "--in-process", env={"PYTHONPROFILEIMPORTTIME": "1"}) as run:
        assert run.finish() == 0, run.err
    imported = set(re.findall(r"\| +(\w+)\S*$", run.err, re.MULTILINE))
    assert "numba" in imported and not {"pyspark", "py4j", "prefect"} & imported
    assert ("java" in run.names, run.listening, team.latest("glove")) == (False, set(), "v0001")
