"""Define the Impatient Reader of Hermann et al. (2015). `gru.py` explains the shapes.

It attends to the passage anew at each token i of the query, and carries what it has read in r:
    α_i = softmax over j of v · tanh(p_j A_p + [r_(i-1); q_i] A_q)
    r_i = Σ_j α_ij p_j + tanh(r_(i-1) R),  from r_0 = 0
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array, array_module
from minimemnet.data.naming import numbered
from minimemnet.models.base import Weight, constant, normal
from minimemnet.models.limits import TOKEN_PAIRS, Limit
from minimemnet.nn import layers, ops
from minimemnet.nn.gradients import Gradients, Weights, add_gradients
from minimemnet.rivals.operations.packing import last_states, pad
from minimemnet.rivals.operations.stacking import chain, layer
from minimemnet.rivals.passage_readers.attentive import HermannReader
from minimemnet.rivals.passage_readers.parts import ReadBackward, encode_both, matrix
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings

CARRY = chain(layer(layers.linear, "R"), layer(layers.tanh))


def ignoring_the_carry(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Initialize A_q with zeros in the half that reads r, so that at first only q_i attends."""
    A_q = matrix(*shape).start(rng, shape)
    A_q[: len(A_q) // 2] = 0
    return A_q


def reread(
    weights: Weights, r: Array, q_i: Array, keys: Array, p: Array, mask: Array
) -> tuple[Array, Array, Callable[[Array], tuple[Array, Array, Array, Gradients]]]:
    """Attend for one token of n queries, and return r_i and α_i.

    `backward` leaves out p's gradient as a value, which the caller computes for all tokens at once.
    """
    xp = array_module(r)
    u, u_backward = layers.linear(xp.concatenate([r, q_i], axis=1), weights["A_q"])
    s, additive_backward = layers.additive(keys, u, weights["v"])
    alpha, softmax_backward = ops.softmax(s, mask)
    carried, carry_backward = CARRY(weights, r)

    def backward(d_r_new: Array) -> tuple[Array, Array, Array, Gradients]:
        d_alpha = layers.dot(d_r_new, p)[0]  # ∂L/∂α_ij = p_j · ∂L/∂r_i
        d_keys, d_u, d_v = additive_backward(softmax_backward(d_alpha))
        (d_both, d_A_q), (d_r, gradients) = u_backward(d_u), carry_backward(d_r_new)
        d_r_by_u, d_q_i = xp.split(d_both, 2, axis=1)
        return d_r + d_r_by_u, d_q_i, d_keys, gradients | {"A_q": d_A_q, "v": d_v}

    return ops.weighted_sum(alpha, p)[0] + carried, alpha, backward


@dataclass(frozen=True, kw_only=True)
class ImpatientReader(HermannReader):
    limits: tuple[Limit, ...] = (TOKEN_PAIRS,)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        H, D = settings.hidden, 2 * settings.hidden
        attention = {
            "A_p": matrix(D, H),
            "A_q": Weight((2 * D, H), ignoring_the_carry),
            "v": Weight((H,), normal(H**-0.5)),
        }
        # Adam moves each of a column's D numbers by about lr. At the full rate, the carry would
        # soon swamp what is read, and the model would score below counting.
        R = Weight((D, D), constant(0), rate=1 / D)
        return super().weights(settings) | attention | {"R": R}

    def read(self, weights: Weights, batch: TokenBatch) -> tuple[Array, Array, Array, ReadBackward]:
        xp, queries = batch.backend.xp, batch.queries
        passage, query, encode_backward = encode_both(weights, batch)
        q, last_backward = last_states(query, queries)
        padded, pad_backward = pad(passage, batch.passages)
        # Longest query first, as in a packed text, so that those that have ended drop off the end.
        order, restore = map(batch.backend.to_device, (queries.order, queries.order.argsort()))
        p, mask = padded[order], batch.passages.mask[order]
        keys, keys_backward = layers.linear(p, weights["A_p"])  # (B, M, H)
        r, alpha, steps = xp.zeros_like(q), xp.zeros(mask.shape, q.dtype), []
        alphas = xp.zeros((len(q), len(queries.steps), mask.shape[1]), q.dtype)  # (B, L, M)
        for i, rows in enumerate(queries.steps):
            n = rows.stop - rows.start
            r_new, alpha[:n], step = reread(weights, r[:n], query[rows], keys[:n], p[:n], mask[:n])
            r, alphas[:n, i] = xp.concatenate([r_new, r[n:]]), alpha[:n]
            steps.append((i, rows, n, step))

        def backward(d_o: Array, d_q: Array) -> Gradients:
            d_r, d_query, d_keys = d_o[order], last_backward(d_q), xp.zeros_like(keys)
            d_rs = xp.zeros((*alphas.shape[:2], r.shape[1]), r.dtype)  # (B, L, 2H)
            gradients: Gradients = {}
            for i, rows, n, step in reversed(steps):
                d_rs[:n, i] = d_r[:n]
                d_r[:n], d_q_i, d_keys_now, now = step(d_rs[:n, i])
                d_query[rows] += d_q_i
                d_keys[:n] += d_keys_now
                gradients = add_gradients(gradients, now)
            d_p, d_A_p = keys_backward(d_keys)
            d_p += layers.transposed(alphas) @ d_rs  # as a value: ∂L/∂p_j = Σ_i α_ij ∂L/∂r_i
            return encode_backward(pad_backward(d_p[restore]), d_query) | gradients | {"A_p": d_A_p}

        return r[restore], q, alpha[restore], backward


MODEL = ImpatientReader(naming=numbered)
