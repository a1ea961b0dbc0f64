"""Define the Attentive Reader of Hermann et al. (2015). `gru.py` explains the shapes.

Chen et al. made it into `stanford` by three changes, each of which is a flag:
    --attention bilinear    qᵀ A p_j in place of v · tanh(p_j A_p + q A_q)
    --without output-layer  classify o itself, and not g = tanh([o; q] G)
    --without all-labels    train the softmax over the candidates, and not over every label
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from minimemnet.backend import Array
from minimemnet.data.naming import numbered
from minimemnet.models.base import LABELS, AnyModel, ModelBackward, Output, Weight, normal
from minimemnet.models.variants.similarity import Additive, Similarity
from minimemnet.nn import layers, ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.rivals.operations.stacking import chain, layer
from minimemnet.rivals.passage_readers import stanford
from minimemnet.rivals.passage_readers.parts import (
    ReadBackward,
    RecurrentReader,
    TokenReader,
    encoder_weights,
    matrix,
)
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings, remaining

EXTRAS = ("output-layer", "all-labels")
OUTPUT_LAYER = chain(layer(layers.linear, "G"), layer(layers.tanh))


@dataclass(frozen=True, kw_only=True)
class HermannReader(TokenReader):
    """Hermann et al.'s two readers share this classifier."""

    extras: tuple[str, ...] = EXTRAS

    @abstractmethod
    def read(self, weights: Weights, batch: TokenBatch) -> tuple[Array, Array, Array, ReadBackward]:
        """Return o, q and α, as `stanford.read` does."""

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"without": ",".join(x for x in EXTRAS if x not in self.extras)}

    def with_parts(self, settings: Settings) -> AnyModel:
        model: Any = super().with_parts(settings)
        return replace(model, extras=remaining(EXTRAS, settings))  # type: ignore[no-any-return]

    def weights(self, settings: Settings) -> dict[str, Weight]:
        D = 2 * settings.hidden
        weights = encoder_weights(settings) | {"W": Weight((LABELS, D), normal(0.01))}
        return weights | ({"G": matrix(2 * D, D)} if "output-layer" in self.extras else {})

    def summary(self, weights: Weights, batch: TokenBatch) -> tuple[Array, Array, ModelBackward]:
        """Return the classifier's input g (B, 2H), and α."""
        xp, (o, q, alpha, read_backward) = batch.backend.xp, self.read(weights, batch)
        if "output-layer" not in self.extras:
            return o, alpha, lambda d_o: read_backward(d_o, xp.zeros_like(q))
        g, layer_backward = OUTPUT_LAYER(weights, xp.concatenate([o, q], axis=1))

        def backward(d_g: Array) -> Gradients:
            d_both, gradients = layer_backward(d_g)
            return read_backward(*xp.split(d_both, 2, axis=1)) | gradients

        return g, alpha, backward

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        g, alpha, summary_backward = self.summary(weights, batch)
        scores, scores_backward = ops.label_scores(weights["W"], g, batch.labels)  # W[c_k] · g

        def backward(d_scores: Array) -> Gradients:
            d_W, d_g = scores_backward(d_scores)
            return summary_backward(d_g) | {"W": d_W}

        return Output(scores, alpha), backward

    def loss(
        self, weights: Weights, batch: TokenBatch, answers: Array
    ) -> tuple[Array, Callable[..., Gradients]]:
        if "all-labels" not in self.extras:
            return super().loss(weights, batch, answers)
        xp, (g, _, summary_backward) = batch.backend.xp, self.summary(weights, batch)
        z, linear_backward = layers.linear(g, weights["W"].T)  # (B, C)
        labels = batch.backend.to_device(batch.label_ids)[xp.arange(len(z)), answers]
        is_label = xp.broadcast_to(xp.arange(z.shape[1]) > 0, z.shape)  # label 0 is padding
        loss, loss_backward = ops.softmax_loss(z, is_label, labels)

        def backward(d_loss: float = 1.0) -> Gradients:
            d_g, d_W = linear_backward(loss_backward(d_loss))
            return summary_backward(d_g) | {"W": xp.ascontiguousarray(d_W.T)}

        return loss, backward


@dataclass(frozen=True, kw_only=True)
class AttentiveReader(HermannReader, RecurrentReader):
    similarity: Similarity = Additive()

    def defaults_for(self, settings: Settings) -> dict[str, Any]:
        """Give bilinear attention the learning rate that suits it best on CBT's dev split."""
        return {"lr": 0.008} if settings.attention == "bilinear" else {}

    def weights(self, settings: Settings) -> dict[str, Weight]:
        return super().weights(settings) | self.similarity.weights(2 * settings.hidden)

    def read(self, weights: Weights, batch: TokenBatch) -> tuple[Array, Array, Array, ReadBackward]:
        return stanford.read(self.similarity, weights, batch)


MODEL = AttentiveReader(naming=numbered)
