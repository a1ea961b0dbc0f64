"""Define the window memory network of Šuster, Sushil and Daelemans (2019).

It encodes the query and the windows (Eq. 1), attends to the windows (Eq. 2), and lets a head
turn that attention into a score for each candidate. Every remedy exchanges one of its parts.
`nn/ops.py` explains the shapes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from minimemnet.backend import Array
from minimemnet.data.batches import Encoder, WindowBatch, WindowExamples, plain_encoder
from minimemnet.data.encoding import Encoded
from minimemnet.data.windows import Memories, windows
from minimemnet.models.attention import Attention, CosineAttention
from minimemnet.models.base import Model, ModelBackward, Output, Weight, embeddings
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights, add_gradients
from minimemnet.settings import Settings

HeadBackward: TypeAlias = Callable[[Array], tuple[Array, Array, Gradients]]


class Head(ABC):
    """A head is the part that turns the attention into a score for each candidate."""

    def weights(self, d: int) -> dict[str, Weight]:
        """Declare this part's weights, for embeddings of width d."""
        return {}

    @abstractmethod
    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        """Score the candidates. q (B, d), alpha (B, M) → scores (B, K), and `backward`.

        `backward` takes d_scores, and gives d_q, d_alpha and the gradients of the weights.
        """


@dataclass(frozen=True, kw_only=True)
class MemNet(Model[WindowBatch]):
    memories: Callable[[Encoded, int], Memories] = windows
    encoder: Encoder = plain_encoder
    attention: Attention = CosineAttention()
    head: Head
    reads: tuple[str, ...] = ("dim", "window", "memory")

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d = settings.dim
        return {"E": embeddings(d)} | self.attention.weights(d) | self.head.weights(d)

    def examples(self, text: Encoded, settings: Settings) -> WindowExamples:
        memories = self.memories(text, settings.window)
        return WindowExamples(text, memories, settings.memory, self.encoder)

    def forward(self, weights: Weights, batch: WindowBatch) -> tuple[Output, ModelBackward]:
        # `query_and_keys` holds the word ids of the query's window and of the M others.
        encoded, encode_backward = ops.mean_of_bags(weights["E"], batch.query_and_keys)  # Eq. 1
        q, p = encoded[:, 0], encoded[:, 1:]  # (B, d), (B, M, d)
        q, alpha, attend_backward = self.attention.forward(weights, q, p, batch)  # Eq. 2
        scores, head_backward = self.head.forward(weights, q, alpha, batch)  # (B, K)

        def backward(d_scores: Array) -> Gradients:
            d_q, d_alpha, head_gradients = head_backward(d_scores)
            d_q, d_p, attention_gradients = attend_backward(d_q, d_alpha)
            d_encoded = batch.backend.xp.concatenate([d_q[:, None], d_p], axis=1)
            gradients = add_gradients(head_gradients, attention_gradients)
            return add_gradients(gradients, {"E": encode_backward(d_encoded)})

        return Output(scores, alpha), backward
