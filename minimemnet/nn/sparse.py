"""Memories that are weighted sums of table rows, matched and read without ever being built.

Slot j of a question holds m_j = Σ_f X_jf table[f], for a sparse matrix X. Both things that a hop
does are linear, so the table can be multiplied once for each question and not for each slot:
    u · m_j   = (X (table u))_j
    Σ α_j m_j = (Xᵀ α) table
Shapes: see `ops.py`. The table has F rows.
"""

from dataclasses import dataclass

from minimemnet.backend import Array, Backend, Bags, array_module
from minimemnet.backend.fused import FusedBackend
from minimemnet.nn.ops import Backward2


@dataclass(frozen=True)
class Sparse:
    """X (B, M, F), as a list of its entries. Entries at the same place add up."""

    shape: tuple[int, int, int]
    slots: Array  # b M + j, for an entry at (b, j, f)
    rows: Array  # b F + f
    values: Array
    # The entries grouped by slot and by row, for a backend on which `add.at` has no fixed order.
    by_slot: Bags | None = None
    by_row: Bags | None = None

    @staticmethod
    def on(backend: Backend, shape: tuple[int, int, int], *entries: Array) -> "Sparse":
        """From slots, rows and values on the host."""
        slots, rows, values = map(backend.to_device, entries)
        if not isinstance(backend, FusedBackend):
            return Sparse(shape, slots, rows, values)
        by_slot, by_row = (backend.bags(1 + places[None, :, None]) for places in entries[:2])
        return Sparse(shape, slots, rows, values, by_slot, by_row)

    def times(self, x: Array) -> Array:
        """X x. (B, F) → (B, M)."""
        return self._product(x, self.rows, self.slots, self.by_slot, self.shape[1])

    def transposed_times(self, y: Array) -> Array:
        """Xᵀ y. (B, M) → (B, F)."""
        return self._product(y, self.slots, self.rows, self.by_row, self.shape[2])

    def _product(
        self, x: Array, sources: Array, targets: Array, groups: Bags | None, width: int
    ) -> Array:
        xp = array_module(x)
        y: Array = xp.zeros(len(x) * width, x.dtype)
        terms = self.values * x.take(sources)
        if groups is None:
            xp.add.at(y, targets, terms)
        else:
            y[groups.rows - 1] = groups.sum_gradients(terms[None, :, None])[:, 0]
        return y.reshape(len(x), width)


def match_slots(table: Array, u: Array, X: Sparse) -> tuple[Array, Backward2]:
    """table (F, d), u (B, d) → (B, M)."""
    s = X.times(u @ table.T)  # s_j = u · m_j

    def backward(d_s: Array) -> tuple[Array, Array]:
        d_products = X.transposed_times(d_s)  # (B, F), ∂L/∂(u · table[f])
        return d_products.T @ u, d_products @ table

    return s, backward


def read_slots(table: Array, alpha: Array, X: Sparse) -> tuple[Array, Backward2]:
    """table (F, d), alpha (B, M) → (B, d)."""
    shares = X.transposed_times(alpha)  # (B, F), how much of each row is read
    o = shares @ table  # o = Σ_j α_j m_j

    def backward(d_o: Array) -> tuple[Array, Array]:
        return shares.T @ d_o, X.times(d_o @ table.T)  # ∂L/∂α_j = m_j · ∂L/∂o

    return o, backward
