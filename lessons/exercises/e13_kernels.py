"""Exercises for lesson 13 (course version 0.2.0). Mark them with `python -m lessons.check 13`.

Replace each `raise`. They are marked on the simulator, so you need no GPU. A function with a race
is wrong even if its numbers are right, and so is one that leaves all the work to one thread.

The first three are run by every thread of a block. They must work for any number of threads that
is a power of two, up to THREADS. Each ends with a barrier, so that the next operation may read
its result. Write any helper that you need, such as `block_sum`, in this file too.

To run on a GPU too, use only single numbers, `if`, `while`, `for` over a `range`, `min`, `max`,
`np.exp` and `np.sqrt`. A variable keeps its first type, so start a sum at 0.0 and not at 0.
The size of a shared array must be a constant, such as THREADS.
"""

import numpy as np

from lessons import simulator as jit

# This is only a name for a type.
from lessons.memnet import Array

THREADS = 128
BETA1, BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8


def block_means(table: Array, ids: Array, first: int, M: int, means: Array) -> None:
    """Write the mean embedding of each of the M bags from ids[first] on into means[0] to [M - 1].

    Id 0 is padding. A bag of nothing but padding has the mean 0. `means` may have more than M rows.

    table (V, d), ids (N, T) → means (M, d)
    """
    raise NotImplementedError


def block_softmax(s: Array, M: int, alpha: Array) -> None:
    """Write the softmax of the first M scores into alpha. The scores may be in the thousands.

    Each thread adds up the exponentials of its own share, and the threads then combine their sums.
    Both arrays may be longer than M.

    s (M,) → alpha (M,)
    """
    raise NotImplementedError


def block_scatter(d_means: Array, ids: Array, first: int, M: int, d_table: Array) -> None:
    """Add the gradient of `block_means` to d_table. Other blocks add to it at the same time.

    d_means (M, d), ids (N, T) → d_table (V, d)
    """
    raise NotImplementedError


def grid_adam(g: Array, w: Array, m: Array, v: Array, t: float, lr: float) -> None:
    """Take step t of Adam on w, m and v in place, and set g back to 0 for the next batch.

    This is a whole kernel. The threads of all its blocks share the n weights, and need no barrier.

    g, w, m, v (n,)
    """
    raise NotImplementedError
