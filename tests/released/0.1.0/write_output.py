"""How output.tar.gz was made. It runs with wvcore 0.1.0 (commit 6c20dd0) only:  python write_output.py NEW_FOLDER

The input is served from memory under a fixed time, so that a later release can be given the very same files.
"""

import json
import sys
import tarfile
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import fsspec
import numpy as np
from jobs.run import Run
from wvcore.runner import LocalRunner
from wvcore.settings.loading import run_settings

import wvcore
from pipelines.cli import execute
from wvcore.training.checkpoints import Checkpoints

TOPICS = [
    "king queen man woman prince crown",
    "cat dog horse tiger mouse naïve",
    "ice steam water solid gas fashion",
    "raw sentence word text page don't",
    "red green blue black white 3.14",
]
SMALL = "dim = 8\nepochs = 2\n"
FIRST = '[corpus]\ninput = "memory://released/first.txt"\n'
GROWN = '[corpus]\ninput = ["memory://released/first.txt", "memory://released/second.txt"]\n'
NIGHTLY = (
    f'[phrases]\npasses = 2\n[models.nightly]\nkind = "sgns"\n{SMALL}init_from = "OUT/models/nightly"\nreplay = 0.5\n'
)
RUNS = {
    "five": f"{FIRST}[models.sgns]\n{SMALL}[models.cbow]\n{SMALL}[models.glove]\n{SMALL}[models.svd]\ndim = 8\n"
    f"[models.fasttext]\n{SMALL}buckets = 500\n"
    '[evaluation]\nfiles = "memory://released/pairs.txt"\nholdout = 0.05\n'
    '[[exports]]\nformat = "glove"\nmodels = "glove"\n[[neighbors]]\nk = 2\nmodels = "svd"\n',
    "first night": FIRST + NIGHTLY,
    "second night": GROWN + NIGHTLY,
    "bpe": f'{FIRST}[bpe]\nvocab_size = 110\n[models.bpe]\nkind = "cbow"\n{SMALL}',
    "selected": f'{FIRST}deduplicate = "lines"\ndrop_words = ["the"]\nweight = 1.5\n[models.selected]\nkind = "sgns"\n'
    f'{SMALL}loss = "hierarchical"\n',
    "events": '[corpus]\ninput = "memory://released/events.csv"\ntext_field = "item"\ngroup_by = "user"\n'
    f'order_by = "at"\nwhere.at = {{ min = 1 }}\n[models.events]\nkind = "sgns"\n{SMALL}distributed = true\n',
    "held back": f"seed = 2\n{FIRST}[models.cbow]\n{SMALL}[gates]\nmin_cosine = 1.0\n",
    "killed": f'checkpoint_seconds = 0\n{FIRST}[models.killed]\nkind = "glove"\n{SMALL}',
}


def lines(seed, count):
    random = np.random.default_rng(seed)
    for number in range(count):
        words = random.choice(TOPICS[random.integers(len(TOPICS))].split(), 8)
        yield " ".join(["The", *words, *["New York Times"] * (number % 10 == 0)]) + "\n"


def inputs():
    events = [f"u{n},{word},{at}\n" for n, line in enumerate(lines(2, 200)) for at, word in enumerate(line.split())]
    return {
        "first.txt": "".join(lines(0, 600)),
        "second.txt": "".join(lines(1, 100)),
        "events.csv": "user,item,at\n" + "".join(events),
        "pairs.txt": "king queen 9\ncat dog 8\nking ice 1\nred dog 2\nwater steam 7\n",
        "theirs.txt": "".join(
            f"{w} {' '.join(str(len(w) % k - 1.5) for k in range(2, 10))}\n" for w in TOPICS[0].split()
        ),
    }


class InProcess(LocalRunner):
    def require_shared(self, *places):
        pass


def answers(version):
    vectors = wvcore.load(version)
    return {
        "words": vectors.words,
        "matrix": vectors.matrix.tolist(),
        "neighbors": vectors.neighbors("king", k=3),
        "embedded": vectors.embed(["The King of New York Times", "kingdom woman"]).tolist(),
    }


def main(folder):
    out, store = folder / "out", fsspec.filesystem("memory")
    (folder / "input").mkdir(parents=True)
    for name, text in inputs().items():
        (folder / "input" / name).write_text(text)
        store.pipe(f"/released/{name}", text.encode())
        store.store[f"/released/{name}"].created = datetime(2027, 1, 1, tzinfo=UTC)

    def run(name):
        table = tomllib.loads(RUNS[name].replace("OUT", str(out))) | {"out": str(out), "threads": 1}
        return Run(run_settings(table), InProcess()).complete()

    for name in list(RUNS)[:-1]:
        run(name)
    execute(["import", "memory://released/theirs.txt", "--out", str(out)])
    execute(["promote", str(out / "models/nightly/v0002")])

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save, Checkpoints.save = Checkpoints.save, save_and_die
    try:
        run("killed")
    except KeyboardInterrupt:
        versions = {f"{one.parent.name}/{one.name}": answers(one) for one in sorted(out.glob("models/*/v0*"))}
    (folder / "expected.json").write_text(json.dumps({"runs": RUNS, "versions": versions}))
    with tarfile.open(Path(__file__).with_name("output.tar.gz"), "w:gz") as archive:
        for name in ("input", "out", "expected.json"):
            archive.add(folder / name, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
