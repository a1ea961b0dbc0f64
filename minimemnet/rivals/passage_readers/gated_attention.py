"""Define the Gated-Attention Reader of Dhingra et al. (2017). `gru.py` explains the shapes.

Every layer reads the passage and the query with GRUs of its own. Between layers, each passage
token is multiplied by the part of the query that it attends to. The last layer points.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from minimemnet.backend import Array
from minimemnet.models.base import AnyModel, ModelBackward, Output, Weight, embeddings
from minimemnet.models.limits import TOKEN_PAIRS, Limit
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.rivals.operations.attention import gate
from minimemnet.rivals.operations.packing import join_states
from minimemnet.rivals.passage_readers.attention_sum import attention_sum
from minimemnet.rivals.passage_readers.parts import RecurrentReader, embed, encode, gru_weights
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings

LayerBackward: TypeAlias = Callable[[Array], tuple[Array, Array, Gradients]]


def gated_layer(
    weights: Weights, layer: int, x: Array, y: Array, batch: TokenBatch
) -> tuple[Array, LayerBackward]:
    """Return the next layer's input, from this layer's x and the queries' word vectors y."""
    passage, passage_backward = encode(weights, f"passage{layer}", x, batch.passages)
    query, query_backward = encode(weights, f"query{layer}", y, batch.queries)
    x_new, gate_backward = gate(passage, query, batch.passages, batch.queries)

    def backward(d_x_new: Array) -> tuple[Array, Array, Gradients]:
        d_passage, d_query = gate_backward(d_x_new)
        d_x, passage_gradients = passage_backward(d_passage)
        d_y, query_gradients = query_backward(d_query)
        return d_x, d_y, passage_gradients | query_gradients

    return x_new, backward


@dataclass(frozen=True, kw_only=True)
class GatedAttentionReader(RecurrentReader):
    limits: tuple[Limit, ...] = (TOKEN_PAIRS,)
    layers: int

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"hops": self.layers}

    def with_parts(self, settings: Settings) -> AnyModel:
        return RecurrentReader.with_parts(replace(self, layers=settings.hops), settings)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, H = settings.dim, settings.hidden
        weights, D = {"E": embeddings(d)}, d
        for layer in range(1, self.layers):
            weights |= gru_weights(f"passage{layer}", D, H) | gru_weights(f"query{layer}", d, H)
            D = 2 * H
        weights |= gru_weights("passage", D + 1, H) | gru_weights("query", d, H)
        return weights | self.similarity.weights(2 * H)

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        x, y, embed_backward = embed(weights["E"], batch)
        layer_backwards = []
        for layer in range(1, self.layers):
            x, layer_backward = gated_layer(weights, layer, x, y, batch)
            layer_backwards.append(layer_backward)
        x = batch.backend.xp.concatenate([x, batch.in_query], axis=1)
        passage, passage_backward = encode(weights, "passage", x, batch.passages)
        query, query_backward = encode(weights, "query", y, batch.queries)
        gaps = batch.queries.rows_at(batch.gaps)
        q, gap_backward = join_states(query, left=gaps, right=gaps)
        output, sum_backward = attention_sum(self.similarity, weights, q, passage, batch)

        def backward(d_scores: Array) -> Gradients:
            d_q, d_passage, gradients = sum_backward(d_scores)
            d_y, query_gradients = query_backward(gap_backward(d_q))
            d_x, passage_gradients = passage_backward(d_passage)
            d_x, gradients = d_x[:, :-1], gradients | passage_gradients | query_gradients
            for layer_backward in reversed(layer_backwards):
                d_x, d_y_here, layer_gradients = layer_backward(d_x)
                d_y += d_y_here  # every layer read the same query
                gradients |= layer_gradients
            return gradients | {"E": embed_backward(d_x, d_y)}

        return output, backward


MODEL = GatedAttentionReader(layers=2)
