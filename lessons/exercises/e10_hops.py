"""Exercises for lesson 10 (course version 0.2.0). Mark them with `python -m lessons.check 10`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Array


def memory_hop(u: Array, m: Array, c: Array, mask: Array) -> tuple[Array, Array]:
    """Take one hop: α = softmax(u · m_j) where `mask` is true, and u' = u + Σ_j α_j c_j.

    u (B, d), m (B, M, d), c (B, M, d), mask (B, M) → u_next (B, d), alpha (B, M)
    """
    raise NotImplementedError


def memory_hop_backward(
    d_next: Array, u: Array, m: Array, c: Array, alpha: Array
) -> tuple[Array, ...]:
    """Return the gradients of `memory_hop`, given that of u' and the hop's attention.

    d_next (B, d), u (B, d), m (B, M, d), c (B, M, d), alpha (B, M) → d_u, d_m, d_c
    """
    raise NotImplementedError


def position_encoding(vectors: Array) -> Array:
    """Return a sentence's vector Σ_j l_j ⊙ vectors[j], where l_jk = 1 + 4 x_j y_k.

    Word j of J has the place x_j = (j + 1/2) / J - 1/2, and column k of d has
    y_k = (k + 1/2) / d - 1/2. Both j and k count from 0.

    vectors (J, d) → (d,)
    """
    raise NotImplementedError
