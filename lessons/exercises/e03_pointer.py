"""Exercises for lesson 3. Mark them with `python -m lessons.check 3`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np  # noqa: F401

from minimemnet.backend import Array  # only a name for the type of an array


def sum_by_owner(alpha: Array, owners: Array, n: int) -> Array:
    """Each candidate's total attention. owners[b, j] is the candidate in window j, from 0 to n - 1.

    A candidate may have several windows, or none.

    alpha (B, M), owners (B, M) → totals (B, n)
    """
    raise NotImplementedError


def max_by_owner(alpha: Array, owners: Array, n: int) -> Array:
    """The attention on each candidate's best window, or 0 if it has none. The pointer ranks by it.

    alpha (B, M), owners (B, M) → best (B, n)
    """
    raise NotImplementedError


def pointer_backward(d_z: Array, alpha: Array, owners: Array) -> Array:
    """The gradient of the pointer's scores, z = log(sum_by_owner(alpha, owners, K)).

    d_z (B, K), alpha (B, M), owners (B, M) → d_alpha (B, M)
    """
    raise NotImplementedError
