"""Define the parts that the passage readers share. `gru.py` explains the shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from minimemnet.backend import Array, array_module
from minimemnet.data.encoding import Encoded
from minimemnet.data.naming import NAMINGS
from minimemnet.models.base import Model, Output, Weight, constant, embeddings, normal
from minimemnet.models.variants.similarity import SimilarityModel
from minimemnet.nn import layers, ops, selection
from minimemnet.nn.gradients import Gradients, RowGradient, Weights
from minimemnet.rivals.operations.gru import bi_gru
from minimemnet.rivals.operations.packing import Packing, pad
from minimemnet.rivals.operations.stacking import LayerBackward, chain, layer
from minimemnet.rivals.passage_readers.tokens import TokenBatch, TokenExamples
from minimemnet.settings import Settings, name_of

ReadBackward: TypeAlias = Callable[[Array, Array], Gradients]


@dataclass(frozen=True, kw_only=True)
class TokenReader(Model[TokenBatch]):
    """Such a model reads every token of the passage, so `--window` and `--memory` do nothing."""

    reads: tuple[str, ...] = ("dim", "hidden", "dropout")

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"names": name_of(self.naming, NAMINGS)}

    def examples(self, text: Encoded, settings: Settings) -> TokenExamples:
        return TokenExamples(text, settings)


@dataclass(frozen=True, kw_only=True)
class RecurrentReader(TokenReader, SimilarityModel[TokenBatch]):
    """Such a reader compares one query vector with each token, and so takes `--attention`."""


def embed(
    E: Array, batch: TokenBatch
) -> tuple[Array, Array, Callable[[Array, Array], RowGradient]]:
    """Return the word vectors of the packed passages (N, d) and queries, after dropout."""
    vectors, lookup_backward = ops.mean_of_bags(E, batch.words)
    x, dropout_backward = layers.dropout(vectors[0], batch.dropout_mask)
    N = len(batch.passages.places)

    def backward(d_passage: Array, d_query: Array) -> RowGradient:
        d_x = array_module(E).concatenate([d_passage, d_query])
        return lookup_backward(dropout_backward(d_x)[None])

    return x[:N], x[N:], backward


def gru_weights(name: str, D: int, H: int) -> dict[str, Weight]:
    """Declare the weights of a bidirectional GRU with inputs of width D and states of width H."""
    return {
        f"{name}.W": Weight((3, 2, D, H), normal(D**-0.5)),
        f"{name}.U": Weight((3, 2, H, H), normal(H**-0.5)),
        f"{name}.b": Weight((3, 2, 1, H), constant(0)),
    }


def encode(weights: Weights, name: str, x: Array, texts: Packing) -> tuple[Array, LayerBackward]:
    """Run the bidirectional GRU of that name. x (N, D) → (N, 2H)."""
    return layer(bi_gru, f"{name}.W", f"{name}.U", f"{name}.b", texts=texts)(weights, x)


def encoder_weights(settings: Settings) -> dict[str, Weight]:
    d, H = settings.dim, settings.hidden
    return {"E": embeddings(d)} | gru_weights("passage", d, H) | gru_weights("query", d, H)


def encode_both(weights: Weights, batch: TokenBatch) -> tuple[Array, Array, ReadBackward]:
    """Return the packed states of the passages (N, 2H) and of the queries, from separate GRUs."""
    x, y, embed_backward = embed(weights["E"], batch)
    passage, passage_backward = encode(weights, "passage", x, batch.passages)
    query, query_backward = encode(weights, "query", y, batch.queries)

    def backward(d_passage: Array, d_query: Array) -> Gradients:
        d_x, passage_gradients = passage_backward(d_passage)
        d_y, query_gradients = query_backward(d_query)
        return {"E": embed_backward(d_x, d_y)} | passage_gradients | query_gradients

    return passage, query, backward


def point(s: Array, batch: TokenBatch) -> tuple[Output, ops.Backward1]:
    """Turn token scores s (B, M) into the log of the attention on each candidate's mentions."""
    alpha, softmax_backward = ops.softmax(s, batch.is_mention)
    K = batch.mask.shape[1]
    scores, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, K, batch.backend)
    return Output(scores, alpha), lambda d_scores: softmax_backward(sum_backward(d_scores))


def point_by(weights: Weights, x: Array, batch: TokenBatch) -> tuple[Output, LayerBackward]:
    """Apply `point` to the scores s_j = x_j · w. x is (N, D), and the weight "w" is (D, 1)."""
    score_tokens = chain(layer(layers.linear, "w"), layer(pad, texts=batch.passages))
    s, scores_backward = score_tokens(weights, x)
    output, point_backward = point(s[:, :, 0], batch)
    return output, lambda d_scores: scores_backward(point_backward(d_scores)[:, :, None])


def matrix(rows: int, columns: int) -> Weight:
    """Declare a weight whose outputs are at first about as large as its inputs."""
    return Weight((rows, columns), normal(rows**-0.5))
