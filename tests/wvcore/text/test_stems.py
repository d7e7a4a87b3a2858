"""`tokenizer.stem`."""

import numpy as np
import pytest
from nights import topic_text

import wvcore
from wvcore.core import Location
from wvcore.text.tokenizer import Tokenizer
from wvcore.vectors.exchange.exporting import ExportOptions, export

TEXTS = ["Running dogs' generously-fed puppies ran", "The dog runs"] * 30


def test_each_token_is_stemmed_in_its_language():
    assert Tokenizer(stem="english").tokenize(TEXTS[:1]).to_pylist() == [
        ["run", "dog", "generous", "fed", "puppi", "ran"]
    ]
    assert Tokenizer(stem="german").tokenize(["Häuser", "", "des Hauses"]).to_pylist() == [
        ["haus"],
        [],
        ["des", "haus"],
    ]


def test_a_stored_model_stems_its_queries(tmp_path):
    vectors = wvcore.load(wvcore.train(TEXTS, dim=4, epochs=1, tokenizer={"stem": "english"}).save(tmp_path / "m"))
    assert vectors.words[:2] == ["dog", "run"] and (vectors["Puppy"] == vectors["puppi"]).all()
    assert (vectors.embed(["dogs running"]) == vectors.embed([["dog", "run"]])).all()
    with pytest.raises(wvcore.UserError, match="model2vec cannot stem"):
        export(vectors.model, Location.of(tmp_path / "m2v"), ExportOptions(format="model2vec"))


def test_a_stem_that_cannot_apply_is_refused():
    with pytest.raises(wvcore.UserError, match=r"'klingon' has no stemmer.*english"):
        wvcore.train(TEXTS, tokenizer={"stem": "klingon"})
    with pytest.raises(wvcore.UserError, match="Token lists are taken as they are"):
        wvcore.train([text.split() for text in TEXTS], tokenizer={"stem": "english"})


def test_a_word_that_is_another_words_stem_finds_its_own():
    vectors = wvcore.train(["experiment experimental results"] * 20, dim=4, epochs=1, tokenizer={"stem": "english"})
    assert vectors.words == ["experi", "experiment", "result"]
    assert (vectors[["experiment", "experimental", "experi"]] == vectors.matrix[[0, 1, 0]]).all()
    assert (vectors[vectors.words] == vectors.matrix).all()
    assert vectors.neighbors("result", exclude=[word for word, _ in vectors.neighbors("result")]) == []


def test_with_english_stems_a_rare_question_word_does_not_decide_a_search():
    texts = [*topic_text(0, 200).splitlines(), "what t1w0 t1w1", "flutter t2w0 t2w1"]
    vectors = wvcore.train(texts, "contrastive", dim=64, epochs=1, tokenizer={"stem": "english"})
    assert np.linalg.norm(vectors["what"]) < 0.3 * np.linalg.norm(vectors["flutter"])
