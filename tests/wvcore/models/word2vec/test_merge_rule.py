"""The rule against cases whose right answer is known, and the encoding and schedule that feed it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wvcore.core import Location, UserError
from wvcore.corpus.shards import Shard
from wvcore.models.word2vec.replicas.changes import changes_between
from wvcore.models.word2vec.replicas.merge_rule import merged_moves, over_relaxation, summed
from wvcore.models.word2vec.replicas.rounds import count_merges, count_replicas, deal
from wvcore.models.word2vec.replicas.slices import cut
from wvcore.training.loop import Turn
from wvcore.training.token_stream import Unit


def encoded(moves):
    return changes_between(np.zeros(moves.shape, np.float32), moves.astype(np.float32))


def test_only_changed_rows_are_sent_within_half_a_step():
    random = np.random.default_rng(0)
    before = random.normal(size=(50, 13)).astype(np.float32)
    table = np.pad(before, ((0, 0), (0, 3)))
    table[[3, 40], :13] += random.normal(size=(2, 13)) * [[1e-3], [50]]
    changes, moves = changes_between(before, table), table[:, :13] - before
    assert changes.rows.tolist() == [3, 40]
    assert (abs(summed([changes], 50, 13) - moves) <= abs(moves).max(axis=1, keepdims=True) / 253).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_not_rounded_away(bad):
    assert not np.isfinite(encoded(np.array([[0.0, bad]])).squares).all()


def test_rare_rows_are_summed_and_hot_rows_averaged():
    moves = np.random.default_rng(0).normal(size=(8, 400, 16))
    moves /= np.linalg.norm(moves, axis=2, keepdims=True)
    moves[:, :200] *= 1e-3
    moves[1:, 399] = 0
    merged = merged_moves([encoded(one) for one in moves], 400, 16, rate=0.025, excess=0)
    assert np.allclose(merged[:200], moves[:, :200].sum(axis=0), atol=3e-5)
    assert np.allclose(merged[200:399], moves[:, 200:399].mean(axis=0), atol=0.01)
    assert np.allclose(merged[399], moves[0, 399], atol=0.01)


def test_it_follows_one_machine_on_a_quadratic_with_one_stiff_direction():
    """Descent with noise, solved exactly. Rows start as far from their optimum as that noise keeps them."""
    random, rate, replicas, dim = np.random.default_rng(0), 0.025, 8, 16
    progress = np.geomspace(0.003, 1, 3000)[:, None] * np.append(30, np.ones(dim - 1))
    start = random.normal(size=progress.shape) * np.sqrt(rate / 2)
    noise = random.normal(size=(replicas, *progress.shape)) * np.sqrt(-np.expm1(-2 * progress) * rate / 2)
    moves, alone = np.expm1(-progress) * start + noise, np.expm1(-replicas * progress) * start
    turn = np.linalg.qr(random.normal(size=(dim, dim)))[0]
    merged = merged_moves([encoded(one @ turn) for one in moves], len(start), dim, rate, excess=0) @ turn.T

    def gain(move, rows, directions):
        wanted = alone[rows, directions]
        return (move[rows, directions] * wanted).sum() / (wanted**2).sum()

    middle, stiff, soft = slice(1000, 1700), slice(0, 1), slice(1, None)
    assert gain(moves.sum(axis=0), middle, stiff) > 4 and gain(moves.mean(axis=0), middle, soft) < 0.2
    assert 0.6 < gain(merged, middle, stiff) < 1.4 and 0.6 < gain(merged, middle, soft) < 1.4


def test_only_a_short_run_is_over_relaxed_and_not_at_its_end():
    assert over_relaxation(5 * 6, left=0.5) > 0.5
    assert over_relaxation(5 * 6, left=0) == over_relaxation(5 * 12, left=0.5) == 0


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=60), st.integers(1, 9), st.integers(1, 9))
def test_every_unit_is_dealt_once_and_rounds_follow_the_plan(sizes, replicas, merges):
    shard = Shard(Location("/pack"), 0, 1, tuple(sizes))
    order = np.random.default_rng(0).permutation(len(sizes)).tolist()
    planned = [(Unit(number, shard, number), Turn(0, at, at + 1)) for at, number in enumerate(order)]
    rounds = deal(planned, replicas, merges)
    assert len(rounds) <= merges and all(all(shares) and len(shares) <= replicas for shares in rounds)
    by_round = [sorted(turn.start for share in shares for _, turn in share) for shares in rounds]
    assert [start for starts in by_round for start in starts] == list(range(len(sizes)))


def test_defaults_follow_the_data():
    assert [count_replicas(None, 100, units) for units in (3, 64, 10_000)] == [1, 8, 100]
    assert count_replicas(8, 2, 5) == 5
    assert [count_merges(None, epoch, 5, 3) for epoch in (0, 1)] == [4, 2]
    assert count_merges(None, 1, 5, 160) == 10 and count_merges(3, 0, 5, 160) == 3


@pytest.mark.parametrize("harm", [lambda data: data[:-9], lambda data: b"\1" + data[1:], lambda data: b""])
def test_a_damaged_slice_is_refused(tmp_path, harm):
    tables, folder = {"input": np.ones((9, 16), np.float32)}, Location.of(tmp_path)
    [part] = cut(tables, 10, 2)
    part.write(folder, part.of(tables))
    assert part.read(folder).tolist() == [[1] * 10] * 9
    part.file(folder).write_bytes(harm(part.file(folder).read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        part.read(folder)
