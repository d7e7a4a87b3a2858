"""Kill runs at random moments, and check that no version is harmed and that the same command then finishes.

Each trial starts from an output folder that holds one night's versions of every model, with a new file to learn.
The rerun must end with the same bytes as an unbroken run. Most victims run their tasks in their own process, which
starts in a moment; `--on-spark` of them are the whole `wv run`, with Spark and a Prefect server.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from pipelines.flows.orchestrator import own_server, prepare_environment
from wvcore.artifacts.verification import verify
from wvcore.core import LocalRunner, Location
from wvcore.release.pruning import prune

MODELS = ["sgns", "cbow", "fasttext", "glove", "svd"]
RUN_FILE = """
threads = 1
checkpoint_seconds = 0
exports = [{ format = "word2vec-binary" }]
neighbors = [{ k = 3 }]
corpus.input = "../data"
evaluation.holdout = 0.05
"""
STAGE_ENDED = re.compile(r"(\S+): (?:done in|reused)")
# Victims are forked from a process that has already paid for these imports.
FORKING = multiprocessing.get_context("forkserver")
FORKING.set_forkserver_preload(
    [
        "wvcore.run.execution",
        "pandas",
        "wvcore.vectors.report",
        "wvcore.models.word2vec.fitting",
        "wvcore.vectors.exchange.exporting",
    ]
)


def require(condition: object, failure: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {failure}")


def run_without_spark(folder: Path, largest_file: int | None, log: "multiprocessing.connection.Connection") -> None:
    from pipelines.console import complain, show_logs
    from wvcore.core import WvError
    from wvcore.run.execution import Run
    from wvcore.run.run_file import load_settings

    os.dup2(log.fileno(), 2)
    os.chdir(folder)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    show_logs()
    try:
        sys.exit(Run(load_settings("../run.toml"), LocalRunner()).complete().exit_status)
    except WvError as error:
        complain(str(error))
        sys.exit(error.exit_status)


class Victim:
    """A run in `folder`, whose log is read as it is written."""

    def __init__(self, folder: Path, on_spark: bool = False, largest_file: int | None = None) -> None:
        self.log: list[str] = []
        if on_spark:
            command = [Path(sys.executable).with_name("wv"), "run", "../run.toml"]
            started = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            )
            self._lines, self._wait, pid = started.stderr, started.wait, started.pid
        else:
            reader, writer = FORKING.Pipe(duplex=False)
            forked = FORKING.Process(target=run_without_spark, args=(folder, largest_file, writer))
            forked.start()
            writer.close()
            self._lines, pid = os.fdopen(os.dup(reader.fileno())), forked.pid
            self._wait = lambda: forked.join() or forked.exitcode
        self.process = psutil.Process(pid)

    def stages(self) -> Iterator[str]:
        """The name of each stage, as it ends."""
        for line in self._lines:
            self.log.append(line)
            if ended := STAGE_ENDED.match(line):
                yield ended[1]

    def finish(self) -> int:
        list(self.stages())
        self._lines.close()
        return self._wait()


def write_text(file: Path, seed: int) -> None:
    chance = random.Random(seed)
    topics = [chance.randrange(30) for _ in range(3000)]
    file.write_text("".join(" ".join(f"t{t}w{chance.randrange(10)}" for _ in range(12)) + "\n" for t in topics))


def promoted_files(folder: Path) -> dict[str, dict]:
    """The checksums of each promoted version's files, but for the report, which shows timings."""
    versions = [model / (model / "LATEST").read_text().strip() for model in (folder / "out/models").iterdir()]
    return {
        v.parent.name: json.loads((v / "manifest.json").read_text())["files"] | {"report.html": 0} for v in versions
    }


class Trials:
    def __init__(self, scratch: Path, models: list[str], seed: int) -> None:
        self.scratch, self.chance, self.tally = scratch, random.Random(seed), Counter[str]()
        self.struck = Counter[str]()
        (scratch / "data").mkdir()
        (scratch / "base").mkdir()
        (scratch / "run.toml").write_text(RUN_FILE + "".join(f"models.{name}.dim = 24\n" for name in models))
        write_text(scratch / "data/first.txt", 1)
        first = Victim(scratch / "base")
        require(first.finish() == 0, f"the first night's run: {first.log[-5:]}")
        write_text(scratch / "data/second.txt", 2)
        self.before = promoted_files(scratch / "base")

        unbroken, self.seconds, last = Victim(self.fresh()), {}, time.monotonic()
        for stage in unbroken.stages():
            # By place, since models may share a stage's name.
            self.seconds[len(self.seconds)], last = (stage, time.monotonic() - last), time.monotonic()
        require(unbroken.finish() == 0, f"the unbroken run: {unbroken.log[-5:]}")
        self.seconds[len(self.seconds)] = ("promotion", (time.monotonic() - last) / 2)
        self.after = promoted_files(scratch / "trial")
        self._deck: list[int] = []

    def fresh(self) -> Path:
        shutil.rmtree(self.scratch / "trial", ignore_errors=True)
        return shutil.copytree(self.scratch / "base", self.scratch / "trial")

    def check_and_rerun(self, folder: Path, what: str, on_spark: bool = False) -> None:
        def require_intact() -> None:
            damage = [(str(version), faults) for version, faults in verify(Location.of(folder / "out")) if faults]
            require(not damage, f"after {what}: {damage}")

        require_intact()
        for name, files in promoted_files(folder).items():
            require(files in (self.before[name], self.after[name]), f"after {what}, {name} is neither night's model")
        rerun = Victim(folder, on_spark)
        require(rerun.finish() == 0, f"the rerun after {what}: {rerun.log[-5:]}")
        require_intact()
        require(promoted_files(folder) == self.after, f"the rerun after {what} gave other bytes than an unbroken run")
        require(len(list(folder.glob("out/models/*/v*"))) == 2 * len(self.after), f"{what} made an extra version")
        require(not prune(Location.of(folder / "out"), 1).spared, f"pruning could not clear what {what} left")
        self.tally["reruns that went on from a checkpoint"] += any("from a checkpoint" in line for line in rerun.log)

    def kill(self, how: signal.Signals, on_spark: bool) -> None:
        """Stages are dealt from a shuffled deck, so that short ones are struck as often as long ones."""
        while True:
            self._deck = self._deck or self.chance.sample(list(self.seconds), len(self.seconds))
            place = self._deck.pop()
            folder, seconds = self.fresh(), self.seconds[place][1]
            victim = Victim(folder, on_spark)
            for _ in zip(range(place), victim.stages(), strict=False):
                pass
            time.sleep(self.chance.random() * (seconds + (8 if on_spark and place == 0 else 0)))
            family = []
            with suppress(psutil.NoSuchProcess):
                family = victim.process.children(recursive=True)
                victim.process.send_signal(how)
            sent = time.monotonic()
            # A run that ended before the signal is no trial.
            if victim.finish() != 0:
                break
        ended = sum(bool(STAGE_ENDED.match(line)) for line in victim.log)
        what = f"{how.name} in {self.seconds[ended][0]}" + " on Spark" * on_spark
        print(f"{what}: ended in {time.monotonic() - sent:.1f} s", flush=True)
        left = [one for one in psutil.wait_procs(family, timeout=30)[1] if one.status() != psutil.STATUS_ZOMBIE]
        require(not left, f"{what} left processes behind: {left}")
        self.check_and_rerun(folder, what, on_spark)
        self.struck[self.seconds[ended][0]] += 1
        self.tally[how.name + " on Spark" * on_spark] += 1

    def lose(self, name: str, is_it: Callable[[psutil.Process], bool]) -> None:
        """Kill one of Spark's processes between two of its stages. The run itself must finish."""
        folder = self.fresh()
        victim = Victim(folder, on_spark=True)
        next(victim.stages())
        lost = [one for one in victim.process.children(recursive=True) if is_it(one)]
        require(lost, f"found no {name} to kill")
        for process in lost:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        require(victim.finish() == 0, f"the run that lost {name}: {victim.log[-5:]}")
        self.check_and_rerun(folder, f"losing {name}")
        self.tally[f"runs that outlived {name}"] += 1

    def fill_disk(self, disk: Path | None) -> None:
        """On `disk`, a small file system that this may fill. Without one, a limit on file size stands in."""
        with ExitStack() as stack:
            folder, share = self.fresh(), self.chance.random()
            if disk:
                own = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=disk)))
                (folder / "out").symlink_to(shutil.move(folder / "out", own / "out"))
                needed = sum(file.stat().st_size for file in own.rglob("*"))
                with open(own / "ballast", "wb") as ballast:
                    os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(own).free - int(share * needed))
            largest = max(file["bytes"] for files in self.after.values() for file in files.values() if file)
            victim = Victim(folder, largest_file=None if disk else 1 + int(share * largest))
            status = victim.finish()
            require(status == 1 and "The disk is full" in victim.log[-1], f"on a full disk: {victim.log[-5:]}")
            print(f"full disk after {sum(bool(STAGE_ENDED.match(line)) for line in victim.log)} stages", flush=True)
            if disk:
                (own / "ballast").unlink()
            self.check_and_rerun(folder, "a full disk")
        self.tally["full disks" if disk else "file size limits"] += 1


@contextmanager
def prefect_server(scratch: Path) -> Iterator[None]:
    os.environ["PREFECT_HOME"] = str(scratch / "prefect")
    prepare_environment()
    with own_server() as address:
        os.environ["PREFECT_API_URL"] = address
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--on-spark", type=int, default=4, help="how many of the kills strike a whole `wv run`")
    parser.add_argument("--lose-spark", action="store_true", help="also kill Spark's workers, and its JVM, under a run")
    parser.add_argument("--full-disks", type=int, default=5)
    parser.add_argument("--disk", type=Path, help="an empty file system of about 32 MB to fill, such as a tmpfs")
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wvcore-faults-") as scratch, ExitStack() as stack:
        trials = Trials(Path(scratch), options.models, options.seed)
        if options.on_spark or options.lose_spark:
            stack.enter_context(prefect_server(Path(scratch)))
        for number in range(options.kills):
            trials.kill(signal.SIGTERM if number % 3 == 1 else signal.SIGKILL, number < options.on_spark)
        if options.lose_spark:
            trials.lose("Spark's workers", lambda process: "pyspark.daemon" in process.cmdline())
            trials.lose("the JVM", lambda process: process.name() == "java")
        for _ in range(options.full_disks):
            trials.fill_disk(options.disk)
    print("struck in:", dict(trials.struck))
    print(dict(trials.tally))
    print("Every published version was intact, and every rerun finished with the bytes of an unbroken run.")


if __name__ == "__main__":
    main()
