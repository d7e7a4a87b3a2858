"""`init_from`: going on from a version or from another tool's file."""

import json
import shutil
import time
from collections import Counter

import numpy as np
import pytest
from gensim.models import KeyedVectors
from nights import shuffled
from planted import Planted

import wvcore
from wvcore.core import LocalRunner
from wvcore.run.execution import Run
from wvcore.run.plan import plan_run
from wvcore.run.run_file import run_settings
from wvcore.training.methods import changed_shares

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
        return wvcore.load(str(plan.publishing["m"].conclude(time.time()).version)), ran

    return run


def cosines(first, second, words):
    a, b = (np.array([vectors[word] for word in words]) for vectors in (first, second))
    return np.vecdot(a, b) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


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


def test_an_unchanged_night_needs_no_tokenizer_file_that_its_version_holds(night, tmp_path):
    file, model = tmp_path / "tokenizer.json", {"kind": "sgns", "epochs": 1}
    file.write_text(wvcore.train(OLD.lines[:300], bpe={"vocab_size": 300}, epochs=1).model.text.bpe)
    night(model, phrases={}, bpe={"tokenizer": str(file)})
    file.unlink()
    assert night(model, phrases={}, bpe={"tokenizer": str(file)})[1] == []


KINDS = ["sgns", "cbow", "fasttext", "glove"]


def training(vectors):
    return vectors.model.manifest["training"]


def append(tmp_path, lines):
    with (tmp_path / "text/old.txt").open("a") as file:
        file.writelines(" ".join(line) + "\n" for line in lines)


def test_change_by_hand():
    shares, change = changed_shares(np.array([100, 10, 5, 0]), np.array([100, 5, 10, 5]))
    assert (shares.tolist(), change) == ([0, 0.5, 0.5, 1], 1)
    assert changed_shares(np.array([10**6, 10**4, 50]), np.array([1_020_000, 10_200, 51]))[1] == pytest.approx(1 / 51)


def test_replaced_text_shows_although_the_counts_are_level():
    kept, gone, come = (np.random.default_rng(n).poisson(mean, 5000) for n, mean in enumerate((8000, 2000, 2000)))
    assert changed_shares(kept + gone, kept + come)[1] == pytest.approx(0.2, abs=0.02)


def test_a_copied_project_has_nothing_new(night, tmp_path):
    first, _ = night({"kind": "sgns"})
    shutil.move(tmp_path / "text/old.txt", tmp_path / "text/moved.txt")
    second, _ = night({"kind": "sgns"})
    assert training(second)["reason"] == "0.0% has changed since v0001"
    assert np.array_equal(first.matrix, second.matrix)


def test_changes_add_up_to_a_retrain(night, tmp_path):
    model, made = {"kind": "sgns", "epochs": 16, "max_change": 0.12}, []
    for start in range(0, 750, 150):
        made.append(night(model)[0].model.manifest)
        append(tmp_path, OLD.lines[start : start + 150])
    assert [one["training"]["method"] for one in made] == ["retrain", "update", "update", "retrain", "update"]
    assert [len(one["training"]["losses"]) for one in made] == [16, 4, 4, 16, 4]
    assert made[3]["training"]["reason"].endswith("since v0001, over max_change = 0.12")
    assert made[4]["training"]["continued"]["retrain"] == "v0004"


@pytest.mark.parametrize(
    ("model", "sections", "cause"),
    [
        ({"window": 1}, {}, "window changed since v0001"),
        ({"kind": "cbow"}, {}, "kind, window changed"),
        ({}, {"vocab": {"min_count": 2}}, "vocab.min_count changed"),
        ({"dim": 8}, {}, "dim changed"),
        ({"replay": 1.0}, {}, "no cheaper"),
    ],
)
def test_other_settings_give_the_very_vectors_of_a_retrain(night, model, sections, cause):
    model, sections = (
        {"kind": "sgns", "replay": 0.1} | model,
        {"threads": 1, "alignment": {"enabled": False}} | sections,
    )
    night({"kind": "sgns", "replay": 0.1})
    vectors, _ = night(model, **sections)
    assert training(vectors)["method"] == "retrain" and cause in training(vectors)["reason"]
    scratch, _ = night(model | {"init_from": None, "replay": None}, **sections)
    assert np.array_equal(vectors.matrix, scratch.matrix)


def test_the_same_words_in_a_mended_order_are_learnt_anew(night, tmp_path):
    (tmp_path / "text/old.txt").write_text(shuffled(" ".join(map(" ".join, OLD.lines))))
    night({"kind": "sgns"})
    OLD.write(tmp_path / "text/old.txt")
    vectors, _ = night({"kind": "sgns"})
    assert OLD.precision(vectors.words, vectors.matrix) > 0.95


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("freeze", [False, True])
def test_fine_tuning_keeps_the_earlier_words_in_their_published_space(night, tmp_path, wv, kind, freeze):
    night({"kind": kind})
    old, _ = night({"kind": kind}, seed=2)
    assert "rotation" in old.model.state
    # The new text has half the clusters, with a new word in each.
    twins = {next(word for word in OLD.words if OLD.cluster[word] == cluster): f"new{cluster}" for cluster in range(5)}
    lines = [[word for word in line if OLD.cluster[word] < 5] for line in OLD.lines]
    lines = [[twins.get(word, word) if n % 2 else word for word in line] for n, line in enumerate(lines)]
    (tmp_path / "text/old.txt").write_text("".join(" ".join(line) + "\n" for line in lines))
    model = {"kind": kind, "dim": 16, "init_from": str(tmp_path / "out/models/m"), "freeze": freeze}
    table = {"out": str(tmp_path / "out"), "corpus": {"input": str(tmp_path / "text")}, "models": {"tuned": model}}
    Run(run_settings(table), LocalRunner()).complete()
    new = wvcore.load(tmp_path / "out/models/tuned")

    assert set(new.words) == {*OLD.words, *twins.values()}
    moved = {word for word in old.words if not np.array_equal(old[word], new[word])}
    assert moved == (set() if freeze else {word for word in OLD.words if OLD.cluster[word] < 5})
    assert OLD.precision(new.words, new.matrix) > 0.95 and cosines(old, new, old.words).min() > 0.8
    assert [OLD.cluster[new.neighbors(word, k=1, among=OLD.words)[0][0]] for word in twins.values()] == [0, 1, 2, 3, 4]
    counts = Counter(word for line in [*OLD.lines, *lines] for word in line)
    assert list(zip(new.words, new.model.counts, strict=True)) == sorted(counts.items(), key=lambda x: (-x[1], x[0]))
    if kind == "fasttext":
        unseen = next(word for word in OLD.words if OLD.cluster[word] == 9) + "s"
        assert cosines(old, new, [unseen]) > 0.95
    contexts = json.loads(wv("inspect", tmp_path / "out/models/tuned", "new0", "--json").out)["contexts"]["new0"]
    assert {OLD.cluster.get(cell["context"], 0) for cell in contexts["by_weight"][:5]} == {0}


@pytest.mark.parametrize("kind", KINDS)
def test_another_tools_words_are_kept_in_their_order_and_can_be_tuned_again(kind, tmp_path):
    old = wvcore.train(OLD.lines, dim=16)
    theirs = KeyedVectors(16)
    theirs.add_vectors(old.words, old.matrix)
    theirs.save_word2vec_format(tmp_path / "theirs.bin", binary=True)
    lines = [[word for word in line if OLD.cluster[word] < 5] + ["new"] for line in OLD.lines[:500]]
    ours = wvcore.train(lines, kind, dim=16, init_from=tmp_path / "theirs.bin")
    assert ours.words == [*old.words, "new"] and not ours.model.counts.any()
    ours.save(tmp_path / "ours")
    again = wvcore.train(OLD.lines, kind, dim=16, init_from=tmp_path / "ours")
    assert OLD.precision(ours.words, ours.matrix) > 0.95 and OLD.precision(again.words, again.matrix) > 0.95
    assert len(wvcore.train(lines, kind, dim=16, init_from=tmp_path / "ours", keep_vocabulary=False)) < 102


def test_its_own_folder_keeps_words_only_if_asked(night, tmp_path):
    keeping = {"kind": "sgns", "keep_vocabulary": True}
    first, _ = night(keeping)
    gone = OLD.words[0]
    (tmp_path / "text/old.txt").write_text((tmp_path / "text/old.txt").read_text().replace(gone, ""))
    for model, method in ((keeping, "update"), (keeping | {"window": 2}, "retrain")):
        vectors, _ = night(model)
        assert training(vectors)["method"] == method and OLD.precision(vectors.words, vectors.matrix) > 0.95
        assert cosines(first, vectors, [gone]) > 0.99
    assert gone not in night({"kind": "sgns", "window": 2})[0].words


def lengths(vectors):
    return np.linalg.norm([vectors[word] for word in OLD.words], axis=1).mean()


def test_frozen_nights_count_the_corpus_once(night, tmp_path):
    first, _ = night({"kind": "sgns", "freeze": True})
    for _ in range(2):
        append(tmp_path, OLD.lines[:50])
        vectors, _ = night({"kind": "sgns", "freeze": True})
    assert vectors.model.counts.sum() == 62_000 and all(np.array_equal(first[w], vectors[w]) for w in first.words)


def test_a_kept_vocabulary_neither_counts_growth_twice_nor_lets_rows_grow(night, tmp_path):
    keeping = {"kind": "sgns", "keep_vocabulary": True}
    first, methods = night(keeping)[0], []
    for lines in (OLD.lines, OLD.lines[:100]):
        append(tmp_path, lines)
        methods.append(training(vectors := night(keeping)[0])["method"])
    assert methods == ["retrain", "update"] and vectors.model.counts.sum() == 122_000
    for start in range(0, 3000, 600):  # each night's text alone
        (tmp_path / "text/old.txt").write_text("")
        append(tmp_path, OLD.lines[start : start + 600] if start else OLD.lines[:1500])
        methods.append(training(vectors := night(keeping)[0])["method"])
    assert methods[2] == "fine-tune" and lengths(vectors) == pytest.approx(lengths(first), rel=0.2)


@pytest.mark.parametrize("model", [{}, {"freeze": True}])
def test_what_was_imported_into_its_own_folder_outlasts_the_nights(night, tmp_path, wv, model):
    both = wvcore.train([*OLD.lines, *NEW.lines], dim=16)
    both.save(tmp_path / "both")
    wv("export", tmp_path / "both", "--format", "glove", "--to", tmp_path / "both.txt")
    wv("import", tmp_path / "both.txt", "--out", tmp_path / "out", "--name", "m")
    methods = []
    for lines in ([], OLD.lines[:60], OLD.lines):
        append(tmp_path, lines)
        methods.append(training(vectors := night({"kind": "sgns"} | model)[0])["method"])
        assert vectors.model.manifest["settings"]["vectors"] == "word"
        assert vectors.words == both.words and NEW.precision(vectors.words, vectors.matrix) > 0.95
    assert methods == ["fine-tune", "fine-tune" if model else "update", "fine-tune"]
