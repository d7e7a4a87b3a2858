import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_models import WORDS, in_gensim, made, published, with_pieces

import wvcore
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import VERBATIM, Tokenizer
from wvcore.vectors import UnknownWordError, search


def assert_same_ranking(found, expected):
    assert [word for word, _ in found] == [word for word, _ in expected]
    assert [score for _, score in found] == pytest.approx([score for _, score in expected], abs=1e-5)


def test_lookups_agree_before_and_after_the_dictionary_is_built():
    vectors = made()
    for _ in range(3):
        for row, word in enumerate(WORDS):
            assert (vectors[word] == vectors.matrix[row]).all()
        assert "King" in vectors and "DON’T" in vectors and "nai\u0308ve" in vectors
        assert "kings" not in vectors and None not in vectors and "\udcff" not in vectors
    assert list(vectors) == WORDS


def test_an_integer_is_a_word_and_token_lists_are_not_normalised():
    vectors = made(["7", "Red Wine", "0"], tokenizer=VERBATIM)
    assert (vectors[0] == vectors.matrix[2]).all()
    assert "Red Wine" in vectors and "red wine" not in vectors and 1 not in vectors
    assert vectors.embed([[7, 0]])[0] == pytest.approx(vectors.matrix[[0, 2]].mean(axis=0))


def test_an_unknown_word_is_a_key_error_with_near_spellings():
    with pytest.raises(KeyError, match=r"'qeen'\. Did you mean 'queen'") as caught:
        made().neighbors("qeen")
    assert pickle.loads(pickle.dumps(caught.value)).suggestions == ["queen"]
    with pytest.raises(UnknownWordError, match="too rare"):
        made()["zzzzzzzzzzzzzzzzzzzzzz"]


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_queries_agree_with_gensim():
    vectors = made(3000)
    peer = in_gensim(vectors)
    for word, found in zip(["w1", "w2999"], vectors.neighbors_batch(["w1", "w2999"], 7), strict=True):
        assert_same_ranking(found, peer.most_similar(word, topn=7))
    assert_same_ranking(vectors.neighbors("w900", top=50), peer.most_similar("w900", restrict_vocab=50))
    assert_same_ranking(vectors.neighbors(vectors["w5"] * 3), peer.similar_by_vector(peer["w5"]))
    assert_same_ranking(vectors.analogy("w1", "w2", "w3"), peer.most_similar(["w2", "w3"], ["w1"]))
    expected = dict(peer.most_similar_cosmul(["w2", "w3"], ["w1"]))
    assert dict(vectors.analogy("w1", "w2", "w3", method="mul")) == pytest.approx(expected, rel=1e-4)
    assert vectors.similarity("w1", "w2") == pytest.approx(peer.similarity("w1", "w2"), abs=1e-6)


def test_limits_on_neighbours(caplog):
    vectors = made(["a", "b", "c", "d", "zero"], [[1, 0], [4, 3], [3, 4], [-1, 0], [0, 0]])
    assert_same_ranking(vectors.neighbors("a", 99), [("b", 0.8), ("c", 0.6), ("zero", 0), ("d", -1)])
    assert_same_ranking(vectors.neighbors("a", min_similarity=0.7), [("b", 0.8)])
    assert_same_ranking(vectors.neighbors("a", among=["D", "c", "c", "a", "x"]), [("c", 0.6), ("d", -1)])
    assert "1 of 5 candidates" in caplog.text
    assert vectors.neighbors("a", among=[]) == vectors.neighbors_batch([]) == made(["a"]).neighbors("a") == []


@pytest.mark.parametrize("query", [np.zeros(12), np.full(12, np.nan), np.ones(3), ["king", "man"]])
def test_a_query_without_a_direction_is_refused(query):
    with pytest.raises(wvcore.UserError, match="A query"):
        made().neighbors(query)


@given(st.integers(1, 300), st.integers(1, 5), st.integers(1, 20), st.sampled_from([2, 1000]), st.booleans())
def test_top_k_equals_a_stable_sort(rows, queries, k, levels, rising):
    scores = np.random.default_rng(rows).integers(0, levels, (rows, queries)).astype(np.float32)
    scores = np.sort(scores, axis=0) if rising else scores
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_ROWS_AT_ONCE", 16)
        found, _ = search.top_k(lambda start, stop: scores[start:stop].T, rows, queries, k)
    assert found.tolist() == np.argsort(-scores.T, kind="stable")[:, :k].tolist()


def test_embedding_is_the_mean_of_known_tokens(caplog):
    vectors = made(["cat", "dog"], [[3, 0], [0, 6]])
    texts = ["Cat, cat and DOG!", "nothing here", None, "dog"]
    assert vectors.embed(texts).tolist() == [[2, 2], [0, 0], [0, 0], [0, 6]]
    assert "2 of 4 texts have no token" in caplog.text
    assert vectors.embed_and_count(texts)[1].tolist() == [3, 0, 0, 1]
    cat, dog = 1e-3 / (1e-3 + 2 / 3), 1e-3 / (1e-3 + 1 / 3)
    assert vectors.embed(["cat dog"], "frequency")[0] == pytest.approx(np.array([3 * cat, 6 * dog]) / (cat + dog))
    assert vectors.embed([]).shape == (0, 2) and vectors.embed([""]).tolist() == [[0, 0]]
    with pytest.raises(wvcore.UserError, match="list of texts"):
        vectors.embed("cat")
    with pytest.raises(wvcore.UserError, match="Only texts"):
        vectors.embed([{"text": "cat"}])


def test_embedding_does_not_depend_on_batches():
    vectors = made(50)
    numbers = np.random.default_rng(0).integers(0, 50, (40_000, 2))
    embedded = vectors.embed(f"w{first} w{second}" for first, second in numbers)
    np.testing.assert_allclose(embedded, vectors.matrix[numbers].mean(axis=1), atol=1e-6)


def test_ngrams_give_unseen_words_a_vector_everywhere():
    vectors = made(ngrams=True)
    assert "kings" not in vectors and vectors["Kings"].any()
    assert vectors.neighbors("kings") == vectors.neighbors(vectors["kings"])
    assert vectors.embed(["kings cat"])[0] == pytest.approx((vectors["kings"] + vectors["cat"]) / 2, abs=1e-6)
    with pytest.raises(UnknownWordError):
        vectors["q"]


def test_phrases_are_found_as_people_write_them():
    phrases = pa.table({"pass": [1], "left": ["new"], "right": ["york"], "phrase": ["new_york"]})
    vectors = made(text=TextPipeline(Tokenizer(), phrases))
    for vector in (vectors["New York"], *vectors.embed(["In New York."]), *vectors.embed([["new", "york"]])):
        assert (vector == vectors.matrix[-1]).all()
    assert "york new" not in vectors and "cat++" not in vectors


def test_bpe_gives_any_string_a_vector():
    vectors = with_pieces()
    rows = dict(zip(vectors.words, vectors.matrix, strict=True))
    assert vectors["Kings"] == pytest.approx((rows["king"] + rows["s"]) / 2, abs=1e-6)
    assert vectors["sing"] == pytest.approx((rows["s"] + rows["in"] + rows["g"]) / 3, abs=1e-6)
    assert vectors["???"] == pytest.approx(vectors.matrix.mean(axis=0), abs=1e-6)
    assert vectors.embed_and_count(["???", "zzz"])[1].tolist() == [0, 0]
    marked = with_pieces(byte_level=True)
    assert (marked["king"] == rows["Ġking"]).all() and marked.neighbors("king") == marked.neighbors("Ġking")


@pytest.mark.parametrize("store", ["{}", "memory://queries/{}"])
def test_load_opens_a_model_or_a_version_and_explains_anything_else(tmp_path, store):
    out = store.format(str(tmp_path) if store == "{}" else tmp_path.name)
    published(made(3), out)
    folder = published(made(), out)
    assert wvcore.load(folder).words == WORDS and len(wvcore.load(f"{folder}/v0001")) == 3
    for wrong in (out, f"{out}/models", f"{out}/models/glove", f"{folder}/v0009"):
        with pytest.raises(wvcore.UserError, match=r"Try: .*models/sgns"):
            wvcore.load(wrong)


def test_queries_are_memory_mapped_and_import_nothing_heavy(tmp_path):
    program = f"""
import sys, wvcore
vectors = wvcore.load({published(made(), tmp_path)!r})
vectors.neighbors("King"), vectors.analogy("man", "king", "woman"), vectors.embed(["a naïve cat"])
print(vectors.matrix.flags.owndata, [name for name in ("pyspark", "prefect", "numba") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False []\n"
