"""Eq. 2: how much each window matters to the query."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.base import Weight
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights

AttentionBackward: TypeAlias = Callable[[Array, Array], tuple[Array, Array, Gradients]]


class Attention(ABC):
    def weights(self, d: int) -> dict[str, Weight]:
        return {}

    @abstractmethod
    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        """q (B, d), p (B, M, d) → the query for the head (only hops change it), and alpha (B, M).

        `backward` takes d_q and d_alpha from the head, and gives d_q, d_p and gradients.
        """


@dataclass(frozen=True)
class CosineAttention(Attention):
    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        s, cosine_backward = ops.cosine(q, p)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)  # α = softmax(cos(q, p_j))

        def backward(d_q_from_head: Array, d_alpha: Array) -> tuple[Array, Array, Gradients]:
            d_q, d_p = cosine_backward(softmax_backward(d_alpha))
            return d_q + d_q_from_head, d_p, {}  # q was used twice, so its gradients add

        return q, alpha, backward
