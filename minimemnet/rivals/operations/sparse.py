"""Match and read memories that are weighted sums of table rows, without ever building them.

Slot j of a question holds m_j = Σ_f X_jf table[f], for a sparse matrix X. Both things that a hop
does are linear, so the table can be multiplied once for each question and not for each slot:
    u · m_j   = (X (table u))_j
    Σ α_j m_j = (Xᵀ α) table
Shapes: see `nn/ops.py`. The table has F rows.
"""

from dataclasses import dataclass

from minimemnet.backend import Array, array_module
from minimemnet.nn.ops import Backward2


@dataclass(frozen=True)
class Sparse:
    """This is a matrix X (B, M, F) as a list of its entries. Entries at the same place add up."""

    shape: tuple[int, int, int]
    slots: Array  # b M + j, for an entry at (b, j, f)
    rows: Array  # b F + f
    values: Array

    def times(self, x: Array) -> Array:
        """Return X x. (B, F) → (B, M)."""
        return self._product(x, self.rows, self.slots, self.shape[1])

    def transposed_times(self, y: Array) -> Array:
        """Return Xᵀ y. (B, M) → (B, F)."""
        return self._product(y, self.slots, self.rows, self.shape[2])

    def _product(self, x: Array, sources: Array, targets: Array, width: int) -> Array:
        xp = array_module(x)
        y: Array = xp.zeros(len(x) * width, x.dtype)
        xp.add.at(y, targets, self.values * x.take(sources))
        return y.reshape(len(x), width)


def match_slots(table: Array, u: Array, X: Sparse) -> tuple[Array, Backward2]:
    """Score each slot against u. table (F, d), u (B, d) → (B, M)."""
    s = X.times(u @ table.T)  # s_j = u · m_j

    def backward(d_s: Array) -> tuple[Array, Array]:
        d_products = X.transposed_times(d_s)  # (B, F), ∂L/∂(u · table[f])
        return d_products.T @ u, d_products @ table

    return s, backward


def read_slots(table: Array, alpha: Array, X: Sparse) -> tuple[Array, Backward2]:
    """Sum the slots, weighted by the attention. table (F, d), alpha (B, M) → (B, d)."""
    shares = X.transposed_times(alpha)  # (B, F), how much of each row is read
    o = shares @ table  # o = Σ_j α_j m_j

    def backward(d_o: Array) -> tuple[Array, Array]:
        return shares.T @ d_o, X.times(d_o @ table.T)  # ∂L/∂α_j = m_j · ∂L/∂o

    return o, backward
