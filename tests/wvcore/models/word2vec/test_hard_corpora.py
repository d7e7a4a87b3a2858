"""Corpora on which batched updates tend to overshoot. gensim, which updates one pair at a time, sets the bar."""

import numpy as np
import pytest
from gensim.models import FastText, Word2Vec
from planted import Planted

import wvcore
from wvcore.core import Location
from wvcore.vectors.exchange.exporting import ExportOptions, export


def with_a_stutter():
    corpus = Planted(tokens=100_000)
    for place in (100, 2500, 4900):
        corpus.lines[place] = [corpus.words[0]] * 5000
    return corpus


def items(index, _):
    return f"item_{index:06d}"


CASES = {
    "20 words": ("sgns", lambda: Planted(20, 4, 100_000), {}),
    "window 50": ("sgns", lambda: Planted(tokens=100_000, line=100), {"window": 50}),
    "one token 5,000 times": ("sgns", with_a_stutter, {}),
    "5,000 words at a high rate": ("sgns", lambda: Planted(5000, 100, 150_000, zipf=True), {"window": 15, "rate": 0.1}),
    "cbow, one token 5,000 times": ("cbow", with_a_stutter, {}),
    "300 a's": ("fasttext", lambda: Planted(tokens=20_000, spell=lambda i, w: w + "a" * 300 * (i % 10 == 0)), {}),
    "item_000123": ("fasttext", lambda: Planted(1000, 20, 100_000, spell=items), {"window": 15, "sample": 1e-3}),
}


def theirs(kind, lines, window, sample, rate):
    options = {"vector_size": 32, "window": window, "sample": sample, "alpha": rate, "epochs": 3, "workers": 1}
    if kind == "fasttext":
        return FastText(lines, sg=1, bucket=100_000, ns_exponent=0.5, **options).wv
    return Word2Vec(lines, sg=int(kind == "sgns"), **options).wv


@pytest.mark.parametrize(("kind", "make", "options"), CASES.values(), ids=CASES)
def test_matches_gensim(kind, make, options):
    corpus, window, sample = make(), options.get("window", 5), options.get("sample", 0)
    rate = options.get("rate", 0.025 if kind == "sgns" else 0.05)
    peer = theirs(kind, corpus.lines, window, sample, rate)
    same = {"dim": 32, "window": window, "sample": sample, "epochs": 3, "negatives": 5, "vectors": "word"}
    bar = corpus.precision(peer.index_to_key, peer.vectors)
    assert bar > 0.3
    for more in [{"architecture": "skipgram"}, {"architecture": "cbow"}] if kind == "fasttext" else [{}]:
        ours = wvcore.train(corpus.lines, kind, **same, **more, learning_rate=rate)
        assert corpus.precision(ours.words, ours.matrix) >= bar - 0.03, more


def test_weight_decay_keeps_rare_items_from_fitting_chance():
    corpus = Planted(5000, 100, 150_000, line=3, zipf=True)
    decayed, free = (wvcore.train(corpus.lines, "cbow", dim=32, min_count=1, **x) for x in ({}, {"weight_decay": 0}))
    assert corpus.precision(decayed.words, decayed.matrix) > 0.96 > corpus.precision(free.words, free.matrix)


def test_a_very_long_run_does_not_decay_out_of_range():
    corpus = Planted(20, 4, 2000)
    vectors = wvcore.train(corpus.lines, dim=16, epochs=1000)
    assert corpus.precision(vectors.words, vectors.matrix) == 1
    assert np.linalg.norm(vectors.matrix, axis=1).min() > 0.1


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
def test_published_vectors_are_the_stated_mix(kind, tmp_path):
    lines = Planted(tokens=10_000, zipf=True).lines
    word, centered, half, default, whole = (
        wvcore.train(lines, kind, dim=8, epochs=2, threads=1, vectors=mix)
        for mix in ("word", "centered", "half", "centered-half", "sum")
    )
    roots, context = word.model.counts**0.5, word.model.state["context"]
    mean = np.average(word.matrix, 0, roots)
    np.testing.assert_allclose(centered.matrix, word.matrix - mean, atol=1e-5)
    np.testing.assert_allclose(centered.model.trained_words(slice(None)), word.matrix, atol=1e-5)
    np.testing.assert_allclose(half.matrix, word.matrix + context / 2, atol=1e-5)
    np.testing.assert_allclose(default.matrix, half.matrix - np.average(half.matrix, 0, roots), atol=1e-5)
    np.testing.assert_allclose(default.model.trained_words(slice(None)), word.matrix, atol=1e-5)
    np.testing.assert_allclose(whole.matrix, word.matrix + context, atol=1e-5)
    if kind == "fasttext":
        np.testing.assert_allclose(centered.model.ngrams.matrix, word.model.ngrams.matrix - mean, atol=1e-5)
        np.testing.assert_allclose(default.model.ngrams.matrix, centered.model.ngrams.matrix, atol=1e-5)
        export(default.model, Location.of(tmp_path / "word.bin"), ExportOptions(format="fasttext", vectors="word"))
        exported = wvcore.load(tmp_path / "word.bin")
        for query in word.words[0], word.words[0] + "s":
            np.testing.assert_allclose(exported[query], word[query], atol=1e-4)


def test_centring_does_not_make_words_without_a_window_alike():
    alone = [f"alone{number}" for number in range(20)]
    vectors = wvcore.train(Planted(tokens=20_000).lines + [[word] for word in alone] * 5)
    assert max(vectors.similarity(alone[0], other) for other in alone[1:]) < 0.5
    ids = [vectors.words.index(word) for word in alone]
    np.testing.assert_array_equal(vectors.model.trained_words(ids), vectors.matrix[ids])


@pytest.mark.parametrize("corpus", [Planted(20, 4, 100_000), Planted(5000, 100, 300_000)], ids=["20", "5000"])
def test_default_subsampling_spares_a_flat_vocabulary(corpus):
    vectors = wvcore.train(corpus.lines, dim=32)
    assert vectors.model.manifest["training"]["kept_share"] > 0.98
    assert corpus.precision(vectors.words, vectors.matrix) > 0.95


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
@pytest.mark.parametrize("padding", [45, 400])
def test_padding_that_floods_the_text_is_thinned(kind, padding):
    corpus = Planted(tokens=60_000, line=20)
    vectors = wvcore.train([line + ["null"] * padding for line in corpus.lines], kind, dim=32)
    assert vectors.words[0] == "null"
    assert corpus.precision(vectors.words[1:], vectors.matrix[1:]) > 0.95


def test_every_part_of_one_long_line_is_trained():
    early, late = Planted(tokens=400_000), Planted(tokens=100_000, seed=1)
    line = [token for corpus in (early, late) for line in corpus.lines for token in line]
    vectors = wvcore.train([" ".join(line)], dim=32, epochs=3)
    assert vectors.model.counts.sum() == 500_000
    assert late.precision(vectors.words, vectors.matrix) > 0.95


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_the_loss_does_not_depend_on_the_thread_count(loss):
    corpus = Planted(2000, 40, 1_100_000, zipf=True)
    trained = [wvcore.train(corpus.lines, dim=32, epochs=3, threads=n, loss=loss) for n in (1, 4)]
    one, four = (vectors.model.manifest["training"]["losses"] for vectors in trained)
    np.testing.assert_allclose(one, four, rtol=0.04)
    assert corpus.precision(trained[1].words, trained[1].matrix) > 0.95


@pytest.mark.parametrize("kind", ["sgns", "cbow"])
def test_a_model_that_ends_worse_than_it_began_is_refused(kind):
    with pytest.raises(wvcore.UserError, match="diverged"):
        wvcore.train(Planted(tokens=10_000).lines, kind, learning_rate=1000, epochs=3, dim=32, threads=1)


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
def test_text_with_nothing_to_learn_is_not_called_diverged(kind, loss):
    assert len(wvcore.train(Planted(tokens=20_000, purity=0).lines, kind, loss=loss, epochs=1)) == 200
