"""The primitives of `plain.py`, tuned for NumPy: no `add.at`, and work in cache-sized blocks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from minimemnet.backend.blocks import Workers, blocks
from minimemnet.backend.plain import Array, Backend, Bags, RowRule


class NumpyBackend(Backend):
    name = "numpy"

    def __init__(self, threads: int | None = None) -> None:
        self.workers = Workers(threads)

    def bags(self, ids: Array) -> Bags:
        return SortedBags(self, ids)

    def update_rows(
        self, rule: RowRule, tables: Sequence[Array], rows: Array, gradient: Array
    ) -> None:
        def update(block: slice) -> None:
            parts = [table.take(rows[block], axis=0) for table in tables]
            rule(gradient[block], *parts)
            for table, part in zip(tables, parts, strict=True):
                table[rows[block]] = part

        self.workers.each(update, blocks(len(rows), gradient.shape[1]))


class SortedBags(Bags):
    """Sorting the ids brings together all the places that read a row."""

    def __init__(self, backend: NumpyBackend, ids: Array) -> None:
        super().__init__(backend, ids)
        self.each = backend.workers.each

    @cached_property
    def _sorted(self) -> tuple[Array, Array, Array]:
        """The distinct rows, the bag of every real id in row order, and where each row starts."""
        places = np.flatnonzero(self.ids)
        keys = self.ids.ravel()[places].astype(np.int64) << 32 | places // self.ids.shape[2]
        keys.sort()  # one key that holds both row and bag sorts faster than an argsort
        ids, bags = keys >> 32, keys & 0xFFFFFFFF
        starts = np.flatnonzero(np.diff(ids, prepend=0, append=0))
        return ids[starts[:-1]], bags, starts

    @property
    def rows(self) -> Array:
        return self._sorted[0]

    def sum(self, table: Array) -> Array:
        B, M, T = self.ids.shape
        ids = self.ids.reshape(B * M, T).T
        return self._sum_columns(table, ids, ids == 0).reshape(B, M, -1)

    def sum_gradients(self, d_sums: Array) -> Array:
        _, bags, starts = self._sorted
        d_sums = d_sums.reshape(-1, d_sums.shape[2])
        d_rows = d_sums.take(bags[starts[:-1]], axis=0)  # done, for the rows that are read once
        counts = np.diff(starts)
        # The others go in groups: read 2 to 4 times, 5 to 16 times, and so on.
        fewest = 2
        while fewest <= counts.max(initial=0):
            most = 4 * (fewest - 1)
            group = np.flatnonzero((counts >= fewest) & (counts <= most))
            turn = np.arange(counts[group].max(initial=0))[:, None]
            readers = bags.take(starts[group] + turn, mode="clip")
            d_rows[group] = self._sum_columns(d_sums, readers, turn >= counts[group])
            fewest = most + 1
        return d_rows

    def _sum_columns(self, source: Array, index: Array, padding: Array) -> Array:
        """(n, d): for each column of `index` (T, n), the sum of those rows of `source`."""
        T, n = index.shape
        sums = np.empty((n, source.shape[1]), source.dtype)

        def add_up(block: slice) -> None:
            taken = source.take(index[:, block], axis=0)
            taken[padding[:, block]] = 0
            taken.sum(axis=0, out=sums[block])

        self.each(add_up, blocks(n, T * source.shape[1]))
        return sums

    def pool(self, table: Array, weights: Array) -> Array:
        B, M, T = self.ids.shape
        ids = self.ids.reshape(B, M * T)
        id_weights = (np.repeat(weights, T, axis=1) * (ids != 0))[:, None, :]
        pooled = np.empty((B, 1, table.shape[1]), table.dtype)

        def add_up(block: slice) -> None:
            np.matmul(id_weights[block], table.take(ids[block], axis=0), out=pooled[block])

        self.each(add_up, blocks(B, M * T * table.shape[1]))
        return pooled[:, 0]

    def dot(self, table: Array, vectors: Array) -> Array:
        B, M, T = self.ids.shape
        ids = self.ids.reshape(B, M * T)
        dots = np.empty((B, M * T, 1), table.dtype)

        def multiply(block: slice) -> None:
            np.matmul(table.take(ids[block], axis=0), vectors[block, :, None], out=dots[block])

        self.each(multiply, blocks(B, M * T * table.shape[1]))
        result: Array = np.einsum("bmt->bm", dots.reshape(B, M, T) * (self.ids != 0))
        return result

    def outer(self, weights: Array, vectors: Array) -> Array:
        rows, bags, starts = self._sorted
        B, M, _ = self.ids.shape
        # The total weight of each row in each question; one matrix product does the rest.
        cells = np.repeat(np.arange(len(rows)) * B, np.diff(starts)) + bags // M
        totals = np.zeros((len(rows), B), vectors.dtype)
        np.add.at(totals.ravel(), cells, weights.ravel()[bags])
        result: Array = totals @ vectors
        return result
