"""Define the gated recurrent unit (Cho et al. 2014), and backpropagation through time.

Shapes, here and in the readers:
    B  texts in a batch        N  tokens in all of them     n  texts still being read at one time
    D  width of a GRU's input  H  width of its state        M, L  the longest passage and query
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend, array_module
from minimemnet.nn.layers import transposed
from minimemnet.rivals.operations import fast_gru
from minimemnet.rivals.operations.packing import Packing
from minimemnet.support.console import warn

StepBackward: TypeAlias = Callable[[Array], tuple[Array, Array, Array, Array, Array]]
SequenceBackward: TypeAlias = Callable[[Array], tuple[Array, Array, Array, Array]]


def sigmoid(a: Array) -> Array:
    """Return σ(a) = 1 / (1 + exp -a), in a form that cannot overflow. σ' = σ (1 - σ)."""
    y: Array = 0.5 + 0.5 * array_module(a).tanh(0.5 * a)
    return y


def gru_step(x: Array, h: Array, W: Array, U: Array, b: Array) -> tuple[Array, StepBackward]:
    """Read one token. x (n, D), h (n, H), W (3, D, H), U (3, H, H), b (3, 1, H) → h' (n, H).

    The axis of 3 is for the gates r, z and c. Both directions take their step at once if every
    array has an axis of 2 before its last two, as in x (2, n, D) and W (3, 2, D, H).
    """
    xp = array_module(x)
    from_x, from_h = x @ W + b, h @ U  # (3, n, H) each
    r, z = sigmoid(from_x[:2] + from_h[:2])  # r = σ(x W_r + b_r + h U_r), and z likewise
    h_U_c = from_h[2]
    c = xp.tanh(from_x[2] + r * h_U_c)  # c = tanh(x W_c + b_c + r ⊙ h U_c)
    h_new = c + z * (h - c)  # h' = z ⊙ h + (1 - z) ⊙ c

    def backward(d_h_new: Array) -> tuple[Array, Array, Array, Array, Array]:
        # δ is the gradient with respect to what went into a σ or the tanh.
        d_c = d_h_new * (1 - z)
        delta_c = d_c * (1 - c * c)  # δ_c = ∂L/∂h' ⊙ (1 - z) ⊙ (1 - c²)
        delta_z = d_c * (h - c) * z  # δ_z = ∂L/∂h' ⊙ (h - c) ⊙ z (1 - z)
        delta_r = delta_c * h_U_c * r * (1 - r)  # δ_r = δ_c ⊙ h U_c ⊙ r (1 - r)
        d_from_x = xp.stack([delta_r, delta_z, delta_c])
        d_from_h = xp.stack([delta_r, delta_z, delta_c * r])
        d_x = (d_from_x @ transposed(W)).sum(axis=0)
        d_h = (d_from_h @ transposed(U)).sum(axis=0) + d_h_new * z  # z ⊙ h passes h on directly
        d_b = d_from_x.sum(axis=-2, keepdims=True)
        return d_x, d_h, transposed(x) @ d_from_x, transposed(h) @ d_from_h, d_b

    return h_new, backward


def through_time(
    x: Array, W: Array, U: Array, b: Array, steps: Sequence[slice]
) -> tuple[Array, SequenceBackward]:
    """Return the state after every token, from h = 0.

    x (N, D) → (N, H), or (2, N, D) → (2, N, H). `steps[t]` are the rows of x for time t. Texts
    come longest first, so those that have ended drop off the end, and no step reads padding.
    """
    xp = array_module(x)
    first = xp.zeros((*x.shape[:-2], steps[0].stop, U.shape[-1]), x.dtype)  # (B, H)
    h, states, step_backwards = first, [], []
    for rows in steps:
        n = rows.stop - rows.start
        h, step_backward = gru_step(x[..., rows, :], h[..., :n, :], W, U, b)
        states.append(h)
        step_backwards.append(step_backward)

    def backward(d_states: Array) -> tuple[Array, Array, Array, Array]:
        d_h, d_W, d_U, d_b = (xp.zeros_like(array) for array in (first, W, U, b))
        d_xs = []
        for rows, step_backward in zip(reversed(steps), reversed(step_backwards), strict=True):
            n = rows.stop - rows.start
            # A state is used twice, by the reader and by the next step, so two gradients add up.
            d_state = d_states[..., rows, :] + d_h[..., :n, :]
            d_x, d_h[..., :n, :], d_W_now, d_U_now, d_b_now = step_backward(d_state)
            d_xs.append(d_x)
            d_W += d_W_now  # every step uses the same weights, so their gradients add up too
            d_U += d_U_now
            d_b += d_b_now
        return xp.concatenate(d_xs[::-1], axis=-2), d_W, d_U, d_b

    return xp.concatenate(states, axis=-2), backward


def bi_gru(
    x: Array, W: Array, U: Array, b: Array, texts: Packing
) -> tuple[Array, SequenceBackward]:
    """Put each token's state from the left beside its state from the right. x (N, D) → (N, 2H).

    Reading from the right is reading the mirrored text from the left, so one loop does both.
    """
    xp, mirror, H = array_module(x), texts.mirror, U.shape[-1]
    both = xp.stack([x, x[mirror]])
    if fast_loop_agrees(sigmoid, gru_step, through_time):
        h, time_backward = fast_gru.through_time(both, W, U, b, texts.starts, texts.backend)
    else:
        h, time_backward = through_time(both, W, U, b, texts.steps)
    states = xp.concatenate([h[0], h[1][mirror]], axis=1)

    def backward(d_states: Array) -> tuple[Array, Array, Array, Array]:
        d_x, d_W, d_U, d_b = time_backward(xp.stack([d_states[:, :H], d_states[mirror, H:]]))
        return d_x[0] + d_x[1][mirror], d_W, d_U, d_b

    return states, backward


@lru_cache(maxsize=1)
def fast_loop_agrees(*functions: Callable[..., Any]) -> bool:
    """Return whether `fast_gru.py` computes what `through_time` does, on two tiny texts.

    If you edit a function of this file, or assign your own to its name, the two differ, and
    `bi_gru` runs yours. `functions` are there so that a new one is compared again.
    """
    rng, texts = np.random.default_rng(0), Packing(Backend(), np.array([60, 3]))
    shapes = (2, 63, 3), (3, 2, 3, 2), (3, 2, 2, 2), (3, 2, 1, 2), (2, 63, 2)
    x, W, U, b, d_states = map(rng.standard_normal, shapes)
    x[:, -4:] *= 1000  # An edit may show only on large numbers.
    fast, fast_backward = fast_gru.through_time(x, W, U, b, texts.starts, texts.backend)
    plain, plain_backward = through_time(x, W, U, b, texts.steps)
    pairs = zip((fast, *fast_backward(d_states)), (plain, *plain_backward(d_states)), strict=True)
    agrees = all(np.allclose(ours, yours, rtol=1e-9, atol=1e-10) for ours, yours in pairs)
    if not agrees:
        warn("note: the GRU's step or loop was edited, so yours runs in place of the fast one")
    return agrees
