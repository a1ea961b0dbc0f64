"""What is particular to the GPU's kernels. The bags and Adam are also in test_primitives.py."""

import numpy as np
import pytest

from minimemnet import fit
from minimemnet.backend import Backend, get_backend, kernel_check, kernels
from minimemnet.nn import adam
from minimemnet.nn.adam import Step
from minimemnet.rivals.operations import attention, fast_gru
from minimemnet.rivals.operations.packing import Packing
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training

PAPERS_MODELS = ["vanilla", "pointer", "anonymized", "attention-feat"]


@pytest.fixture
def gpu(cupy_backend, monkeypatch):
    monkeypatch.setattr(kernels, "THREADS_PER_BLOCK", 4)
    monkeypatch.setattr(kernels, "MOST_BLOCKS", 3)  # so a wrong stride shows
    return cupy_backend


@pytest.fixture
def launched(monkeypatch):
    """Collects the name of each kernel that is launched."""
    names, launch = [], kernels.Kernels.launch_blocks
    monkeypatch.setattr(
        kernels.Kernels, "launch_blocks", lambda *args: names.append(args[1]) or launch(*args)
    )
    return names


def assert_both_passes_equal_the_plain_code(gpu, operation, inputs, upstream):
    results = []
    for backend in (gpu, Backend()):
        output, backward = operation(backend, *map(backend.to_device, inputs))
        results.append(map(backend.to_host, [output, *backward(backend.to_device(upstream))]))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * abs(theirs).max())


@pytest.mark.parametrize("H", [1, 3, 9, 1100])
@pytest.mark.parametrize("lengths", [[1], [5, 2, 2, 1]], ids=str)
def test_a_gru_of_any_width_takes_one_launch_for_each_pass(gpu, rng, launched, H, lengths):
    N, starts = sum(lengths), Packing(Backend(), np.array(lengths)).starts
    shapes = (2, N, 4), (3, 2, 4, H), (3, 2, H, H), (3, 2, 1, H), (2, N, H)
    x, W, U, b, upstream = (rng.standard_normal(shape, np.float32) for shape in shapes)

    def gru(backend, *inputs):
        return fast_gru.through_time(*inputs, starts, backend)

    assert_both_passes_equal_the_plain_code(gpu, gru, (x, W, U * H**-0.5, b), upstream)
    assert launched == ["gru_forward", "gru_backward"]


@pytest.mark.parametrize(("block_size", "blocks"), [(1, 5), (2 * 36, 3), (2**25, 1)])
def test_self_attention_is_the_same_in_blocks_of_any_size(
    gpu, rng, monkeypatch, block_size, blocks
):
    monkeypatch.setattr("minimemnet.backend.gpu.BLOCK_SIZE", block_size)
    calls, attend = [], attention.scaled_attention
    monkeypatch.setattr(attention, "scaled_attention", lambda *a: calls.append(1) or attend(*a))
    x, W, upstream = (rng.standard_normal(s, np.float32) for s in [(16, 4), (4, 12), (16, 4)])

    def self_attention(backend, *inputs):
        return attention.self_attention(*inputs, Packing(backend, np.array([2, 6, 1, 3, 4])))

    assert_both_passes_equal_the_plain_code(gpu, self_attention, (x, W), upstream)
    assert len(calls) == blocks + 5  # The CPU takes its five texts one at a time.


def test_the_check_at_the_start_launches_every_kernel(cupy_backend, launched):
    names = [name for name, _ in kernel_check.results(cupy_backend)]
    assert sorted(names) == sorted(set(launched)) == sorted(kernels.FILE_OF_KERNEL)


@pytest.mark.parametrize(
    ("kernel", "right", "wrong"),
    [
        ("bag_sizes", "blockIdx.x * (long long)blockDim.x + ", ""),
        ("outer_gradients", "sum += weights[bag]", "sum = weights[bag]"),
        ("adam_whole", "sqrt(*v / v_bias)", "sqrt(-*v)"),
        ("gru_forward", "__syncthreads();  // The next", "//"),
        ("gru_backward", "__syncthreads();  // Each", "//"),
    ],
)
def test_a_wrong_kernel_stops_the_command(command, stand_in, monkeypatch, kernel, right, wrong):
    file = kernels.FILE_OF_KERNEL[kernel]
    monkeypatch.setitem(kernels.SOURCES, file, kernels.SOURCES[file].replace(right, wrong))
    status, out, err = command("train", "--backend", "cupy")
    assert (status, out) == (2, "")
    assert f"kernel {kernel} differs" in err and "Please report" in err


def test_gradcheck_says_that_it_checks_the_kernels(command, cupy_backend, launched):
    status, out, _ = command("gradcheck", "--backend", "cupy", "--model", "anonymized")
    assert status == 0
    assert out.startswith("checking the CUDA kernels of cupy on ")
    assert launched.count("mean_bags") > 100  # one for each finite difference


def test_gradcheck_finds_a_mistake_in_a_kernel(command, stand_in, monkeypatch):
    monkeypatch.setattr("minimemnet.backend.gpu.check_kernels", lambda backend: None)
    source = kernels.SOURCES["kernels.cu"].replace(" - c[j] * p[i]", "")
    monkeypatch.setitem(kernels.SOURCES, "kernels.cu", source)
    status, out, _ = command("gradcheck", "--backend", "cupy", "--model", "pointer")
    assert status == 1 and "WRONG model pointer" in out


@pytest.mark.parametrize("optimizer", ["adam", "lazy-adam"])
def test_an_edit_of_adam_takes_effect(cupy_backend, small_data, monkeypatch, capsys, optimizer):
    def descend(g, w, m, v, t, lr):
        w -= lr * g

    def weights(backend):
        run = fit(small_data, "vanilla", backend=backend, epochs=1, dim=4, optimizer=optimizer)
        return run.backend.to_host(run.weights["W"])

    with_adam = weights(cupy_backend)
    assert "edited" not in capsys.readouterr().err
    monkeypatch.setattr(adam, "adam_update", descend)
    edited = weights(cupy_backend)
    assert "adam_update was edited" in capsys.readouterr().err
    np.testing.assert_allclose(edited, weights("numpy"), atol=1e-6)
    assert abs(edited - with_adam).max() > 1e-3


def test_a_transposed_weight_is_updated_in_place(gpu):
    w, m, v = (gpu.xp.zeros((2, 3), np.float32).T for _ in range(3))
    g = np.array([[1, -1], [1, 1], [-1, -1]], np.float32)
    gpu.update(Step(1, 0.5), gpu.to_device(g), w, m, v)
    np.testing.assert_allclose(gpu.to_host(w), -0.5 * g, rtol=1e-4)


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
    with pytest.raises(ValueError, match="needs an array of shape"):
        gpu.update_rows(Step(1, 0.5), gpu.to_device(np.array([0])), g, w, m, v)
    with pytest.raises(IndexError, match="outside its table"):
        gpu.bags(np.array([[[3]]])).sum(w)


@pytest.mark.parametrize("name", PAPERS_MODELS)
def test_one_seed_gives_one_result(gpu, small_data, name):
    first, second = (fit(small_data, name, backend=gpu, epochs=1, dim=4) for _ in range(2))
    for key, weight in first.weights.items():
        np.testing.assert_array_equal(gpu.to_host(weight), gpu.to_host(second.weights[key]))


def counts_of_a_step(stand_in, data, name):
    trainer = start_training(data, *configure(name, {}), get_backend("cupy"))
    stand_in.counts.clear()
    trainer.step(*trainer.batch(trainer.usable[:32]))
    return stand_in.counts


@pytest.mark.parametrize("name", PAPERS_MODELS)
def test_the_papers_models_add_in_a_fixed_order(stand_in, small_data, name):
    assert counts_of_a_step(stand_in, small_data, name)["atomic sums"] == 0
    stand_in.add.at(stand_in.zeros(2), stand_in.arange(2), 1)
    assert stand_in.counts["atomic sums"] == 1


def test_the_pointer_sends_only_what_it_reads(stand_in, small_data):
    read = ["words", "their readers", "window_mask", "owners", "mask", "answers"]
    assert counts_of_a_step(stand_in, small_data, "pointer")["to_device"] == len(read)
