"""What every model must do, on a corpus with planted clusters. A new model joins by a line in MODELS."""

import numpy as np
import pytest
from planted import Planted

import wvcore
from wvcore.models.registry import KINDS

WINDOWED = {
    "sgns": {"kind": "sgns"},
    "cbow": {"kind": "cbow"},
    "fasttext-skipgram": {"kind": "fasttext", "architecture": "skipgram"},
    "fasttext-cbow": {"kind": "fasttext", "architecture": "cbow"},
}
MODELS = {
    **WINDOWED,
    **{f"{name}-hierarchical": model | {"loss": "hierarchical"} for name, model in WINDOWED.items()},
    "glove": {"kind": "glove"},
    "svd": {"kind": "svd"},
    "contrastive-next": {"kind": "contrastive"},
    "contrastive-crops": {"kind": "contrastive", "pairs": "crops"},
}
CORPUS = Planted(tokens=60_000)
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def test_every_kind_takes_part_and_no_model_twice():
    assert {model["kind"] for model in MODELS.values()} == set(KINDS)
    assert len({KINDS[model["kind"]](**model) for model in MODELS.values()}) == len(MODELS)


@every_model
@pytest.mark.parametrize("corpus", [CORPUS, Planted(20, 4, 40_000)], ids=["200 words", "20 words"])
def test_defaults_find_the_clusters(model, corpus):
    vectors = wvcore.train(corpus.lines, **model)
    assert vectors.matrix.shape == (len(corpus.words), vectors.model.manifest["settings"]["dim"])
    assert vectors.matrix.dtype == np.float32
    assert corpus.precision(vectors.words, vectors.matrix) > 0.95


@every_model
@pytest.mark.parametrize("dim", [7, 33])
def test_any_dim_works(model, dim):
    vectors = wvcore.train(CORPUS.lines, dim=dim, **model)
    assert vectors.dim == dim
    assert CORPUS.precision(vectors.words, vectors.matrix) > 0.8


@every_model
def test_one_thread_and_one_seed_give_the_same_bytes(model):
    first, again, other = (wvcore.train(CORPUS.lines[:500], threads=1, seed=s, dim=16, **model) for s in (1, 1, 2))
    assert first.matrix.tobytes() == again.matrix.tobytes()
    assert first.matrix.tobytes() != other.matrix.tobytes()


@every_model
def test_a_corpus_without_a_pair_is_refused(model):
    with pytest.raises(wvcore.UserError, match=r"pair|co-occur"):
        wvcore.train([["one"], ["two"]] * 20, **model)


@every_model
@pytest.mark.parametrize("stage", [{"phrases": {}}, {"bpe": {"vocab_size": 1500}}], ids=["phrases", "bpe"])
def test_trains_after_an_optional_stage(model, stage):
    lines = [[*line, "new", "york"] if number % 10 == 0 else line for number, line in enumerate(CORPUS.lines)]
    vectors = wvcore.train(lines, dim=32, **model, **stage)
    assert ("new_york" in vectors.words) == ("phrases" in stage)
    assert CORPUS.precision(CORPUS.words, np.array([vectors[word] for word in CORPUS.words])) > 0.9


@pytest.mark.parametrize("name", [name for name in MODELS if name != "svd"])
def test_the_loss_falls(name):
    losses = wvcore.train(CORPUS.lines, epochs=5, **MODELS[name]).model.manifest["training"]["losses"]
    assert len(losses) == 5
    assert 0 < losses[-1] < losses[0]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "svd"])
def test_an_absurd_rate_is_stopped_or_harmless(name):
    try:
        vectors = wvcore.train(CORPUS.lines, learning_rate=1000, **MODELS[name])
    except wvcore.UserError as error:
        assert "learning_rate" in str(error)
    else:
        assert CORPUS.precision(vectors.words, vectors.matrix) > 0.8


@every_model
def test_a_saved_model_loads_as_it_was(model, tmp_path):
    trained = wvcore.train(CORPUS.lines[:500], dim=8, **model)
    version = trained.save(tmp_path / "models/saved")
    loaded = wvcore.load(tmp_path / "models/saved")
    assert loaded.words == trained.words
    np.testing.assert_array_equal(loaded.matrix, trained.matrix)
    texts = [[CORPUS.words[0], CORPUS.words[1] + "x"]]
    np.testing.assert_allclose(loaded.embed(texts), trained.embed(texts), rtol=1e-6)
    with pytest.raises(wvcore.UserError, match="versions never change"):
        trained.save(version)
