"""Compute `gru.through_time` for both directions, with as little as possible inside the loop.

Only h U, and what follows from it, depends on the step before, and the backend loops over that.
Everything else is computed here for all N tokens at once. `gru.py` has the equations and shapes.
"""

from collections.abc import Callable

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.backend.gru_loops import GruPass
from minimemnet.nn.layers import transposed


def through_time(
    x: Array, W: Array, U: Array, b: Array, starts: Array, backend: Backend
) -> tuple[Array, Callable[[Array], tuple[Array, Array, Array, Array]]]:
    """Return the state after every token. x (2, N, D) → (2, N, H). `starts` is `Packing`'s."""
    xp = backend.xp
    N, H, B = x.shape[1], U.shape[-1], int(starts[1])
    gates = xp.empty((3, N, 2, H), x.dtype)
    xp.matmul(x, W, out=_swapped(gates))
    gates += _swapped(b)
    states = xp.zeros((B + N, 2, H), x.dtype)

    run = GruPass(gates, xp.empty_like(gates[0]), states, U, starts)
    backend.gru_forward(run)

    def backward(d_outputs: Array) -> tuple[Array, Array, Array, Array]:
        d_states = xp.zeros_like(states)
        d_states[B:] = _swapped(d_outputs)
        deltas = xp.empty_like(gates)
        delta_c = xp.empty_like(gates[0])
        backend.gru_backward(run, d_states, deltas, delta_c)

        earlier = np.arange(N) + np.repeat(run.befores() - starts[:-1], np.diff(starts))
        h = states.take(backend.to_device(earlier), axis=0)  # the state before each token
        d_U = transposed(_swapped(h)) @ _swapped(deltas)

        deltas[2] = delta_c  # this turns ∂L/∂(h U) into ∂L/∂(x W + b)
        deltas = _swapped(deltas)
        d_x = deltas[0] @ transposed(W[0])
        for gate in (1, 2):  # one gate at a time, which saves memory on a long text
            d_x += deltas[gate] @ transposed(W[gate])
        d_W = transposed(x) @ deltas
        d_b = xp.ones((1, N), x.dtype) @ deltas
        return d_x, d_W, d_U, d_b

    return _swapped(states[B:]), backward


def _swapped(array: Array) -> Array:
    """Return a view in which the axes (N, 2, H) are (2, N, H), or the other way round."""
    return array.swapaxes(-2, -3)
