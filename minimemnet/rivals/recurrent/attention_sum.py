"""The Attention Sum Reader of Kadlec et al. (2016). Shapes: see `gru.py`."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.models.base import ModelBackward, Output, Weight, embeddings
from minimemnet.nn import ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.rivals.recurrent.packing import pad
from minimemnet.rivals.recurrent.parts import (
    RecurrentReader,
    embed,
    encode,
    gru_weights,
    last_states,
)
from minimemnet.rivals.recurrent.tokens import TokenBatch
from minimemnet.settings import Settings


def attention_sum(q: Array, passage: Array, batch: TokenBatch) -> tuple[Output, ops.Backward2]:
    """q (B, 2H), passage (N, 2H) → the log of the attention on each candidate's mentions."""
    p, pad_backward = pad(passage, batch.passages)  # (B, M, 2H)
    s = (p @ q[:, :, None])[:, :, 0]  # s_j = q · p_j
    alpha, softmax_backward = ops.softmax(s, batch.is_mention)
    a, sum_backward = selection.sum_by_owner(alpha, batch.owners, batch.mask.shape[1])
    scores, log_backward = selection.log(a)  # as in the pointer, the loss is then -log a_answer

    def backward(d_scores: Array) -> tuple[Array, Array]:
        d_s = softmax_backward(sum_backward(log_backward(d_scores)))
        d_q = (d_s[:, None, :] @ p)[:, 0]  # ∂L/∂q = Σ_j ∂L/∂s_j p_j
        return d_q, pad_backward(d_s[:, :, None] * q[:, None, :])  # ∂L/∂p_j = ∂L/∂s_j q

    return Output(scores, alpha), backward


@dataclass(frozen=True, kw_only=True)
class AttentionSumReader(RecurrentReader):
    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, H = settings.dim, settings.hidden
        return {"E": embeddings(d), **gru_weights("passage", d, H), **gru_weights("query", d, H)}

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        x, y, embed_backward = embed(weights["E"], batch)
        passage, passage_backward = encode(weights, "passage", x, batch.passages)
        query, query_backward = encode(weights, "query", y, batch.queries)
        q, last_backward = last_states(query, batch.queries)
        output, sum_backward = attention_sum(q, passage, batch)

        def backward(d_scores: Array) -> Gradients:
            d_q, d_passage = sum_backward(d_scores)
            d_y, query_gradients = query_backward(last_backward(d_q))
            d_x, passage_gradients = passage_backward(d_passage)
            return {"E": embed_backward(d_x, d_y), **passage_gradients, **query_gradients}

        return output, backward
