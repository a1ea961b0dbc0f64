"""Exercises for lesson 1 (course version 0.2.0). Mark them with `python -m lessons.check 1`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

from collections.abc import Callable

import numpy as np

# These are only names for types.
from lessons.memnet import Array


def mean_of_bags(table: Array, ids: Array) -> Array:
    """Return Eq. 1: means[b, j] is the mean of table[w], over the words w in ids[b, j].

    Id 0 is padding, and is not counted, whatever table[0] holds. A window of padding gives zeros.

    table (V, d), ids (B, M, T) → means (B, M, d)
    """
    raise NotImplementedError


def mean_of_bags_backward(d_means: Array, ids: Array, n_words: int) -> Array:
    """Return the gradient of the table in `mean_of_bags`.

    Id 0 is padding: it is not counted, and row 0 gets no gradient. A window may be all padding.

    d_means (B, M, d), ids (B, M, T) → d_table (n_words, d)
    """
    raise NotImplementedError


def cosine(q: Array, p: Array) -> Array:
    """Return s[b, j] = q[b]·p[b, j] / (‖q[b]‖ ‖p[b, j]‖), with ‖x‖ = √(x·x + 1e-8).

    q (B, d), p (B, M, d) → s (B, M)
    """
    raise NotImplementedError


def cosine_backward(d_s: Array, q: Array, p: Array) -> tuple[Array, Array]:
    """Return the gradients of `cosine`, whose norms have the same 1e-8 under the root.

    d_s (B, M), q (B, d), p (B, M, d) → d_q (B, d), d_p (B, M, d)
    """
    raise NotImplementedError


def softmax(s: Array, mask: Array) -> Array:
    """Return the softmax of each row of s, over the places where `mask` is true, and else 0.

    Scores can be huge, also at the masked places.

    s (B, M), mask (B, M) → y (B, M)
    """
    raise NotImplementedError


def softmax_loss(z: Array, mask: Array, answer: Array) -> float:
    """Return the batch's mean loss, L = -Σ_b log y[b, answer[b]] / B, where y = softmax(z, mask).

    It must be finite even where the answer's probability is too small for a float.

    z (B, K), mask (B, K), answer (B,) → a number
    """
    raise NotImplementedError


def softmax_loss_backward(z: Array, mask: Array, answer: Array) -> Array:
    """Return the gradient of the batch's mean loss, L = -Σ_b log y[b, answer[b]] / B.

    y is the softmax of each row of z, over the candidates where `mask` is true. Scores can be huge.

    z (B, K), mask (B, K), answer (B,) → d_z (B, K)
    """
    raise NotImplementedError


def gradient_error(loss: Callable[[], float], x: Array, d_x: Array, h: float = 1e-5) -> float:
    """Measure how far d_x is from finite differences. x and d_x have one shape, which is any.

    `loss()` takes no argument and reads x. So nudge each x[i] in place, and then put it back:

        numeric[i] = (the loss at x[i] + h  -  the loss at x[i] - h) / (2 h)
        error = max |d_x - numeric| / max(max |d_x|, max |numeric|, 1e-12)
    """
    raise NotImplementedError


def adam_step(
    g: Array, w: Array, m: Array, v: Array, t: int, lr: float
) -> tuple[Array, Array, Array]:
    """Take step number t of Adam, counting from 1, with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.

        m ← β₁ m + (1 - β₁) g       v ← β₂ v + (1 - β₂) g²       w ← w - lr m̂ / (√v̂ + ε)

    m̂ = m / (1 - β₁ᵗ) and v̂ = v / (1 - β₂ᵗ) make up for starting at 0. This is the bias correction.

    The gradient g, the weight w and the averages m and v, of one shape → the new w, m and v
    """
    raise NotImplementedError
