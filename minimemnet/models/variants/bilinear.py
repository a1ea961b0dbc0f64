"""Bilinear attention. Unlike a cosine it has no bound, so it can peak."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.attention import Attention, AttentionBackward
from minimemnet.models.base import Weight
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights


def bilinear(
    q: Array, A: Array, p: Array
) -> tuple[Array, Callable[[Array], tuple[Array, Array, Array]]]:
    """q (B, d), A (d, d), p (B, M, d) → (B, M)."""
    u = q @ A  # (B, d)
    s = (p @ u[:, :, None])[:, :, 0]  # s_j = qᵀ A p_j

    def backward(d_s: Array) -> tuple[Array, Array, Array]:
        d_u = (d_s[:, None, :] @ p)[:, 0]  # ∂L/∂u = Σ_j ∂L/∂s_j p_j
        d_p = d_s[:, :, None] * u[:, None, :]  # ∂L/∂p_j = ∂L/∂s_j u
        return d_u @ A.T, q.T @ d_u, d_p

    return s, backward


@dataclass(frozen=True)
class BilinearAttention(Attention):
    def weights(self, d: int) -> dict[str, Weight]:
        # From the identity, a word matches itself before any training, as under the cosine.
        return {"A": Weight((d, d), lambda rng, shape: np.eye(d, dtype=np.float32))}

    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        s, bilinear_backward = bilinear(q, weights["A"], p)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)

        def backward(d_q_from_head: Array, d_alpha: Array) -> tuple[Array, Array, Gradients]:
            d_q, d_A, d_p = bilinear_backward(softmax_backward(d_alpha))
            return d_q + d_q_from_head, d_p, {"A": d_A}

        return q, alpha, backward
