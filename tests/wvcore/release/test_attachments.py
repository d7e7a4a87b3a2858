import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors
from nights import manifest, reused

import wvcore
from wvcore.core import UserError

LISTED = {"exports": [{"format": "word2vec-binary"}], "neighbors": {"k": 3}}


def test_exports_hold_the_aligned_vectors_and_are_sealed_with_their_version(team):
    team.run()
    team.run(seed=2, **LISTED)
    version = team.version(2)
    vectors = wvcore.load(version)
    theirs = KeyedVectors.load_word2vec_format(version / "exports/vectors.bin", binary=True)
    np.testing.assert_array_equal(theirs.vectors, vectors.matrix)
    table = pq.read_table(version / "exports/neighbors", filters=[("word", "=", "t0w0")])
    assert table["neighbor"].to_pylist() == [word for word, _ in theirs.most_similar("t0w0", topn=3)]
    assert {"exports/vectors.bin", "exports/neighbors/part-00000.parquet"} <= set(manifest(version)["files"])
    assert manifest(version)["exports"]["neighbors"]["path"] == "exports/neighbors"


def test_listing_an_export_makes_a_version_without_training(team):
    team.run()
    stages = reused(team.run(**LISTED))
    assert [name for name in stages if not stages[name]] == ["publish:sgns"]
    assert (team.version(2) / "vectors.npy").read_bytes() == (team.version(1) / "vectors.npy").read_bytes()
    assert all(reused(team.run(**LISTED)).values())


def test_a_failed_export_promotes_nothing_and_keeps_the_training(team):
    team.run()
    table = {"sgns": {"loss": "hierarchical"}}
    with pytest.raises(UserError, match="no context vectors"):
        team.run(**table, exports={"format": "glove", "vectors": "context"})
    assert team.versions() == [team.latest()] == ["v0001"]
    assert reused(team.run(**table, exports={"format": "glove"}))["train:sgns"]


def test_an_export_may_be_for_some_models_only(team):
    models = {"sgns": {"dim": 8}, "cbow": {"dim": 8}}
    team.run(models=models, exports={"format": "glove", "models": "cbow", "name": "small.txt.gz"})
    assert (team.version(1, "cbow") / "exports/small.txt.gz").read_bytes()[:2] == b"\x1f\x8b"
    assert not (team.version(1) / "exports").exists()


@pytest.mark.parametrize(
    ("exports", "message"),
    [
        ([{"format": "glove"}, {"format": "glove", "top": 5}], "Give each its own `name`"),
        ([{"format": "glove", "name": "../LATEST"}], r"exports\.0\.name"),
        ([{"format": "glove", "models": ["cbow"]}], "no model of this run"),
        ([{"format": "word2vec-binary", "float16": True}], "cannot hold float16"),
    ],
)
def test_bad_exports_are_refused_before_any_work(team, exports, message):
    with pytest.raises(UserError, match=message):
        team.plan(exports=exports)
