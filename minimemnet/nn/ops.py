"""Define the operations of the memory network, each with its gradient derived by hand.

An operation returns its result and a function `backward`, which takes the loss's gradient with
respect to that result and gives it with respect to each input. `d_x` is ∂L/∂x, shaped like `x`.

Shapes, here and in every model:
    B  questions in a batch      M  windows in a question's memory     T  tokens in a window
    K  candidates of a question  d  embedding width                    H  classifier inputs
    V  words in the vocabulary   C  labels                             U  rows a batch reads
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend, Bags, array_module
from minimemnet.nn.gradients import RowGradient

Backward1: TypeAlias = Callable[[Array], Array]
Backward2: TypeAlias = Callable[[Array], tuple[Array, Array]]
Backward3: TypeAlias = Callable[[Array], tuple[Array, Array, Array]]
TableBackward: TypeAlias = Callable[[Array], tuple[RowGradient, Array]]

NORM_EPSILON = 1e-8  # added under the root, so a zero vector has cosine 0 and a finite gradient
PLAIN = Backend()


def mean_of_bags(table: Array, bags: Bags) -> tuple[Array, Callable[[Array], RowGradient]]:
    """Average the word vectors of each bag, without its padding (Eq. 1).

    table (V, d), bags (B, M, T) → (B, M, d)
    """
    means = bags.mean(table)  # p_j = Σ_k E[w_jk] / |P_j|

    def backward(d_means: Array) -> RowGradient:
        # ∂L/∂E[w] = Σ ∂L/∂p_j / |P_j|, over every place (j, k) that holds w
        return RowGradient(bags.rows, bags.mean_gradients(d_means))

    return means, backward


def cosine(q: Array, p: Array, backend: Backend = PLAIN) -> tuple[Array, Backward2]:
    """Compare the query with each window (Eq. 2). q (B, d), p (B, M, d) → (B, M)."""
    xp = array_module(q)
    dots, squares = backend.dots_and_squares(q, p)  # q·p_j and p_j·p_j, (B, M) each
    q_norm = xp.sqrt((q * q).sum(axis=1, keepdims=True) + NORM_EPSILON)  # (B, 1)
    p_norm = xp.sqrt(squares + NORM_EPSILON)  # (B, M)
    norms = q_norm * p_norm
    s = dots / norms  # s_j = q·p_j / (‖q‖ ‖p_j‖)

    def backward(d_s: Array) -> tuple[Array, Array]:
        d_dot = d_s / norms  # (B, M), through the numerator
        shrink = d_s * s  # (B, M), through the norms
        # ∂s_j/∂q = p_j / (‖q‖ ‖p_j‖) - s_j q / ‖q‖², summed over j
        d_q = (d_dot[:, None, :] @ p)[:, 0] - shrink.sum(axis=1, keepdims=True) / q_norm**2 * q
        # ∂s_j/∂p_j = q / (‖q‖ ‖p_j‖) - s_j p_j / ‖p_j‖²
        d_p = backend.weighted_difference(d_dot, q, shrink / p_norm**2, p)
        return d_q, d_p

    return s, backward


def softmax(s: Array, mask: Array) -> tuple[Array, Backward1]:
    """Turn scores into weights that sum to 1 (Eq. 2). s (B, M) → (B, M).

    A weight is 0 where `mask` is false. Each row of `mask` must be true somewhere.
    """
    xp = array_module(s)
    s = xp.where(mask, s, -np.inf)
    exp = xp.exp(s - s.max(axis=1, keepdims=True))  # the shift cancels, and exp cannot overflow
    alpha = exp / exp.sum(axis=1, keepdims=True)  # α_j = exp s_j / Σ_k exp s_k

    def backward(d_alpha: Array) -> Array:
        # ∂L/∂s_j = α_j (∂L/∂α_j - Σ_k α_k ∂L/∂α_k)
        d_s: Array = alpha * (d_alpha - (alpha * d_alpha).sum(axis=1, keepdims=True))
        return d_s

    return alpha, backward


def weighted_sum(alpha: Array, values: Array) -> tuple[Array, Backward2]:
    """Sum the values by their attention (Eq. 3). alpha (B, M), values (B, M, d) → (B, d)."""
    o = (alpha[:, None, :] @ values)[:, 0]  # o = Σ_j α_j p'_j

    def backward(d_o: Array) -> tuple[Array, Array]:
        d_alpha = (values @ d_o[:, :, None])[:, :, 0]  # ∂L/∂α_j = p'_j · ∂L/∂o
        d_values = alpha[:, :, None] * d_o[:, None, :]  # ∂L/∂p'_j = α_j ∂L/∂o
        return d_alpha, d_values

    return o, backward


def read_memory(table: Array, alpha: Array, bags: Bags) -> tuple[Array, TableBackward]:
    """Compute `weighted_sum` of `mean_of_bags` without building the vectors p' (Eq. 1 and 3).

    table (V, d), alpha (B, M), bags (B, M, T) → (B, d)
    """
    dots, blend = bags.products(table)
    shares = alpha / bags.sizes  # (B, M), the weight of each word in window j
    o = blend(shares)  # o = Σ_j α_j p'_j

    def backward(d_o: Array) -> tuple[RowGradient, Array]:
        d_table = bags.outer(shares, d_o)  # ∂L/∂E'[w] = Σ α_j / |P_j| ∂L/∂o, over w's places
        d_alpha = dots(d_o) / bags.sizes  # ∂L/∂α_j = p'_j · ∂L/∂o
        return RowGradient(bags.rows, d_table), d_alpha

    return o, backward


def interactions(o: Array, q: Array) -> tuple[Array, Backward2]:
    """Build the classifier's input (Eq. 4). o (B, d), q (B, d) → (B, 4d)."""
    h = array_module(o).concatenate([o, q, o + q, o * q], axis=1)  # h = [o; q; o + q; o ⊙ q]

    def backward(d_h: Array) -> tuple[Array, Array]:
        d_o, d_q, d_sum, d_product = d_h.reshape(len(h), 4, -1).transpose(1, 0, 2)
        return d_o + d_sum + d_product * q, d_q + d_sum + d_product * o

    return h, backward


def label_scores(table: Array, h: Array, labels: Bags) -> tuple[Array, TableBackward]:
    """Compute W h of Eq. 4 for the candidates' labels only.

    table (C, H), h (B, H), labels (B, K, 1) → (B, K)
    """
    dots, blend = labels.products(table)
    z = dots(h)  # z_k = W[c_k] · h; a bag of one label is that label's row

    def backward(d_z: Array) -> tuple[RowGradient, Array]:
        d_table = labels.outer(d_z, h)  # ∂L/∂W[c_k] = ∂L/∂z_k h, summed over the batch
        d_h = blend(d_z)  # ∂L/∂h = Σ_k ∂L/∂z_k W[c_k]
        return RowGradient(labels.rows, d_table), d_h

    return z, backward


def label_bias(table: Array, labels: Bags) -> tuple[Array, Callable[[Array], RowGradient]]:
    """Look up b of Eq. 4 for the candidates' labels. table (C, 1), labels (B, K, 1) → (B, K)."""
    z = labels.sum(table)[:, :, 0]  # z_k = b[c_k]

    def backward(d_z: Array) -> RowGradient:
        return RowGradient(labels.rows, labels.sum_gradients(d_z[:, :, None]))

    return z, backward


def softmax_loss(z: Array, mask: Array, answer: Array) -> tuple[Array, Callable[..., Array]]:
    """Return the batch's mean cross-entropy. z (B, K), mask (B, K), answer (B,) → a scalar."""
    xp = array_module(z)
    B, K = z.shape
    z = xp.where(mask, z, -np.inf)
    z = z - z.max(axis=1, keepdims=True)
    log_y = z - xp.log(xp.exp(z).sum(axis=1, keepdims=True))  # log y_k = z_k - log Σ exp z
    is_answer = xp.arange(K) == answer[:, None]
    loss = -xp.where(is_answer, log_y, 0).sum() / B  # L = -log y_answer

    def backward(d_loss: float = 1.0) -> Array:
        d_z: Array = (xp.exp(log_y) - is_answer) * (d_loss / B)  # ∂L/∂z_k = y_k - [k = answer]
        return d_z

    return loss, backward
