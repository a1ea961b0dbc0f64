"""Exercises for lesson 11 (course version 0.2.0). Mark them with `python -m lessons.check 11`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Array


def scaled_attention(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    """For each text, return alpha = softmax(q kᵀ / √D), along each row, and o = alpha v.

    q (B, N, D), k (B, M, D), v (B, M, D) → o (B, N, D), alpha (B, N, M)
    """
    raise NotImplementedError


def scaled_attention_backward(
    d_o: Array, q: Array, k: Array, v: Array, alpha: Array
) -> tuple[Array, ...]:
    """Return the gradients of `scaled_attention`, given that of o and its attention.

    d_o (B, N, D), q (B, N, D), k (B, M, D), v (B, M, D), alpha (B, N, M) → d_q, d_k, d_v
    """
    raise NotImplementedError


def layer_norm(x: Array, g: Array) -> Array:
    """Return y = g ⊙ (x - μ) / σ, where μ is the mean of a token's D numbers.

    σ = √(mean((x - μ)²) + 1e-5), over the same numbers.

    x (B, N, D), g (D,) → y (B, N, D)
    """
    raise NotImplementedError


def layer_norm_backward(d_y: Array, x: Array, g: Array) -> tuple[Array, Array]:
    """Return the gradients of `layer_norm`.

    d_y (B, N, D), x (B, N, D), g (D,) → d_x (B, N, D), d_g (D,)
    """
    raise NotImplementedError
