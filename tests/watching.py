"""A real `wv` process, watched from outside."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


class Watched:
    """Notes every process that the command starts and every address that any of them listens on."""

    def __init__(self, folder, *arguments, env=None, stderr=None):
        self._out, self._err = folder / "stdout.log", folder / "stderr.log"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [BIN / "wv", *arguments], cwd=folder, env=os.environ | (env or {}), stdout=out, stderr=stderr or err
            )
        self.family, self.names, self.listening = {psutil.Process(self.process.pid)}, set(), set()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._look()
        for member in self.survivors():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    def _look(self):
        for member in self.survivors():
            with suppress(psutil.Error):
                self.family.update(member.children())
                self.names.add(member.name())
                self.listening |= {one.laddr.ip for one in member.net_connections() if one.status == "LISTEN"}

    def survivors(self):
        alive = []
        for member in self.family:
            with suppress(psutil.NoSuchProcess):
                if member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                    alive.append(member)
        return alive

    def until(self, condition, patience=150):
        deadline = time.monotonic() + patience
        while True:
            ended = self.process.poll() is not None and not self.survivors()
            if condition():
                return
            assert not ended and time.monotonic() < deadline, self.err
            self._look()
            time.sleep(0.2)

    def finish(self, patience=150):
        """The exit status, once the command and all that it started have ended."""
        self.until(lambda: self.process.poll() is not None, patience)
        self.until(lambda: not self.survivors(), patience=20)
        return self.process.returncode
