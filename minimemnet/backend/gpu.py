"""The CuPy backend: the plain primitives, on the GPU."""

import importlib
from typing import Any

from minimemnet.backend.plain import Array, Backend
from minimemnet.errors import UserError


def load_cupy() -> Any:
    """CuPy with a working GPU, or an error that says which of the two is missing."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        problem = "is not installed" if error.name == "cupy" else f"does not load ({error})"
        raise UserError(
            f'CuPy {problem}. In the project\'s folder run `pip install ".[cuda12]"` or '
            '`pip install ".[cuda13]"`, for the CUDA version that `nvidia-smi` shows '
            "(there is none for macOS), or use --backend numpy"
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

    def to_device(self, array: Array) -> Array:
        on_device: Array = self.xp.asarray(array)
        return on_device

    def to_host(self, array: Array) -> Array:
        on_host: Array = self.xp.asnumpy(array)
        return on_host
