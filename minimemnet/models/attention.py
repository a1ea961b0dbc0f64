"""Decide how much each window matters to the query (Eq. 2)."""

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
    """An attention is the part that weights the windows."""

    def weights(self, d: int) -> dict[str, Weight]:
        """Declare this part's weights, for embeddings of width d."""
        return {}

    @abstractmethod
    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        """Return the query for the head, the attention alpha (B, M), and `backward`.

        q is (B, d) and p is (B, M, d). The query is passed on unchanged, except by extra hops.
        `backward` takes d_q and d_alpha from the head, and gives d_q, d_p and the gradients.
        """


@dataclass(frozen=True)
class CosineAttention(Attention):
    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        s, cosine_backward = ops.cosine(q, p, batch.backend)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)  # α = softmax(cos(q, p_j))

        def backward(d_q_from_head: Array, d_alpha: Array) -> tuple[Array, Array, Gradients]:
            d_q, d_p = cosine_backward(softmax_backward(d_alpha))
            return d_q + d_q_from_head, d_p, {}  # q was used twice, so its gradients add

        return q, alpha, backward
