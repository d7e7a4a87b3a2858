"""Training at the usual settings for comparing these tools."""

from collections.abc import Iterator
from contextlib import suppress

from benchmarks.table.bench import Bench, Row
from benchmarks.table.corpora import NAMES
from benchmarks.table.processes import Crashed

_WINDOWS = {"dim": 100, "window": 5, "negatives": 5, "sample": 1e-4, "epochs": 5, "learning_rate": 0.05}
USUAL = {
    "sgns": _WINDOWS | {"kind": "sgns", "learning_rate": 0.025},
    "cbow": _WINDOWS | {"kind": "cbow"},
    "fasttext": _WINDOWS | {"kind": "fasttext", "epochs": 2},
    "glove": {"kind": "glove", "dim": 100, "window": 10, "x_max": 10, "epochs": 2, "learning_rate": 0.05},
}
# Settings that the peers lack. The loss is theirs, except for weight decay.
_TEXTBOOK = {"noise_power": 0.75, "near_weight": 0, "weight_decay": 6, "vectors": "centered"}
AS_PEERS = {
    "sgns": _TEXTBOOK,
    "cbow": _TEXTBOOK | {"vectors": "sum"},
    "fasttext": _TEXTBOOK | {"noise_power": 0.5, "architecture": "skipgram"},
    "glove": {"decay": False, "chance_weight": 0},
}
_FASTEST_FIRST = {
    "sgns": ["pWord2Vec", "gensim"],
    "cbow": ["gensim"],
    "fasttext": ["ft-mod", "fastText"],
    "glove": ["Stanford"],
}
_SETTINGS = [{"dim": 50}, {"dim": 300}, {"window": 2}, {"window": 15}, {"negatives": 15}]
_CORPORA = ["triples", "line", "few", "many", "german"]
_EPOCHS_ACROSS_SETTINGS = {"sgns": 3, "cbow": 3, "fasttext": 1, "glove": 1}


def ours_at(bench: Bench, interface: str, corpus: str, model: dict) -> dict:
    return bench.ours(interface, corpus, model | AS_PEERS[model["kind"]])


def _peers(bench: Bench, kind: str) -> list[str]:
    return [name for name in _FASTEST_FIRST[kind] if name in bench.peers]


def _suited(model: dict, peer: str) -> dict:
    """ft-mod writes past its buffers unless dim is a multiple of 16."""
    return model | {"dim": round(model["dim"] / 16) * 16} if peer == "ft-mod" else model


def _title(model: dict, corpus: str) -> str:
    usual = USUAL[model["kind"]] | {"epochs": None}
    changed = [f"{key} {value}" for key, value in model.items() if usual.get(key) != value]
    return ", ".join([f"`{model['kind']}`", NAMES[corpus], *changed])


def _fastest(bench: Bench, corpus: str, model: dict) -> tuple[str, dict, dict]:
    """(the fastest peer that does not crash, the settings that it ran, its result)."""
    for peer in _peers(bench, model["kind"]):
        with suppress(Crashed):
            return peer, _suited(model, peer), bench.peer(peer, corpus, _suited(model, peer))
    raise SystemExit(f"Every peer crashed on {_title(model, corpus)}.")


def _whole(bench: Bench, interface: str, corpus: str, model: dict, peer: str, theirs: dict) -> Row:
    seconds = ours_at(bench, interface, corpus, model)["seconds"]
    return Row(f"{_title(model, corpus)}: {interface}", seconds, peer, theirs["seconds"], theirs.get("remark", ""))


def _scored(bench: Bench, model: dict, peer: str) -> Row:
    theirs = bench.peer(peer, "base", model)
    interface, part = ("training", "training") if "training" in theirs else ("Python", "seconds")
    mine = ours_at(bench, interface, "base", model)
    job = f"**{_title(model, 'base')}: {'training alone' if part == 'training' else interface}**"
    return Row(job, mine[part], peer, theirs[part], bench.scores(mine, theirs))


def alone(bench: Bench) -> Iterator[Row]:
    """Training alone where the peer's can be told apart, and otherwise the whole process on both sides."""
    cases = [(model, peer) for kind, model in USUAL.items() for peer in _peers(bench, kind)]
    for usual, peer in [*cases, (USUAL["sgns"] | {"loss": "hierarchical", "epochs": 1}, "gensim")]:
        with suppress(Crashed):
            yield _scored(bench, _suited(usual, peer), peer)


def across_settings(bench: Bench) -> Iterator[Row]:
    for kind, usual in USUAL.items():
        cases = [("short", changed) for changed in _SETTINGS if changed.keys() <= usual.keys()]
        cases += [(corpus, {}) for corpus in _CORPORA if corpus != "german" or bench.options.german]
        for corpus, changed in cases if _peers(bench, kind) else []:
            peer, model, theirs = _fastest(bench, corpus, usual | {"epochs": _EPOCHS_ACROSS_SETTINGS[kind]} | changed)
            yield _whole(bench, "Python", corpus, model, peer, theirs)


def across_interfaces(bench: Bench) -> Iterator[Row]:
    """From the text file to saved vectors, start-up included."""
    for kind, usual in USUAL.items():
        for corpus in ("small", "base") if _peers(bench, kind) else []:
            peer, model, theirs = _fastest(bench, corpus, usual)
            # Starting Spark is all of a small run through the other interfaces, whatever the model.
            started = ["wv run", "flow", "spark-submit"] if corpus == "base" or kind == "sgns" else []
            # `alone` has the row for Python where it timed whole processes.
            for interface in started + ["Python"] * (corpus == "small" or "training" in theirs):
                yield _whole(bench, interface, corpus, model, peer, theirs)
