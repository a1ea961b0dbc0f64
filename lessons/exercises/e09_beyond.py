"""Exercises for lesson 9 (course version 0.2.0). Mark them with `python -m lessons.check 9`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Array


def gated_sum_backward(d_p: Array, x: Array, g: Array) -> tuple[Array, Array]:
    """Return the gradients of p[b, j] = Σ_t g[t] ⊙ x[b, j, t].

    d_p (B, M, d), x (B, M, T, d), g (T, d) → d_x (B, M, T, d), d_g (T, d)
    """
    raise NotImplementedError


def linear_backward(d_y: Array, x: Array, W: Array) -> tuple[Array, Array]:
    """Return the gradients of y[b, j] = x[b, j] W.

    d_y (B, M, H), x (B, M, F), W (F, H) → d_x (B, M, F), d_W (F, H)
    """
    raise NotImplementedError


def window_scores_backward(
    d_s: Array, x: Array, u: Array, W: Array, b: Array, v: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return the gradients of every window's score, s = u·x + v·relu(x W + b).

    d_s (B, M), x (B, M, F), u (F,), W (F, H), b (H,), v (H,) → d_x, d_u, d_W, d_b, d_v
    """
    raise NotImplementedError
