"""A team's working folder: a small corpus of planted topics, and runs on it in this process."""

import json
from pathlib import Path

import numpy as np

from wvcore.core import LocalRunner
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings

TOPICS, WORDS_A_TOPIC = 12, 8


def topic_text(seed, lines=600, topics=range(TOPICS), prefix="t"):
    """Each line draws its words from one topic; word j of topic i is named like t3w5."""
    random = np.random.default_rng(seed)
    chosen = random.choice(list(topics), lines)
    return "".join(" ".join(f"{prefix}{i}w{j}" for j in random.integers(0, WORDS_A_TOPIC, 10)) + "\n" for i in chosen)


def shuffled(text):
    """The same tokens, with no topics left."""
    words = np.random.default_rng(0).permutation(text.split()).reshape(-1, 10)
    return "".join(" ".join(line) + "\n" for line in words)


def manifest(version):
    return json.loads((Path(str(version)) / "manifest.json").read_text())


def reused(summary):
    return {stage.name: stage.reused for stage in summary.stages}


class Team:
    def __init__(self, folder, out=None):
        self.folder, self.data, self.out = folder, folder / "data", out or folder / "out"
        self.data.mkdir(parents=True)
        self.add("a.txt", topic_text(0))

    def add(self, name, text):
        (self.data / name).write_text(text)

    def own_packages(self):
        """Gives the folder packages named as ours are. Returns an environment that puts them first."""
        for package in ("jobs", "pipelines"):
            (self.folder / package).mkdir()
            (self.folder / package / "__init__.py").write_text("raise SystemExit('the team\\'s code was imported')")
        return {"PYTHONPATH": str(self.folder)}

    def pairs_file(self):
        """Words of one topic are rated alike, and others not."""
        rows = [f"t{i}w0 t{(i + apart) % TOPICS}w1 {9 - 8 * apart}\n" for i in range(TOPICS) for apart in (0, 1)]
        (self.folder / "pairs.txt").write_text("".join(rows))
        return str(self.folder / "pairs.txt")

    def plan(self, sgns=None, **table):
        defaults = {"out": str(self.out), "threads": 1, "corpus": {"input": str(self.data)}}
        models = {"sgns": {"dim": 16, "sample": 0} | (sgns or {})}
        return Run(run_settings(defaults | {"models": models} | table), LocalRunner())

    def run(self, **table):
        return self.plan(**table).complete()

    def version(self, number, name="sgns"):
        return self.out / "models" / name / f"v{number:04d}"

    def latest(self, name="sgns"):
        return (self.out / "models" / name / "LATEST").read_text().strip()

    def versions(self, name="sgns"):
        return sorted(version.name for version in (self.out / "models" / name).glob("v*"))
