"""Exercises for lesson 1. Mark them with `python -m lessons.check 1`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np  # noqa: F401

from minimemnet.backend import Array  # only a name for the type of an array


def softmax_loss_backward(z: Array, mask: Array, answer: Array) -> Array:
    """The gradient of the batch's mean loss, L = -Σ_b log y[b, answer[b]] / B.

    y is the softmax of each row of z, over the candidates where `mask` is true. Scores can be huge.

    z (B, K), mask (B, K), answer (B,) → d_z (B, K)
    """
    raise NotImplementedError


def mean_of_bags_backward(d_means: Array, ids: Array, n_words: int) -> Array:
    """The gradient of the table, where means[b, j] is the mean of table[w] over w in ids[b, j].

    Id 0 is padding: it is not counted, and row 0 gets no gradient. A window may be all padding.

    d_means (B, M, d), ids (B, M, T) → d_table (n_words, d)
    """
    raise NotImplementedError


def cosine_backward(d_s: Array, q: Array, p: Array) -> tuple[Array, Array]:
    """The gradients of s[b, j] = q[b]·p[b, j] / (‖q[b]‖ ‖p[b, j]‖), with ‖x‖ = √(x·x + 1e-8).

    d_s (B, M), q (B, d), p (B, M, d) → d_q (B, d), d_p (B, M, d)
    """
    raise NotImplementedError


def adam_step(
    g: Array, w: Array, m: Array, v: Array, t: int, lr: float
) -> tuple[Array, Array, Array]:
    """Step number t of Adam, counting from 1, with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.

    The gradient g, the weight w and the moments m and v, all of one shape → the new w, m and v
    """
    raise NotImplementedError
