import sys
from types import SimpleNamespace

import numpy as np
import pytest

from minimemnet import UserError, fit
from minimemnet.backend import get_backend, kernels


def test_without_cupy_the_message_says_what_to_install(command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "cupy", None)
    status, out, err = command("train", "--backend", "cupy")
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert "CuPy is not installed" in err
    assert ".[cuda12]" in err


@pytest.mark.parametrize("driver_fails", [True, False])
def test_without_a_gpu_the_message_blames_the_gpu(command, monkeypatch, driver_fails):
    def count_devices():
        if driver_fails:
            raise RuntimeError("cudaErrorInsufficientDriver")
        return 0

    cuda = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=count_devices))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda))
    status, out, err = command("train", "--backend", "cupy")
    assert (status, out) == (2, "")
    assert "CuPy is installed, but there is no NVIDIA GPU" in err


@pytest.mark.parametrize(
    ("error", "cause", "remedy"),
    [
        (ImportError("libcublas.so.12: cannot open shared object file"), "cuBLAS", "[ctk]"),
        (RuntimeError("Failed to find CUDA headers."), "headers are missing", "[ctk]"),
        (
            Exception('catastrophic error: cannot open source file "cuda_fp16.h"'),
            "headers",
            "[ctk]",
        ),
        (RuntimeError("CuPy failed to load libnvrtc.so.12"), "NVRTC", "[ctk]"),
        (Exception("nvrtc: error: invalid value for --gpu-architecture"), "the card", "[cuda12]"),
        (MemoryError("Out of memory allocating 512 bytes"), "memory is full", "nvidia-smi"),
        (OSError("something new"), "something new", "--backend numpy"),
    ],
)
def test_a_gpu_that_cannot_work_gets_its_remedy(command, stand_in, tmp_path, error, cause, remedy):
    def fail(*args):
        raise error

    stand_in.exp = fail
    status, out, err = command("train", "--backend", "cupy", "--out", "run")
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert cause in err and remedy in err


def test_the_first_line_names_the_device(command, stand_in):
    out = command("train", "--backend", "cupy", "--data", "toy-clinic:questions=40", "--epochs", 0)[
        1
    ]
    assert out.splitlines()[0].endswith("cupy on a stand-in")


def test_running_out_of_memory_names_a_remedy(stand_in, small_data, monkeypatch):
    def zeros(*args):
        raise type("OutOfMemoryError", (MemoryError,), {})("allocating 9 bytes")

    backend = get_backend("cupy")
    monkeypatch.setattr(stand_in, "zeros", zeros)
    with pytest.raises(UserError, match=r"out of memory.*smaller batch size"):
        fit(small_data, backend=backend)


def test_two_backends_in_one_process(stand_in, small_data):
    on_device, on_host = (fit(small_data, epochs=0, backend=name) for name in ("cupy", "numpy"))
    assert isinstance(on_host.weights["E"], np.ndarray)
    assert isinstance(on_device.weights["E"], stand_in.ndarray)
    assert on_device.evaluate(small_data.dev) == on_host.evaluate(small_data.dev)


@pytest.mark.parametrize("card", ["sm_75", "sm_90"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_kernels_compile(card, dtype):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc", reason="needs CuPy for NVRTC")

    def build(source):
        program = nvrtc.createProgram(source, "kernels.cu", [], [])
        nvrtc.compileProgram(program, [f"--gpu-architecture={card}"])
        return nvrtc.getCUBIN(program)

    binaries = {file: build(kernels.typed_source(file, dtype)) for file in kernels.SOURCES}
    assert all(name.encode() in binaries[file] for name, file in kernels.FILE_OF_KERNEL.items())
    with pytest.raises(nvrtc.NVRTCError):
        build(kernels.typed_source("kernels.cu", dtype).replace("sqrt", "sqrtff"))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda xp, x: x + np.ones(3),
        lambda xp, x: np.ones(3) + x,
        lambda xp, x: np.exp(x),
        lambda xp, x: np.asarray(x),
        lambda xp, x: x[np.arange(2)],
        lambda xp, x: x * np.float64(2),
        lambda xp, x: xp.concatenate([x, np.ones(3)]),
        lambda xp, x: x.take(xp.arange(2), mode="clip"),
        lambda xp, x: xp.exp(x, where=x > 0),
        lambda xp, x: x + [1, 2, 3],  # noqa: RUF005
        lambda xp, x: xp.maximum(x, [1, 2, 3]),
        lambda xp, x: xp.sum([x, x]),
        lambda xp, x: range(x.argmax()),
        lambda xp, x: xp.add.at(x > 0, xp.arange(2), 1),
        lambda xp, x: xp.add.at(x.astype(np.uint8), xp.arange(2), 1),
        lambda xp, x: xp.errstate,
        lambda xp, x: xp.maximum.reduceat,
        lambda xp, x: x.__setitem__(xp.zeros(2, int), 1),
    ],
)
def test_the_stand_in_refuses_what_cupy_would(stand_in, mistake):
    with pytest.raises((TypeError, AttributeError, IndexError)):
        mistake(stand_in, stand_in.ones(3, np.float32))


@pytest.mark.parametrize(
    "wait", [lambda xp, x: float(x[0]), lambda xp, x: x[x > 0], lambda xp, x: xp.unique(x)]
)
def test_the_stand_in_counts_waits(stand_in, wait):
    wait(stand_in, stand_in.ones(3))
    assert stand_in.counts["waits"] == 1
