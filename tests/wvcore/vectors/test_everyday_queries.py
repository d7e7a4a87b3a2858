"""The calls that a gensim user reaches for, against gensim's own answers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_models import in_gensim, made

import wvcore

VECTORS = made(3000)
PEER = in_gensim(VECTORS)


def alike(ours, theirs):
    return [word for word, _ in ours] == [word for word, _ in theirs] and dict(ours) == pytest.approx(
        dict(theirs), abs=1e-5
    )


def test_positive_and_negative():
    assert alike(VECTORS.neighbors(positive=["w1", "w2"], negative="w3"), PEER.most_similar(["w1", "w2"], ["w3"]))
    assert alike(VECTORS.neighbors(negative=["w3"], k=4), PEER.most_similar([], ["w3"], topn=4))
    with pytest.raises(wvcore.UserError, match="cancel"):
        VECTORS.neighbors("w1", negative=["w1"])


@pytest.mark.parametrize("count", [2, 2000, 2998])
def test_exclude(count):
    ranked = PEER.most_similar("w1", topn=2999)
    excluded = [word for word, _ in ranked[:count]] + ["unknown"]
    assert alike(VECTORS.neighbors("w1", 3, exclude=excluded), ranked[count : count + 3])
    assert alike(VECTORS.neighbors_batch(["w1", "w2"], 3, exclude=set(excluded))[0], ranked[count : count + 3])


def test_one_query_breaks_ties_by_row():
    tied = made(3000, np.tile([[1, 0], [0, 1]], (1500, 1)))
    assert [word for word, _ in tied.neighbors("w2001", 3)] == ["w1", "w3", "w5"]


def test_lists_of_keys_and_unknown_ones(caplog):
    for keys in (["w5", "W2"], ("w5", "w2"), np.array(["w5", "w2"]), pd.Series(["w5", "w2"]), pl.Series(["w5", "w2"])):
        np.testing.assert_array_equal(VECTORS[keys], PEER[["w5", "w2"]])
    with pytest.raises(KeyError, match="'nothing'"):
        VECTORS[["w5", "nothing"]]
    assert VECTORS.get("nothing") is None and VECTORS.get("nothing", 0) == 0 and VECTORS[[]].shape == (0, 12)
    np.testing.assert_array_equal(VECTORS.get(["w5", "nothing", None, np.nan]), [PEER["w5"], *[[np.nan] * 12] * 3])
    found = VECTORS.neighbors_batch(["w5", "nothing", np.zeros(12), None], 2)
    assert (
        alike(found[0], PEER.most_similar("w5", topn=2)) and found[1:] == [[]] * 3 and "3 of 4 queries" in caplog.text
    )
    assert made(ngrams=True).get("kingdom").any()


def test_odd_one_out():
    for words in np.reshape(VECTORS.words[:40], (8, 5)).tolist():
        assert VECTORS.odd_one_out(words) == PEER.doesnt_match(words)


def test_from_arrays_and_back():
    vectors = wvcore.Vectors.from_arrays([7, "Red wine"], matrix := np.array([[1.0, 2], [3, 4]]), counts=[9, 2])
    matrix[:] = 0
    assert vectors[7].tolist() == [1, 2] and vectors.counts.tolist() == [9, 2] and "red wine" not in vectors
    assert vectors.to_frame().to_dict("index") == {"7": {0: 1, 1: 2}, "Red wine": {0: 3, 1: 4}}
    assert pl.from_arrow(vectors.to_arrow()).row(1) == (1, "Red wine", 2, [3, 4])
    bad = {
        "listed twice": (["a", "a"], matrix),
        "a row for each": (["a"], matrix),
        "'b' is huge": ("ab", [[1], [np.nan]]),
    }
    for said, (words, rows) in bad.items():
        with pytest.raises(wvcore.UserError, match=said):
            wvcore.Vectors.from_arrays(list(words), rows)


def test_context_vectors_turn_with_the_model():
    state = {"context": np.float32([[1, 2]]), "rotation": np.float32([[0, 1], [-1, 0]])}
    assert made(["a"], dim=2, state=state).context_matrix.tolist() == [[-2, 1]]


def test_gensims_names_are_pointed_to_and_not_taken():
    assert not hasattr(VECTORS, "most_similar")
    with pytest.raises(AttributeError, match=r"use neighbors\("):
        VECTORS.most_similar("w1")
    with pytest.raises(TypeError, match="use k"):
        VECTORS.neighbors("w1", topn=3)
    with pytest.raises(AttributeError, match=r"use wvcore\.train"):
        wvcore.Word2Vec  # noqa: B018
