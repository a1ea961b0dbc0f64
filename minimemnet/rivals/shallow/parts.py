"""What the shallow rivals share. Shapes: see `nn/ops.py`; F inputs and H outputs of a layer."""

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.data.ragged import Ragged
from minimemnet.models.base import Output
from minimemnet.nn import ops, selection


def linear(x: Array, W: Array) -> tuple[Array, ops.Backward2]:
    """x (B, M, F), W (F, H) → (B, M, H)."""
    B, M, F = x.shape
    rows = x.reshape(B * M, F)  # one large product is much faster than B small ones
    y = rows @ W  # y_j = x_j W

    def backward(d_y: Array) -> tuple[Array, Array]:
        d_rows = d_y.reshape(y.shape)
        d_x = d_rows @ W.T  # ∂L/∂x_j = ∂L/∂y_j Wᵀ
        d_W = rows.T @ d_rows  # ∂L/∂W = Σ_j x_jᵀ ∂L/∂y_j
        return d_x.reshape(x.shape), d_W

    return y.reshape(B, M, -1), backward


def relu(z: Array) -> tuple[Array, ops.Backward1]:
    on = z > 0

    def backward(d_h: Array) -> Array:
        d_z: Array = d_h * on  # a unit that is off passes no gradient
        return d_z

    return z * on, backward  # h = max(z, 0)


def summed_attention(s: Array, batch: WindowBatch) -> tuple[Output, ops.Backward1]:
    """Window scores s (B, M) → (B, K), the log of the attention on all a candidate's windows."""
    alpha, softmax_backward = ops.softmax(s, batch.window_mask)
    a, sum_backward = selection.sum_by_owner(alpha, batch.owners, batch.mask.shape[1])
    scores, log_backward = selection.log(a)
    return Output(scores, alpha), lambda d: softmax_backward(sum_backward(log_backward(d)))


def stack_rows(vectors: Ragged, rows: Array) -> Array:
    """(B, longest, F): these rows of vectors in float32, padded with zero vectors."""
    real = vectors.mask(rows)
    stacked = np.zeros((*real.shape, vectors.values.shape[1]), np.float32)
    stacked[real] = np.concatenate([vectors.row(row) for row in rows])
    return stacked
