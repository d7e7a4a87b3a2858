"""An output folder that wvcore 0.1.0 wrote stays usable, whole. 0.1.0/write_output.py says what it holds."""

import json
import tarfile
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import fsspec
import numpy as np
import pytest
from nights import manifest, reused

import wvcore
from wvcore.core import LocalRunner
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings

ARCHIVE = Path(__file__).with_name("0.1.0") / "output.tar.gz"
with tarfile.open(ARCHIVE) as _archive:
    EXPECTED = json.load(_archive.extractfile("expected.json"))
FINISHED_RUNS = ["five", "second night", "bpe", "selected", "events"]


@pytest.fixture
def out(tmp_path):
    """The folder, with its input served under the names and times that it had."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    store = fsspec.filesystem("memory")
    for file in (tmp_path / "input").iterdir():
        store.pipe(f"/released/{file.name}", file.read_bytes())
        store.store[f"/released/{file.name}"].created = datetime(2027, 1, 1, tzinfo=UTC)
    yield tmp_path / "out"
    store.rm("/released", recursive=True)


def run_file(name, out):
    return tomllib.loads(EXPECTED["runs"][name].replace("OUT", str(out)))


def run(name, out, **changes):
    table = run_file(name, out)
    return Run(run_settings(table | {"out": str(out), "threads": 1} | changes), LocalRunner()).complete()


def cosines(first, second, words):
    a, b = (np.array([vectors[word] for word in words]) for vectors in (first, second))
    return np.vecdot(a, b) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_it_verifies_and_lists_its_history(wv, out):
    checked = wv("verify", out, "--json")
    assert checked.status == 0
    assert [one["intact"] for one in json.loads(checked.out)] == [True] * len(EXPECTED["versions"])
    promoted, held = json.loads(wv("versions", out, "--json").out)["cbow"]
    assert promoted["promoted"] and set(promoted["scores"]) == {"pairs", "holdout_auc", "holdout_hit_rate"}
    assert not held["promoted"] and "gates.min_cosine" in held["held_back_for"][0]


@pytest.mark.parametrize("version", EXPECTED["versions"])
def test_each_version_gives_the_same_numbers(out, version):
    vectors, expected = wvcore.load(out / "models" / version), EXPECTED["versions"][version]
    assert vectors.words == expected["words"]
    assert vectors.matrix.tolist() == expected["matrix"]
    assert dict(vectors.neighbors("king", k=3)) == pytest.approx(dict(expected["neighbors"]), abs=1e-5)
    embedded = vectors.embed(["The King of New York Times", "kingdom woman"])
    np.testing.assert_allclose(embedded, expected["embedded"], atol=1e-5)


@pytest.mark.parametrize("model", ["sgns", "glove", "svd"])
def test_its_counts_can_be_inspected(wv, out, model):
    done = wv("inspect", out / "models" / model, "york", "--json")
    assert {cell["context"] for cell in json.loads(done.out)["contexts"]["york"]["by_weight"][:2]} == {"new", "times"}


@pytest.mark.parametrize("name", FINISHED_RUNS)
def test_an_upgrade_redoes_only_what_the_changelog_says(out, name):
    """So no other key has changed. After raising an algorithm version on purpose, expect that stage here."""
    summary = run(name, out)
    redone = {stage for stage, was_reused in reused(summary).items() if not was_reused}
    assert {stage.partition(":")[0] for stage in redone} - {"evaluate"} == {"sampling", "train", "publish"}
    assert "train:svd" not in redone and summary.exit_status == 0


def test_a_schedule_that_meets_new_defaults_retrains_and_only_that_night_passes_uncompared(out, wv):
    gates = {"min_cosine": 0.999, "min_neighbor_overlap": 0.99}
    outcome = run("second night", out, gates=gates).outcomes["nightly"]
    assert outcome.promoted and manifest(outcome.version)["training"]["method"] == "retrain"
    assert run("second night", out, gates=gates, seed=9).exit_status == 3
    assert wv("promote", out / "models/nightly/v0002").status == 0
    assert "gates.min_cosine" in run("second night", out, gates=gates, seed=10).outcomes["nightly"].held_back_for[-1]


def test_words_that_are_kept_from_it_stand_beside_vectors_of_their_own_form(out):
    models = run_file("second night", out)["models"]
    models["nightly"]["keep_vocabulary"] = True
    made = manifest(run("second night", out, models=models).outcomes["nightly"].version)
    assert (made["training"]["method"], made["settings"]["vectors"]) == ("retrain", "centered")


@pytest.mark.parametrize("name", ["five", "first night", "bpe", "selected", "events"])
def test_the_settings_in_the_changelog_give_the_released_vectors(out, tmp_path, name):
    models = run_file(name, tmp_path / "fresh")["models"]
    for model, table in models.items():
        then = manifest(out / "models" / model / "v0001")["settings"]
        if then["kind"] == "glove":
            table |= {"chance_weight": 0, "epochs": then["epochs"]}
        elif then["kind"] != "svd":
            table |= {key: then[key] for key in ("sample", "learning_rate", "vectors")}
            table |= {"near_weight": 0, "noise_power": 0.5, "weight_decay": 6}
    for model, outcome in run(name, tmp_path / "fresh", models=models).outcomes.items():
        released = out / "models" / model / "v0001"
        ours, theirs = wvcore.load(str(outcome.version)), wvcore.load(released)
        assert ours.words == theirs.words
        # Processors round differently, and may flip a singular vector. Inner products hide both.
        np.testing.assert_allclose(ours.matrix @ ours.matrix.T, theirs.matrix @ theirs.matrix.T, rtol=0.01, atol=0.002)


def test_a_killed_run_is_finished(out):
    assert run("killed", out).outcomes["killed"].promoted


def test_new_versions_are_aligned_to_it(out):
    models = run_file("five", out)["models"]
    models["glove"]["chance_weight"] = 0  # two epochs are too few for the two losses to arrive at like vectors
    for model, outcome in run("five", out, seed=7, models=models).outcomes.items():
        old, new = wvcore.load(out / "models" / model / "v0001"), wvcore.load(str(outcome.version))
        assert outcome.promoted and manifest(outcome.version)["alignment"]["aligned"]
        assert cosines(old, new, old.words).mean() > 0.75, model


@pytest.mark.parametrize("model", ["sgns", "cbow", "fasttext", "glove", "svd", "nightly", "bpe", "imported"])
def test_training_goes_on_from_it(out, model):
    old, lines = wvcore.load(out / "models" / model), (out.parent / "input/first.txt").read_text().splitlines()
    kind = model if model in ("cbow", "fasttext", "glove") else "sgns"
    settings = {"dim": 8, "epochs": 1, "learning_rate": 1e-3} | ({"buckets": 500} if kind == "fasttext" else {})
    new = wvcore.train([*lines, *["brand new words"] * 9], kind, init_from=out / "models" / model, **settings)
    shared = [word for word in old.words if word in new.words]
    assert len(shared) == len(old) < len(new)
    assert cosines(old, new, shared).mean() > 0.7
    assert new.model.text.bpe == old.model.text.bpe and ("new_york_times" in new.words) == (model == "nightly")


def test_a_schedule_goes_on_from_it_and_tokenizes_only_the_new_file(out):
    fsspec.filesystem("memory").pipe("/released/third.txt", b"king queen man woman\n" * 50)
    files = [f"memory://released/{name}.txt" for name in ("first", "second", "third")]
    outcome = run("second night", out, corpus={"input": files}).outcomes["nightly"]
    made = manifest(outcome.version)
    assert (outcome.promoted, made["made_from"], made["corpus"]["packs_reused"]) == (True, ["v0002"], 2)


def test_pruning_keeps_what_its_runs_use(wv, out):
    assert wv("prune", out, "--keep", "1").status == 0
    gone = [version for version in EXPECTED["versions"] if not (out / "models" / version).exists()]
    assert gone == ["nightly/v0001"] and not list((out / "training").iterdir())
    assert wv("verify", out).status == 0
    redone = {stage for name in FINISHED_RUNS for stage, was_reused in reused(run(name, out)).items() if not was_reused}
    assert {stage.partition(":")[0] for stage in redone} == {"sampling", "train", "evaluate", "publish"}


def test_shuffled_text_is_held_back_on_the_first_night_after_an_upgrade(out):
    store = fsspec.filesystem("memory")
    words = np.random.default_rng(0).permutation(store.cat("/released/first.txt").decode().split())
    store.pipe("/released/first.txt", "\n".join(map(" ".join, np.array_split(words, len(words) // 8))).encode())
    assert "gates.max_association_drop" in run("selected", out).outcomes["selected"].held_back_for[0]
