import numpy as np
import pytest

from wvcore.kernels.rows import aligned_table
from wvcore.models.glove.step import BIAS, LOG_CHANCE, Chance, Rates, Side, targets_and_weights, train_cells


def side(ids, vectors, biases, per_coordinate=False, squares=1.0):
    rows, dim = np.shape(vectors)
    table, scalars = aligned_table(rows, dim), np.full((rows, 4), squares, np.float32)
    table[:, :dim], scalars[:, BIAS] = vectors, biases
    sums = aligned_table(rows * per_coordinate, dim)
    sums[:] = squares
    return Side(np.array(ids, np.int32), table, scalars, sums)


def train(words, contexts, counts, dim, rate=0.05, pace=1.0, chance_weight=0.0):
    cells = targets_and_weights(np.array(counts, float), 100, 0.75)
    return train_cells(words, contexts, 0, *cells, Rates(rate, pace), Chance(chance_weight, 5), dim)


def test_weights():
    weights = targets_and_weights(np.array([5.0, 20, 100, 400]), 100, 0.75)[1]
    assert weights.tolist() == pytest.approx([0.106, 0.299, 1, 1], abs=5e-4)


def test_the_loss_of_one_cell():
    loss, _ = train(side([0], [[1, 0.5]], [0.2]), side([0], [[2, 1]], [0.1]), [20], 2)
    assert loss == pytest.approx(0.0115, abs=5e-5)


def test_a_step_never_overshoots():
    words, contexts = side([0], [[3, 0]], [0]), side([0], [[0, 3]], [0])
    train(words, contexts, [np.e**5], 2, rate=100.0)
    assert words.vectors[0] @ contexts.vectors[0] == pytest.approx(5, rel=1e-4)


@pytest.mark.parametrize("per_coordinate", [False, True])
def test_the_step_follows_finite_differences(per_coordinate):
    def loss(x):
        return (20 / 100) ** 0.75 * (x[:5] @ x[6:11] + x[5] + x[11] - np.log(20)) ** 2

    x = np.random.default_rng(0).normal(size=12)
    slopes = np.array([(loss(x + nudge) - loss(x - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(12)])
    # Sums of squares this large hardly move, which leaves plain descent on half the loss at a rate of 1 / 1000.
    sides = [side([0], [half[:5]], [half[5]], per_coordinate, 1e6) for half in (x[:6], x[6:])]
    train(*sides, [20], 5, rate=1.0)
    after = np.concatenate([[*each.vectors[0, :5], each.scalars[0, BIAS]] for each in sides])
    assert (x - after) * 2000 == pytest.approx(slopes, abs=1e-3)


@pytest.mark.parametrize("per_coordinate", [False, True])
@pytest.mark.parametrize("dim", [1, 16, 37])
@pytest.mark.parametrize("chance_weight", [0.0, 0.3])
def test_the_kernel_equals_a_numpy_twin(per_coordinate, dim, chance_weight):
    random = np.random.default_rng(dim)
    ids, counts = random.integers(6, size=(2, 300)), random.uniform(0.1, 300, 300)
    vectors, biases = random.normal(0, 0.3, (2, 6, dim)), random.normal(size=(2, 6))
    sides = [side(ids[s], vectors[s], biases[s], per_coordinate) for s in (0, 1)]
    sides[0].scalars[:, LOG_CHANCE], sides[1].scalars[:, LOG_CHANCE] = chances = random.normal(size=(2, 6))
    loss, _ = train(*sides, counts, dim, pace=0.5, chance_weight=chance_weight)

    pairs = []
    for cell, count in enumerate(counts):
        pairs.append((ids[:, cell], np.log(count), min(1, (count / 100) ** 0.75)))
        if cell in range(5, 300, 3):
            word, context = ids[0, cell - 1], ids[1, cell - 5]
            pairs.append(([word, context], chances[0, word] + chances[1, context], chance_weight))

    squares, bias_squares, expected = np.ones_like(vectors), np.ones_like(biases), 0.0
    for pair, target, weight in pairs:
        at = ([0, 1], pair)
        error = vectors[at].prod(axis=0).sum() + biases[at].sum() - target
        gradient = weight * error
        steps = 0.05 * gradient * vectors[at][::-1]
        squares[at] += steps**2 if per_coordinate else (steps**2).mean(axis=1, keepdims=True)
        steps *= 0.5 / np.sqrt(squares[at])
        change = abs((steps * vectors[at][::-1]).sum() / error)
        vectors[at] -= steps / (1 if per_coordinate else max(1, change))
        bias_squares[at] += gradient**2
        biases[at] -= 0.5 * gradient / np.sqrt(bias_squares[at])
        expected += gradient * error
    assert loss == pytest.approx(expected, rel=1e-4)
    for s in (0, 1):
        np.testing.assert_allclose(sides[s].vectors[:, :dim], vectors[s], atol=1e-4)
        np.testing.assert_allclose(sides[s].scalars[:, BIAS], biases[s], atol=1e-4)
        assert not sides[s].vectors[:, dim:].any()
