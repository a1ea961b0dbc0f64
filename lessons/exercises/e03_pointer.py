"""Exercises for lesson 3 (course version 0.2.0). Mark them with `python -m lessons.check 3`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Array, Batch, HeadBackward, Weights


def sum_by_owner(alpha: Array, owners: Array, n: int) -> Array:
    """Return each candidate's total attention.

    owners[b, j] is the candidate in window j, from 0 to n - 1.
    A candidate may have several windows, or none.

    alpha (B, M), owners (B, M) → totals (B, n)
    """
    raise NotImplementedError


def max_by_owner(alpha: Array, owners: Array, n: int) -> Array:
    """Return the attention on each candidate's best window, or 0 if it has none.

    alpha (B, M), owners (B, M) → best (B, n)
    """
    raise NotImplementedError


def pointer_backward(d_z: Array, alpha: Array, owners: Array) -> Array:
    """Return the gradient of the pointer's scores, z = log(sum_by_owner(alpha, owners, K)).

    d_z (B, K), alpha (B, M), owners (B, M) → d_alpha (B, M)
    """
    raise NotImplementedError


def pointer(w: Weights, batch: Batch, q: Array, alpha: Array) -> tuple[Array, HeadBackward]:
    """Compute the pointer, a head for `network`: z = log(sum_by_owner(alpha, owners, K) + 1e-30).

    Return z and `backward(d_z)`, as `classifier` does. That returns d_q, d_alpha, and a dictionary
    of the gradients of the head's weights. This head has no weights.
    The 1e-30 keeps the score of padding finite. It is too small to matter to the gradient.

    q (B, d), alpha (B, M), batch["owners"] (B, M), batch["labels"] (B, K) → z (B, K), backward
    """
    raise NotImplementedError
