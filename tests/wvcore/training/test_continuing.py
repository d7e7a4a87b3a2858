"""`init_from`: going on from a version or from another tool's file."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from planted import Planted

import wvcore
from wvcore.core import LocalRunner
from wvcore.run.plan import plan_run
from wvcore.run.run_file import run_settings

OLD, NEW = Planted(tokens=60_000), Planted(tokens=40_000, seed=1)


@pytest.fixture
def night(tmp_path):
    """Runs the plan on tmp_path/text. Returns the promoted vectors and the names of the stages that ran."""
    (tmp_path / "text").mkdir()
    OLD.write(tmp_path / "text/old.txt")

    def run(model, **sections):
        model = {"dim": 16, "init_from": str(tmp_path / "out/models/m")} | model
        table = {"out": str(tmp_path / "out"), "corpus": {"input": str(tmp_path / "text")}, "models": {"m": model}}
        plan = plan_run(run_settings(table | sections))
        ran = [stage.run(LocalRunner(2)) or stage.name for stage in plan.stages if not stage.done()]
        return wvcore.load(str(plan.publishing["m"].conclude().version)), ran

    return run


def cosines(first, second, words):
    a, b = (np.array([vectors[word] for word in words]) for vectors in (first, second))
    return np.vecdot(a, b) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
def test_new_words_are_learnt_and_old_ones_kept_without_any_old_data(kind, night, tmp_path):
    # Doubling the vocabulary moves its mean, and with it every centred vector.
    model = {"kind": kind, "replay": 0.0} | ({"vectors": "word"} if kind == "sgns" else {})
    first, _ = night(model)
    NEW.write(tmp_path / "text/new.txt")
    second, _ = night(model)
    assert set(second.words) == {*OLD.words, *NEW.words}
    assert cosines(first, second, OLD.words).mean() > 0.97
    assert OLD.precision(second.words, second.matrix) > 0.95
    assert NEW.precision(second.words, second.matrix) > 0.95
    first_rate, second_rate = (vectors.model.manifest["settings"]["learning_rate"] for vectors in (first, second))
    assert second_rate == pytest.approx(0.4 * first_rate)

    (tmp_path / "text/new.txt").unlink()
    assert set(night(model | {"epochs": 1})[0].words) == set(OLD.words)


def test_a_new_word_that_only_old_text_holds_is_trained(night, tmp_path):
    (tmp_path / "text/rare.txt").write_text(f"rare {OLD.words[0]}\n" * 4)
    night({"kind": "sgns", "replay": 0.0})
    NEW.write(tmp_path / "text/new.txt")
    vectors, _ = night({"kind": "sgns", "replay": 0.0}, vocab={"min_count": 2})
    assert abs(vectors["rare"]).max() > 2 / 16
    counts = vectors.model.manifest["training"]["continued"]
    assert counts == {"inherited_words": 200, "new_words": 201, "dropped_words": 0}


def test_adding_phrases_to_a_continued_model_retrains_once(night):
    model = {"kind": "sgns", "epochs": 1}
    night(model)
    assert "train:m" in night(model, phrases={})[1]
    assert night(model, phrases={})[1] == []


def test_phrases_and_merges_stay_frozen_and_an_unchanged_night_does_nothing(night, tmp_path):
    model, sections = {"kind": "sgns", "epochs": 1}, {"phrases": {}, "bpe": {"vocab_size": 500}}
    (tmp_path / "text/cities.txt").write_text("new york\n" * 50)
    first, _ = night(model, **sections)
    assert night(model, **sections)[1] == []
    (tmp_path / "text/more.txt").write_text("los angeles\n" * 5000)
    second, _ = night(model, **sections)
    assert second.model.manifest["version"] == "v0002"
    assert second.model.text.phrases["phrase"].to_pylist() == ["new_york"]
    assert second.model.text.bpe == first.model.text.bpe
    assert night(model, **sections)[1] == []


@pytest.mark.parametrize("kind", ["sgns", "fasttext"])
def test_another_tools_vectors_are_the_starting_point(kind, tmp_path):
    theirs = KeyedVectors(16)
    theirs.add_vectors(OLD.words[:150], np.random.default_rng(0).normal(size=(150, 16)))
    theirs.save_word2vec_format(tmp_path / "theirs.txt")
    still = {"dim": 16, "epochs": 1, "learning_rate": 1e-9, "vectors": "word"}
    ours = wvcore.train(OLD.lines, kind, **still, init_from=tmp_path / "theirs.txt")
    np.testing.assert_allclose([ours[word] for word in OLD.words[:150]], theirs.vectors, atol=1e-4)
    assert len(ours) == 200
    with pytest.raises(wvcore.UserError, match="shares no word"):
        wvcore.train(NEW.lines, kind, dim=np.int64(16), init_from=tmp_path / "theirs.txt")
    with pytest.raises(wvcore.UserError, match="has dim 16"):
        wvcore.train(OLD.lines, kind, init_from=tmp_path / "theirs.txt")


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
def test_default_decay_spares_what_only_the_earlier_model_knows(kind, tmp_path):
    theirs = KeyedVectors(16)
    theirs.add_vectors(OLD.words, np.random.default_rng(0).normal(size=(200, 16)))
    theirs.save_word2vec_format(tmp_path / "theirs.txt")
    start = {"dim": 16, "init_from": tmp_path / "theirs.txt"}
    ours, decayed = (wvcore.train(OLD.lines[:300], kind, **start, weight_decay=decay) for decay in (None, 6))
    assert ours.model.manifest["settings"]["weight_decay"] == 0
    assert cosines(ours, theirs, ours.words).mean() > 1.3 * cosines(decayed, theirs, ours.words).mean()


def test_decay_follows_the_replay_and_replay_needs_the_same_objective(night, tmp_path):
    def decay(model, text):
        Planted(tokens=2000).write(tmp_path / "text" / text)
        return night({"kind": "fasttext", "epochs": 1, "replay": 0.5} | model)[0].model.manifest["settings"][
            "weight_decay"
        ]

    assert [decay({}, "a.txt"), decay({}, "b.txt"), decay({"architecture": "skipgram"}, "c.txt")] == [6, 3, 6]


def test_an_unchanged_night_needs_no_tokenizer_file_that_its_version_holds(night, tmp_path):
    file, model = tmp_path / "tokenizer.json", {"kind": "sgns", "epochs": 1}
    file.write_text(wvcore.train(OLD.lines[:300], bpe={"vocab_size": 300}, epochs=1).model.text.bpe)
    night(model, phrases={}, bpe={"tokenizer": str(file)})
    file.unlink()
    assert night(model, phrases={}, bpe={"tokenizer": str(file)})[1] == []
