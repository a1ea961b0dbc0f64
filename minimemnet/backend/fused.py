"""Run the primitives as CUDA kernels of our own. On a GPU, fewer launches make a step faster."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from minimemnet.backend.gpu import CupyBackend
from minimemnet.backend.gru_loops import GruPass, TimeStep
from minimemnet.backend.plain import AdamStep, Array, Bags

# The source is ASCII, because CuPy writes it to a file in the system's own encoding.
SOURCE = "".join(
    Path(__file__).with_name(name).read_text(encoding="ascii") for name in ("kernels.cu", "gru.cu")
)
KERNELS = re.findall(r"^KERNEL (\w+)", SOURCE, re.MULTILINE)
THREADS_PER_BLOCK, MOST_BLOCKS = 256, 4096
ALIGNMENT = 256  # bytes, as for any array that CUDA allocates


class FusedBackend(CupyBackend):
    name = "cupy-fused"
    packing = False  # true inside `one_transfer`

    def try_out(self) -> None:
        self.kernels = {name: self.xp.RawKernel(SOURCE, name) for name in KERNELS}
        self._capacity = 0
        super().try_out()
        self.bags(np.ones((1, 1, 1), int)).sum(self.xp.ones((2, 1), np.float32))

    @contextmanager
    def one_transfer(self) -> Iterator[None]:
        """Collect the arrays that are sent inside the block in a buffer, and send that at its end.

        Nothing inside the block may compute with them. An array that does not fit is sent alone,
        and the buffer is larger the next time.
        """
        self._host = np.empty(self._capacity, np.uint8)
        self._device = self.xp.empty(self._capacity, np.uint8)
        self.packing, self._used = True, 0
        try:
            yield
        finally:
            self.packing = False
        self._device[: self._used].set(self._host[: self._used])
        self._capacity = max(self._capacity, 2 * self._used)

    def to_device(self, array: Array) -> Array:
        if self.packing:
            place = slice(self._used, self._used + array.nbytes)
            self._used += -(-array.nbytes // ALIGNMENT) * ALIGNMENT
            if array.size and place.stop <= self._capacity:
                self._host[place] = array.ravel().view(np.uint8)
                packed: Array = self._device[place].view(array.dtype).reshape(array.shape)
                return packed
        return super().to_device(array)

    def launch(self, name: str, n: int, *arguments: Any) -> None:
        """Run a kernel for `n` numbers. A Python int is passed as int64, and a float as float32."""
        if n:
            grid = min(-(-n // THREADS_PER_BLOCK), MOST_BLOCKS)
            types = {int: np.int64, float: np.float32}
            typed = tuple(types[type(a)](a) if type(a) in types else a for a in (n, *arguments))
            self.kernels[name]((grid,), (THREADS_PER_BLOCK,), typed)

    def floats(self, array: Array) -> Array:
        """Convert an input to float32 in C order. A kernel sees only its address."""
        packed: Array = self.xp.ascontiguousarray(array, np.float32)
        return packed

    def empty(self, *shape: int) -> Array:
        output: Array = self.xp.empty(shape, np.float32)
        return output

    def bags(self, ids: Array) -> Bags:
        return FusedBags(self, ids)

    def update_rows(
        self, step: AdamStep, rows: Array, g: Array, w: Array, m: Array, v: Array
    ) -> None:
        if not all(table.dtype == np.float32 and table.flags.c_contiguous for table in (w, m, v)):
            raise TypeError("the fused kernels update float32 tables in C order only")
        if rows.dtype.kind not in "iu" or rows.ndim != 1 or g.shape != (len(rows), *w.shape[1:]):
            raise ValueError(
                f"a RowGradient for a table of shape {w.shape} cannot have {rows.dtype} rows "
                f"of shape {rows.shape} and values of shape {g.shape}"
            )
        rows = self.xp.ascontiguousarray(rows, np.int64)
        rates = 1 - step.beta1, 1 - step.beta2
        biases = 1 - step.beta1**step.t, 1 - step.beta2**step.t
        constants = map(np.float32, (step.lr, *rates, *biases, step.epsilon))
        V, d = len(w), w.size // len(w)
        self.launch("adam_rows", g.size, V, d, rows, self.floats(g), w, m, v, *constants)

    def gru_forward(self, run: GruPass) -> None:
        if run.gates.dtype != np.float32:
            return super().gru_forward(run)
        H, size = run.U.shape[-1], run.h_U_c.size
        arrays = self.floats(run.U), run.gates, run.h_U_c, run.states
        for time in run.times:
            n, token, now, before = _offsets(run, time)
            self.launch("gru_forward", n, H, size, token, now, before, *arrays)

    def gru_backward(self, run: GruPass, d_states: Array, deltas: Array, delta_c: Array) -> None:
        if run.gates.dtype != np.float32:
            return super().gru_backward(run, d_states, deltas, delta_c)
        H, size = run.U.shape[-1], run.h_U_c.size
        for_deltas = run.gates, run.h_U_c, run.states, d_states, deltas, delta_c
        for_states = self.floats(run.U.swapaxes(2, 3)), run.gates, deltas, d_states
        for time in reversed(run.times):
            n, token, now, before = _offsets(run, time)
            self.launch("gru_deltas", n, size, token, now, *for_deltas)
            self.launch("gru_backward", n, H, size, token, now, before, *for_states)


def _offsets(run: GruPass, time: TimeStep) -> list[int]:
    """Return the kernels' `n`, `token`, `now` and `before`, which count numbers and not rows."""
    B, width = run.times[0].n, 2 * run.U.shape[-1]
    return [int(rows) * width for rows in (time.n, time.start, B + time.start, time.before)]


class FusedBags(Bags):
    backend: FusedBackend

    def __init__(self, backend: FusedBackend, ids: Array) -> None:
        super().__init__(backend, ids)
        self._ids = backend.to_device(np.ascontiguousarray(ids, np.int64))
        if backend.packing:  # send now what would otherwise be sent when it is first used
            _ = self.sizes, self._readers

    @cached_property
    def _readers(self) -> list[Array]:
        parts = self.index.rows, *self.readers()
        return [self.backend.to_device(part.astype(np.int64)) for part in parts]

    @property
    def rows(self) -> Array:
        return self._readers[0]

    def sum(self, table: Array) -> Array:
        if self.ids.min(initial=0) < 0 or self.ids.max(initial=0) >= len(table):
            raise IndexError(f"a bag has an id outside its table of {len(table)} rows")
        (B, M, T), d = self.ids.shape, table.shape[1]
        sums = self.backend.empty(B, M, d)
        self.backend.launch(
            "sum_bags", sums.size, d, T, self.backend.floats(table), self._ids, sums
        )
        return sums

    def sum_gradients(self, d_sums: Array) -> Array:
        if d_sums.shape[:2] != self.ids.shape[:2]:
            raise ValueError(
                f"bags of shape {self.ids.shape} got gradients of shape {d_sums.shape}"
            )
        (rows, bags, starts), d = self._readers, d_sums.shape[2]
        d_rows, d_sums = self.backend.empty(len(rows), d), self.backend.floats(d_sums)
        self.backend.launch("sum_gradients", d_rows.size, d, d_sums, bags, starts, d_rows)
        return d_rows
