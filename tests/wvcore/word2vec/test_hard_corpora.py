"""Corpora on which batched updates tend to overshoot. gensim, which updates one pair at a time, sets the bar."""

import numpy as np
import pytest
from gensim.models import FastText, Word2Vec
from planted import Planted

import wvcore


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
    # CBOW's rates do not compare: gensim gives each context row the whole gradient of the mean.
    same = {"dim": 32, "window": window, "sample": sample, "epochs": 3, "negatives": 5, "vectors": "word"}
    ours = wvcore.train(corpus.lines, kind, **same, learning_rate=None if kind == "cbow" else rate)
    reached, bar = corpus.precision(ours.words, ours.matrix), corpus.precision(peer.index_to_key, peer.vectors)
    print(reached, bar)
    assert bar > 0.3
    assert reached >= bar - 0.03


@pytest.mark.parametrize("corpus", [Planted(20, 4, 100_000), Planted(5000, 100, 300_000)], ids=["20", "5000"])
def test_default_subsampling_spares_a_flat_vocabulary(corpus):
    vectors = wvcore.train(corpus.lines, dim=32)
    assert vectors.model.manifest["training"]["kept_share"] > 0.98
    assert corpus.precision(vectors.words, vectors.matrix) > 0.95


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
