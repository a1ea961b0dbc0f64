"""Run the plain primitives on a GPU with CuPy, or explain why that is not possible."""

import importlib
import re
from typing import Any

from minimemnet.backend.plain import Array, Backend
from minimemnet.errors import UserError

INSTALL = 'in the project\'s folder run `pip install ".[cuda12]"`'
REINSTALL = f"Uninstall every package that `pip list` shows as cupy-..., and {INSTALL}"
NO_TOOLKIT = (
    "Add the CUDA libraries to the CuPy that you have: "
    '`pip install "cupy-cuda12x[ctk]"`, or cupy-cuda13x[ctk] if `pip list` shows that one'
)
# Each entry has a pattern in CuPy's message, what that means, and a remedy. The first match counts.
FAILURES = [
    (
        "out ?of ?memory|ALLOC_FAILED",
        "the GPU's memory is full",
        "`nvidia-smi` lists what holds it",
    ),
    (
        "gpu-architecture|-arch|NO_BINARY_FOR_GPU|no kernel image|ARCH_MISMATCH",
        "this CUDA cannot compile for the card (CUDA 13 needs compute capability 7.5)",
        REINSTALL,
    ),
    ("UNSUPPORTED_PTX|InsufficientDriver", "the driver is older than this CUDA", REINSTALL),
    ("cannot open source file|headers", "the CUDA headers are missing", NO_TOOLKIT),
    ("cublas", "cuBLAS does not load", NO_TOOLKIT),
    ("nvrtc", "the compiler NVRTC does not work", NO_TOOLKIT),
    ("", "the GPU cannot run a first operation", REINSTALL),
]


def load_cupy() -> Any:
    """Import CuPy and look for a GPU. If either is missing, raise an error that says which."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        if error.name != "cupy":
            raise UserError(f"CuPy does not load ({error}). {REINSTALL}") from None
        raise UserError(
            f"CuPy is not installed: {INSTALL}, which suits old and new cards whatever CUDA "
            "version `nvidia-smi` shows (there is none for macOS), or use --backend numpy"
        ) from None
    try:
        problem = "" if cupy.cuda.runtime.getDeviceCount() else "no device"
    except RuntimeError as error:
        problem = str(error)
    if problem:
        raise UserError(
            f"CuPy is installed, but there is no NVIDIA GPU with a recent driver ({problem}). "
            "Check that `nvidia-smi` lists one, or use --backend numpy"
        )
    return cupy


class CupyBackend(Backend):
    name = "cupy"

    def __init__(self) -> None:
        self.xp = load_cupy()
        try:
            self.try_out()
        except Exception as error:  # CuPy has a class for each library that can fail
            raise UserError(_explained(error)) from error

    def try_out(self) -> None:
        """Use CuPy's compiler and cuBLAS once, so that a failure to load shows before any work."""
        x = self.xp.ones((2, 2), "float32")
        self.to_host(self.xp.exp(x) @ x)

    @property
    def description(self) -> str:
        runtime = self.xp.cuda.runtime
        try:
            device = runtime.getDeviceProperties(runtime.getDevice())["name"].decode()
        except (RuntimeError, AttributeError):  # a missing name is no reason to stop a run
            device = "a device that gives no name"
        return f"{self.name} on {device}"

    def to_device(self, array: Array) -> Array:
        on_device: Array = self.xp.asarray(array)
        return on_device

    def to_host(self, array: Array) -> Array:
        on_host: Array = self.xp.asnumpy(array)
        return on_host


def _explained(error: Exception) -> str:
    text = f"{type(error).__name__}: {error}"
    cause, remedy = next(rest for sign, *rest in FAILURES if re.search(sign, text, re.IGNORECASE))
    detail = " ".join(text.split())[:160]
    return f"CuPy found a GPU, but {cause} ({detail}). {remedy}; or use --backend numpy"
