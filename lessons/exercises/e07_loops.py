"""Exercises for lesson 7 (course version 0.2.0). Mark them with `python -m lessons.check 7`.

Replace each `raise` with `for` loops over single numbers, so that Numba can compile them.
Once they are right, run lesson 7 again: it compiles your functions, and times them against NumPy.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Array

BETA1, BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8


def sum_bags(table: Array, ids: Array) -> Array:
    """Return, for each of N bags, the sum of the table's rows at its T ids. Id 0 is padding.

    table (V, d), ids (N, T) → sums (N, d)
    """
    raise NotImplementedError


def sum_gradients(d_sums: Array, bags: Array, starts: Array) -> Array:
    """Return, for each of U rows, the sum of the gradients of the bags that read it.

    Row u is read by bags[starts[u]:starts[u + 1]]. A bag that reads it twice is listed twice.

    d_sums (N, d), bags (n,), starts (U + 1,) → d_rows (U, d)
    """
    raise NotImplementedError


def adam_rows(rows: Array, g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> None:
    """Take step t of Adam on the given distinct rows only. Change w, m and v in place.

    g[u] is the gradient of the row rows[u]. Return nothing, and leave `rows` and `g` unchanged.

    rows (U,), g (U, d), and w, m, v (V, d)
    """
    raise NotImplementedError
