"""Exercises for lesson 8 (course version 0.2.0). Mark them with `python -m lessons.check 8`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

from collections.abc import Callable

import numpy as np

# These are only names for types.
from lessons.memnet import Array


def gru_step(x: Array, h: Array, W: Array, U: Array, b: Array) -> Array:
    """Return the state after one token. Index 0 of W, U and b is for r, 1 is for z, and 2 is for c.

        r = σ(x W[0] + b[0] + h U[0])        c = tanh(x W[2] + b[2] + r ⊙ (h U[2]))
        z = σ(x W[1] + b[1] + h U[1])        h_new = z ⊙ h + (1 - z) ⊙ c

    x (B, D), h (B, H), W (3, D, H), U (3, H, H), b (3, H) → h_new (B, H)
    """
    raise NotImplementedError


def gru_step_backward(
    d_h_new: Array, x: Array, h: Array, W: Array, U: Array, b: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return the gradients of `gru_step`. Work out r, z and c again first.

    d_h_new (B, H) and the inputs of `gru_step` → d_x, d_h, d_W, d_U, d_b, each shaped as its input
    """
    raise NotImplementedError


def through_time_backward(
    d_states: Array, step_backward: Callable[[int, Array], tuple[Array, ...]]
) -> tuple[Array, Array, Array, Array]:
    """Go backwards through T steps. d_states[t] is the reader's gradient for the state after t.

    You are given `step_backward(t, d_h_new)`, which returns d_x, d_h, d_W, d_U and d_b for step t.

    d_states (T, B, H) → d_x (T, B, D), d_W (3, D, H), d_U (3, H, H), d_b (3, H)
    """
    raise NotImplementedError
