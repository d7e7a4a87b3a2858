import numpy as np
import pytest
from counted import dense, fitted
from planted import Planted

from wvcore.core import UserError
from wvcore.models.svd.settings import SvdSettings

LINES = Planted(410, 10, 60_000).lines


def ppmi(counts, settings):
    contexts = counts.sum(axis=0) ** settings.smoothing
    ratio = counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum()) / settings.shift
    return np.log(np.maximum(ratio, 1))


@pytest.mark.parametrize(
    "keys", [{}, {"symmetric": False, "shift": 1.5, "smoothing": 1.0, "exponent": 1.0}, {"exponent": 0.0}], ids=str
)
def test_it_equals_a_dense_svd(tmp_path, keys):
    settings = SvdSettings(dim=10, **keys)
    stage, result = fitted(tmp_path, LINES, settings)
    left, values, right = np.linalg.svd(ppmi(dense(stage), settings))
    left, values, right = left[:, :10], values[:10], right[:10]
    assert stage.table().tiling.side > 1
    assert result.training["singular_values"] == pytest.approx(values, rel=1e-3)
    # Inner products, since singular vectors of near-equal values may mix.
    for found, wanted in [
        (result.matrix @ result.matrix.T, left * values ** (2 * settings.exponent) @ left.T),
        (result.matrix @ result.state["context"].T, left * values @ right),
    ]:
        assert np.linalg.norm(found - wanted) < 0.03 * np.linalg.norm(wanted)


def test_dim_above_the_vocabulary_reproduces_the_matrix(tmp_path):
    stage, result = fitted(tmp_path, Planted(20, 4, 40_000).lines, SvdSettings())
    np.testing.assert_allclose(result.matrix @ result.state["context"].T, ppmi(dense(stage), SvdSettings()), atol=1e-3)
    assert result.matrix.shape == (20, 100)
    assert not result.matrix[:, 20:].any()


def test_neither_threads_nor_memory_change_a_byte(tmp_path):
    lines = Planted(1010, 10, 100_000).lines
    first = fitted(tmp_path, lines, SvdSettings(dim=40))[1]
    second = fitted(tmp_path, lines, SvdSettings(dim=40, memory_mb=1), threads=3)[1]
    assert first.matrix.tobytes() == second.matrix.tobytes()
    assert first.training == second.training


def test_a_word_with_no_context_is_counted(tmp_path):
    result = fitted(tmp_path, [["a", "b"], ["c", "d"], ["z"]], SvdSettings(dim=4))[1]
    assert result.training["zero_vectors"] == 1
    assert result.matrix.any(axis=1).tolist() == [True, True, True, True, False]


def test_a_shift_that_leaves_nothing_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"Lower models\.model\.shift"):
        fitted(tmp_path, LINES[:100], SvdSettings(shift=1e6))
