"""Define the rivals' kinds of attention. `nn/ops.py` and `gru.py` explain the shapes.

Here q often holds a vector for each of the query's L tokens, and p one for each of the passage's M.
"""

import numpy as np

from minimemnet.backend import Array, array_module
from minimemnet.nn.layers import linear, transposed
from minimemnet.nn.ops import Backward1, Backward2, Backward3, softmax
from minimemnet.rivals.operations.packing import Packing, pack, pad


def all_pairs(q: Array, p: Array) -> tuple[Array, Backward2]:
    """Take every dot product s_ij = q_i · p_j. q (B, L, D), p (B, M, D) → (B, L, M)."""
    return q @ transposed(p), lambda d_s: (d_s @ p, transposed(d_s) @ q)


def trilinear(q: Array, p: Array, w: Array) -> tuple[Array, Backward3]:
    """Score every pair by s_ij = w₀ · q_i + w₁ · p_j + w₂ · (q_i ⊙ p_j).

    q (B, L, D), p (B, M, D), w (3, D) → (B, L, M)
    """
    s, pairs_backward = all_pairs(q * w[2] + w[1], p)
    s += (q * w[0]).sum(axis=2, keepdims=True)

    def backward(d_s: Array) -> tuple[Array, Array, Array]:
        d_left, d_p = pairs_backward(d_s)
        d_row = d_s.sum(axis=2, keepdims=True)  # (B, L, 1): w₀ · q_i is in a whole row of s
        d_w = array_module(w).stack([d_row * q, d_left, d_left * q]).sum(axis=(1, 2))
        return d_left * w[2] + d_row * w[0], d_p, d_w

    return s, backward


def read_columns(s: Array, values: Array, mask: Array) -> tuple[Array, Backward2]:
    """Let each column of s attend to the values, in the rows that `mask` allows.

    s (B, L, M), values (B, L, D), mask (B, L) → (B, M, D)
    """
    beta, softmax_backward = softmax(s, mask[:, :, None])  # over the rows i
    o = transposed(beta) @ values  # o_j = Σ_i β_ij values_i

    def backward(d_o: Array) -> tuple[Array, Array]:
        return softmax_backward(values @ transposed(d_o)), beta @ d_o

    return o, backward


def column_max(s: Array, mask: Array) -> tuple[Array, Backward1]:
    """Take each column's maximum over the rows that `mask` (B, L) allows. s (B, L, M) → (B, M)."""
    xp = array_module(s)
    masked = xp.where(mask[:, :, None], s, -np.inf)

    def backward(d_m: Array) -> Array:
        is_best = xp.arange(s.shape[1])[:, None] == masked.argmax(axis=1)[:, None]
        d_s: Array = is_best * d_m[:, None]  # only the largest score has any effect
        return d_s

    return masked.max(axis=1), backward


def join_readings(p: Array, a: Array, b: Array) -> tuple[Array, Backward3]:
    """Join each token p with the two vectors that it read, as g = [p; a; p ⊙ a; p ⊙ b].

    The inputs are (N, D) each, and g is (N, 4D).
    """
    g = array_module(p).concatenate([p, a, p * a, p * b], axis=1)

    def backward(d_g: Array) -> tuple[Array, Array, Array]:
        d_p, d_a, d_p_a, d_p_b = d_g.reshape(len(g), 4, -1).transpose(1, 0, 2)
        return d_p + d_p_a * a + d_p_b * b, d_a + d_p_a * p, d_p_b * p

    return g, backward


def gate(
    passage: Array, query: Array, passages: Packing, queries: Packing
) -> tuple[Array, Backward2]:
    """Multiply each passage state by the query states that it attends to.

    Both inputs are packed states of width 2H. The result is (N, 2H), like `passage`.
    """
    p, p_backward = pad(passage, passages)  # (B, M, 2H)
    q, q_backward = pad(query, queries)  # (B, L, 2H)
    s, pairs_backward = all_pairs(q, p)
    read, read_backward = read_columns(s, q, queries.mask)  # g_j = Σ_i β_ij q_i
    g, pack_backward = pack(read, passages)
    x = passage * g  # x_j = p_j ⊙ g_j

    def backward(d_x: Array) -> tuple[Array, Array]:
        d_s, d_q_as_value = read_backward(pack_backward(d_x * passage))
        d_q, d_p = pairs_backward(d_s)
        return d_x * g + p_backward(d_p), q_backward(d_q_as_value + d_q)

    return x, backward


def scaled_attention(q: Array, k: Array, v: Array, mask: Array) -> tuple[Array, Backward3]:
    """Compute softmax(q kᵀ / √D) v (Vaswani et al. 2017), over the keys that `mask` (B, n) allows.

    q, k, v and the result are (B, n, D).
    """
    scale = q.shape[2] ** -0.5
    s, pairs_backward = all_pairs(q * scale, k)  # (B, n, n), with a row for each query
    # `softmax` works along axis 1, so it gets the scores with a row for each key.
    alpha_T, softmax_backward = softmax(transposed(s), mask[:, :, None])

    def backward(d_o: Array) -> tuple[Array, Array, Array]:
        d_alpha = d_o @ transposed(v)
        d_s = transposed(softmax_backward(transposed(d_alpha)))
        d_q, d_k = pairs_backward(d_s)
        return d_q * scale, d_k, alpha_T @ d_o

    return transposed(alpha_T) @ v, backward


def self_attention(x: Array, W: Array, texts: Packing) -> tuple[Array, Backward2]:
    """Let each token attend to its own text. [q; k; v] = x W; x (N, D), W (D, 3D) → (N, D).

    The cost grows with the square of the length, so the backend says how many texts go at once.
    """
    xp, (B, M), D = array_module(x), texts.mask.shape, x.shape[1]
    projected, linear_backward = linear(x, W)
    padded, pad_backward = pad(projected, texts)
    qkv = padded.reshape(B, M, 3, D)
    o = xp.zeros((B, M, D), x.dtype)
    block_backwards = []
    at_once = texts.backend.texts_at_once(M * M)
    for first in range(0, B, at_once):
        some = slice(first, first + at_once)
        block = some, slice(int(texts.lengths[some].max()))  # some texts, as far as their longest
        q, k, v = qkv[block].transpose(2, 0, 1, 3)
        o[block], block_backward = scaled_attention(q, k, v, texts.mask[block])
        block_backwards.append((block, block_backward))
    y, pack_backward = pack(o, texts)

    def backward(d_y: Array) -> tuple[Array, Array]:
        d_o, d_qkv = pack_backward(d_y), xp.zeros_like(qkv)
        for block, block_backward in block_backwards:
            d_qkv[block] = xp.stack(block_backward(d_o[block]), axis=2)
        return linear_backward(pad_backward(d_qkv))

    return y, backward
