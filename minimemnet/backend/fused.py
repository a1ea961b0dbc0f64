"""CuPy with the kernels of `kernels.cu`. A GPU step is bound by launches, and these save many."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from minimemnet.backend.gpu import CupyBackend
from minimemnet.backend.plain import Array, Bags, RowRule

SOURCE = "".join(
    Path(__file__).with_name(name).read_text(encoding="utf-8")
    for name in ("kernels.cu", "operations.cu")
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
        """Arrays sent inside are packed, and reach the device together at the end of the block.

        So nothing inside may compute with them. What does not fit goes alone, and makes the
        buffer larger for the next time.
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
        """Run a kernel for `n` numbers. A Python int goes as int64, and a float as float32."""
        if n:
            grid = min(-(-n // THREADS_PER_BLOCK), MOST_BLOCKS)
            types = {int: np.int64, float: np.float32}
            typed = tuple(types[type(a)](a) if type(a) in types else a for a in (n, *arguments))
            self.kernels[name]((grid,), (THREADS_PER_BLOCK,), typed)

    def floats(self, array: Array) -> Array:
        """An input as a kernel expects it. A kernel sees only an address, and checks nothing."""
        packed: Array = self.xp.ascontiguousarray(array, np.float32)
        return packed

    def empty(self, *shape: int) -> Array:
        output: Array = self.xp.empty(shape, np.float32)
        return output

    def bags(self, ids: Array) -> Bags:
        return FusedBags(self, ids)

    def update_rows(
        self, rule: RowRule, tables: Sequence[Array], rows: Array, gradient: Array
    ) -> None:
        if not all(table.dtype == np.float32 and table.flags.c_contiguous for table in tables):
            raise TypeError("the fused kernels update float32 tables in C order only")
        arrays = rows, self.floats(gradient), *tables
        constants = map(np.float32, rule.constants())
        self.launch("adam_rows", gradient.size, gradient.shape[1], *arrays, *constants)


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
        (B, M, T), d = self.ids.shape, table.shape[1]
        sums = self.backend.empty(B, M, d)
        self.backend.launch(
            "sum_bags", sums.size, d, T, self.backend.floats(table), self._ids, sums
        )
        return sums

    def sum_gradients(self, d_sums: Array) -> Array:
        (rows, bags, starts), d = self._readers, d_sums.shape[2]
        d_rows, d_sums = self.backend.empty(len(rows), d), self.backend.floats(d_sums)
        self.backend.launch("sum_gradients", d_rows.size, d, d_sums, bags, starts, d_rows)
        return d_rows
