"""Define the operations that only the variants and the rivals need.

Shapes: see `ops.py`. A layer has F inputs and H outputs.
"""

import numpy as np

from minimemnet.backend import Array, array_module
from minimemnet.nn.ops import NORM_EPSILON, Backward1, Backward2, Backward3

VARIANCE_EPSILON = 1e-5  # keeps `layer_norm` finite for a row of equal numbers


def transposed(matrices: Array) -> Array:
    """Swap the last two axes."""
    return matrices.swapaxes(-1, -2)


def linear(x: Array, W: Array) -> tuple[Array, Backward2]:
    """Multiply each row by a matrix. x (..., F), W (F, H) → (..., H)."""
    rows = x.reshape(-1, len(W))  # one large product is much faster than B small ones
    y = rows @ W  # y_j = x_j W

    def backward(d_y: Array) -> tuple[Array, Array]:
        d_rows = d_y.reshape(y.shape)
        d_x = d_rows @ W.T  # ∂L/∂x_j = ∂L/∂y_j Wᵀ
        d_W = rows.T @ d_rows  # ∂L/∂W = Σ_j x_jᵀ ∂L/∂y_j
        return d_x.reshape(x.shape), d_W

    return y.reshape(*x.shape[:-1], -1), backward


def add_bias(x: Array, b: Array) -> tuple[Array, Backward2]:
    """Add b (H,) to every row of x (..., H). All rows share b, so ∂L/∂b = Σ_j ∂L/∂y_j."""
    return x + b, lambda d_y: (d_y, d_y.reshape(-1, len(b)).sum(axis=0))


def tanh(z: Array) -> tuple[Array, Backward1]:
    h = array_module(z).tanh(z)
    return h, lambda d_h: d_h * (1 - h * h)  # tanh' = 1 - tanh²


def unit(x: Array) -> tuple[Array, Backward1]:
    """Scale each vector to length 1, so that the dot product of two is their cosine."""
    xp = array_module(x)
    norm = xp.sqrt(xp.einsum("...d,...d->...", x, x) + NORM_EPSILON)[..., None]
    y = x / norm

    def backward(d_y: Array) -> Array:
        d_x: Array = (d_y - y * xp.einsum("...d,...d->...", y, d_y)[..., None]) / norm
        return d_x  # stretching x changes nothing, so the part along y is taken out

    return y, backward


def layer_norm(x: Array, g: Array) -> tuple[Array, Backward2]:
    """Normalize each row of x (N, D) by its own mean and deviation: y = g ⊙ (x - μ) / σ."""
    xp, D = array_module(x), len(g)
    average = xp.full((D, 1), 1 / D, x.dtype)  # a product with this is faster than `mean`
    centred = x - x @ average
    sigma = xp.sqrt((centred * centred) @ average + VARIANCE_EPSILON)  # (N, 1)
    z = centred / sigma

    def backward(d_y: Array) -> tuple[Array, Array]:
        d_z = d_y * g
        # ∂L/∂x = (∂L/∂z - mean(∂L/∂z) - z mean(z ⊙ ∂L/∂z)) / σ: directly, through μ, through σ
        d_x = (d_z - d_z @ average - z * ((d_z * z) @ average)) / sigma
        return d_x, (d_y * z).sum(axis=0)

    return z * g, backward


def relu(z: Array) -> tuple[Array, Backward1]:
    on = z > 0

    def backward(d_h: Array) -> Array:
        d_z: Array = d_h * on  # a unit that is off passes no gradient
        return d_z

    return z * on, backward  # h = max(z, 0)


def dropout_mask(rng: np.random.Generator, shape: tuple[int, ...], rate: float) -> Array:
    """Draw a mask on the host. It is 0 with probability `rate`, and else 1 / (1 - rate)."""
    return (rng.random(shape, np.float32) >= rate) * np.float32(1 / (1 - rate))


def dropout(x: Array, mask: Array | None) -> tuple[Array, Backward1]:
    """Multiply by a dropout mask. At evaluation the mask is `None`, and x passes unchanged."""
    factor = 1 if mask is None else mask
    return x * factor, lambda d_y: d_y * factor


def scale(x: Array, g: Array) -> tuple[Array, Backward2]:
    """Multiply x by one learned number g of shape (1,). ∂L/∂g = Σ ∂L/∂y ⊙ x."""
    return g * x, lambda d_y: (g * d_y, (d_y * x).sum().reshape(1))


def gated_sum(x: Array, g: Array) -> tuple[Array, Backward2]:
    """Sum each window's vectors, with a gate for each place. (B, M, T, d), (T, d) → (B, M, d)."""
    xp = array_module(x)
    p = xp.einsum("bmtd,td->bmd", x, g)  # p_j = Σ_t g_t ⊙ x_jt

    def backward(d_p: Array) -> tuple[Array, Array]:
        d_g = xp.einsum("bmtd,bmd->td", x, d_p)  # ∂L/∂g_t = Σ_j ∂L/∂p_j ⊙ x_jt
        return d_p[:, :, None] * g, d_g

    return p, backward


def dot(q: Array, p: Array) -> tuple[Array, Backward2]:
    """Take the dot product of the query and each memory. q (B, d), p (B, M, d) → (B, M)."""
    s = (p @ q[:, :, None])[:, :, 0]  # s_j = q · p_j

    def backward(d_s: Array) -> tuple[Array, Array]:
        d_q = (d_s[:, None, :] @ p)[:, 0]  # ∂L/∂q = Σ_j ∂L/∂s_j p_j
        d_p = d_s[:, :, None] * q[:, None, :]  # ∂L/∂p_j = ∂L/∂s_j q
        return d_q, d_p

    return s, backward


def bilinear(q: Array, A: Array, p: Array) -> tuple[Array, Backward3]:
    """Score each memory by qᵀ A p. q (B, d), A (d, d), p (B, M, d) → (B, M)."""
    s, dot_backward = dot(q @ A, p)  # s_j = u · p_j, with u = qᵀ A

    def backward(d_s: Array) -> tuple[Array, Array, Array]:
        d_u, d_p = dot_backward(d_s)
        return d_u @ A.T, q.T @ d_u, d_p

    return s, backward


def additive(keys: Array, u: Array, v: Array) -> tuple[Array, Backward3]:
    """Score each key as Bahdanau et al. do. keys (B, M, A), u (B, A), v (A,) → (B, M)."""
    xp, A = array_module(keys), len(v)
    m = xp.tanh(keys + u[:, None])
    s = m.reshape(-1, A) @ v  # s_j = v · tanh(key_j + u)

    def backward(d_s: Array) -> tuple[Array, Array, Array]:
        d_keys = 1 - m * m  # tanh' = 1 - tanh²
        d_u = (d_s[:, None] @ d_keys)[:, 0] * v  # u was added to every key
        d_keys *= d_s[:, :, None] * v
        return d_keys, d_u, d_s.ravel() @ m.reshape(-1, A)

    return s.reshape(len(keys), -1), backward


def summed_output(o: Array, q: Array) -> tuple[Array, Backward2]:
    """Return h = o + q, which is the classifier's input in the original memory network."""
    return o + q, lambda d_h: (d_h, d_h)
