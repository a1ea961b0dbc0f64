"""The twins of the `@fusable` operations, for `cupy-fused`. Tests hold each equal to its plain one.

A kernel checks nothing, so a twin declines inputs that are not of the shapes that it expects.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.backend.fused import FusedBackend
from minimemnet.nn.fast_gru import Times
from minimemnet.nn.fusing import using
from minimemnet.nn.ops import NORM_EPSILON


def fused_on(backend: Backend) -> AbstractContextManager[None]:
    """Inside, operations run as kernels if the backend has them."""
    twins = TWINS if isinstance(backend, FusedBackend) else ()
    return using({twin.__name__: partial(twin, backend) for twin in twins})


def _upstream(gpu: FusedBackend, gradient: Array, like: Array) -> Array:
    return gpu.floats(gpu.xp.broadcast_to(gpu.xp.asarray(gradient), like.shape))


def _rows_of(x: Array, other: Array, kind: str) -> bool:
    """Whether x is (B, M), and `other` has its shape and this kind of type."""
    return x.ndim == 2 and x.shape == other.shape and other.dtype.kind == kind


def cosine(gpu: FusedBackend, q: Array, p: Array) -> Any:
    if p.ndim != 3 or q.shape != p.shape[::2]:
        return NotImplemented
    (B, M, d), q, p = p.shape, gpu.floats(q), gpu.floats(p)
    s, q_norm, p_norm = gpu.empty(3, B, M)
    gpu.launch("cosine", s.size, d, M, NORM_EPSILON, q, p, s, q_norm, p_norm)

    def backward(d_s: Array) -> tuple[Array, Array]:
        (d_q_terms, d_p), d_s = gpu.empty(2, B, M, d), _upstream(gpu, d_s, s)
        gpu.launch("cosine_backward", p.size, d, M, q, p, s, q_norm, p_norm, d_s, d_q_terms, d_p)
        return d_q_terms.sum(axis=1), d_p

    return s, backward


def softmax(gpu: FusedBackend, s: Array, mask: Array) -> Any:
    if not _rows_of(s, mask, "b"):
        return NotImplemented
    alpha = gpu.empty(*s.shape)
    gpu.launch("softmax", *s.shape, gpu.floats(s), gpu.xp.ascontiguousarray(mask), alpha)

    def backward(d_alpha: Array) -> Array:
        d_s = gpu.empty(*s.shape)
        gpu.launch("softmax_backward", *s.shape, alpha, _upstream(gpu, d_alpha, s), d_s)
        return d_s

    return alpha, backward


def softmax_loss(gpu: FusedBackend, z: Array, mask: Array, answer: Array) -> Any:
    if not _rows_of(z, mask, "b") or answer.shape != z.shape[:1]:
        return NotImplemented
    losses, d_z, packed = gpu.empty(len(z)), gpu.empty(*z.shape), gpu.xp.ascontiguousarray
    inputs = gpu.floats(z), packed(mask), packed(answer, np.int64)
    gpu.launch("softmax_loss", *z.shape, *inputs, losses, d_z)
    return losses.sum(), lambda d_loss=1.0: d_z * d_loss


def hard_attention(gpu: FusedBackend, alpha: Array) -> Any:
    if alpha.ndim != 2:
        return NotImplemented
    one_hot = gpu.empty(*alpha.shape)
    gpu.launch("hard_attention", *alpha.shape, gpu.floats(alpha), one_hot)
    return one_hot, gpu.xp.zeros_like


def sum_by_owner(gpu: FusedBackend, alpha: Array, owner: Array, n: int) -> Any:
    if not _rows_of(alpha, owner, "i"):
        return NotImplemented
    (B, M), owner = alpha.shape, gpu.xp.ascontiguousarray(owner, np.int64)
    totals = gpu.empty(B, n)
    gpu.launch("sum_by_owner", totals.size, int(n), M, gpu.floats(alpha), owner, totals)

    def backward(d_totals: Array) -> Array:
        d_alpha, d_totals = gpu.empty(B, M), _upstream(gpu, d_totals, totals)
        gpu.launch("sum_by_owner_backward", d_alpha.size, M, int(n), d_totals, owner, d_alpha)
        return d_alpha

    return totals, backward


def interactions(gpu: FusedBackend, o: Array, q: Array) -> Any:
    if not _rows_of(o, q, "f"):
        return NotImplemented
    (B, d), o, q = o.shape, gpu.floats(o), gpu.floats(q)
    h = gpu.empty(B, 4 * d)
    gpu.launch("interactions", o.size, d, o, q, h)

    def backward(d_h: Array) -> tuple[Array, Array]:
        d_o, d_q = gpu.empty(2, B, d)
        gpu.launch("interactions_backward", o.size, d, o, q, _upstream(gpu, d_h, h), d_o, d_q)
        return d_o, d_q

    return h, backward


def _places(gates: Array, times: Times) -> list[tuple[int, ...]]:
    """For each time, in numbers and not rows: n, and the kernels' `token`, `now` and `before`."""
    B, width = times[0][1], 2 * gates.shape[3]
    rows = [(n, start, B + start, before) for start, n, before in times]
    return [tuple(int(row) * width for row in time) for time in rows]


def forward_loop(
    gpu: FusedBackend, gates: Array, h_U_c: Array, states: Array, U: Array, times: Times
) -> Any:
    if gates.dtype != np.float32:
        return NotImplemented
    H, size, U = U.shape[-1], h_U_c.size, gpu.floats(U)
    for n, *places in _places(gates, times):
        gpu.launch("gru_forward", n, H, size, *places, U, gates, h_U_c, states)
    return None


def backward_loop(gpu: FusedBackend, *arguments: Any) -> Any:
    d_states, deltas, delta_c, gates, h_U_c, states, U_T, times = arguments
    if gates.dtype != np.float32:
        return NotImplemented
    H, size, U_T = U_T.shape[-1], h_U_c.size, gpu.floats(U_T)
    for n, token, now, before in reversed(_places(gates, times)):
        inputs = gates, h_U_c, states, d_states
        gpu.launch("gru_deltas", n, size, token, now, *inputs, deltas, delta_c)
        gpu.launch("gru_backward", n, H, size, token, now, before, U_T, gates, deltas, d_states)
    return None


TWINS: list[Callable[..., Any]] = [cosine, softmax, softmax_loss, hard_attention, sum_by_owner]
TWINS += [interactions, forward_loop, backward_loop]
