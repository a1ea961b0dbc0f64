"""`gru.through_time` for both directions, with as little as possible inside the loop over time.

`gru.py` is the specification, and has the shapes. Only h U, and what follows from it, depends on
the step before. Everything else is computed for all N tokens at once, before or after the loop.
"""

from collections.abc import Callable, Sequence

import numpy as np

from minimemnet.backend import Array, array_module
from minimemnet.nn.fusing import fusable
from minimemnet.nn.layers import transposed


def through_time(
    x: Array, W: Array, U: Array, b: Array, steps: Sequence[slice]
) -> tuple[Array, Callable[[Array], tuple[Array, Array, Array, Array]]]:
    """x (2, N, D) → (2, N, H)."""
    xp, N, H, B = array_module(x), x.shape[1], U.shape[-1], steps[0].stop
    gates = x @ W  # (3, 2, N, H); the steps turn it into r, z and c
    gates += b
    h_U_c = xp.empty((2, N, H), gates.dtype)
    states = xp.zeros((2, B + N, H), gates.dtype)  # the B states before any token, then the tokens'
    # At each time: where its tokens start, how many they are, and where their earlier states start.
    starts, sizes = [rows.start for rows in steps], [rows.stop - rows.start for rows in steps]
    befores = [0, *(B + start for start in starts[:-1])]
    times = list(zip(starts, sizes, befores, strict=True))
    for time in times:
        forward_step(gates, h_U_c, states, U, *time)

    def backward(d_outputs: Array) -> tuple[Array, Array, Array, Array]:
        earlier = np.arange(N) + np.repeat(np.subtract(befores, starts), sizes)
        h, (r, z, c) = states.take(xp.asarray(earlier), axis=1), gates
        # Each δ of `gru_step` is ∂L/∂h' times a slope that the forward pass has already fixed.
        slope_c = (1 - z) * (1 - c * c)
        slopes = xp.empty_like(gates)  # of h' in h U_r, h U_z and h U_c
        xp.multiply(slope_c, r, out=slopes[2])
        xp.multiply(slopes[2] * h_U_c, 1 - r, out=slopes[0])
        xp.multiply(h - states[:, B:], z, out=slopes[1])  # h - h' is (1 - z) ⊙ (h - c)

        d_states, U_T = xp.zeros_like(states), xp.ascontiguousarray(transposed(U))
        d_states[:, B:] = d_outputs
        for time in reversed(times):
            backward_step(d_states, slopes, z, U_T, *time)

        deltas = xp.multiply(slopes, d_states[:, B:], out=slopes)  # ∂L/∂(h U)
        d_U = transposed(h) @ deltas
        xp.multiply(slope_c, d_states[:, B:], out=deltas[2])  # and now ∂L/∂(x W + b)
        d_x = (deltas @ transposed(W)).sum(axis=0)
        return d_x, transposed(x) @ deltas, d_U, xp.ones((1, N), deltas.dtype) @ deltas

    return states[:, B:], backward


@fusable
def forward_step(
    gates: Array, h_U_c: Array, states: Array, U: Array, start: int, n: int, before: int
) -> None:
    """Fill in n rows of `gates`, `h_U_c` and `states`."""
    xp, rows = array_module(U), slice(start, start + n)
    h, c = states[:, before : before + n], gates[2, :, rows]
    from_h = h @ U
    r_and_z = 0.5 + 0.5 * xp.tanh(0.5 * (gates[:2, :, rows] + from_h[:2]))  # σ
    gates[:2, :, rows], h_U_c[:, rows] = r_and_z, from_h[2]
    xp.tanh(c + r_and_z[0] * from_h[2], out=c)
    xp.add(c, r_and_z[1] * (h - c), out=states[:, -gates.shape[2] :][:, rows])


@fusable
def backward_step(
    d_states: Array, slopes: Array, z: Array, U_T: Array, start: int, n: int, before: int
) -> None:
    """Add the gradient of n states to that of the states before them."""
    rows = slice(start, start + n)
    d_h_new, d_h = d_states[:, -z.shape[1] :][:, rows], d_states[:, before : before + n]
    by_gate = (slopes[:, :, rows] * d_h_new) @ U_T
    d_h += by_gate.sum(axis=0) + d_h_new * z[:, rows]
