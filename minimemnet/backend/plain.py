"""The primitives where a step spends its time, written plainly, for NumPy and CuPy alike.

The tuned versions in `cpu.py` and `fused.py` are tested equal to these.
Shapes: B questions, M bags for each, T ids in a bag, U distinct rows, d columns.
"""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]  # a NumPy array, or a CuPy array, which looks the same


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

    def bags(self, ids: Array) -> "Bags":
        return Bags(self, ids)

    def update_rows(
        self, rule: RowRule, tables: Sequence[Array], rows: Array, gradient: Array
    ) -> None:
        """Apply `rule(gradient, *tables)`, which works in place, to distinct `rows` only."""
        parts = [table[rows] for table in tables]
        rule(gradient, *parts)
        for table, part in zip(tables, parts, strict=True):
            table[rows] = part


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
    def _tokens(self) -> list[Array]:
        """The distinct rows and, for each real id: the id, its bag, and its place in `rows`."""
        places = np.flatnonzero(self.ids)
        ids = self.ids.ravel()[places]
        rows, row_of_id = np.unique(ids, return_inverse=True)
        parts = rows, ids, places // self.ids.shape[2], row_of_id
        return [self.backend.to_device(part) for part in parts]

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
