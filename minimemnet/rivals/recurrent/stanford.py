"""The Stanford Attentive Reader of Chen, Bolton and Manning (2016). Shapes: see `nn/gru.py`."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.models.base import LABELS, ModelBackward, Output, Weight, embeddings, normal
from minimemnet.models.variants.similarity import Bilinear, Similarity
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.nn.packing import last_states, pad
from minimemnet.rivals.recurrent.parts import RecurrentReader, embed, encode, gru_weights
from minimemnet.rivals.recurrent.tokens import TokenBatch
from minimemnet.settings import Settings


@dataclass(frozen=True, kw_only=True)
class StanfordReader(RecurrentReader):
    similarity: Similarity = Bilinear()

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, H = settings.dim, settings.hidden
        return {
            "E": embeddings(d),
            **gru_weights("passage", d, H),
            **gru_weights("query", d, H),
            **self.similarity.weights(2 * H),
            "W": Weight((LABELS, 2 * H), normal(0.01)),
        }

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        x, y, embed_backward = embed(weights["E"], batch)
        passage, passage_backward = encode(weights, "passage", x, batch.passages)
        query, query_backward = encode(weights, "query", y, batch.queries)
        p, pad_backward = pad(passage, batch.passages)  # (B, M, 2H)
        q, last_backward = last_states(query, batch.queries)  # (B, 2H)
        s, similarity_backward = self.similarity.forward(weights, q, p)  # s_j = qᵀ A p_j
        alpha, softmax_backward = ops.softmax(s, batch.passages.mask)
        o, sum_backward = ops.weighted_sum(alpha, p)  # o = Σ_j α_j p_j
        scores, scores_backward = ops.label_scores(weights["W"], o, batch.labels)  # W[c_k] · o

        def backward(d_scores: Array) -> Gradients:
            d_W, d_o = scores_backward(d_scores)
            d_alpha, d_p_as_value = sum_backward(d_o)
            d_q, d_p_as_key, gradients = similarity_backward(softmax_backward(d_alpha))
            d_y, query_gradients = query_backward(last_backward(d_q))
            d_x, passage_gradients = passage_backward(pad_backward(d_p_as_key + d_p_as_value))
            d_E = embed_backward(d_x, d_y)
            return {"E": d_E, **passage_gradients, **query_gradients, **gradients, "W": d_W}

        return Output(scores, alpha), backward
