"""Define the Stanford Attentive Reader of Chen, Bolton and Manning (2016).

`operations/gru.py` explains the shapes.
"""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.naming import numbered
from minimemnet.models.base import LABELS, ModelBackward, Output, Weight, normal
from minimemnet.models.variants.similarity import Bilinear, Similarity
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.rivals.operations.packing import last_states, pad
from minimemnet.rivals.passage_readers.parts import (
    ReadBackward,
    RecurrentReader,
    encode_both,
    encoder_weights,
)
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings


def read(
    similarity: Similarity, weights: Weights, batch: TokenBatch
) -> tuple[Array, Array, Array, ReadBackward]:
    """Read the passage. Return what was read, o (B, 2H), the query q (B, 2H) and α (B, M).

    `backward` takes d_o and d_q.
    """
    passage, query, encode_backward = encode_both(weights, batch)
    p, pad_backward = pad(passage, batch.passages)  # (B, M, 2H)
    q, last_backward = last_states(query, batch.queries)
    s, similarity_backward = similarity.forward(weights, q, p)  # s_j = qᵀ A p_j, by default
    alpha, softmax_backward = ops.softmax(s, batch.passages.mask)
    o, sum_backward = ops.weighted_sum(alpha, p)  # o = Σ_j α_j p_j

    def backward(d_o: Array, d_q_from_head: Array) -> Gradients:
        d_alpha, d_p_as_value = sum_backward(d_o)
        d_q, d_p_as_key, gradients = similarity_backward(softmax_backward(d_alpha))
        d_passage = pad_backward(d_p_as_key + d_p_as_value)
        return encode_backward(d_passage, last_backward(d_q + d_q_from_head)) | gradients

    return o, q, alpha, backward


@dataclass(frozen=True, kw_only=True)
class StanfordReader(RecurrentReader):
    similarity: Similarity = Bilinear()

    def weights(self, settings: Settings) -> dict[str, Weight]:
        D = 2 * settings.hidden
        W = Weight((LABELS, D), normal(0.01))
        return encoder_weights(settings) | self.similarity.weights(D) | {"W": W}

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        o, q, alpha, read_backward = read(self.similarity, weights, batch)
        scores, scores_backward = ops.label_scores(weights["W"], o, batch.labels)  # W[c_k] · o

        def backward(d_scores: Array) -> Gradients:
            d_W, d_o = scores_backward(d_scores)
            return read_backward(d_o, batch.backend.xp.zeros_like(q)) | {"W": d_W}

        return Output(scores, alpha), backward


MODEL = StanfordReader(naming=numbered)
