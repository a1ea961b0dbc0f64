import inspect

import numpy as np
import pytest

from minimemnet.backend import Backend, get_backend
from minimemnet.nn import cases, layers, ops, selection
from minimemnet.nn.checker import check_gradients
from minimemnet.nn.gradients import RowGradient, dense
from minimemnet.nn.layers import bilinear, summed_output
from minimemnet.nn.position import PositionBags
from minimemnet.rivals.operations import attention, sparse
from minimemnet.rivals.operations.cases import rival_cases


def operation_cases(backend, rng):
    return cases.operation_cases(backend, rng) | rival_cases(backend, rng)


NAMES = list(operation_cases(Backend(), np.random.default_rng(0)))


def failures(operation, inputs, rng):
    return [found for found in check_gradients(operation, inputs, rng) if not found.ok]


@pytest.mark.parametrize("backend", [Backend(), get_backend("numpy")], ids=["plain", "numpy"])
@pytest.mark.parametrize("name", NAMES)
def test_operation(name, backend, rng):
    for _ in range(3):
        assert not failures(*operation_cases(backend, rng)[name], rng)


def test_every_operation_with_a_backward_has_a_case():
    functions = [
        f
        for m in (ops, selection, layers, sparse, attention)
        for _, f in inspect.getmembers(m, inspect.isfunction)
    ]
    with_backward = {f.__name__ for f in functions if "-> tuple[" in inspect.getsource(f)}
    assert with_backward - {"pad", "pack", "_means_by_matrix", "_means_by_scatter"} | {
        "convolve"
    } == set(NAMES)


def test_the_variants_operations(rng):
    q, o, A, p = (rng.standard_normal(shape) for shape in [(2, 3), (2, 3), (3, 3), (2, 4, 3)])
    assert not failures(bilinear, {"q": q, "A": A, "p": p}, rng)
    assert not failures(summed_output, {"o": o, "q": q}, rng)
    bags = PositionBags(Backend(), np.array([[[1, 2, 2, 0], [0, 0, 0, 0], [0, 1, 2, 1]]]), 3)
    assert not failures(lambda table: ops.mean_of_bags(table, bags), {"table": A}, rng)


def test_position_encoding_is_the_published_formula(rng):
    table, ids = rng.standard_normal((4, 3)), [2, 0, 3, 1, 0]
    expected = [
        sum(
            (1 - j / 5 - k / 3 * (1 - 2 * j / 5)) * table[w, k - 1]
            for j, w in enumerate(ids, 1)
            if w
        )
        for k in (1, 2, 3)
    ]
    found = PositionBags(Backend(), np.array([[ids]]), fewest_places=5).sum(table)
    np.testing.assert_allclose(found[0, 0], expected, rtol=1e-5)


def test_the_fused_read_equals_the_two_plain_operations(rng):
    read, inputs = operation_cases(get_backend("numpy"), rng)["read_memory"]
    o, backward = read(**inputs)
    values, mean_backward = ops.mean_of_bags(inputs["table"], read.keywords["bags"])
    plain_o, sum_backward = ops.weighted_sum(inputs["alpha"], values)
    d_o = rng.standard_normal(o.shape)
    (d_table, d_alpha), (plain_d_alpha, d_values) = backward(d_o), sum_backward(d_o)
    np.testing.assert_allclose(o, plain_o)
    np.testing.assert_allclose(d_alpha, plain_d_alpha)
    np.testing.assert_allclose(d_table.values, mean_backward(d_values).values)


def test_huge_scores_do_not_overflow():
    z, mask = np.array([[1e4, -1e4, 5e4]], np.float32), np.array([[True, True, False]])
    np.testing.assert_array_equal(ops.softmax(z, mask)[0], [[1, 0, 0]])
    assert ops.softmax_loss(z, mask, np.array([1]))[0] == 2e4


# Planted mistakes. Each gives the right result and a wrong gradient, which must be caught.


def counts_a_repeated_word_once(case, table):
    bags = case.keywords["bags"]

    def backward(d_means):
        d_table = np.zeros_like(table)
        d_table[bags.ids] += (d_means / bags.sizes[:, :, None])[:, :, None]
        d_table[0] = 0
        return d_table

    return case(table)[0], backward


def trains_the_padding_row(case, table):
    means, backward = case(table)

    def wrong(d_means):
        d_table = dense(backward(d_means), table)
        d_table[0] = d_means[0, 1] / 2
        return d_table

    return means, wrong


def forgets_the_norm_term(case, q, p):
    s, backward = case(q, p)
    norms = np.sqrt(((q**2).sum(1, keepdims=True) + 1e-8) * ((p**2).sum(2) + 1e-8))
    return s, lambda d_s: (backward(d_s)[0], (d_s / norms)[:, :, None] * q[:, None])


def gives_softmax_no_gradient(case, s):
    return case(s)[0], np.zeros_like  # which is right if the upstream gradient is all ones


def is_off_by_a_thousandth_of_very_little(case, o, q):
    h, backward = case(o, q)
    return 1e-9 * h, lambda d_h: backward(1.001e-9 * d_h)


def gives_not_a_number(case, table):
    z, backward = case(table)
    return z, lambda d_z: RowGradient(backward(d_z).rows, np.nan * backward(d_z).values)


@pytest.mark.parametrize(
    ("name", "mistake", "arguments"),
    [
        ("mean_of_bags", counts_a_repeated_word_once, ["table"]),
        ("mean_of_bags", trains_the_padding_row, ["table"]),
        ("cosine", forgets_the_norm_term, ["p"]),
        ("softmax", gives_softmax_no_gradient, ["s"]),
        ("interactions", is_off_by_a_thousandth_of_very_little, ["o", "q"]),
        ("label_bias", gives_not_a_number, ["table"]),
    ],
)
def test_the_checker_catches(name, mistake, arguments, rng):
    case, inputs = operation_cases(Backend(), rng)[name]
    found = failures(lambda **x: mistake(case, **x), inputs, rng)
    assert [comparison.argument for comparison in found] == arguments


def test_the_checker_refuses_a_gradient_that_only_broadcasts(rng):
    with pytest.raises(ValueError, match=r"shape \(1,\), not \(3,\)"):
        check_gradients(lambda x: (x.sum(), lambda d: d * np.ones(1)), {"x": np.ones(3)}, rng)
