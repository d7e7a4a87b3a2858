import subprocess
import sys

import psutil

# Like Prefect, it installs a handler of its own; and it never gets out of the block.
STUCK = """
import signal, subprocess, threading
from pipelines.stopping import stopping_on_signals
with stopping_on_signals(grace_seconds=0.1):
    signal.signal(signal.SIGTERM, lambda *_: None)
    print(subprocess.Popen(["sleep", "60"]).pid, flush=True)
    threading.Event().wait(60)
"""


def test_a_process_that_is_stuck_still_ends_and_takes_its_children_along():
    with subprocess.Popen([sys.executable, "-c", STUCK], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as stuck:
        child = psutil.Process(int(stuck.stdout.readline()))
        stuck.terminate()
        # The child shares the pipes, so they close only once it has ended too.
        _, said = stuck.communicate(timeout=30)
    assert (stuck.returncode, said[:15]) == (1, b"error: Stopped.")
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_a_server_whose_shutdown_hangs_still_ends():
    code = (
        "import threading, types; from pipelines.server import exit_with_parent\n"
        "threading.Thread(target=exit_with_parent, args=[types.SimpleNamespace(), 0.1], daemon=True).start()\n"
        "threading.Event().wait()"
    )
    assert subprocess.run([sys.executable, "-c", code], input=b"", timeout=30).returncode == 1
