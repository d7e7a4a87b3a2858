import json
import shutil

import numpy as np
import pytest
from nights import Team, topic_text
from scipy.stats import ortho_group


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Two promoted versions, then one that is held back."""
    team = Team(tmp_path_factory.mktemp("history"))
    for seed, lines in enumerate((600, 700, 300)):
        team.add("a.txt", topic_text(seed, lines))
        team.run(gates={"max_token_drop": 0.1}, evaluation={"files": team.pairs_file()})
    return team


@pytest.fixture
def out(history, tmp_path):
    return shutil.copytree(history.out, tmp_path / "out")


def test_versions_lists_what_became_of_each(wv, out):
    listed = json.loads(wv("versions", out, "--json").out)["sgns"]
    states = [(one["version"], one["tokens"], one["promoted"], bool(one["held_back_for"])) for one in listed]
    assert states == [("v0001", 6000, False, False), ("v0002", 7000, True, False), ("v0003", 3000, False, True)]
    lines = wv("versions", out / "models/sgns").out.splitlines()
    assert lines[2].endswith("promoted")
    assert "held back: tokens fell by 57.1%" in lines[3]


@pytest.mark.parametrize("version", ["v0001", "v0003"])
def test_promote_moves_latest_either_way(wv, out, version):
    assert wv("promote", f"{out}/models/sgns/{version}/").status == 0
    assert (out / "models/sgns/LATEST").read_text() == f"{version}\n"


def test_promote_mends_a_broken_pointer(wv, out):
    shutil.rmtree(out / "models/sgns/v0002")
    assert "LATEST names 'v0002'" in wv("verify", out).out
    assert "v0001" in wv("versions", out).out
    assert wv("promote", out / "models/sgns/v0001").status == 0
    assert wv("verify", out).status == 0


@pytest.mark.parametrize("name", ["sgns/v0009", "sgns"])
def test_promote_names_the_versions_there_are(wv, out, name):
    done = wv("promote", out / "models" / name)
    assert done.status == 2
    assert "v0001, v0002, v0003" in done.err


@pytest.mark.parametrize(
    ("file", "damage", "said"),
    [
        ("vectors.npy", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "vectors.npy does not match"),
        ("state/context.npy", lambda data: data[:100], "context.npy has 100 bytes"),
        ("vectors.parquet", None, "vectors.parquet is missing"),
        ("manifest.json", lambda data: data[:50], "manifest.json is damaged"),
        ("manifest.json", None, "manifest.json is missing"),
    ],
)
def test_a_damaged_version_is_found_and_cannot_be_promoted(wv, out, file, damage, said):
    path = out / "models/sgns/v0001" / file
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    done = wv("verify", out, "--json")
    assert (done.status, [one["intact"] for one in json.loads(done.out)]) == (1, [False, True, True])
    assert said in done.out
    assert wv("promote", out / "models/sgns/v0001").status == 2
    assert wv("verify", out / "models/sgns/v0002").status == 0


def test_prune_has_a_dry_run(wv, out):
    assert "Would free" in wv("prune", out, "--keep", "1", "--dry-run").out
    assert (out / "models/sgns/v0001").exists()
    removed = json.loads(wv("prune", out, "--keep", "1", "--json").out)["removed"]
    assert [one["path"] for one in removed if one["kind"] == "version"] == [str(out / "models/sgns/v0001")]
    assert not (out / "models/sgns/v0001").exists()
    assert wv("prune", out).out == "Freed 0B.\n"


@pytest.mark.parametrize("command", ["versions", "verify", "prune", "promote"])
def test_a_wrong_path_is_refused(wv, tmp_path, command):
    done = wv(command, tmp_path / "nowhere")
    assert (done.status, done.out) == (2, "")
    assert not (tmp_path / "nowhere").exists()


def write_vectors(file, words, matrix):
    file.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, matrix, strict=True)))
    return file


@pytest.mark.parametrize("new_dim", [12, 20])
def test_diff_sees_through_a_rotation_and_finds_the_word_that_moved(wv, tmp_path, new_dim):
    random = np.random.default_rng(0)
    words, matrix = [f"w{n}" for n in range(400)], random.normal(size=(400, 12))
    old = write_vectors(tmp_path / "1990.txt", ["fax", *words], np.vstack([random.normal(size=12), matrix]))
    matrix[7] = -matrix[7]
    turned = np.vstack([matrix, random.normal(size=(2, 12))]) @ ortho_group.rvs(new_dim, random_state=0)[:12]
    new = write_vectors(tmp_path / "2020.txt", [*words, "app", "blog"], turned)

    changes = json.loads(wv("diff", old, new, "--json").out)
    assert changes["shared"] == 400
    assert changes["gained"] == {"count": 2, "words": ["app", "blog"]}
    assert changes["lost"] == {"count": 1, "words": ["fax"]}
    assert [(band["ranks"], band["shared"]) for band in changes["bands"]] == [([1, 100], 100), ([101, 402], 300)]
    assert [band["cosine"] for band in changes["bands"]] == pytest.approx([0.98, 1], abs=1e-4)
    assert 0.97 < changes["bands"][0]["neighbor_overlap"] <= 0.99
    assert (changes["moved"][0]["word"], changes["moved"][0]["cosine"]) == ("w7", pytest.approx(-1, abs=1e-4))
    assert changes["moved"][1]["cosine"] > 0.999


def test_diff_gives_score_changes(wv, history):
    old, new = history.version(1), history.version(3)
    scores = [json.loads(wv("eval", one, history.pairs_file(), "--json").out)["pairs"]["score"] for one in (old, new)]
    expected = {"pairs": {"old": scores[0], "new": scores[1], "change": scores[1] - scores[0]}}
    assert json.loads(wv("diff", old, new, "--json").out)["scores"] == expected
    text = wv("diff", old, new, "--eval", history.pairs_file()).out
    assert all(heading in text for heading in ("gained: 0", "neighbour overlap", "pairs", "moved most"))


def test_diff_of_models_with_no_word_in_common_says_so(wv, history, tmp_path):
    done = wv("diff", history.version(1), write_vectors(tmp_path / "other.txt", ["x", "y"], np.eye(2, 3)), "--json")
    assert "share only 0 words" in done.err
    assert (json.loads(done.out)["lost"]["count"], json.loads(done.out)["bands"]) == (96, [])
