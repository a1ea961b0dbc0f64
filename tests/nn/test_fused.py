"""Each fused operation equals its plain one, whose gradient is checked elsewhere."""

import numpy as np
import pytest

from minimemnet import fit
from minimemnet.backend import get_backend
from minimemnet.nn import fast_gru, ops, selection
from minimemnet.nn.fused import fused_on
from minimemnet.training.registry import MODELS, configure
from minimemnet.training.trainer import start_training

RNG = np.random.default_rng(0)
MASK = np.arange(7) < np.array([[7], [1], [4]])
STEPS = [slice(0, 9), slice(9, 11), slice(11, 12)]


def floats(*shape):
    return RNG.standard_normal(shape, np.float32)


CASES = {
    "cosine": (ops.cosine, floats(3, 5), floats(3, 7, 5) * MASK[:, :, None]),
    "softmax": (ops.softmax, 40 * floats(3, 7), MASK),
    "softmax of many": (ops.softmax, floats(40, 3), np.ones((40, 3), bool)),
    "softmax_loss": (ops.softmax_loss, 40 * floats(3, 7), MASK, np.array([6, 0, 2], np.int32)),
    "interactions": (ops.interactions, floats(9, 5), floats(9, 5)),
    "hard_attention": (selection.hard_attention, floats(3, 7).round()),
    "sum_by_owner": (selection.sum_by_owner, floats(9, 7), RNG.integers(3, size=(9, 7)), 4),
    "gru": (
        fast_gru.through_time,
        *(floats(*shape) for shape in [(2, 12, 4), (3, 2, 4, 3), (3, 2, 3, 3), (3, 2, 1, 3)]),
        STEPS,
    ),
}


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch):
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
    monkeypatch.setattr("minimemnet.backend.fused.THREADS_PER_BLOCK", 4)
    monkeypatch.setattr("minimemnet.backend.fused.MOST_BLOCKS", 3)  # so a wrong stride shows
    return get_backend("cupy-fused")


@pytest.mark.parametrize("name", CASES)
def test_a_twin_equals_its_operation(gpu, monkeypatch, name):
    (operation, *inputs), launched, launch = CASES[name], [], gpu.launch
    monkeypatch.setattr(gpu, "launch", lambda *args: launched.append(args) or launch(*args))

    def sent(value):
        return gpu.to_device(value) if isinstance(value, np.ndarray) else value

    def listed(output, gradients):
        return [output, *(gradients if isinstance(gradients, tuple) else [gradients])]

    output, backward = operation(*inputs)
    upstream = floats(*output.shape) if output.shape else 0.7
    with fused_on(gpu):
        twin_output, twin_backward = operation(*map(sent, inputs))
        found = listed(twin_output, twin_backward(sent(upstream)))
    assert launched
    for ours, theirs in zip(found, listed(output, backward(upstream)), strict=True):
        np.testing.assert_allclose(gpu.to_host(ours), theirs, rtol=1e-4, atol=2e-5)


def test_a_twin_declines_shapes_that_its_kernel_cannot_take(gpu):
    s, mask = floats(3, 7, 2), MASK[:, :, None]
    with fused_on(gpu):
        alpha, _ = ops.softmax(gpu.to_device(s), gpu.to_device(mask))
    np.testing.assert_allclose(gpu.to_host(alpha), ops.softmax(s, mask)[0], rtol=1e-5)


@pytest.mark.parametrize("name", ["attention-feat", "pointer"])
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


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].model.has_gradient])
def test_no_model_sums_with_atomics(stand_in, small_data, monkeypatch, name):
    model, settings = configure(name, {"without": "extra-questions"} if "plus" in name else {})
    trainer = start_training(small_data, model, settings, get_backend("cupy-fused"))
    monkeypatch.delattr(stand_in.add, "at")
    assert float(trainer.step(*trainer.batch(trainer.usable[:4]))) > 0
