"""What the three readers share. Shapes: see `nn/gru.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from minimemnet.backend import Array, array_module
from minimemnet.data.encoding import Encoded
from minimemnet.data.naming import NAMINGS
from minimemnet.models.base import Weight, constant, normal
from minimemnet.models.variants.similarity import SimilarityModel
from minimemnet.nn import layers, ops
from minimemnet.nn.gradients import Gradients, RowGradient, Weights
from minimemnet.nn.gru import bi_gru
from minimemnet.nn.packing import Packing
from minimemnet.rivals.recurrent.tokens import TokenBatch, TokenExamples
from minimemnet.settings import Settings, name_of

EncodeBackward: TypeAlias = Callable[[Array], tuple[Array, Gradients]]


@dataclass(frozen=True, kw_only=True)
class RecurrentReader(SimilarityModel[TokenBatch]):
    """A model that reads every token of the passage, and so has no windows and no memory limit."""

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"names": name_of(self.naming, NAMINGS)}

    def examples(self, text: Encoded, settings: Settings) -> TokenExamples:
        return TokenExamples(text, settings)


def embed(
    E: Array, batch: TokenBatch
) -> tuple[Array, Array, Callable[[Array, Array], RowGradient]]:
    """Word vectors after dropout: the packed passages' (N, d), and the packed queries'."""
    vectors, lookup_backward = ops.mean_of_bags(E, batch.words)
    x, dropout_backward = layers.dropout(vectors[0], batch.dropout_mask)
    N = len(batch.passages.places)

    def backward(d_passage: Array, d_query: Array) -> RowGradient:
        d_x = array_module(E).concatenate([d_passage, d_query])
        return lookup_backward(dropout_backward(d_x)[None])

    return x[:N], x[N:], backward


def gru_weights(name: str, D: int, H: int) -> dict[str, Weight]:
    return {
        f"{name}.W": Weight((3, 2, D, H), normal(D**-0.5)),
        f"{name}.U": Weight((3, 2, H, H), normal(H**-0.5)),
        f"{name}.b": Weight((3, 2, 1, H), constant(0)),
    }


def encode(weights: Weights, name: str, x: Array, texts: Packing) -> tuple[Array, EncodeBackward]:
    """The bidirectional GRU of that name. x (N, D) → (N, 2H)."""
    names = [f"{name}.{letter}" for letter in "WUb"]
    W, U, b = (weights[name] for name in names)
    states, gru_backward = bi_gru(x, W, U, b, texts)

    def backward(d_states: Array) -> tuple[Array, Gradients]:
        d_x, *d_weights = gru_backward(d_states)
        return d_x, dict(zip(names, d_weights, strict=True))

    return states, backward
