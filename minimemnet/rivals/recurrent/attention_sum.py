"""The Attention Sum Reader of Kadlec et al. (2016). Shapes: see `nn/gru.py`."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.models.base import ModelBackward, Output, Weight, embeddings
from minimemnet.models.variants.similarity import Backward, Similarity
from minimemnet.nn import ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.nn.packing import last_states, pad
from minimemnet.rivals.recurrent.parts import RecurrentReader, embed, encode, gru_weights
from minimemnet.rivals.recurrent.tokens import TokenBatch
from minimemnet.settings import Settings


def attention_sum(
    similarity: Similarity, weights: Weights, q: Array, passage: Array, batch: TokenBatch
) -> tuple[Output, Backward]:
    """q (B, 2H), passage (N, 2H) → the log of the attention on each candidate's mentions."""
    p, pad_backward = pad(passage, batch.passages)  # (B, M, 2H)
    s, similarity_backward = similarity.forward(weights, q, p)  # s_j = q · p_j, by default
    alpha, softmax_backward = ops.softmax(s, batch.is_mention)
    scores, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, batch.mask.shape[1])

    def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
        d_q, d_p, gradients = similarity_backward(softmax_backward(sum_backward(d_scores)))
        return d_q, pad_backward(d_p), gradients

    return Output(scores, alpha), backward


@dataclass(frozen=True, kw_only=True)
class AttentionSumReader(RecurrentReader):
    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, H = settings.dim, settings.hidden
        grus = gru_weights("passage", d, H) | gru_weights("query", d, H)
        return {"E": embeddings(d)} | grus | self.similarity.weights(2 * H)

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        x, y, embed_backward = embed(weights["E"], batch)
        passage, passage_backward = encode(weights, "passage", x, batch.passages)
        query, query_backward = encode(weights, "query", y, batch.queries)
        q, last_backward = last_states(query, batch.queries)
        output, sum_backward = attention_sum(self.similarity, weights, q, passage, batch)

        def backward(d_scores: Array) -> Gradients:
            d_q, d_passage, gradients = sum_backward(d_scores)
            d_y, query_gradients = query_backward(last_backward(d_q))
            d_x, passage_gradients = passage_backward(d_passage)
            return {"E": embed_backward(d_x, d_y)} | passage_gradients | query_gradients | gradients

        return output, backward
