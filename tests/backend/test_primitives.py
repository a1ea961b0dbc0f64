"""Each primitive's specification is a plain loop, which every backend must equal."""

import multiprocessing
import os

import numpy as np
import pytest

from minimemnet.backend import Backend, blocks, get_backend
from minimemnet.backend.cpu import NumpyBackend
from minimemnet.nn.adam import Step, adam_update

SHAPES = [(1, 1, 1), (3, 4, 1), (2, 7, 5), (8, 40, 5)]
N_ROWS, WIDTH = 70_000, 6


@pytest.fixture(
    params=[
        "plain",
        "numpy",
        "numpy in threads",
        "compiled loops",
        "cupy stand-in",
        pytest.param("cupy", marks=pytest.mark.gpu),
    ]
)
def backend(request, monkeypatch):
    monkeypatch.setattr("minimemnet.backend.kernels.THREADS_PER_BLOCK", 32)
    monkeypatch.setattr("minimemnet.backend.kernels.MOST_BLOCKS", 3)  # so a wrong stride shows
    if request.param == "numpy in threads":
        monkeypatch.setattr(blocks, "BLOCK_SIZE", 16)
        monkeypatch.setattr("minimemnet.backend.cpu.MOST_DENSE_NUMBERS", 0)
        return NumpyBackend(threads=3)
    if request.param == "compiled loops":
        return request.getfixturevalue("loops")
    if request.param.endswith("stand-in"):
        request.getfixturevalue("stand_in")
    return Backend() if request.param == "plain" else get_backend(request.param.split()[0])


@pytest.fixture(params=[*SHAPES, "all padding", "no padding"], ids=str)
def ids(request, rng):
    """Frequent and rare rows, two that agree in their low 16 bits, padding and an empty bag."""
    if isinstance(request.param, str):
        return np.full((2, 3, 2), 5 * (request.param == "no padding"), np.int32)
    ids = rng.choice([0, 0, 1, 1, 1, 1, 2, 2, 3, 65_537, 69_999], request.param)
    ids = np.where(rng.random(ids.shape) < 0.2, rng.integers(40, size=ids.shape), ids)
    ids[-1, -1], ids[0, 0, 0] = 0, 2
    return ids.astype(np.int32)


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def gradient_by_loop(ids, d_sums):
    totals = {}
    for (b, m, _), row in np.ndenumerate(ids):
        if row != 0:
            totals[row] = totals.get(row, 0) + d_sums[b, m].astype(float)
    return totals


def assert_rows_equal(backend, bags, values, expected):
    rows, values = backend.to_host(bags.rows), backend.to_host(values)
    assert sorted(rows) == sorted(expected)
    assert (values.shape, values.dtype) == ((len(rows), WIDTH), np.float32)
    for row, value in zip(rows, values, strict=True):
        np.testing.assert_allclose(value, expected[row], rtol=1e-4, atol=1e-4)


def test_sum_and_sizes(backend, ids, rng):
    table = floats(rng, N_ROWS, WIDTH)
    sums, sizes = np.zeros((*ids.shape[:2], WIDTH)), np.zeros(ids.shape[:2])
    for (b, m, _), row in np.ndenumerate(ids):
        if row != 0:
            sums[b, m] += table[row]
            sizes[b, m] += 1
    bags = backend.bags(ids)
    np.testing.assert_allclose(backend.to_host(bags.sum(backend.to_device(table))), sums, atol=1e-5)
    np.testing.assert_array_equal(backend.to_host(bags.sizes), np.maximum(sizes, 1))


def test_sum_gradients(backend, ids, rng):
    d_sums, bags = floats(rng, *ids.shape[:2], WIDTH), backend.bags(ids)
    values = bags.sum_gradients(backend.to_device(d_sums))
    assert_rows_equal(backend, bags, values, gradient_by_loop(ids, d_sums))


def test_outer(backend, ids, rng):
    weights, vectors = floats(rng, *ids.shape[:2]), floats(rng, len(ids), WIDTH)
    bags = backend.bags(ids)
    values = bags.outer(backend.to_device(weights), backend.to_device(vectors))
    expected = gradient_by_loop(ids, np.einsum("bm,bd->bmd", weights, vectors))
    assert_rows_equal(backend, bags, values, expected)


def test_means_and_their_gradients(backend, ids, rng):
    table, d_means = floats(rng, N_ROWS, WIDTH), floats(rng, *ids.shape[:2], WIDTH)
    sizes = np.maximum((ids != 0).sum(axis=2, keepdims=True), 1)
    bags = backend.bags(ids)
    means = backend.to_host(bags.mean(backend.to_device(table)))
    expected = (table[ids] * (ids != 0)[..., None]).sum(axis=2) / sizes
    np.testing.assert_allclose(means, expected, atol=1e-5)
    values = bags.mean_gradients(backend.to_device(d_means))
    assert_rows_equal(backend, bags, values, gradient_by_loop(ids, d_means / sizes))


def test_sum_by_group(backend, rng):
    values, groups, expected = floats(rng, 9, 30), rng.integers(11, size=(9, 30)), np.zeros((9, 12))
    for (b, j), group in np.ndenumerate(groups):
        expected[b, group] += values[b, j]
    totals = backend.sum_by_group(backend.to_device(values), backend.to_device(groups), 12)
    np.testing.assert_allclose(backend.to_host(totals), expected, atol=1e-5)


def test_dots_and_blend(backend, ids, rng):
    table, weights = floats(rng, N_ROWS, WIDTH), floats(rng, *ids.shape[:2])
    vectors, sums = floats(rng, len(ids), WIDTH), (table[ids] * (ids != 0)[..., None]).sum(axis=2)
    bags, on_device = backend.bags(ids), backend.to_device(table)
    to_dots, to_blend = bags.products(on_device)
    dots = backend.to_host(to_dots(backend.to_device(vectors)))
    blend = backend.to_host(to_blend(backend.to_device(weights)))
    np.testing.assert_allclose(dots, np.einsum("bmd,bd->bm", sums, vectors), atol=1e-4)
    np.testing.assert_allclose(blend, np.einsum("bmd,bm->bd", sums, weights), atol=1e-4)
    assert dots.dtype == blend.dtype == np.float32


@pytest.mark.parametrize("n_rows", [0, 1, 40])
@pytest.mark.parametrize("width", [1, WIDTH])
def test_update_rows(backend, rng, n_rows, width):
    tables = [floats(rng, 50, width), floats(rng, 50, width), floats(rng, 50, width) ** 2]
    rows, gradient = rng.permutation(50)[:n_rows], floats(rng, n_rows, width)
    on_device = [backend.to_device(table.copy()) for table in tables]
    backend.update_rows(Step(3, 0.1), *map(backend.to_device, (rows, gradient)), *on_device)
    for row, g in zip(rows, gradient, strict=True):
        adam_update(g, *(table[row] for table in tables), t=3, lr=0.1)
    for found, expected in zip(on_device, tables, strict=True):
        np.testing.assert_allclose(backend.to_host(found), expected, rtol=1e-5, atol=1e-6)


def test_threads_change_no_bit(rng, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 64)
    ids, d_sums = rng.integers(30, size=(8, 40, 5)), floats(rng, 8, 40, WIDTH)
    alone, shared = (NumpyBackend(n).bags(ids).sum_gradients(d_sums) for n in (1, 4))
    np.testing.assert_array_equal(alone, shared)


def test_threads_keep_the_callers_floating_point_policy():
    policies = []
    with np.errstate(over="ignore"):
        blocks.Workers(4).each(lambda _: policies.append(np.geterr()["over"]), range(50_000))
    assert set(policies) == {"ignore"}


def share_work(workers):
    done = []
    workers.each(done.append, range(100))
    return len(done)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_threads_work_again_in_a_forked_process():
    workers = blocks.Workers(2)
    share_work(workers)
    child = multiprocessing.get_context("fork").Process(target=share_work, args=[workers])
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0
