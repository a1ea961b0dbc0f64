"""Compare the query with a memory in other ways. Unlike a cosine, each lets the attention peak."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.attention import Attention, AttentionBackward
from minimemnet.models.base import AnyModel, BatchType, Model, Weight, constant, normal
from minimemnet.nn import layers, ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings, name_of

Backward: TypeAlias = Callable[[Array], tuple[Array, Array, Gradients]]


class Similarity(ABC):
    def weights(self, d: int) -> dict[str, Weight]:
        return {}

    @abstractmethod
    def forward(self, weights: Weights, q: Array, p: Array) -> tuple[Array, Backward]:
        """Score each memory. q (B, d), p (B, M, d) → s (B, M).

        `backward` gives d_q, d_p and the gradients of the weights.
        """


@dataclass(frozen=True)
class Dot(Similarity):
    def forward(self, weights: Weights, q: Array, p: Array) -> tuple[Array, Backward]:
        s, dot_backward = layers.dot(q, p)  # s_j = q · p_j
        return s, lambda d_s: (*dot_backward(d_s), {})


@dataclass(frozen=True)
class Bilinear(Similarity):
    def weights(self, d: int) -> dict[str, Weight]:
        # From the identity, a word matches itself before any training, as under the cosine.
        return {"A": Weight((d, d), lambda rng, shape: np.eye(d, dtype=np.float32))}

    def forward(self, weights: Weights, q: Array, p: Array) -> tuple[Array, Backward]:
        s, bilinear_backward = layers.bilinear(q, weights["A"], p)  # s_j = qᵀ A p_j

        def backward(d_s: Array) -> tuple[Array, Array, Gradients]:
            d_q, d_A, d_p = bilinear_backward(d_s)
            return d_q, d_p, {"A": d_A}

        return s, backward


@dataclass(frozen=True)
class ScaledCosine(Similarity):
    def weights(self, d: int) -> dict[str, Weight]:
        return {"scale": Weight((1,), constant(10))}  # Adam moves it slowly, so it starts large

    def forward(self, weights: Weights, q: Array, p: Array) -> tuple[Array, Backward]:
        cosines, cosine_backward = ops.cosine(q, p)
        s, scale_backward = layers.scale(cosines, weights["scale"])  # s_j = g cos(q, p_j)

        def backward(d_s: Array) -> tuple[Array, Array, Gradients]:
            d_cosines, d_scale = scale_backward(d_s)
            return *cosine_backward(d_cosines), {"scale": d_scale}

        return s, backward


@dataclass(frozen=True)
class Additive(Similarity):
    def weights(self, d: int) -> dict[str, Weight]:
        start = normal(d**-0.5)
        return {
            "A_p": Weight((d, d), start),
            "A_q": Weight((d, d), start),
            "v": Weight((d,), start),
        }

    def forward(self, weights: Weights, q: Array, p: Array) -> tuple[Array, Backward]:
        keys, keys_backward = layers.linear(p, weights["A_p"])
        u, u_backward = layers.linear(q, weights["A_q"])
        # s_j = v · tanh(p_j A_p + q A_q)
        s, additive_backward = layers.additive(keys, u, weights["v"])

        def backward(d_s: Array) -> tuple[Array, Array, Gradients]:
            d_keys, d_u, d_v = additive_backward(d_s)
            (d_p, d_A_p), (d_q, d_A_q) = keys_backward(d_keys), u_backward(d_u)
            return d_q, d_p, {"A_p": d_A_p, "A_q": d_A_q, "v": d_v}

        return s, backward


SIMILARITIES = {
    "scaled": ScaledCosine(),
    "dot": Dot(),
    "bilinear": Bilinear(),
    "additive": Additive(),
}


@dataclass(frozen=True, kw_only=True)
class SimilarityModel(Model[BatchType]):
    """Such a rival compares one query vector with many others, in the way `--attention` names."""

    similarity: Similarity = Dot()

    def parts(self) -> dict[str, Any]:
        return {"attention": name_of(self.similarity, SIMILARITIES)}

    def with_parts(self, settings: Settings) -> AnyModel:
        model = replace(self, similarity=SIMILARITIES.get(settings.attention, self.similarity))
        return Model.with_parts(model, settings) if "names" in self.parts() else model


@dataclass(frozen=True)
class SimilarityAttention(Attention):
    """This attention is Eq. 2 with another similarity in place of the cosine."""

    similarity: Similarity

    def weights(self, d: int) -> dict[str, Weight]:
        return self.similarity.weights(d)

    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        s, similarity_backward = self.similarity.forward(weights, q, p)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)

        def backward(d_q_from_head: Array, d_alpha: Array) -> tuple[Array, Array, Gradients]:
            d_q, d_p, gradients = similarity_backward(softmax_backward(d_alpha))
            return d_q + d_q_from_head, d_p, gradients

        return q, alpha, backward
