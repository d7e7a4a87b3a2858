"""The near head on text whose grammar lies wholly in word order."""

from dataclasses import replace

import numpy as np
import pytest

import wvcore

MODELS = {
    "sgns": {"kind": "sgns"},
    "cbow": {"kind": "cbow"},
    "fasttext": {"kind": "fasttext"},
    "fasttext as skip-gram": {"kind": "fasttext", "architecture": "skipgram"},
    "hierarchical": {"kind": "sgns", "loss": "hierarchical"},
    "replicas": {"kind": "cbow", "distributed": True, "replicas": 2},
}
WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(list("bcdfghjklmnpqrsvwxz"), (200, 5))]
NOUNS = set(WORDS[::2])


def text(seed=0, lines=1500):
    """A noun comes after "the" and a verb before it, so a window sees the same words around both."""
    drawn = np.random.default_rng(seed).choice(WORDS, (lines, 12))
    return [[token for word in line for token in (["the", word] if word in NOUNS else [word, "the"])] for line in drawn]


def same_part_of_speech(vectors):
    """The share of words' neighbours. Chance is a half."""
    return np.mean([(word in NOUNS) == (other in NOUNS) for word in WORDS for other, _ in vectors.neighbors(word, k=5)])


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_it_learns_from_words_that_subsampling_removes(model, monkeypatch):
    monkeypatch.setattr("wvcore.corpus.shards.writer.GROUP_TOKENS", 3000)
    near, textbook = (wvcore.train(text(), dim=16, epochs=5, **model, **more) for more in ({}, {"near_weight": 0}))
    assert near.model.manifest["settings"]["replicas"] == model.get("replicas")
    assert same_part_of_speech(near) > 0.9
    assert same_part_of_speech(textbook) < 0.7
    assert {"left", "right"} <= near.model.state.keys() - textbook.model.state.keys()


@pytest.mark.parametrize("keep_vocabulary", [False, True])
def test_its_rows_follow_their_words_into_a_continued_model(tmp_path, monkeypatch, keep_vocabulary):
    monkeypatch.setattr("wvcore.models.word2vec.settings._NEAR_WORDS", 120)
    model = wvcore.train(text(), dim=16, epochs=5).model
    rotation = np.eye(16, dtype=np.float32)[::-1]
    turned = replace(model, matrix=model.matrix @ rotation, state=model.state | {"rotation": rotation})
    wvcore.Vectors(turned).save(tmp_path / "first")
    first, lines = wvcore.load(tmp_path / "first"), [[*line, "new"] for line in text(1, 150)]
    second = wvcore.train(lines, dim=16, init_from=tmp_path / "first", freeze=True, keep_vocabulary=keep_vocabulary)
    assert second.words[:120] != first.words[:120]
    for side in "left", "right":
        before, after = (dict(zip(one.words, one.model.state[side], strict=False)) for one in (first, second))
        shared = before.keys() & after.keys()
        assert len(before) == len(after) == 120 and len(shared) > 20
        assert all(np.allclose(before[word] @ rotation, after[word]) for word in shared)


def test_threads_share_what_they_learn_of_the_most_frequent_neighbours(monkeypatch):
    monkeypatch.setattr("wvcore.corpus.shards.writer.GROUP_TOKENS", 3000)
    monkeypatch.setattr("wvcore.models.word2vec.hot_rows._USES_TO_SPARE", 1000)
    vectors = wvcore.train(text(), dim=16, epochs=5, threads=3)
    assert vectors.words[0] == "the" and np.linalg.norm(vectors.model.state["left"][0]) > 0.1
    assert same_part_of_speech(vectors) > 0.9
