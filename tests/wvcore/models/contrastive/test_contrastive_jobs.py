"""The contrastive model at its two jobs, with features, and from night to night."""

import json

import numpy as np
import pytest
from logs import aisles_of, walks, write_histories
from nights import Team, manifest, topic_text
from planted import Planted

import wvcore
from wvcore.models.contrastive.trainer import ContrastiveTrainer

WALKS = walks()
SMALL = {"kind": "contrastive", "dim": 32}


def follows(vectors, items=range(300)):
    """The share of items after which the next in the aisle comes first."""
    found = vectors.as_integers().predict_batch([[item] for item in items], 1)
    return np.mean([best[0][0] == item - item % 10 + (item + 1) % 10 for item, best in zip(items, found, strict=True)])


def test_a_log_teaches_which_way_users_go():
    vectors = wvcore.train([*WALKS, [5, 6, 777]], kind="contrastive")
    assert follows(vectors) > 0.95
    assert 777 in vectors and vectors.dim == 256 and vectors.model.manifest["settings"]["pairs"] == "next"
    assert 777 not in wvcore.train([*WALKS, [5, 6, 777]], min_count=5, epochs=1, **SMALL)


@pytest.mark.parametrize("separator", [None, "\n", " "], ids=["documents", "lines of one file", "one line"])
def test_a_query_finds_documents_of_its_topic_that_lack_its_word(separator):
    corpus = Planted(tokens=80_000, line=1000) if separator == " " else Planted(tokens=40_000, line=100)
    texts = list(map(" ".join, corpus.lines))
    vectors = wvcore.train([separator.join(texts)] if separator else texts, kind="contrastive", dim=64)
    documents = [" ".join(word for word in corpus.words[20:] if corpus.cluster[word] == topic) for topic in range(10)]
    found = (vectors.embed(corpus.words[:20]) @ wvcore.vectors.search.unit(vectors.embed(documents)).T).argmax(axis=1)
    assert found.tolist() == [corpus.cluster[word] for word in corpus.words[:20]]


def test_an_item_that_is_only_in_the_side_table_is_recommended_in_its_aisle(caplog):
    features = aisles_of([*range(300), 1070, 1120]) | {2000: ["unheard of"], 5: "aisle=0", 6: {"aisle": 0}}
    vectors = wvcore.train(WALKS, features=features, **SMALL).as_integers()
    assert vectors.words[-2:] == [1070, 1120] and vectors.model.counts[-2:].tolist() == [0, 0]
    assert 1070 in dict(vectors.predict([71, 72])) and 1120 not in dict(vectors.predict([71, 72], 9))
    assert {item // 10 for item, _ in vectors.predict([1120], 5)} == {12}
    counted = {"features": 30, "items_without": 0, "unseen_items": 2, "items_left_out": 1}
    assert vectors.model.manifest["training"]["features"] == counted and "1 items of the feature table" in caplog.text


def test_every_form_of_side_table_gives_the_same_vectors(tmp_path):
    items = range(301)
    tables = {
        "wide.csv": (
            "id,tags\n" + "".join(f" {i} ,a{i // 10}| b{i % 3}\n" for i in items) + ",lost\n",
            {"separator": "|"},
        ),
        "long.tsv": ("".join(f"{i}\ta{i // 10}\n{i}\tb{i % 3}\n" * 2 for i in items), {"columns": ["id", "tags"]}),
        "lists.jsonl": (
            "".join(json.dumps({"id": i, "tags": [f"b{i % 3}", f"a{i // 10}", None]}) + "\n" for i in items),
            {},
        ),
    }
    matrices = []
    for name, (text, reading) in tables.items():
        (tmp_path / name).write_text(text)
        features = {"input": tmp_path / name, "key": "id", "fields": ["tags"]} | reading
        matrices.append(wvcore.train(WALKS, features=features, epochs=1, threads=1, **SMALL).matrix)
    assert len(matrices[0]) == 301 and all(np.array_equal(matrices[0], other) for other in matrices[1:])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sku,brand\n1,a\n", "no field 'id'.*features.key and features.fields"),
        ("id,brand\nSKU-1,a\n", "the table has 'SKU-1'"),
        ("id,brand\n1,a\n2,b,c\n", "line 3"),
        ("id,brand\n" + "".join(f"1,b{n}\n" for n in range(1001)), "1,001 features"),
    ],
    ids=["no key", "other ids", "damaged", "too many"],
)
def test_a_bad_side_table_is_explained(tmp_path, text, said):
    (tmp_path / "items.csv").write_text(text)
    with pytest.raises(wvcore.UserError, match=said):
        wvcore.train(WALKS, features={"input": tmp_path / "items.csv", "key": "id", "fields": "brand"}, **SMALL)


def test_nights_with_a_growing_log_and_catalogue(tmp_path):
    team, table = Team(tmp_path), tmp_path / "items.csv"
    (team.data / "a.txt").unlink()
    features = {"input": str(table), "key": "item", "fields": "aisle"}
    model = SMALL | {"init_from": str(team.out / "models/items"), "features": features}

    def night(items, **changed):
        table.write_text("item,aisle\n" + "".join(f"{item},{item % 1000 // 10}\n" for item in items))
        outcome = team.run(models={"items": model | changed}).outcomes["items"]
        assert outcome.promoted
        return outcome.manifest["training"]["method"], wvcore.load(str(outcome.version))

    write_histories(team.data / "0.jsonl", WALKS)
    _, first = night([*range(300), 1070])
    write_histories(team.data / "1.jsonl", walks(30, 1) + [[71, 1070]] * 20)
    method, second = night([*range(300), 1070, 1120])
    assert method == "update" and second.words[-1] == "1120" and second.model.counts[second.words.index("1070")] == 20
    assert follows(second) > 0.9 and second.similarity(1120, 125) > second.similarity(1120, 75) + 0.2
    # An unseen item follows its features at once, also if it is kept. A trained item's call for a retrain.
    table.write_text(table.read_text().replace("1120,12", "1120,7"))
    outcome = team.run(models={"items": model | {"keep_vocabulary": True}}).outcomes["items"]
    assert wvcore.load(str(outcome.version)).neighbors(1120, 1)[0][0][-2] == "7"
    table.write_text(table.read_text().replace("\n5,0", "\n5,1"))
    assert (
        "features of 1 trained items"
        in team.run(models={"items": model}).outcomes["items"].manifest["training"]["reason"]
    )
    # A retrain with another seed is rotated onto the last version, and must predict through that rotation.
    model["epochs"] = 9
    third = wvcore.load(str(team.run(models={"items": model}, seed=2).outcomes["items"].version))
    assert manifest(team.version(5, "items"))["alignment"]["aligned"] and follows(third) > 0.9
    assert first.dim == third.dim == 32


def test_fine_tuning_takes_the_dim_and_the_words_of_another_kind(tmp_path):
    earlier = wvcore.train(topic_text(0).splitlines(), dim=24, sample=0)
    tuned = wvcore.train(
        topic_text(1, topics=range(6)).splitlines(), "contrastive", init_from=earlier.save(tmp_path / "m")
    )
    assert tuned.dim == 24 and set(tuned.words) == set(earlier.words)
    assert all(word.startswith("t3w") for word, _ in tuned.neighbors("t3w0", 5))
    assert np.linalg.norm(tuned["t3w0"]) == pytest.approx(np.linalg.norm(earlier["t3w0"]), rel=0.5)


def test_a_killed_training_carries_on_to_the_same_bytes(tmp_path, monkeypatch):
    settings, train, calls = (
        {"models": {"c": SMALL | {"epochs": 4}}, "checkpoint_seconds": 0},
        ContrastiveTrainer.train,
        [],
    )

    def dying(trainer, unit, turn):
        calls.append(turn.epoch)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return train(trainer, unit, turn)

    whole, killed = Team(tmp_path / "whole"), Team(tmp_path / "killed")
    whole.run(**settings)
    monkeypatch.setattr(ContrastiveTrainer, "train", dying)
    with pytest.raises(KeyboardInterrupt):
        killed.run(**settings)
    killed.run(**settings)
    assert calls == [0, 1, 2, 2, 3]
    assert (killed.version(1, "c") / "vectors.npy").read_bytes() == (whole.version(1, "c") / "vectors.npy").read_bytes()
