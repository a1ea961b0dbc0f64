"""`gru.through_time` for both directions, with as little as possible inside the loop over time.

`gru.py` is the specification, and has the shapes. Only h U, and what follows from it, depends on
the step before. Everything else is computed for all N tokens at once, before or after the loop.
Arrays here end in (N, 2, H), so that the rows of one time lie together in memory.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from minimemnet.backend import Array, array_module
from minimemnet.nn.fusing import fusable
from minimemnet.nn.layers import transposed

Times: TypeAlias = Sequence[tuple[int, int, int]]


def through_time(
    x: Array, W: Array, U: Array, b: Array, steps: Sequence[slice]
) -> tuple[Array, Callable[[Array], tuple[Array, Array, Array, Array]]]:
    """x (2, N, D) → (2, N, H)."""
    xp, N, H, B = array_module(x), x.shape[1], U.shape[-1], steps[0].stop
    gates = xp.empty((3, N, 2, H), x.dtype)  # x W + b, which the steps turn into r, z and c
    xp.matmul(x, W, out=_by_direction(gates))
    gates += _by_direction(b)
    h_U_c = xp.empty_like(gates[0])
    states = xp.zeros((B + N, 2, H), x.dtype)  # the B states before any token, then the tokens'
    # At each time: where its tokens start, how many they are, and where their earlier states start.
    starts, sizes = [rows.start for rows in steps], [rows.stop - rows.start for rows in steps]
    befores = [0, *(B + start for start in starts[:-1])]
    times = list(zip(starts, sizes, befores, strict=True))
    forward_loop(gates, h_U_c, states, U, times)

    def backward(d_outputs: Array) -> tuple[Array, Array, Array, Array]:
        earlier = np.arange(N) + np.repeat(np.subtract(befores, starts), sizes)
        h, d_states = states.take(xp.asarray(earlier), axis=0), xp.zeros_like(states)
        d_states[B:] = _by_direction(d_outputs)
        deltas, delta_c = xp.empty_like(gates), xp.empty_like(h)
        U_T = xp.ascontiguousarray(transposed(U))
        backward_loop(d_states, deltas, delta_c, gates, h_U_c, states, U_T, times)
        d_U = transposed(_by_direction(h)) @ _by_direction(deltas)
        deltas[2] = delta_c  # which turns ∂L/∂(h U) into ∂L/∂(x W + b)
        deltas = _by_direction(deltas)
        d_x = (deltas @ transposed(W)).sum(axis=0)
        return d_x, transposed(x) @ deltas, d_U, xp.ones((1, N), x.dtype) @ deltas

    return _by_direction(states[B:]), backward


def _by_direction(array: Array) -> Array:
    """A view with the axes (N, 2, H) as (2, N, H), or the other way round."""
    return array.swapaxes(-2, -3)


@fusable
def forward_loop(gates: Array, h_U_c: Array, states: Array, U: Array, times: Times) -> None:
    """Fill in `gates`, `h_U_c` and `states`. The equations are those of `gru_step`."""
    xp, B = array_module(U), times[0][1]
    (all_r, all_z, all_c), from_h = gates, xp.empty_like(gates[:, :B])
    half = xp.full((), 0.5, U.dtype)  # NumPy takes longer over a Python number
    for start, n, before in times:
        rows, h = slice(start, start + n), states[before : before + n]
        r, z, c = all_r[rows], all_z[rows], all_c[rows]
        xp.matmul(h.swapaxes(0, 1), U, out=from_h[:, :n].swapaxes(1, 2))
        xp.add(half, half * xp.tanh(half * (r + from_h[0, :n])), out=r)  # σ
        xp.add(half, half * xp.tanh(half * (z + from_h[1, :n])), out=z)
        h_U_c[rows] = from_h[2, :n]
        xp.tanh(c + r * from_h[2, :n], out=c)
        xp.add(c, z * (h - c), out=states[B + start : B + start + n])


@fusable
def backward_loop(
    d_states: Array,
    deltas: Array,
    delta_c: Array,
    gates: Array,
    h_U_c: Array,
    states: Array,
    U_T: Array,
    times: Times,
) -> None:
    """Pass `d_states` back through time, and fill in `deltas`, ∂L/∂(h U), and `delta_c`."""
    xp, B = array_module(U_T), times[0][1]
    (all_r, all_z, all_c), to_h = gates, xp.empty_like(gates[:, :B])
    for start, n, before in reversed(times):
        rows, now = slice(start, start + n), slice(B + start, B + start + n)
        r, z, c, d_h = all_r[rows], all_z[rows], all_c[rows], d_states[before : before + n]
        short_cut = d_states[now] * z
        d_c = d_states[now] - short_cut
        xp.subtract(d_c, d_c * c * c, out=delta_c[rows])
        d_h_U_c = xp.multiply(delta_c[rows], r, out=deltas[2, rows])
        xp.multiply(d_c, states[now] - c, out=deltas[1, rows])  # δ_z, as h' - c = z ⊙ (h - c)
        xp.multiply(delta_c[rows] - d_h_U_c, r * h_U_c[rows], out=deltas[0, rows])  # δ_r
        xp.matmul(deltas[:, rows].swapaxes(1, 2), U_T, out=to_h[:, :n].swapaxes(1, 2))
        d_h += to_h[0, :n] + to_h[1, :n] + to_h[2, :n] + short_cut
