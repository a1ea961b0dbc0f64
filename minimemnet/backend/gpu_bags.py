"""Compute each method of `Bags` in one launch of a kernel from `kernels.cu`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from minimemnet.backend.plain import Array, Bags, Product

if TYPE_CHECKING:
    from minimemnet.backend.gpu import CupyBackend


class GpuBags(Bags):
    """These bags send their ids when a table is read, and their readers when a gradient is due."""

    backend: "CupyBackend"

    @property
    def rows(self) -> Array:
        return self._readers[0]

    @cached_property
    def sizes(self) -> Array:
        kernels, (B, M, T) = self.backend.kernels(np.dtype(np.float32)), self.ids.shape
        sizes = kernels.output(B, M)
        kernels.launch("bag_sizes", B * M, T, self._ids, sizes)
        return sizes

    def sum(self, table: Array) -> Array:
        return self._read("sum_bags", table)

    def mean(self, table: Array) -> Array:
        return self._read("mean_bags", table, self.sizes)

    def products(self, table: Array) -> tuple[Product, Product]:
        kernels, (B, M, T), d = self.backend.kernels(table.dtype), self.ids.shape, table.shape[1]
        source = d, T, M, kernels.input(table, len(table), d), self._ids_within(table)

        def dots(vectors: Array) -> Array:
            result = kernels.output(B, M)
            kernels.launch("dot_bags", B * M, *source, kernels.input(vectors, B, d), result)
            return result

        def blend(weights: Array) -> Array:
            result = kernels.output(B, d)
            kernels.launch("blend_bags", B * d, *source, kernels.input(weights, B, M), result)
            return result

        return dots, blend

    def sum_gradients(self, d_sums: Array) -> Array:
        return self._row_gradients("sum_gradients", d_sums, self.ids.shape[:2])

    def mean_gradients(self, d_means: Array) -> Array:
        return self._row_gradients("mean_gradients", d_means, self.ids.shape[:2], self.sizes)

    def outer(self, weights: Array, vectors: Array) -> Array:
        B, M, _ = self.ids.shape
        weights = self.backend.kernels(vectors.dtype).input(weights, B, M)
        return self._row_gradients("outer_gradients", vectors, (B,), M, weights)

    def _read(self, name: str, table: Array, *arguments: Any) -> Array:
        """Launch a kernel that gives a vector for each bag. table (V, d) → (B, M, d)."""
        kernels, (B, M, T), d = self.backend.kernels(table.dtype), self.ids.shape, table.shape[1]
        table, ids = kernels.input(table, len(table), d), self._ids_within(table)
        result = kernels.output(B, M, d)
        kernels.launch(name, result.size, d, T, table, ids, *arguments, result)
        return result

    def _row_gradients(
        self, name: str, vectors: Array, axes: tuple[int, ...], *arguments: Any
    ) -> Array:
        """Launch a kernel that adds up `vectors` (*axes, d) for each distinct row. → (U, d)."""
        kernels, d = self.backend.kernels(vectors.dtype), vectors.shape[-1]
        rows, bags, starts = self._readers
        vectors, d_rows = kernels.input(vectors, *axes, d), kernels.output(len(rows), d)
        kernels.launch(name, d_rows.size, d, bags, starts, *arguments, vectors, d_rows)
        return d_rows

    def _ids_within(self, table: Array) -> Array:
        """Return the ids on the device. They are checked here, because a kernel checks none."""
        smallest, largest = self._extremes
        if smallest < 0 or largest >= len(table):
            raise IndexError(f"a bag has an id outside its table of {len(table)} rows")
        return self._ids

    @cached_property
    def _extremes(self) -> tuple[int, int]:
        return self.ids.min(initial=0), self.ids.max(initial=0)

    @cached_property
    def _ids(self) -> Array:
        return self.backend.to_device(np.ascontiguousarray(self.ids, np.int64))

    @cached_property
    def _readers(self) -> list[Array]:
        """Send `rows`, and the `bags` and `starts` of `readers`."""
        return self.backend.send_together(self.index.rows, *self.readers())
