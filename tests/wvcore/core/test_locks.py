import json
import os
import subprocess
import sys
import threading
import time
import uuid

import pytest

from wvcore.core import Location, leases
from wvcore.core.locks import is_locked, locked


@pytest.fixture(params=["disk", "store"])
def lock(request, tmp_path):
    return Location.of(tmp_path if request.param == "disk" else f"memory://{uuid.uuid4().hex}") / "lock"


def test_one_thread_holds_it_at_a_time(lock):
    count = [0]

    def add():
        for _ in range(5):
            with locked(lock):
                seen = count[0]
                time.sleep(0.002)
                count[0] = seen + 1

    threads = [threading.Thread(target=add) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert count == [20]


def test_it_is_re_entrant_and_released_by_an_error(lock):
    with pytest.raises(ZeroDivisionError), locked(lock):
        with locked(lock):
            pass
        assert is_locked(lock)
        raise ZeroDivisionError
    assert not is_locked(lock)


@pytest.mark.parametrize("scheme", ["", "local://"], ids=["file lock", "lease"])
def test_a_killed_holder_is_not_waited_for(tmp_path, scheme):
    lock = Location(f"{scheme}{tmp_path}/lock")
    if scheme:
        (tmp_path / "lock").mkdir()
    code = (
        "import sys; from wvcore.core.locks import *\n"
        "with locked(Location(sys.argv[1])): print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", code, lock.url], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        assert is_locked(lock)
        holder.kill()
    assert not is_locked(lock)


@pytest.mark.parametrize(("seconds_left", "held"), [(60, True), (-1, False)])
def test_another_machines_lease_holds_until_it_expires(seconds_left, held):
    lock = Location(f"memory://{uuid.uuid4().hex}/lock")
    lease = {"space": "elsewhere", "pid": os.getpid() + 10**6, "expires": time.time() + seconds_left}
    (lock / "other.json").write_bytes(json.dumps({"format": "wvcore.lease", "format_version": 1} | lease).encode())
    assert is_locked(lock) == held


def test_a_lease_is_renewed_while_it_is_held(monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.06)
    lock = Location(f"memory://{uuid.uuid4().hex}/lock")
    with locked(lock):
        (file,) = lock.children()
        first = file.read_bytes()
        assert any(time.sleep(0.01) or file.read_bytes() != first for _ in range(1000))
    assert lock.children() == []
