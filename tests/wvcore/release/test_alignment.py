import numpy as np
import pytest
from nights import Team, manifest, reused, topic_text
from scipy.linalg import orthogonal_procrustes

import wvcore
from wvcore.core import UserError

OFF = {"enabled": False}


def unit_rows(version, words):
    vectors = wvcore.load(version)
    rows = np.array([vectors[word] for word in words])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def mean_cosine(first, second):
    words = wvcore.load(first).words
    return (unit_rows(first, words) * unit_rows(second, words)).sum(axis=1).mean()


def test_a_retrained_model_is_rotated_as_scipy_would_rotate_it(team):
    team.run()
    team.add("b.txt", topic_text(1))
    team.run(seed=2, alignment=OFF)
    summary = team.run(seed=2, alignment={"to": str(team.version(1))})
    assert reused(summary)["train:sgns"]

    first, plain, aligned = map(team.version, (1, 2, 3))
    words = wvcore.load(plain).words
    rotation, _ = orthogonal_procrustes(unit_rows(plain, words).astype(float), unit_rows(first, words).astype(float))
    np.testing.assert_allclose(wvcore.load(aligned).matrix, wvcore.load(plain).matrix @ rotation, atol=2e-3)
    assert mean_cosine(first, plain) < 0.5 < 0.9 < mean_cosine(first, aligned)
    assert manifest(aligned)["alignment"]["mean_cosine"] == pytest.approx(mean_cosine(first, aligned), abs=1e-5)
    assert (aligned / "state/context.npy").read_bytes() == (plain / "state/context.npy").read_bytes()


@pytest.mark.parametrize("kind", ["sgns", "cbow", "glove", "svd", "fasttext"])
def test_each_kind_is_aligned_to_the_promoted_version_by_default(team, kind):
    models = {kind: {"dim": 16}}
    team.run(models=models)
    team.add("b.txt", topic_text(1))
    team.run(models=models, seed=2)
    words = wvcore.load(team.version(1, kind)).words
    old, new = (unit_rows(team.version(number, kind), words).astype(float) for number in (1, 2))
    _, best_sum = orthogonal_procrustes(new, old)
    assert (old * new).sum() == pytest.approx(best_sum, rel=1e-5)
    assert all(reused(team.run(models=models, seed=2)).values())


def test_ngrams_turn_with_the_words(team):
    models = {"fasttext": {"dim": 16}}
    team.run(models=models)
    team.run(models=models, seed=2, alignment=OFF)
    team.run(models=models, seed=2, alignment={"to": str(team.version(1, "fasttext"))})
    plain, aligned = (wvcore.load(team.version(n, "fasttext")) for n in (2, 3))
    assert not np.allclose(plain["t3w1x"], aligned["t3w1x"], atol=1e-3)
    assert aligned.similarity("t3w1x", "t5w2") == pytest.approx(plain.similarity("t3w1x", "t5w2"), abs=1e-5)


def test_rotations_compose_when_a_model_is_published_again(team, tmp_path):
    other = Team(tmp_path / "other")
    other.run(seed=2)
    team.run()
    team.run(seed=3)
    team.run(seed=2)
    team.run(seed=2, alignment={"to": str(other.out / "models/sgns")})
    team.run(seed=2, alignment=OFF)
    trained = wvcore.load(other.version(1)).matrix
    for number in (3, 4):
        rotation = np.load(team.version(number) / "state/rotation.npy")
        np.testing.assert_allclose(trained @ rotation, wvcore.load(team.version(number)).matrix, atol=1e-4)
    np.testing.assert_allclose(wvcore.load(team.version(5)).matrix, trained, atol=1e-4)
    assert not (team.version(5) / "state/rotation.npy").exists()


def test_another_tools_file_can_be_the_reference(team, tmp_path):
    team.run()
    vectors, file = wvcore.load(team.version(1)), tmp_path / "theirs.txt"
    file.write_text("".join(f"{word} {' '.join(map(str, -vectors[word][::-1]))}\n" for word in vectors.words))
    team.run(alignment={"to": str(file)})
    np.testing.assert_allclose(wvcore.load(team.version(2)).matrix, -vectors.matrix[:, ::-1], atol=2e-3)


def test_a_model_may_follow_another_of_its_run_without_making_versions_for_ever(team):
    table = {"models": {"sgns": {"dim": 16}, "cbow": {"dim": 16}}, "alignment": {"to": f"{team.out}/models/sgns"}}
    team.run(**table)
    assert all(reused(team.run(**table)).values())


@pytest.mark.parametrize(
    ("change", "cause"), [("dim", "its dim is 16, not 8"), ("words", "they share only 0 words")], ids=["dim", "words"]
)
def test_what_cannot_be_aligned_is_promoted_with_a_warning(team, change, cause):
    team.run()
    if change == "words":
        team.add("a.txt", topic_text(0, prefix="x"))
    summary = team.run(sgns={"dim": 8 if change == "dim" else 16})
    assert (summary.exit_status, team.latest()) == (0, "v0002")
    assert manifest(team.version(2))["alignment"]["aligned"] is False
    assert cause in (team.version(2) / "report.html").read_text()


def test_a_missing_reference_is_refused_before_any_work(team):
    with pytest.raises(UserError, match=r"alignment\.to .* no model is there"):
        team.plan(alignment={"to": str(team.folder / "nowhere")})
    assert not team.out.exists()


def test_continued_training_stays_in_the_published_space(team):
    team.run()
    team.run(seed=2)
    team.add("b.txt", topic_text(1, lines=60, topics=range(13)) + topic_text(2, lines=20, topics=[12]))
    continued = {"init_from": f"{team.out}/models/sgns", "replay": 0.2}
    team.run(seed=2, sgns=continued)
    assert "t12w0" in wvcore.load(team.version(3))
    assert mean_cosine(team.version(2), team.version(3)) > 0.97
    assert all(reused(team.run(seed=2, sgns=continued)).values())
