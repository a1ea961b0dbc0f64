"""Run the loops over time of `fast_gru.py`. `gru.py` has the equations and the shapes.

Arrays end in the axes (N, 2, H), for tokens, directions and state, so that the rows of one time
step lie together in memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class GruPass(NamedTuple):
    """The forward loop fills in these arrays, and the backward loop reads them."""

    gates: NDArray[Any]  # (3, N, 2, H): at first x W + b, and then the gates r, z and c
    h_U_c: NDArray[Any]  # (N, 2, H)
    states: NDArray[Any]  # (B + N, 2, H): the B states before any token, and then the tokens'
    U: NDArray[Any]  # (3, 2, H, H), the weights, which are only read
    starts: NDArray[Any]  # on the host: time t reads the tokens from starts[t] to starts[t + 1]

    def befores(self) -> NDArray[Any]:
        """Return, for each time, the first row of `states` that it reads."""
        B = self.starts[1]
        return np.concatenate([[0], B + self.starts[:-2]])

    def times(self) -> list[tuple[int, int, int]]:
        """Return, for each time, its first token, the number of its tokens, and its `before`."""
        columns = self.starts[:-1], np.diff(self.starts), self.befores()
        return list(zip(*(column.tolist() for column in columns), strict=True))


def forward(xp: Any, run: GruPass) -> None:
    """Fill in `gates`, `h_U_c` and `states`, as `gru_step` would, but without new arrays."""
    gates, h_U_c, states, U, starts = run
    B = int(starts[1])
    all_r, all_z, all_c = gates
    from_h = xp.empty_like(gates[:, :B])
    half = xp.full((), 0.5, U.dtype)  # NumPy multiplies by this faster than by a Python number
    for start, n, before in run.times():
        rows = slice(start, start + n)
        h = states[before : before + n]
        r, z, c = all_r[rows], all_z[rows], all_c[rows]
        xp.matmul(h.swapaxes(0, 1), U, out=from_h[:, :n].swapaxes(1, 2))  # h U
        xp.add(half, half * xp.tanh(half * (r + from_h[0, :n])), out=r)  # σ(x W_r + b_r + h U_r)
        xp.add(half, half * xp.tanh(half * (z + from_h[1, :n])), out=z)  # σ(x W_z + b_z + h U_z)
        h_U_c[rows] = from_h[2, :n]
        xp.tanh(c + r * from_h[2, :n], out=c)
        xp.add(c, z * (h - c), out=states[B + start : B + start + n])


def backward(
    xp: Any, run: GruPass, d_states: NDArray[Any], deltas: NDArray[Any], delta_c: NDArray[Any]
) -> None:
    """Pass `d_states` back through time. Fill in `deltas`, which is ∂L/∂(h U), and `delta_c`."""
    gates, h_U_c, states, U, starts = run
    B = int(starts[1])
    all_r, all_z, all_c = gates
    U_T = xp.ascontiguousarray(U.swapaxes(2, 3))
    to_h = xp.empty_like(gates[:, :B])
    for start, n, before in reversed(run.times()):
        rows = slice(start, start + n)
        now = slice(B + start, B + start + n)
        r, z, c = all_r[rows], all_z[rows], all_c[rows]
        shortcut = d_states[now] * z  # what reaches h directly
        d_c = d_states[now] - shortcut
        xp.subtract(d_c, d_c * c * c, out=delta_c[rows])
        d_h_U_c = xp.multiply(delta_c[rows], r, out=deltas[2, rows])
        xp.multiply(d_c, states[now] - c, out=deltas[1, rows])  # δ_z, since h' - c = z ⊙ (h - c)
        xp.multiply(delta_c[rows] - d_h_U_c, r * h_U_c[rows], out=deltas[0, rows])  # δ_r
        xp.matmul(deltas[:, rows].swapaxes(1, 2), U_T, out=to_h[:, :n].swapaxes(1, 2))
        d_h = d_states[before : before + n]
        d_h += to_h[0, :n] + to_h[1, :n] + to_h[2, :n] + shortcut
