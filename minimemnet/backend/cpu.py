"""Compute the primitives of `plain.py` fast on NumPy, as matrix products in cache-sized blocks."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from minimemnet.backend.blocks import Workers, blocks
from minimemnet.backend.plain import AdamStep, Array, Backend, Bags, Product

# This describes n sums of T terms: where each goes (n,), its rows (n, T), and their weights (n, T).
Sums: TypeAlias = tuple[Array, Array, Array]

LARGEST_DENSE_BATCH = 256  # beyond this, a (B, U) matrix holds too many zeros to be fast
MOST_DENSE_NUMBERS = 1_000_000  # the same holds if a batch reads more numbers from one table
MOST_SUMMED_NUMBERS = 2**25  # the bags' sums are not built if they would hold more numbers


class NumpyBackend(Backend):
    name = "numpy"

    def __init__(self, threads: int | None = None) -> None:
        self.workers = Workers(threads)
        # Linux's allocator returns a large freed array to the system, which is slow if every step
        # does it. Once it has freed one array of this size, it keeps all smaller ones for reuse.
        np.empty(31 << 20, np.uint8)

    def bags(self, ids: Array) -> Bags:
        return DenseBags(self, ids)  # Its parent, SortedBags, has the sum and its gradient.

    def update_rows(
        self, step: AdamStep, rows: Array, g: Array, w: Array, m: Array, v: Array
    ) -> None:
        update_block = super().update_rows
        some_rows = blocks(len(rows), math.prod(g.shape[1:]))
        self.workers.each(lambda some: update_block(step, rows[some], g[some], w, m, v), some_rows)

    def weighted_rows(self, source: Array, groups: Sequence[Sums], out: Array) -> Array:
        """Write weighted sums of `source`'s rows into rows of `out`."""

        def add_up(job: Sums) -> None:
            targets, rows, weights = job
            terms = source.take(rows, axis=0)  # (n, T, d)
            if rows.shape[1] > 1:
                terms = weights.astype(source.dtype)[:, None, :] @ terms
            elif weights.dtype != bool:  # a sum of one term has no padding to mask
                terms *= weights[:, :, None]
            out[targets] = terms[:, 0]

        jobs = [
            (targets[block], rows[block], weights[block])
            for targets, rows, weights in groups
            for block in blocks(len(rows), rows.shape[1] * source.shape[1])
        ]
        self.workers.each(add_up, jobs)
        return out


class SortedBags(Bags):
    """These bags compute each sum as a matrix product, in which padding has the weight 0."""

    backend: NumpyBackend

    @cached_property
    def _groups(self) -> list[Sums]:
        """List the bags that read each distinct row, grouping rows with similar counts."""
        bags, starts = self.readers()
        counts = np.diff(starts)
        levels = np.frexp(counts - 1)[1].astype(np.uint8)  # 1 reader, 2, 3 or 4, 5 to 8, ...
        order, groups = levels.argsort(kind="stable"), []
        for first, end in pairwise(np.unique(np.concatenate([[0], np.bincount(levels).cumsum()]))):
            rows = order[first:end]
            place = np.arange(counts[rows].max())
            readers = bags.take(starts[rows, None] + place, mode="clip")
            groups.append((rows, readers, place < counts[rows, None]))
        return groups

    def sum(self, table: Array) -> Array:
        B, M, T = self.ids.shape
        ids = self.ids.reshape(B * M, T)
        # Passages differ in length, so about half of a real batch's bags are empty.
        used = np.flatnonzero(np.einsum("nt->n", ids != 0))
        new = np.empty if len(used) == B * M else np.zeros
        ids, sums = ids.take(used, axis=0), new((B * M, table.shape[1]), table.dtype)
        return self.backend.weighted_rows(table, [(used, ids, ids != 0)], sums).reshape(B, M, -1)

    def sum_gradients(self, d_sums: Array) -> Array:
        d = d_sums.shape[2]
        d_rows = np.empty((len(self.rows), d), d_sums.dtype)
        return self.backend.weighted_rows(d_sums.reshape(-1, d), self._groups, d_rows)

    def outer(self, weights: Array, vectors: Array) -> Array:
        M, d_rows = self.ids.shape[1], np.empty((len(self.rows), vectors.shape[1]), vectors.dtype)
        groups = [(rows, bags // M, weights.take(bags) * real) for rows, bags, real in self._groups]
        return self.backend.weighted_rows(vectors, groups, d_rows)


class DenseBags(SortedBags):
    """These bags use a (B, U) matrix of the rows that each question reads, if that is small."""

    def _too_large(self, d: int) -> bool:
        """Return whether the blocks of `SortedBags`, which fit the cache, would be faster."""
        B, M, _ = self.ids.shape
        if B <= LARGEST_DENSE_BATCH and B * M * d > MOST_SUMMED_NUMBERS:
            return False
        numbers = int(np.count_nonzero(self.ids)) * d
        return numbers > MOST_DENSE_NUMBERS or len(self.ids) > LARGEST_DENSE_BATCH

    @cached_property
    def _cells(self) -> Array:
        """Return, for each id that is not padding, its place in the flattened (B, U) matrix."""
        rows, _, bag_of_id, row_of_id = self.index
        cells: Array = bag_of_id // self.ids.shape[1] * len(rows) + row_of_id
        return cells

    def _by_row(self, weights: Array) -> Array:
        """Add up the weight that each question puts on each distinct row. (B, M) → (B, U)."""
        matrix = np.zeros((len(weights), len(self.rows)), weights.dtype)
        np.add.at(matrix.reshape(-1), self._cells, weights.take(self.index.bag_of_id))
        return matrix

    def outer(self, weights: Array, vectors: Array) -> Array:
        if self._too_large(vectors.shape[1]):
            return super().outer(weights, vectors)
        d_rows: Array = self._by_row(weights).T @ vectors
        return d_rows

    def products(self, table: Array) -> tuple[Product, Product]:
        if self._too_large(table.shape[1]):
            return super().products(table)
        (B, M, _), rows = self.ids.shape, table.take(self.rows, axis=0)

        def dots(vectors: Array) -> Array:
            by_id = (vectors @ rows.T).take(self._cells)
            return np.bincount(self.index.bag_of_id, by_id, B * M).reshape(B, M).astype(by_id.dtype)

        return dots, lambda weights: self._by_row(weights) @ rows
