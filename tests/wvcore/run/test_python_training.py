"""`wvcore.train` as a notebook uses it, and the other commands' counterparts in Python."""

import io
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from logs import walks
from nights import Team, topic_text

import wvcore

TEXTS = topic_text(0, 300).splitlines()
QUICK = {"dim": 8, "epochs": 2, "threads": 1, "sample": 0}
GAPPED = [*TEXTS[:100], None, "", *TEXTS[100:]]
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "lazy": pl.LazyFrame, "arrow": pa.table}
every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


@pytest.fixture(scope="module")
def trained():
    return wvcore.train(TEXTS, **QUICK)


@every_frame
def test_a_frame_trains_and_embeds_as_its_texts_do(frame, trained):
    columns = {"id": range(len(GAPPED)), "body": GAPPED}
    vectors = wvcore.train(frame(columns), text_field="body", **QUICK)
    assert vectors.matrix.tobytes() == trained.matrix.tobytes()
    assert vectors.manifest["corpus"]["dropped"] == {"records with no text": 2}
    expected = trained.embed([text or "" for text in GAPPED])
    np.testing.assert_array_equal(vectors.embed(frame({"body": GAPPED})), expected)
    np.testing.assert_array_equal(vectors.embed(frame(columns), text_field="body"), expected)
    with pytest.raises(wvcore.UserError, match=r"frame has no field 'text'\. .*'id', 'body'\. Set text_field\."):
        wvcore.train(frame(columns))
    with pytest.raises(wvcore.UserError, match="'id', 'body'"):
        vectors.embed(frame(columns))


@pytest.mark.parametrize(
    "column",
    [pd.Series, pl.Series, pa.array, lambda x: pd.Series(x, dtype="string"), lambda x: pd.Series(x, dtype="category")],
)
def test_a_column_with_gaps_does_too(column, trained):
    vectors = wvcore.train(column(GAPPED), **QUICK)
    assert vectors.matrix.tobytes() == trained.matrix.tobytes()
    assert vectors.manifest["corpus"]["dropped"] == {"records with no text": 2}
    np.testing.assert_array_equal(vectors.embed(column(GAPPED))[[0, 100]], trained.embed([TEXTS[0], ""]))


def test_paths_and_globs(tmp_path, trained):
    (file := tmp_path / "my text.txt").write_text("\n".join(TEXTS))
    for named in (file, str(file), [file], str(tmp_path / "*.txt"), tmp_path):
        assert wvcore.train(named, **QUICK).matrix.tobytes() == trained.matrix.tobytes()


def test_events_in_a_frame_with_features_and_held_out_items():
    events = [(user, float(item), at) for user, history in enumerate(walks()) for at, item in enumerate(history)]
    frame = pd.DataFrame([*events, (0, np.nan, 9)], columns=["user", "item", "at"]).sample(frac=1, random_state=0)
    frame = frame.assign(unreadable=object()).set_index("user")
    features = {"input": pd.DataFrame({"sku": [*range(300), 999], "aisle": [*np.arange(300) // 10, 7]}), "key": "sku"}
    reading = {"text_field": "item", "group_by": "user", "order_by": "at", "last_item": 0.5}
    vectors = wvcore.train(frame, "contrastive", dim=32, features=features | {"fields": "aisle"}, **reading)
    assert vectors.predict([12, 13])[0][0] == "14" and vectors.words[-1] == "999"
    assert vectors.scores["next_item_hit_rate"]["score"] > 0.95
    assert vectors.manifest["corpus"]["dropped"]["events with no group, order or token"] == 1
    assert "wvcore-train" not in str(vectors.manifest)


def test_the_rest_of_the_corpus_section_applies_to_a_list(tmp_path):
    pairs = Team(tmp_path).pairs_file()
    vectors = wvcore.train(
        TEXTS * 2, deduplicate="documents", drop_words={"T0W7"}, holdout=0.2, evaluation={"files": pairs}
    )
    assert "t0w7" not in vectors and vectors.counts.sum() < 0.9 * 3000
    assert list(vectors.scores) == ["pairs", "holdout_hit_rate", "holdout_auc"] and len(vectors.losses) == 20
    assert wvcore.evaluate(vectors, [pairs]) == {"pairs": vectors.scores["pairs"]}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"vector_size": 8}, r"^vector_size is not a setting\. That is gensim's name; use dim\.$"),
        ({"workers": 2}, "use threads"),
        ({"texts": None, "sentences": TEXTS}, "use the first argument"),
        ({"texts": "one long text"}, "pass a list"),
        ({"texts": {"a": "b c"}}, "single dict"),
        ({"group_by": "user"}, "group_by is for a data frame or files"),
        ({"kind": "svd", "on_epoch": print}, "no epochs"),
    ],
)
def test_mistakes_are_explained(arguments, said):
    with pytest.raises(wvcore.UserError, match=said):
        wvcore.train(**{"texts": TEXTS} | arguments)


def test_a_min_count_of_zero_keeps_every_word():
    assert "once" in wvcore.train([*TEXTS, "once t0w0"], min_count=0, **QUICK)


def test_vectors_to_go_on_from_lend_their_kind_dim_and_tokenizer():
    earlier = wvcore.train([f"{text} running" for text in TEXTS], "cbow", tokenizer={"stem": "english"}, **QUICK)
    later = wvcore.train([f"{text} runs walks" for text in TEXTS[:50]], init_from=earlier, freeze=True)
    assert later.manifest["kind"] == "cbow" and set(later.words) - set(earlier.words) == {"walk"}
    np.testing.assert_array_equal(later[earlier.words], earlier.matrix)
    wrapped = wvcore.Vectors.from_arrays(earlier.words, earlier.matrix)
    assert wvcore.train(TEXTS, init_from=wrapped, epochs=1).manifest["training"]["method"] == "fine-tune"


@pytest.mark.parametrize("kind", ["sgns", "fasttext", "glove", "contrastive"])
def test_on_epoch_can_look_without_disturbing_and_can_stop(kind):
    settings, seen = {"dim": 8, "epochs": 3, "threads": 1}, []
    watched = wvcore.train(TEXTS, kind, on_epoch=lambda epoch: seen.append((epoch, epoch.vectors)), **settings)
    assert [(epoch.number, epoch.loss) for epoch, _ in seen] == list(enumerate(watched.losses, 1))
    assert (
        watched.matrix.tobytes()
        == wvcore.train(TEXTS, kind, **settings).matrix.tobytes()
        == seen[2][1].matrix.tobytes()
    )
    stopped = wvcore.train(TEXTS, kind, on_epoch=lambda epoch: seen.append(epoch) or epoch.number == 2, **settings)
    assert stopped.matrix.tobytes() == seen[1][1].matrix.tobytes() != watched.matrix.tobytes()
    with pytest.raises(wvcore.UserError, match="inside on_epoch"):
        seen[-1].vectors  # noqa: B018


def test_a_notebook_gets_a_bar_and_a_script_none(monkeypatch):
    monkeypatch.setattr(sys, "stderr", shown := io.StringIO())
    wvcore.train(TEXTS, **QUICK)
    assert "%|" not in shown.getvalue()
    monkeypatch.setitem(sys.modules, "ipykernel", pa)
    wvcore.train(TEXTS, **QUICK)
    assert "train:sgns:   0%|" in shown.getvalue()


def test_a_whole_run_and_a_diff(tmp_path):
    team = Team(tmp_path)
    settings = {"out": team.out, "corpus": {"input": [team.data]}, "models": {"sgns": {"dim": 8, "epochs": 1}}}
    first = wvcore.run_pipeline(settings)["models"]["sgns"]
    team.add("b.txt", topic_text(1, 100, [0], prefix="new"))
    (tmp_path / "run.toml").write_text(f"out = '{team.out}'\ncorpus.input = '{team.data}'\nmodels.sgns.dim = 8")
    second = wvcore.run_pipeline(tmp_path / "run.toml")["models"]["sgns"]
    changes = wvcore.diff(first["path"], wvcore.load(second["path"]), team.pairs_file())
    assert second["promoted"] and (changes["gained"]["count"], list(changes["scores"])) == (8, ["pairs"])
    assert repr(wvcore.load(team.version(2))) == "<Vectors: sgns v0002, 104 words x 8, trained on 7,000 tokens>"


class TestScikitLearn:
    def test_the_estimator_checks_that_apply_to_text(self):
        from sklearn.utils import estimator_checks as checks

        # `check_estimator` leaves an estimator that takes strings with one check, so the others are called by name.
        names = "no_attributes_set_in_init get_params_invariance set_params parameters_default_constructible"
        names += " estimator_cloneable estimator_repr do_not_raise_errors_in_init_or_set_params mixin_order"
        for name in [*names.split(), "estimator_tags_renamed", "valid_tag_types"]:
            getattr(checks, f"check_{name}")("TextVectorizer", wvcore.sklearn.TextVectorizer())
        with pytest.warns(checks.SkipTestWarning):
            assert all(one["status"] == "passed" for one in checks.check_estimator(wvcore.sklearn.TextVectorizer()))
        with pytest.raises(checks.NotFittedError):
            wvcore.sklearn.TextVectorizer().transform(TEXTS)

    def test_in_a_grid_search_over_a_frame(self, trained):
        from sklearn.compose import ColumnTransformer
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import GridSearchCV
        from sklearn.pipeline import make_pipeline

        frame, topics = pd.DataFrame({"body": TEXTS}), [text.partition("w")[0] for text in TEXTS]
        vectorizer = wvcore.sklearn.TextVectorizer("svd", threads=1)
        pipeline = make_pipeline(ColumnTransformer([("text", vectorizer, ["body"])]), LogisticRegression())
        search = GridSearchCV(pipeline, {"columntransformer__text__dim": np.array([1, 16])}, cv=2).fit(frame, topics)
        assert search.best_score_ > 0.95 and search.best_params_ == {"columntransformer__text__dim": 16}
        assert pickle.loads(pickle.dumps(search)).predict(frame[:9]).tolist() == topics[:9]
        given = wvcore.sklearn.TextVectorizer(vectors=trained, normalize=False).set_output(transform="pandas")
        np.testing.assert_array_equal(given.fit_transform(frame["body"]), trained.embed(TEXTS))


def test_what_is_no_text_is_never_taken_for_one(trained, tmp_path):
    pd.DataFrame({"text": TEXTS}).to_csv(file := tmp_path / "a.csv")
    for use in (wvcore.train, trained.embed):
        with pytest.raises(wvcore.UserError, match="frame"):
            use(pd.read_csv(file, chunksize=100))
    for texts in ([object()], ["text", ["tokens"]], ["half \ud800"], file):
        with pytest.raises(wvcore.UserError):
            trained.embed(texts)
    np.testing.assert_array_equal(trained.embed([iter(text.split()) for text in TEXTS]), trained.embed(TEXTS))
    assert wvcore.train([str(file)], **QUICK).matrix.tobytes() == trained.matrix.tobytes()
    joined = trained.embed(pd.DataFrame({"a": ["t1w1", None], "b": ["t2w2", "t3w3"]}), text_field=["a", "b"])
    np.testing.assert_array_equal(joined, trained.embed(["t1w1 t2w2", "t3w3"]))


def test_ids_that_pandas_made_floats_are_the_same_ids_everywhere():
    histories = pd.Series([[1e10 + item for item in history] for history in walks(300, aisles=[1])])
    vectors = wvcore.train(histories, "contrastive", dim=8, epochs=1)
    assert sorted(vectors.words)[0] == "10000000010" and (vectors.embed_and_count(histories)[1] >= 3).all()
    assert vectors.predict_batch(histories[:1]) == [vectors.predict(histories[0])]
    ids = pd.Series([1e10 + 10, np.nan])
    assert [len(found) for found in vectors.neighbors_batch(ids, 2, exclude=ids)] == [2, 0]
    assert vectors.neighbors_batch(vectors.get(ids), 1)[1] == [] and ids.map(vectors.get)[1] is None


def test_ngrams_are_inherited_and_a_guessed_tokenizer_is_not(trained):
    earlier = wvcore.train(TEXTS, "fasttext", buckets=5000, max_n=4, **QUICK)
    later = wvcore.train(TEXTS[:50], init_from=earlier, freeze=True, epochs=1)
    np.testing.assert_allclose(later["t1w99"], earlier["t1w99"], atol=1e-6)
    wrapped = wvcore.Vectors.from_arrays(trained.words, trained.matrix)
    assert len(wvcore.train([f"{text}." for text in TEXTS * 2], init_from=wrapped, epochs=1)) == len(trained)
