"""Define bidirectional attention flow (Seo et al. 2017). `gru.py` explains the shapes.

a_j = Σ_i softmax_i(s_ij) q_i         each passage token reads the query
b = Σ_j softmax_j(max_i s_ij) p_j     the query picks out the passage tokens that match it best
g_j = [p_j; a_j; p_j ⊙ a_j; p_j ⊙ b]  a second GRU reads g, and gives m
the score of mention j is w · [g_j; m_j]
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from minimemnet.backend import Array
from minimemnet.models.base import ModelBackward, Output, Weight, embeddings
from minimemnet.models.limits import TOKEN_PAIRS, Limit
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights, add_gradients
from minimemnet.rivals.operations.attention import (
    column_max,
    join_readings,
    read_columns,
    trilinear,
)
from minimemnet.rivals.operations.packing import pack, pad
from minimemnet.rivals.passage_readers.parts import (
    TokenReader,
    embed,
    encode,
    gru_weights,
    matrix,
    point_by,
)
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings

# Such a function makes b (B, M, D) from the scores s (B, L, M) and the passage p (B, M, D).
QueryToPassage: TypeAlias = Callable[[Array, Array, TokenBatch], tuple[Array, ops.Backward2]]


def best_matches(s: Array, p: Array, batch: TokenBatch) -> tuple[Array, ops.Backward2]:
    """Return b, the sum of the passage's tokens weighted by their best match in the query."""
    best, max_backward = column_max(s, batch.queries.mask)
    alpha, softmax_backward = ops.softmax(best, batch.passages.mask)
    b, sum_backward = ops.weighted_sum(alpha, p)

    def backward(d_b: Array) -> tuple[Array, Array]:
        d_alpha, d_p = sum_backward(d_b.sum(axis=1))  # every token got the same b
        return max_backward(softmax_backward(d_alpha)), d_p

    return batch.backend.xp.broadcast_to(b[:, None], p.shape), backward


def attend_both_ways(
    passage: Array, query: Array, w: Array, batch: TokenBatch, to_passage: QueryToPassage
) -> tuple[Array, ops.Backward3]:
    """Compute g (N, 4D) from the packed passages (N, D), the queries, and the weights w (3, D)."""
    p, p_backward = pad(passage, batch.passages)
    q, q_backward = pad(query, batch.queries)
    s, trilinear_backward = trilinear(q, p, w)  # (B, L, M)
    a, a_backward = read_columns(s, q, batch.queries.mask)
    b, b_backward = to_passage(s, p, batch)
    (a_rows, unpack), (b_rows, _) = pack(a, batch.passages), pack(b, batch.passages)
    g, join_backward = join_readings(passage, a_rows, b_rows)

    def backward(d_g: Array) -> tuple[Array, Array, Array]:
        d_passage, d_a, d_b = join_backward(d_g)
        d_s_by_a, d_q_as_value = a_backward(unpack(d_a))
        d_s_by_b, d_p_as_value = b_backward(unpack(d_b))
        d_q, d_p, d_w = trilinear_backward(d_s_by_a + d_s_by_b)
        return d_passage + p_backward(d_p + d_p_as_value), q_backward(d_q + d_q_as_value), d_w

    return g, backward


def trilinear_weight(D: int, scale: float) -> Weight:
    """Declare weights that start as `scale` times the dot product, so a word matches itself."""
    return Weight((3, D), lambda rng, shape: np.outer([0, 0, scale], np.ones(D)))


@dataclass(frozen=True, kw_only=True)
class BiDAF(TokenReader):
    limits: tuple[Limit, ...] = (TOKEN_PAIRS,)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, H = settings.dim, settings.hidden
        grus = gru_weights("text", d, H) | gru_weights("modelling", 8 * H, H)
        return {"E": embeddings(d), "S": trilinear_weight(2 * H, 1), "w": matrix(10 * H, 1)} | grus

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        x, y, embed_backward = embed(weights["E"], batch)
        passage, passage_backward = encode(weights, "text", x, batch.passages)
        query, query_backward = encode(weights, "text", y, batch.queries)  # the same GRU
        g, attend_backward = attend_both_ways(passage, query, weights["S"], batch, best_matches)
        m, modelling_backward = encode(weights, "modelling", g, batch.passages)
        both = batch.backend.xp.concatenate([g, m], axis=1)
        output, point_backward = point_by(weights, both, batch)

        def backward(d_scores: Array) -> Gradients:
            d_both, of_pointer = point_backward(d_scores)
            d_g, of_modelling = modelling_backward(d_both[:, g.shape[1] :])
            d_passage, d_query, d_S = attend_backward(d_g + d_both[:, : g.shape[1]])
            d_x, of_passage = passage_backward(d_passage)
            d_y, of_query = query_backward(d_query)
            gradients = of_pointer | of_modelling | add_gradients(of_passage, of_query)
            return gradients | {"S": d_S, "E": embed_backward(d_x, d_y)}

        return output, backward


MODEL = BiDAF()
