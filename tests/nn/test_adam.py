import numpy as np
import pytest

from minimemnet.backend import get_backend
from minimemnet.nn.adam import Adam, adam_update
from minimemnet.nn.gradients import RowGradient, clip_gradients


def test_the_update_is_the_textbook_rule(rng):
    w, m, v = rng.standard_normal(4), np.zeros(4), np.zeros(4)
    expected, mean, square = w.copy(), 0, 0
    for t in range(1, 6):
        g = rng.standard_normal(4) * [1, 1e-3, 1e-8, 0]  # ε matters in the last two
        adam_update(g, w, m, v, t, lr=0.1)
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g**2
        expected -= 0.1 * (mean / (1 - 0.9**t)) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(w, expected, rtol=1e-12)


@pytest.mark.parametrize("lazy", [True, False])
def test_only_the_textbook_rule_moves_a_row_that_was_not_read(lazy):
    table = np.zeros((3, 2))
    optimizer = Adam(get_backend("numpy"), {"E": table}, lr=0.1, lazy=lazy)
    optimizer.step({"E": RowGradient(np.array([1]), np.ones((1, 2)))})
    after_one_step = table[1].copy()
    optimizer.step({"E": RowGradient(np.array([2]), np.ones((1, 2)))})
    assert np.array_equal(table[1], after_one_step) == lazy
    assert table[2] == pytest.approx(-0.1 * (0.1 / 0.19) / np.sqrt(0.001 / 0.001999))  # t is 2
    assert not table[0].any()


@pytest.mark.parametrize(("limit", "factor"), [(1.0, 0.2), (5.0, 1), (9.0, 1)])
def test_clipping_uses_one_norm_for_all_gradients(limit, factor):
    gradients = {"A": np.array([3.0]), "E": RowGradient(np.array([7]), np.array([[0.0, 4.0]]))}
    clipped = clip_gradients(gradients, limit)
    assert clipped["A"] == pytest.approx(3 * factor)
    assert clipped["E"].values[0] == pytest.approx([0, 4 * factor])


def test_weight_decay_shrinks_a_weight_that_has_no_gradient():
    w = np.full(2, 10.0)
    Adam(get_backend("numpy"), {"w": w}, lr=0.1, weight_decay=0.5).step({"w": np.zeros(2)})
    assert w == pytest.approx(9.5)
