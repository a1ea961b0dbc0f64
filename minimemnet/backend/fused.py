"""CuPy with the kernels of `kernels.cu`. A GPU step is bound by launches, and these save many."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from minimemnet.backend.gpu import CupyBackend
from minimemnet.backend.plain import Array, Bags, RowRule

SOURCE = Path(__file__).with_name("kernels.cu").read_text(encoding="utf-8")
KERNELS = ("sum_bags", "sum_gradients", "adam_rows")
THREADS_PER_BLOCK, MOST_BLOCKS = 256, 4096


class FusedBackend(CupyBackend):
    name = "cupy-fused"

    def __init__(self) -> None:
        super().__init__()
        self.kernels = {name: self.xp.RawKernel(SOURCE, name) for name in KERNELS}

    def launch(self, name: str, n: int, d: int, *arguments: Any) -> None:
        """Run a kernel over `n` numbers in rows of `d`."""
        if n:
            grid = min(-(-n // THREADS_PER_BLOCK), MOST_BLOCKS)
            sizes = np.int64(n), np.int64(d)
            self.kernels[name]((grid,), (THREADS_PER_BLOCK,), (*sizes, *arguments))

    def floats(self, array: Array) -> Array:
        """An input as a kernel expects it. A kernel sees only an address, and checks nothing."""
        packed: Array = self.xp.ascontiguousarray(array, np.float32)
        return packed

    def bags(self, ids: Array) -> Bags:
        return FusedBags(self, ids.astype(np.int64))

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

    @cached_property
    def _ids_on_device(self) -> Array:
        return self.backend.to_device(np.ascontiguousarray(self.ids))

    def sum(self, table: Array) -> Array:
        (B, M, T), d = self.ids.shape, table.shape[1]
        sums: Array = self.backend.xp.empty((B, M, d), np.float32)
        arrays = self.backend.floats(table), self._ids_on_device, sums
        self.backend.launch("sum_bags", sums.size, d, np.int64(T), *arrays)
        return sums

    def sum_gradients(self, d_sums: Array) -> Array:
        rows, ids, bag_of_id, row_of_id = self._tokens
        d = d_sums.shape[2]
        d_rows: Array = self.backend.xp.zeros((len(rows), d), np.float32)
        arrays = self.backend.floats(d_sums), bag_of_id, row_of_id, d_rows
        self.backend.launch("sum_gradients", len(ids) * d, d, *arrays)
        return d_rows
