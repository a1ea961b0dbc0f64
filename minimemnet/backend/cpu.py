"""The primitives of `plain.py`, tuned for NumPy: no `add.at`, and work in cache-sized blocks."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from minimemnet.backend.blocks import Workers, blocks
from minimemnet.backend.plain import Array, Backend, Bags, RowRule

Terms: TypeAlias = tuple[Array, Array]  # for n sums of T terms: rows (n, T) and weights (n, T)


class NumpyBackend(Backend):
    name = "numpy"

    def __init__(self, threads: int | None = None) -> None:
        self.workers = Workers(threads)
        # glibc hands freed memory back to the system, which then zeroes every page of a step's
        # arrays anew. Once it has freed one array this large, it keeps smaller ones for reuse.
        np.empty(31 << 20, np.uint8)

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

    def weighted_rows(self, source: Array, groups: Sequence[Terms]) -> Array:
        """(n, d): weighted sums of `source`'s rows, for one group of sums after another."""
        d = source.shape[1]
        sums = np.empty((sum(len(rows) for rows, _ in groups), 1, d), source.dtype)
        jobs, rest = [], sums
        for rows, weights in groups:
            weights = weights.astype(source.dtype, copy=False)[:, None, :]
            jobs += [(rows[b], weights[b], rest[b]) for b in blocks(len(rows), rows.shape[1] * d)]
            rest = rest[len(rows) :]

        def add_up(job: tuple[Array, Array, Array]) -> None:
            rows, weights, out = job
            product = np.matmul if rows.shape[1] > 1 else np.multiply  # the same, but faster
            product(weights, source.take(rows, axis=0), out=out)

        self.workers.each(add_up, jobs)
        return sums[:, 0]


class SortedBags(Bags):
    """Every sum is a gather and a matrix product, in which padding has the weight 0."""

    backend: NumpyBackend

    @cached_property
    def _readers(self) -> tuple[Array, list[Terms]]:
        """The distinct rows, and the bags that read each, in groups of about equal count."""
        places = np.flatnonzero(self.ids != 0)
        # Sorting brings together the bags that read a row. Each (id, bag) is packed in one number.
        pairs = np.sort(self.ids.take(places).astype(np.int64) << 32 | places // self.ids.shape[2])
        ids, bags = pairs >> 32, pairs & 0xFFFFFFFF
        bounds = np.flatnonzero(np.diff(ids, prepend=0, append=0) != 0)
        counts = np.diff(bounds)
        levels = np.frexp(counts - 1)[1].astype(np.uint8)  # read once, twice, 3 or 4 times, ...
        order = levels.argsort(kind="stable")
        starts, counts = bounds[order], counts[order]
        groups = []
        for first, end in pairwise(np.unique(np.append(0, np.bincount(levels).cumsum()))):
            turn = np.arange(counts[first:end].max())
            readers = bags.take(starts[first:end, None] + turn, mode="clip")
            groups.append((readers, turn < counts[first:end, None]))
        return ids[starts], groups

    @property
    def rows(self) -> Array:
        return self._readers[0]

    def sum(self, table: Array) -> Array:
        B, M, T = self.ids.shape
        ids = self.ids.reshape(B * M, T)
        real = ids != 0
        used = np.flatnonzero(np.einsum("nt->n", real))
        if len(used) == len(ids):
            return self.backend.weighted_rows(table, [(ids, real)]).reshape(B, M, -1)
        # Passages differ in length, so about half of a real batch's bags are empty.
        sums = np.zeros((B * M, table.shape[1]), table.dtype)
        sums[used] = self.backend.weighted_rows(table, [(ids[used], real[used])])
        return sums.reshape(B, M, -1)

    def sum_gradients(self, d_sums: Array) -> Array:
        return self.backend.weighted_rows(d_sums.reshape(-1, d_sums.shape[2]), self._readers[1])

    def outer(self, weights: Array, vectors: Array) -> Array:
        M = self.ids.shape[1]
        groups = [(bags // M, weights.take(bags) * real) for bags, real in self._readers[1]]
        return self.backend.weighted_rows(vectors, groups)
