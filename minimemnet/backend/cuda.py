"""Load CuPy and find the GPU, or explain why that is not possible."""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from minimemnet.support.errors import UserError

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


def device_name(cupy: Any) -> str:
    runtime = cupy.cuda.runtime
    try:
        return str(runtime.getDeviceProperties(runtime.getDevice())["name"].decode())
    except (RuntimeError, AttributeError):  # A missing name is no reason to stop a run.
        return "a device that gives no name"


@contextmanager
def failures_explained() -> Iterator[None]:
    """Report a failure of CuPy's first operations with its cause and a remedy."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # CuPy has a class for each library that can fail.
        raise UserError(_explained(error)) from error


def _explained(error: Exception) -> str:
    text = f"{type(error).__name__}: {error}"
    cause, remedy = next(rest for sign, *rest in FAILURES if re.search(sign, text, re.IGNORECASE))
    detail = " ".join(text.split())[:160]
    return f"CuPy found a GPU, but {cause} ({detail}). {remedy}; or use --backend numpy"
