"""Compile the CUDA kernels of `kernels.cu` and `gru.cu`, and launch them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from minimemnet.backend.plain import Array

# The sources are ASCII, because CuPy writes them to a file in the system's own encoding.
SOURCES = {
    file: Path(__file__).with_name(file).read_text(encoding="ascii")
    for file in ("kernels.cu", "gru.cu")
}
FILE_OF_KERNEL = {
    name: file
    for file, source in SOURCES.items()
    for name in re.findall(r"^KERNEL (\w+)", source, re.MULTILINE)
}
C_TYPES = {"float32": "float", "float64": "double"}
THREADS_PER_BLOCK, MOST_BLOCKS = 256, 4096


def typed_source(file: str, dtype: str) -> str:
    """Return the source of a file's kernels for arrays of this type."""
    if dtype not in C_TYPES:
        raise TypeError(f"the GPU's kernels take float32 or float64, not {dtype}")
    return f"typedef {C_TYPES[dtype]} Real;\n{SOURCES[file]}"


class Kernels:
    """These are the kernels for one type of floats. Each is compiled when it is first launched.

    A kernel sees only the address of an array, so its caller must check the shape.
    """

    def __init__(self, xp: Any, dtype: np.dtype[Any]) -> None:
        self.xp, self.dtype = xp, dtype
        self.by_name = {
            name: xp.RawKernel(typed_source(file, dtype.name), name)
            for name, file in FILE_OF_KERNEL.items()
        }

    def input(self, array: Array, *shape: int) -> Array:
        """Return an input in the kernels' type and in C order, and check that it has this shape."""
        if array.shape != shape:
            raise ValueError(f"a kernel needs an array of shape {shape}, and got {array.shape}")
        in_order: Array = self.xp.ascontiguousarray(array, self.dtype)
        return in_order

    def output(self, *shape: int) -> Array:
        empty: Array = self.xp.empty(shape, self.dtype)
        return empty

    def launch(self, name: str, n: int, *arguments: Any) -> None:
        """Run a kernel of `kernels.cu` that computes `n` numbers."""
        if n:
            blocks = min(-(-n // THREADS_PER_BLOCK), MOST_BLOCKS)
            self.launch_blocks(name, blocks, THREADS_PER_BLOCK, n, *arguments)

    def launch_blocks(self, name: str, blocks: int, threads: int, *arguments: Any) -> None:
        """Run a kernel in blocks of at most `threads` threads. An int arrives as `long long`."""
        self.by_name[name]((blocks,), (min(threads, THREADS_PER_BLOCK),), arguments)
