"""Define the Attention Sum Reader of Kadlec et al. (2016). `gru.py` explains the shapes."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.models.base import ModelBackward, Output, Weight
from minimemnet.models.variants.similarity import Backward, Similarity
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.rivals.operations.packing import last_states, pad
from minimemnet.rivals.passage_readers.parts import (
    RecurrentReader,
    encode_both,
    encoder_weights,
    point,
)
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings


def attention_sum(
    similarity: Similarity, weights: Weights, q: Array, passage: Array, batch: TokenBatch
) -> tuple[Output, Backward]:
    """Return the log of the attention on each candidate's mentions. q (B, 2H), passage (N, 2H)."""
    p, pad_backward = pad(passage, batch.passages)  # (B, M, 2H)
    s, similarity_backward = similarity.forward(weights, q, p)  # s_j = q · p_j, by default
    output, point_backward = point(s, batch)

    def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
        d_q, d_p, gradients = similarity_backward(point_backward(d_scores))
        return d_q, pad_backward(d_p), gradients

    return output, backward


@dataclass(frozen=True, kw_only=True)
class AttentionSumReader(RecurrentReader):
    def weights(self, settings: Settings) -> dict[str, Weight]:
        return encoder_weights(settings) | self.similarity.weights(2 * settings.hidden)

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        passage, query, encode_backward = encode_both(weights, batch)
        q, last_backward = last_states(query, batch.queries)
        output, sum_backward = attention_sum(self.similarity, weights, q, passage, batch)

        def backward(d_scores: Array) -> Gradients:
            d_q, d_passage, gradients = sum_backward(d_scores)
            return encode_backward(d_passage, last_backward(d_q)) | gradients

        return output, backward


MODEL = AttentionSumReader()
