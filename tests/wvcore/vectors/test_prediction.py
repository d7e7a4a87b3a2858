"""`predict`, integer ids, and the default weighting of `embed`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from logs import walks
from made_models import made
from nights import Team, topic_text

import wvcore
from wvcore.text.tokenizer import VERBATIM

ROWS = np.array([[1, 0], [0, 2], [3, 4], [-1, 0]], np.float32)
ITEMS = ["10", "20", "30", "40"]  # counted 40, 30, 20 and 10 times
PRIORS = np.log([41, 31, 21, 11])


def contrastive():
    rule = {"temperature": 0.5, "prior": 0.25, "weights": [1, 0.5], "lead_weights": [2]}
    return made(ITEMS, ROWS, tokenizer=VERBATIM, manifest={"prediction": rule}, state={"lead": ROWS[::-1].copy()})


def scores(found):
    return [dict(found)[item] for item in ITEMS]


def test_a_contrastive_model_scores_by_cosine_and_count():
    # 10 is too far back. 20 weighs a half, and 40 one, with twice its lead row: (0, 1) + (-1, 0) + (2, 0).
    cosines = np.array([1, 1, 1.4, -1]) / 2**0.5
    found = contrastive().predict([10, 20, "unknown", 40], repeats=True)
    assert scores(found) == pytest.approx(cosines / 0.5 + 0.25 * PRIORS)


def test_a_window_model_scores_by_its_context_vectors():
    vectors = made(ITEMS, ROWS, manifest={"settings": {"noise_power": 0.5}}, state={"context": ROWS[::-1].copy()})
    history = (0.5 * ROWS[0] + ROWS[1]) / 1.5
    assert scores(vectors.predict([10, 20], repeats=True)) == pytest.approx(ROWS[::-1] @ history + 0.4 * PRIORS)


def test_own_items_are_left_out_and_strangers_get_the_popular_ones(caplog):
    vectors = contrastive().as_integers()
    found = vectors.predict_batch([[10, 20, 40], [], [99, None], None, ["30", 10]], 3)
    assert [[item for item, _ in one] for one in found[:4]] == [[30], *[[10, 20, 30]] * 3]
    assert {item for item, _ in found[4]} == {20, 40} and "3 of 5 histories have no known item" in caplog.text
    assert [item for item, _ in vectors.predict([10], among=[10, 40])] == [40]
    assert vectors.predict_batch(pa.array([[10, 20]])) == [vectors.predict(np.array([10, 20]))]
    assert vectors.predict_batch([]) == [] and vectors.neighbors(10, 1)[0][0] == 30


def test_what_cannot_be_predicted_is_explained():
    with pytest.raises(wvcore.UserError, match="no context vectors"):
        made().predict(["king"])
    with pytest.raises(wvcore.UserError, match=r"Write \[10\]"):
        contrastive().predict(10)
    for words in (["1", "007"], ["1", "9" * 19]):
        with pytest.raises(wvcore.UserError, match="not 64-bit integers"):
            made(words).as_integers()


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext", "glove", "svd"])
def test_every_kind_predicts_within_the_aisle_and_speaks_of_a_log(kind, caplog):
    vectors = wvcore.train(walks(2500), kind, dim=32).as_integers()
    found = vectors.predict_batch([[item] for item in range(300)], 2)
    assert np.mean([other // 10 == item // 10 for item in range(300) for other, _ in found[item]]) > 0.9
    assert "only" not in caplog.text
    with pytest.raises(KeyError, match=r"'1234'\. It is not in the corpus, or too rare for vocab\.min_count = 5"):
        vectors.predict([1234])


def test_a_small_log_is_warned_of_in_its_own_terms(caplog):
    wvcore.train([[1, 2, 3]] * 100, dim=4, epochs=1)
    assert "only 300 events of 3 items" in caplog.text


def test_whitened_text_vectors_are_even_in_all_directions_and_turn_with_the_model():
    random = np.random.default_rng(0)
    vectors = made(2000, 5 + random.normal(size=(2000, 4)) * [1, 2, 3, 4], manifest={"embedding": "whitened"})
    embedded = vectors.embed(vectors.words)
    assert np.ptp(embedded.std(axis=0)) < 0.25 * embedded.std() and np.abs(embedded.mean(axis=0)).max() < 0.2
    rotation = np.linalg.qr(random.normal(size=(4, 4)))[0].astype(np.float32)
    turned = wvcore.Vectors(replace(vectors.model, matrix=vectors.matrix @ rotation))
    np.testing.assert_allclose(
        turned.embed(["w1 w2 w2", "none"]), vectors.embed(["w1 w2 w2", ""]) @ rotation, atol=1e-4
    )
    # A version that records no weighting, as those of 0.1.0 do not, keeps the plain mean.
    np.testing.assert_allclose(made(ITEMS, ROWS).embed(["10 30"]), [[2, 2]])


def test_a_model_that_goes_on_from_another_embeds_as_that_did(tmp_path):
    earlier = wvcore.train(topic_text(0).splitlines(), dim=8, epochs=2)
    texts, new = ["t1w1 t2w2", "t3w3"], topic_text(1, 300, [1], prefix="new") + topic_text(2, 300, [1])
    frozen = wvcore.train(new.splitlines(), init_from=earlier, freeze=True, epochs=1)
    np.testing.assert_allclose(frozen.embed(texts), earlier.embed(texts), atol=1e-5)
    released = replace(earlier.model, manifest={k: v for k, v in earlier.manifest.items() if k != "embedding"})
    assert wvcore.train(new.splitlines(), init_from=wvcore.Vectors(released), epochs=1).manifest["embedding"] == "mean"
    team = Team(tmp_path)
    wvcore.Vectors(released).save(team.out / "models/sgns")
    assert any("Embed stored texts again" in warning for warning in team.run().warnings)
