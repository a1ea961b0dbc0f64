"""Compute the primitives of `plain.py` on a GPU, each in one launch of a CUDA kernel.

A small model on a GPU waits for Python to launch its work, so fewer launches make a step faster.
"""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from minimemnet.backend import cuda
from minimemnet.backend.gpu_bags import GpuBags
from minimemnet.backend.gru_loops import GruPass
from minimemnet.backend.kernel_check import check_kernels
from minimemnet.backend.kernels import Kernels
from minimemnet.backend.plain import AdamStep, Array, Backend, Bags

BLOCK_SIZE = 2**25  # numbers; an array of float32 then takes 134 MB


class CupyBackend(Backend):
    name = "cupy"

    def __init__(self) -> None:
        self.xp = cuda.load_cupy()
        self._kernels: dict[np.dtype[Any], Kernels] = {}
        with cuda.failures_explained():
            x = self.xp.ones((2, 2), np.float32)
            self.to_host(self.xp.exp(x) @ x)  # This loads CuPy's compiler and cuBLAS.
            check_kernels(self)

    @property
    def description(self) -> str:
        return f"{self.name} on {cuda.device_name(self.xp)}"

    def to_device(self, array: Array) -> Array:
        on_device: Array = self.xp.asarray(array)
        return on_device

    def to_host(self, array: Array) -> Array:
        on_host: Array = self.xp.asnumpy(array)
        return on_host

    def send_together(self, *rows: Array) -> list[Array]:
        """Move several rows of integers to the device in one transfer, as int64."""
        joined = self.to_device(np.concatenate(rows, dtype=np.int64))
        ends = accumulate(map(len, rows), initial=0)
        return [joined[start:end] for start, end in pairwise(ends)]

    def kernels(self, dtype: np.dtype[Any]) -> Kernels:
        """Return the kernels for arrays of this type."""
        if dtype not in self._kernels:
            self._kernels[dtype] = Kernels(self.xp, dtype)
        return self._kernels[dtype]

    def texts_at_once(self, size: int) -> int:
        return max(1, BLOCK_SIZE // size)

    def bags(self, ids: Array) -> Bags:
        return GpuBags(self, ids)

    def dots_and_squares(self, q: Array, p: Array) -> tuple[Array, Array]:
        kernels, (B, M, d) = self.kernels(p.dtype), p.shape
        q, p = kernels.input(q, B, d), kernels.input(p, B, M, d)
        dots, squares = kernels.output(B, M), kernels.output(B, M)
        kernels.launch("dots_and_squares", B * M, d, M, q, p, dots, squares)
        return dots, squares

    def weighted_difference(self, a: Array, q: Array, c: Array, p: Array) -> Array:
        kernels, (B, M, d) = self.kernels(p.dtype), p.shape
        a, c = kernels.input(a, B, M), kernels.input(c, B, M)
        q, p = kernels.input(q, B, d), kernels.input(p, B, M, d)
        differences = kernels.output(B, M, d)
        kernels.launch("weighted_difference", p.size, d, M, a, q, c, p, differences)
        return differences

    def sum_by_group(self, values: Array, groups: Array, n: int) -> Array:
        kernels, (B, M) = self.kernels(values.dtype), groups.shape
        values, groups = kernels.input(values, B, M), self.xp.ascontiguousarray(groups, np.int64)
        totals = kernels.output(B, n)
        kernels.launch("sum_by_group", totals.size, n, M, values, groups, totals)
        return totals

    def update(self, step: AdamStep, g: Array, w: Array, m: Array, v: Array) -> None:
        if not _suit_a_kernel(w, m, v):
            return super().update(step, g, w, m, v)
        kernels = self.kernels(w.dtype)
        g = kernels.input(g, *w.shape)
        kernels.launch("adam_whole", w.size, g, w, m, v, *_constants(step, w))

    def update_rows(
        self, step: AdamStep, rows: Array, g: Array, w: Array, m: Array, v: Array
    ) -> None:
        if rows.dtype.kind not in "iu" or rows.ndim != 1:
            raise ValueError(f"a RowGradient cannot have {rows.dtype} rows of shape {rows.shape}")
        if not _suit_a_kernel(w, m, v):
            return super().update_rows(step, rows, g, w, m, v)
        kernels, V, d = self.kernels(w.dtype), len(w), w.size // len(w)
        g = kernels.input(g, len(rows), *w.shape[1:])
        rows = self.xp.ascontiguousarray(rows, np.int64)
        kernels.launch("adam_rows", g.size, V, d, rows, g, w, m, v, *_constants(step, w))

    def gru_forward(self, run: GruPass) -> None:
        self._through_time("gru_forward", run, run.U)

    def gru_backward(self, run: GruPass, d_states: Array, deltas: Array, delta_c: Array) -> None:
        self._through_time("gru_backward", run, run.U.swapaxes(2, 3), d_states, deltas, delta_c)

    def _through_time(self, name: str, run: GruPass, U: Array, *gradients: Array) -> None:
        """Launch a kernel of `gru.cu`, with a block for each text and direction."""
        kernels, (N, _, H) = self.kernels(run.gates.dtype), run.h_U_c.shape
        B = len(run.states) - N
        texts_at_each_time = np.diff(run.starts)
        lengths = (texts_at_each_time[:, None] > np.arange(B)).sum(axis=0)  # (B,)
        layout = B, N, H, *self.send_together(run.starts, lengths)
        arrays = kernels.input(U, 3, 2, H, H), run.gates, run.h_U_c, run.states, *gradients
        kernels.launch_blocks(name, 2 * B, H, *layout, *arrays)


def _suit_a_kernel(w: Array, m: Array, v: Array) -> bool:
    """Return whether a kernel can change these arrays in place, which needs them in C order."""
    return all(a.flags.c_contiguous and (a.shape, a.dtype) == (w.shape, w.dtype) for a in (w, m, v))


def _constants(step: AdamStep, like: Array) -> list[Any]:
    """Return the last six arguments of Adam's kernels, in the type of the array `like`."""
    rates = 1 - step.beta1, 1 - step.beta2
    biases = 1 - step.beta1**step.t, 1 - step.beta2**step.t
    return [like.dtype.type(number) for number in (step.lr, *rates, *biases, step.epsilon)]
