import numpy as np
import pytest
from counted import dense, fitted
from planted import Planted

from wvcore.analysis.comparison import rows_in
from wvcore.artifacts import Model
from wvcore.core import Location
from wvcore.core.errors import DivergedError
from wvcore.models.glove.settings import GloveSettings
from wvcore.models.glove.step import LOG_CHANCE
from wvcore.models.glove.trainer import GloveTrainer
from wvcore.training.checkpoints import Checkpoints
from wvcore.training.earlier_rows import Start

CORPUS = Planted(1010, 10, 100_000)
either_adagrad = pytest.mark.parametrize("adagrad", ["row", "coordinate"])


def as_model(stage, result):
    vocabulary = stage.sources[0].vocabulary()
    return Model(vocabulary.words, vocabulary.counts, result.matrix, None, state=result.state)


@either_adagrad
def test_any_number_of_threads_gives_the_same_bytes_and_the_clusters(tmp_path, adagrad):
    settings = GloveSettings(dim=16, epochs=10, adagrad=adagrad)
    (stage, one), (_, three) = (fitted(tmp_path, CORPUS.lines, settings, threads=threads) for threads in (1, 3))
    assert stage.table().tiling.side > 2
    assert one.matrix.tobytes() == three.matrix.tobytes()
    assert one.training == three.training
    assert CORPUS.precision(as_model(stage, one).words.to_pylist(), one.matrix) > 0.95


def test_the_state_reproduces_the_counts_by_id(tmp_path):
    settings = GloveSettings(symmetric=False, epochs=200, chance_weight=0)
    stage, result = fitted(tmp_path, Planted(20, 4, 40_000).lines, settings)
    state = result.state
    predicted = state["word"] @ state["context"].T + state["word_bias"][:, None] + state["context_bias"]
    np.testing.assert_allclose(predicted, np.log(dense(stage)), atol=0.05)
    assert np.array_equal(result.matrix, state["word"] + state["context"])


def test_chance_pairs_aim_at_the_count_of_independent_words(tmp_path):
    settings = GloveSettings(epochs=1, dim=2)
    stage = fitted(tmp_path, Planted(20, 4, 200_000, purity=0, zipf=True).lines, settings)[0]
    table = stage.table()
    tables = GloveTrainer(settings, table, stage.sources[0].vocabulary().counts, 1).tables
    words, contexts = (tables[f"{side}_scalars"][table.tiling.positions(), LOG_CHANCE] for side in ("word", "context"))
    np.testing.assert_allclose(words[:, None] + contexts, np.log(dense(stage)), atol=0.3)


def test_chance_pairs_let_rare_words_learn_from_a_sparse_table(tmp_path):
    corpus = Planted(5000, 100, 60_000, line=4)
    runs = [fitted(tmp_path, corpus.lines, GloveSettings(dim=32, **more)) for more in ({}, {"chance_weight": 0})]
    ours, textbook = (corpus.precision(as_model(*run).words.to_pylist(), run[1].matrix) for run in runs)
    assert ours > textbook + 0.2


def test_word_vectors_alone(tmp_path):
    both, alone = (fitted(tmp_path, CORPUS.lines[:50], GloveSettings(epochs=2, vectors=v))[1] for v in ("sum", "word"))
    assert np.array_equal(alone.matrix, both.state["word"])


class Stopping(Checkpoints):
    saves = 0

    def save(self, tables, cursor):
        super().save(tables, cursor)
        self.saves += 1
        if self.saves == 11:
            raise KeyboardInterrupt


@either_adagrad
def test_a_stopped_run_resumes_to_the_same_bytes(tmp_path, adagrad):
    settings, folder = GloveSettings(dim=8, epochs=3, adagrad=adagrad), Location.of(tmp_path / "checkpoint")
    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path, CORPUS.lines, settings, threads=2, checkpoints=Stopping(folder, 0, "plan"))
    resumed = fitted(tmp_path, CORPUS.lines, settings, threads=3, checkpoints=Checkpoints(folder, 999, "plan"))[1]
    unbroken = fitted(tmp_path, CORPUS.lines, settings)[1]
    assert resumed.training == unbroken.training
    assert {n: a.tobytes() for n, a in resumed.state.items()} == {n: a.tobytes() for n, a in unbroken.state.items()}


@either_adagrad
def test_continuing_keeps_known_words_in_place_and_learns_new_ones(tmp_path, adagrad):
    new = set(CORPUS.words[::20])
    old_lines = [[word for word in line if word not in new] for line in CORPUS.lines]
    stage, first = fitted(tmp_path, old_lines, GloveSettings(dim=16, epochs=10))
    start, settings = as_model(stage, first), GloveSettings(dim=16, epochs=4, adagrad=adagrad)
    vocabulary = fitted(tmp_path, CORPUS.lines, GloveSettings(dim=4, epochs=1))[0].sources[0].vocabulary()
    rows = rows_in(vocabulary.words, start.words)
    second = fitted(tmp_path, CORPUS.lines, settings, seed=2, start=Start(start, rows))[1]
    before, after = first.matrix, second.matrix[vocabulary.ids_of(start.words)]
    assert np.mean(np.vecdot(before, after) / np.linalg.norm(before, axis=1) / np.linalg.norm(after, axis=1)) > 0.9
    assert second.training["losses"][0] < 0.8 * first.training["losses"][0]
    assert CORPUS.precision(vocabulary.words.to_pylist(), second.matrix) > 0.97


def test_another_tools_vectors_are_a_start(tmp_path):
    stage, first = fitted(tmp_path, CORPUS.lines, GloveSettings(dim=16, epochs=10))
    foreign = Model(as_model(stage, first).words[::-1], np.zeros(1010), first.matrix[::-1], None)
    second = fitted(
        tmp_path, CORPUS.lines, GloveSettings(dim=16, epochs=3), seed=2, start=Start(foreign, np.arange(1010)[::-1])
    )[1]
    assert np.corrcoef(first.matrix.ravel(), second.matrix.ravel())[0, 1] > 0.8


def test_divergence_names_the_rate(tmp_path):
    with pytest.raises(DivergedError, match="learning_rate"):
        fitted(tmp_path, CORPUS.lines, GloveSettings(learning_rate=1000, adagrad="coordinate"))


@pytest.mark.parametrize(
    ("chosen", "rate"),
    [
        ({}, 0.1),
        ({"chance_weight": 0}, 0.2),
        ({"x_max": 100}, 0.1),
        ({"x_max": 2}, 0.0299),
        ({"alpha": 0}, 0.0178),
        ({"x_max": 2, "learning_rate": 0.3}, 0.3),
    ],
)
def test_the_default_rate_falls_where_rare_pairs_weigh_more(tmp_path, chosen, rate):
    result = fitted(tmp_path, CORPUS.lines[:20], GloveSettings(dim=4, epochs=1, **chosen))[1]
    assert result.resolved["learning_rate"] == pytest.approx(rate, abs=1e-4)
    stated = fitted(tmp_path, CORPUS.lines[:20], GloveSettings(dim=4, **chosen | result.resolved))[1]
    assert np.array_equal(result.matrix, stated.matrix)
