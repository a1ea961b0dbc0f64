"""Exercises for lesson 2. Mark them with `python -m lessons.check 2`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np  # noqa: F401

from minimemnet.backend import Array  # only a name for the type of an array


def label_scores_backward(d_z: Array, W: Array, h: Array, labels: Array) -> tuple[Array, Array]:
    """The gradients of z[b, k] = W[labels[b, k]]·h[b].

    Label 0 is padding: its z is 0 whatever W[0] and h are.

    d_z (B, K), W (C, H), h (B, H), labels (B, K) → d_W (C, H), d_h (B, H)
    """
    raise NotImplementedError


def interactions_backward(d_h: Array, o: Array, q: Array) -> tuple[Array, Array]:
    """The gradients of h = [o; q; o + q; o ⊙ q].

    d_h (B, 4d), o (B, d), q (B, d) → d_o (B, d), d_q (B, d)
    """
    raise NotImplementedError


def weighted_sum_backward(d_o: Array, alpha: Array, values: Array) -> tuple[Array, Array]:
    """The gradients of o[b] = Σ_j alpha[b, j] values[b, j].

    d_o (B, d), alpha (B, M), values (B, M, d) → d_alpha (B, M), d_values (B, M, d)
    """
    raise NotImplementedError


def softmax_backward(d_alpha: Array, alpha: Array) -> Array:
    """The gradient of the scores s, where each row of alpha is the softmax of that row of s.

    A window that is padding has alpha = 0.

    d_alpha (B, M), alpha (B, M) → d_s (B, M)
    """
    raise NotImplementedError
