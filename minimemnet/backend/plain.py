"""The primitives where a step spends its time, written plainly, for NumPy and CuPy alike.

The tuned versions in `cpu.py` and `fused.py` are tested equal to these.
Shapes: B questions, M bags for each, T ids in a bag, U distinct rows, d columns.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]  # a NumPy array, or a CuPy array, which looks the same
Product: TypeAlias = Callable[[Array], Array]


def array_module(array: Array) -> Any:
    """`numpy` or `cupy`, whichever `array` belongs to. By custom it is called `xp`."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["cupy"]


class RowRule(Protocol):
    """Adam's update, which `nn/adam.py` supplies."""

    def __call__(self, g: Array, w: Array, m: Array, v: Array) -> None: ...

    def constants(self) -> tuple[float, ...]:
        """The numbers that the fused kernel needs in order to do the same."""


class Backend:
    """Where arrays live. This plain one is slow, and every other is a subclass."""

    name = "plain"
    xp: Any = np

    def to_device(self, array: Array) -> Array:
        return array

    def to_host(self, array: Array) -> Array:
        return array

    def one_transfer(self) -> AbstractContextManager[None]:
        return nullcontext()

    @property
    def description(self) -> str:
        return self.name

    def bags(self, ids: Array) -> "Bags":
        return Bags(self, ids)

    def update(self, rule: RowRule, tables: Sequence[Array], gradient: Array) -> None:
        """Apply `rule(gradient, *tables)`, which works in place, to every row."""
        rule(gradient, *tables)

    def update_rows(
        self, rule: RowRule, tables: Sequence[Array], rows: Array, gradient: Array
    ) -> None:
        """Apply `rule(gradient, *tables)`, which works in place, to distinct `rows` only."""
        parts = [table[rows] for table in tables]
        rule(gradient, *parts)
        for table, part in zip(tables, parts, strict=True):
            table[rows] = part


class Index(NamedTuple):
    """What a set of bags reads. All but `rows` have an entry for each id that is not padding."""

    rows: Array  # (U,) the distinct ids
    ids: Array
    bag_of_id: Array
    row_of_id: Array  # its place in `rows`


class Bags:
    """Bags of table rows, from ids (B, M, T) on the host. Id 0 is padding and is never read.

    All bookkeeping is done on the host, so no method waits for the device.
    """

    def __init__(self, backend: Backend, ids: Array) -> None:
        self.backend, self.ids = backend, ids

    @cached_property
    def sizes(self) -> Array:
        """(B, M): the real ids in each bag, or 1 for an empty bag, whose mean is then zero."""
        counts = np.einsum("bmt->bm", (self.ids != 0).astype(np.float32))
        return self.backend.to_device(np.maximum(counts, 1))

    @property
    def rows(self) -> Array:
        """(U,): the distinct rows that are read. Gradients come in this order."""
        return self._tokens[0]

    @cached_property
    def index(self) -> Index:
        """On the host. It does the work of `np.unique`, and sorts only the distinct ids."""
        places = np.flatnonzero(self.ids != 0)
        ids, turns = self.ids.take(places).astype(np.int64), np.arange(len(places))
        note = np.empty(ids.max(initial=0) + 1, np.int64)
        note[ids] = turns  # of a repeated id, one turn stays
        rows = np.sort(ids[note[ids] == turns])
        note[rows] = turns[: len(rows)]
        return Index(rows, ids, places // self.ids.shape[2], note[ids])

    def readers(self) -> tuple[Array, Array]:
        """On the host: bags, and starts (U + 1,). Row u is read by bags[starts[u]:starts[u+1]]."""
        rows, _, bag_of_id, row_of_id = self.index
        order = row_of_id.astype(np.min_scalar_type(len(rows))).argsort(kind="stable")  # by radix
        return bag_of_id[order], np.append(0, np.bincount(row_of_id).cumsum())

    @cached_property
    def _tokens(self) -> list[Array]:
        return [self.backend.to_device(part) for part in self.index]

    def sum(self, table: Array) -> Array:
        """(B, M, d): the sum of each bag's rows."""
        _, ids, bag_of_id, _ = self._tokens
        B, M, _ = self.ids.shape
        sums: Array = self.backend.xp.zeros((B * M, table.shape[1]), table.dtype)
        self.backend.xp.add.at(sums, bag_of_id, table[ids])
        return sums.reshape(B, M, -1)

    def sum_gradients(self, d_sums: Array) -> Array:
        """(U, d): for each row, the sum of `d_sums` (B, M, d) over the places that read it."""
        rows, _, bag_of_id, row_of_id = self._tokens
        d = d_sums.shape[2]
        d_rows: Array = self.backend.xp.zeros((len(rows), d), d_sums.dtype)
        # Not `d_rows[row_of_id] += ...`, which would count a repeated word once.
        self.backend.xp.add.at(d_rows, row_of_id, d_sums.reshape(-1, d)[bag_of_id])
        return d_rows

    def outer(self, weights: Array, vectors: Array) -> Array:
        """(U, d): `sum_gradients` of the outer product of `weights` (B, M) and `vectors` (B, d)."""
        return self.sum_gradients(weights[:, :, None] * vectors[:, None, :])

    def products(self, table: Array) -> tuple[Product, Product]:
        """Two products with `sum(table)`, which a backend may compute without building it.

        dots:  vectors (B, d) → (B, M), each bag's sum times its question's vector
        blend: weights (B, M) → (B, d), the weighted total of each question's sums
        """
        sums = self.sum(table)
        return (
            lambda vectors: (sums @ vectors[:, :, None])[:, :, 0],
            lambda weights: (weights[:, None, :] @ sums)[:, 0],
        )
