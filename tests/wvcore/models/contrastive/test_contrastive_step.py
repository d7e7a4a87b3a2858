"""The kernels against NumPy, and the pairs that they draw."""

import numpy as np
import pytest
from prepared import ListedCorpus, complete
from scipy.special import logsumexp

from wvcore.corpus.shards import Fragments, offsets_of
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.kernels.rows import aligned_table
from wvcore.models.contrastive import pools
from wvcore.models.contrastive.bags import new_bags, new_uses
from wvcore.models.contrastive.pairs import Composition, fill_crops, fill_next
from wvcore.models.contrastive.softmax import new_batch
from wvcore.models.contrastive.trainer import Workspace, _step

QUERIES, CANDIDATES, WIDTH, ROWS = 96, 192, 32, 3000


def workspace(candidates, entries=20_000):
    bags, batch = new_bags(QUERIES + candidates, entries), new_batch(QUERIES, candidates, WIDTH, 101)
    return Workspace(bags, batch, new_uses(entries, ROWS), aligned_table(1, WIDTH))


def contents(bags):
    return np.split(bags.rows[: bags.bounds[-1]], bags.bounds[1:-1])


def plain_words():
    return Composition(np.ones(ROWS, "f"), np.ones(ROWS, "f"), np.zeros(ROWS + 1, np.int64), np.zeros(0, np.int32))


def test_a_step_follows_the_numerical_gradient_of_the_loss():
    random, space = np.random.default_rng(0), workspace(CANDIDATES, 900)
    bags, batch, table = space.bags, space.batch, aligned_table(ROWS, WIDTH)
    table[:] = random.normal(size=table.shape)
    bags.bounds[:] = 3 * np.arange(len(bags.bounds))
    # Rows 2,048 apart meet in one slot of the hash table.
    bags.rows[:] = random.integers(20, size=len(bags.rows)) + 2048 * random.integers(2, size=len(bags.rows))
    bags.weights[:] = random.uniform(0.5, 2, len(bags.weights))
    batch.sources[:], batch.offsets[:] = random.integers(50, size=CANDIDATES), random.normal(size=CANDIDATES)
    batch.barred[:, 0], batch.barred[:, 1] = batch.sources[:QUERIES], 7
    is_barred = (batch.sources == batch.sources[:QUERIES, None]) | (batch.sources == 7)
    np.fill_diagonal(is_barred, False)

    def loss(rows):
        size = bags.bounds[-1]
        sums = (rows[bags.rows[:size]] * bags.weights[:size, None]).reshape(-1, 3, WIDTH).sum(axis=1)
        unit = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        scores = np.where(is_barred, -np.inf, unit[:QUERIES] @ unit[QUERIES:].T / 0.2 + batch.offsets)
        return (logsumexp(scores, axis=1) - scores.diagonal()).sum()

    before, squares = table.astype(np.float64), np.full(ROWS, 2, np.float32)
    assert _step(table, squares, space, 0.2, 0.5) == pytest.approx(loss(before), rel=1e-4)
    for row in (3, 2048 + 3, 19):
        nudges = 1e-5 * (np.arange(ROWS) == row)[None, :, None] * np.eye(WIDTH)[:, None, :]
        gradient = np.array([loss(before + nudge) - loss(before - nudge) for nudge in nudges]) / 2e-5
        assert squares[row] == pytest.approx(2 + gradient @ gradient, rel=1e-3)
        np.testing.assert_allclose(table[row], before[row] - 0.5 * gradient / squares[row] ** 0.5, atol=2e-4)
    np.testing.assert_array_equal(table[20:2048], before[20:2048])
    assert (space.uses.last == -1).all()


@pytest.mark.parametrize("overlap", [0.0, 1.0])
def test_crops_stay_inside_their_passage(overlap):
    bounds, space = offsets_of(np.array([2, 3, 9, 40, 500] * 3)), workspace(QUERIES)
    pool, anchors = pools.Pool(np.arange(bounds[-1], dtype=np.int32), bounds), np.resize(bounds[1:] - 1, QUERIES)
    fill_crops(pool, plain_words(), anchors, 1, space.bags, space.batch, overlap)
    crops, shared = contents(space.bags), 0
    for pair, passage in enumerate(np.resize(np.arange(15), QUERIES)):
        short, long = set(crops[pair]), set(crops[QUERIES + pair])
        assert short | long <= set(range(bounds[passage], bounds[passage + 1])) and len(short) < 32 and len(long) < 128
        shared += bool(short & long)
    assert (shared > 20) if overlap else (shared == 0)
    assert sum(map(len, crops)) > 2000


def test_a_history_holds_only_what_came_before_its_item():
    pool, space = pools.Pool(np.arange(200, dtype=np.int32), np.array([0, 4, 200])), workspace(CANDIDATES)
    anchors, noise = np.resize([3, 5, 150], QUERIES), np.full(QUERIES, 9, np.int32)
    fill_next(pool, plain_words(), anchors, 1, space.bags, space.batch, noise, np.zeros(200, "f"), 1000)
    bags = contents(space.bags)
    assert [bag[bag < 1000].tolist() for bag in bags[:3]] == [[2, 1, 0], [4], list(range(149, 129, -1))]
    assert {*bags[2][bags[2] >= 1000] - 1000} <= set(range(142, 150))
    assert [bag.tolist() for bag in (*bags[QUERIES : QUERIES + 3], bags[-1])] == [[3], [5], [150], [9]]
    assert space.batch.barred[0, :5].tolist() == [3, 2, 1, 0, -1]


def test_a_record_is_one_passage_and_a_long_file_one_for_each_line():
    lengths, documents = np.array([3, 4, 5, 3000, 3000, 10]), np.array([0, 0, 1, 2, 2, 2])
    fragments = Fragments(np.zeros(lengths.sum(), np.int32), offsets_of(lengths), documents, np.arange(6) == 5)
    assert np.diff(pools._document_bounds(fragments)).tolist() == [7, 5, 3000, 3010]


def test_a_pool_drops_unknown_words_and_lone_ones(tmp_path):
    lines = [["a", "rare", "b"], ["other", "a"], ["none"], ["a", "b"] * 600]
    stage = complete(VocabularyStage(ListedCorpus(tmp_path, [lines]), VocabularySettings(min_count=2)))
    for of_documents in (True, False):
        stream = pools.Pools(stage.corpus.packs(), stage.vocabulary(), 1, of_documents)
        pool = stream.read(*stream.groups(0))
        assert np.diff(pool.bounds).tolist() == [2, 1200] and pool.tokens.tolist() == [0, 1] * 601
