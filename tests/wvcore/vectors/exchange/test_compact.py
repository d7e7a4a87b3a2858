"""The compact format, and fastText files with fewer buckets."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from logs import walks
from made_models import made, with_pieces
from planted import Planted

import wvcore
from wvcore.vectors.search import unit

CORPUS = Planted(words=1000, tokens=60_000)
UNSEEN = [f"{word}s" for word in CORPUS.words[:200]]


@pytest.fixture(scope="module")
def fasttext():
    return wvcore.train(map(" ".join, CORPUS.lines), "fasttext", dim=30, epochs=3)


def cosine(first, second):
    return np.vecdot(unit(first), unit(second)).mean()


def test_it_is_small_and_near_and_says_how_near(fasttext, tmp_path, wv):
    done = wv("export", fasttext.save(tmp_path / "model"), "--format", "compact", "--to", tmp_path / "small", "--json")
    written, small = json.loads(done.out), wvcore.load(tmp_path / "small")
    assert written["bytes"] == (tmp_path / "small").stat().st_size < fasttext.model.ngrams.matrix.nbytes / 15
    assert small.words == fasttext.words and small.counts.tolist() == fasttext.counts.tolist()
    assert written["fidelity"]["rare_words"] == pytest.approx(cosine(small[small.words], fasttext.matrix), abs=1e-3)
    assert written["fidelity"]["rare_words"] > 0.99
    texts = [" ".join(line).upper() for line in CORPUS.lines[:50]]
    assert cosine(small.embed(texts), fasttext.embed(texts)) > 0.98
    assert "matrix" not in vars(small), "lookups decode only their own rows"
    assert CORPUS.precision(small.words, small.matrix) == pytest.approx(
        CORPUS.precision(small.words, fasttext.matrix), abs=0.02
    )
    assert (
        "compact" in repr(pickle.loads(pickle.dumps(small)))
        and wv("neighbors", tmp_path / "small", UNSEEN[0]).status == 0
    )


def test_pruned_and_unseen_words_come_from_the_ngrams(fasttext, tmp_path):
    written = fasttext.export(tmp_path / "small", "compact", top=100, bits=8, buckets=10**6)
    small = wvcore.load(tmp_path / "small")
    assert len(small) == 100 and written["ngrams"] == len(fasttext.model.ngrams.buckets)
    assert cosine(small[UNSEEN], fasttext[UNSEEN]) > 0.98 and small[fasttext.words[-1]].any()
    assert (
        0.3
        < fasttext.export(tmp_path / "small", "compact", buckets=2000)["fidelity"]["unseen_words"]
        < written["fidelity"]["unseen_words"]
    )


def test_phrases_pieces_and_predictions_travel_with_it(tmp_path):
    phrased = wvcore.train(
        ["new york is big", "we like new york", "big we like is"] * 20, dim=3, phrases={"threshold": 0.9}
    )
    items = wvcore.train(walks(), "contrastive", dim=32, features={item: [item // 10] for item in range(300)})
    for vectors, text in ((phrased, "New York"), (with_pieces(), "singing king"), (made(["one"], dim=1), "one")):
        vectors.export(tmp_path / "small", "compact")
        np.testing.assert_allclose(wvcore.load(tmp_path / "small").embed([text]), vectors.embed([text]), atol=1e-4)
    items.export(tmp_path / "small", "compact")
    assert dict(wvcore.load(tmp_path / "small").predict([12, 13], 3)) == pytest.approx(
        dict(items.predict([12, 13], 3)), abs=0.2
    )
    assert wvcore.load(wvcore.load(tmp_path / "small").save(tmp_path / "whole")).predict([12, 13])[0][0] == "14"


def test_damage_and_a_newer_format_are_refused(tmp_path):
    made(300).export(file := tmp_path / "small", "compact")
    data = file.read_bytes()
    at = data.index(pa.ipc.open_file(data).read_all()["vectors.codes"][0].values.to_numpy().tobytes())
    changed = {
        "damaged": data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :],
        "truncated": data[:-20],
        "Upgrade wvcore": data.replace(b'"format_version": 1', b'"format_version": 9'),
    }
    for said, content in changed.items():
        file.write_bytes(content)
        with pytest.raises(wvcore.UserError, match=said):
            wvcore.load(file)


def test_a_fasttext_file_of_few_words_has_few_buckets(fasttext, tmp_path):
    from gensim.models.fasttext import load_facebook_vectors

    written = fasttext.export(tmp_path / "small.bin", "fasttext", top=900)
    theirs = load_facebook_vectors(str(tmp_path / "small.bin"))
    assert theirs.bucket == 18_000 and written["bytes"] < 20_000 * 30 * 4
    np.testing.assert_allclose(theirs.vectors, fasttext.matrix[:900], atol=1e-4)
    assert cosine(theirs[UNSEEN], fasttext[UNSEEN]) > 0.7
    assert fasttext.export(tmp_path / "small.bin", "fasttext", buckets=50)["ngrams"] == 50


def test_pruning_is_reported_and_leaves_texts_of_kept_words_as_they_were(fasttext, tmp_path):
    lost = fasttext.export(tmp_path / "small", "compact", top=200, bits=8)["fidelity"]
    assert (
        lost["tokens"] == pytest.approx(fasttext.counts[:200].sum() / 60_000, abs=1e-4)
        and 0 < lost["pruned_words"] < 0.99
    )
    small, texts = wvcore.load(tmp_path / "small"), [fasttext.words[at : at + 5] for at in range(190)]
    np.testing.assert_allclose(small.embed(texts), fasttext.embed(texts), atol=2e-3)
    with pytest.raises(wvcore.UserError, match="the model itself"):
        small.export(tmp_path / "small", "compact")
