import numpy as np
import pyarrow.parquet as pq
import pytest
from made_models import in_gensim, made, published

import wvcore
from wvcore.analysis.batch import neighbor_table as neighbors
from wvcore.analysis.batch.neighbor_table import NeighborTableOptions
from wvcore.core import LocalRunner, Location


def write(vectors, folder, runner=None, **options):
    version = Location.of(published(vectors, folder)) / "v0001"
    (version / "manifest.json").remove()
    target, options = Location.of(folder / "table"), NeighborTableOptions(**options)
    return neighbors.write_neighbor_table(options, version, target, runner or LocalRunner(2)), pq.read_table(target.url)


def test_the_exact_table_equals_gensims_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(neighbors, "WORDS_A_TASK", 64)
    vectors = made(300)
    summary, table = write(vectors, tmp_path, k=3, top=200, min_similarity=0.65)
    peer = in_gensim(vectors)
    expected = [
        (word, rank, other, pytest.approx(cosine, abs=1e-5))
        for word in vectors.words[:200]
        for rank, (other, cosine) in enumerate(peer.most_similar(word, topn=3, restrict_vocab=200), 1)
        if cosine >= 0.65
    ]
    assert [tuple(row.values()) for row in table.to_pylist()] == expected
    assert 100 < summary["rows"] == len(expected) < 600


def test_the_approximate_table_has_the_recall_that_it_states(tmp_path, spark):
    vectors = made(9000)
    _, exact = write(vectors, tmp_path / "exact")
    summary, table = write(vectors, tmp_path / "approximate", spark, approximate=True, recall=0.9)
    found, true = (set(zip(*t.select(["word", "neighbor"]).to_pydict().values(), strict=True)) for t in (table, exact))
    assert len(table) == 90_000 and summary["probes"] < summary["lists"]
    assert 0.88 < len(found & true) / len(true) == pytest.approx(summary["recall"], abs=0.015)


@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.parametrize("words", [1, 4])
def test_equal_vectors_are_never_their_own_neighbours(tmp_path, words, approximate):
    _, table = write(made(words, np.ones((words, 2))), tmp_path, k=2, approximate=approximate)
    assert len(table) == words * min(2, words - 1)
    assert all(row["word"] != row["neighbor"] for row in table.to_pylist())


def test_only_an_earlier_result_is_replaced(tmp_path):
    (tmp_path / "table").mkdir()
    (tmp_path / "table" / "part-00000.parquet").write_text("the user's")
    with pytest.raises(wvcore.UserError, match="other data"):
        write(made(), tmp_path)
    assert (tmp_path / "table" / "part-00000.parquet").read_text() == "the user's"
