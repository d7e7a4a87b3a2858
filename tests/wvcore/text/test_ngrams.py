from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st
from planted import Planted

import wvcore
from wvcore.text.ngrams import NgramScheme, NgramVectors

words_of_any_script = st.lists(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12), max_size=6
)


def hashes(words, *scheme):
    offsets, buckets = NgramScheme(*scheme).hash(pa.array(words, pa.string()))
    return [buckets[start:stop].tolist() for start, stop in pairwise(offsets)]


def test_known_counts_and_hashes():
    assert [len(found) for found in hashes(["jumping", "unhappiness", "</s>"], 3, 3, 100)] == [7, 11, 0]
    assert [found[0] for found in hashes(["where", "é"], 3, 3, 2**32)] == [1048167652, 1002806231]


@given(words_of_any_script, st.integers(1, 4), st.integers(0, 4))
def test_hashes_equal_gensims(words, min_n, more):
    assert hashes(words, min_n, min_n + more, 99991) == [ft_ngram_hashes(w, min_n, min_n + more, 99991) for w in words]


@pytest.mark.consumers
def test_hashes_equal_the_fasttext_packages(tmp_path):
    import fasttext

    corpus = str(Planted(tokens=2000).write(tmp_path / "text"))
    # Each of its threads initialises a tenth of the matrix; with fewer, the rest is whatever was in memory.
    model = fasttext.train_unsupervised(corpus, dim=2, minn=1, maxn=6, bucket=99991, epoch=1, thread=12, verbose=0)

    @given(words_of_any_script)
    def check(words):
        theirs = [(model.get_subwords(word)[1] - len(model.words)).tolist() for word in words]
        assert hashes(words, 1, 6, 99991) == [[bucket for bucket in buckets if bucket >= 0] for buckets in theirs]

    check()


def test_an_untrained_bucket_adds_nothing():
    first, _, third = hashes(["abc"], 3, 3, 10**6)[0]
    ngrams = NgramVectors(NgramScheme(3, 3, 10**6), np.sort([first, third]), np.array([[3, 0], [0, 6]], np.float32))
    np.testing.assert_allclose(ngrams.compose(pa.array(["abc", "xyz"])), [[1, 2], [0, 0]])


def test_only_reached_buckets_are_kept_and_a_misspelt_word_finds_its_cluster():
    corpus = Planted(tokens=60_000)
    vectors = wvcore.train(corpus.lines, "fasttext", dim=32)
    reached = {bucket for word in corpus.words for bucket in ft_ngram_hashes(word, 3, 6, 2_000_000)}
    assert vectors.model.ngrams.buckets.tolist() == sorted(reached)
    for word in corpus.words[:20]:
        assert corpus.cluster[vectors.neighbors(word + "x", 1)[0][0]] == corpus.cluster[word]
