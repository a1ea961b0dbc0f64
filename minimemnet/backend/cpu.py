"""The primitives of `plain.py`, tuned for NumPy: matrix products, in cache-sized blocks."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from minimemnet.backend.blocks import BLOCK_SIZE, Workers, blocks
from minimemnet.backend.plain import Array, Backend, Bags, Product, RowRule

# For n sums of T terms: where each sum goes (n,), the rows to add (n, T), and their weights (n, T).
Sums: TypeAlias = tuple[Array, Array, Array]

LARGEST_DENSE_BATCH = 256  # beyond it, a (B, U) matrix is so empty that it no longer pays
MOST_DENSE_NUMBERS = 1_000_000  # in all the rows that a batch reads from one table
MOST_SUMMED_NUMBERS = 2**25  # the sums of the bags are never built if they would hold more


class NumpyBackend(Backend):
    name = "numpy"

    def __init__(self, threads: int | None = None) -> None:
        self.workers = Workers(threads)
        # glibc hands freed memory back to the system, which then zeroes every page of a step's
        # arrays anew. Once it has freed one array this large, it keeps smaller ones for reuse.
        np.empty(31 << 20, np.uint8)

    def bags(self, ids: Array) -> Bags:
        return DenseBags(self, ids)

    def update(self, rule: RowRule, tables: Sequence[Array], gradient: Array) -> None:
        arrays = gradient, *tables
        if np.size(gradient) <= BLOCK_SIZE or np.shape(gradient) != tables[0].shape:
            return rule(*arrays)
        parts = blocks(len(gradient), gradient[0].size)
        self.workers.each(lambda block: rule(*(array[block] for array in arrays)), parts)

    def update_rows(
        self, rule: RowRule, tables: Sequence[Array], rows: Array, gradient: Array
    ) -> None:
        def update(block: slice) -> None:
            parts = [table.take(rows[block], axis=0) for table in tables]
            rule(gradient[block], *parts)
            for table, part in zip(tables, parts, strict=True):
                table[rows[block]] = part

        self.workers.each(update, blocks(len(rows), gradient.shape[1]))

    def weighted_rows(self, source: Array, groups: Sequence[Sums], out: Array) -> Array:
        """Write weighted sums of `source`'s rows into rows of `out`."""

        def add_up(job: Sums) -> None:
            targets, rows, weights = job
            terms = source.take(rows, axis=0)  # (n, T, d)
            if rows.shape[1] > 1:
                terms = weights.astype(source.dtype)[:, None, :] @ terms
            elif weights.dtype != bool:  # a mask can be skipped: a lone term is never padding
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
    """Every sum is a gather and a matrix product, in which padding has the weight 0."""

    backend: NumpyBackend

    @cached_property
    def _groups(self) -> list[Sums]:
        """The bags that read each distinct row, in groups of about equal count."""
        bags, starts = self.readers()
        counts = np.diff(starts)
        levels = np.frexp(counts - 1)[1].astype(np.uint8)  # read once, twice, 3 or 4 times, ...
        order, groups = levels.argsort(kind="stable"), []
        for first, end in pairwise(np.unique(np.append(0, np.bincount(levels).cumsum()))):
            rows = order[first:end]
            turn = np.arange(counts[rows].max())
            readers = bags.take(starts[rows, None] + turn, mode="clip")
            groups.append((rows, readers, turn < counts[rows, None]))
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
    """Questions share many rows. A (B, U) matrix turns three of the sums into one product each."""

    def _too_large(self, d: int) -> bool:
        """With many rows, blocks that fit the cache and are shared among threads do better."""
        B, M, _ = self.ids.shape
        if B <= LARGEST_DENSE_BATCH and B * M * d > MOST_SUMMED_NUMBERS:
            return False
        numbers = int(np.count_nonzero(self.ids)) * d
        return numbers > MOST_DENSE_NUMBERS or len(self.ids) > LARGEST_DENSE_BATCH

    @cached_property
    def _cells(self) -> Array:
        """For each real id, the cell of its question and its row in a flattened (B, U) matrix."""
        rows, _, bag_of_id, row_of_id = self.index
        cells: Array = bag_of_id // self.ids.shape[1] * len(rows) + row_of_id
        return cells

    def _by_row(self, weights: Array) -> Array:
        """weights (B, M) → (B, U): the weight that each question puts on each distinct row."""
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
