"""What is particular to `cupy-fused`. Its bags and Adam are also in test_primitives.py."""

import numpy as np
import pytest

from minimemnet import fit
from minimemnet.backend import Backend, fused, get_backend
from minimemnet.nn import fast_gru
from minimemnet.nn.adam import Step
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch):
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
    monkeypatch.setattr("minimemnet.backend.fused.THREADS_PER_BLOCK", 4)
    monkeypatch.setattr("minimemnet.backend.fused.MOST_BLOCKS", 3)  # so a wrong stride shows
    return get_backend("cupy-fused")


def test_the_gru_kernels_equal_the_plain_loops(gpu, rng, monkeypatch):
    launched, launch = [], gpu.launch
    monkeypatch.setattr(gpu, "launch", lambda *args: launched.append(args[0]) or launch(*args))
    shapes = (2, 12, 4), (3, 2, 4, 3), (3, 2, 3, 3), (3, 2, 1, 3), (2, 12, 3)
    *inputs, upstream = (rng.standard_normal(shape, np.float32) for shape in shapes)
    steps, results = [slice(0, 9), slice(9, 11), slice(11, 12)], []
    for backend in (gpu, Backend()):
        states, backward = fast_gru.through_time(*map(backend.to_device, inputs), steps, backend)
        results.append(map(backend.to_host, [states, *backward(backend.to_device(upstream))]))
    assert len(launched) == 3 * len(steps)
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5)


def test_the_source_is_ascii():
    assert fused.SOURCE.isascii()


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint8])
def test_rows_may_have_any_integer_type_and_stride(gpu, dtype):
    w, m, v = (gpu.xp.zeros((6, 2), np.float32) for _ in range(3))
    rows = gpu.to_device(np.array([4, 0, 1, 0], dtype))[::2]
    gpu.update_rows(Step(1, 0.5), rows, gpu.xp.ones((2, 2), np.float32), w, m, v)
    np.testing.assert_allclose(gpu.to_host(w)[:, 0], [0, -0.5, 0, 0, -0.5, 0], rtol=1e-4)


def test_no_kernel_touches_memory_outside_a_table(gpu):
    whole, g = gpu.xp.zeros((3, 9, 2), np.float32), gpu.xp.ones((2, 2), np.float32)
    w, m, v = (part[3:6] for part in whole)
    gpu.update_rows(Step(1, 0.5), gpu.to_device(np.array([-1, 3])), g, w, m, v)
    assert not gpu.to_host(whole).any()
    with pytest.raises(ValueError, match="RowGradient"):
        gpu.update_rows(Step(1, 0.5), gpu.to_device(np.array([0])), g, w, m, v)
    with pytest.raises(IndexError, match="outside its table"):
        gpu.bags(np.array([[[3]]])).sum(w)


@pytest.mark.parametrize("name", ["vanilla", "attention-feat"])
def test_one_seed_gives_one_result(gpu, small_data, name):
    first, second = (fit(small_data, name, backend=gpu, epochs=1, dim=4) for _ in range(2))
    for key, weight in first.weights.items():
        np.testing.assert_array_equal(gpu.to_host(weight), gpu.to_host(second.weights[key]))


def test_a_step_of_the_default_model_takes_one_transfer(stand_in, small_data):
    model, settings = configure("attention-feat", {})
    trainer = start_training(small_data, model, settings, get_backend("cupy-fused"))
    trainer.epoch()
    stand_in.counts.clear()
    trainer.step(*trainer.batch(trainer.usable[:32]))
    assert stand_in.counts["to_device"] == 1
