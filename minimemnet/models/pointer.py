"""The pointer: the answer is the entity in the window with most attention. It has no weights."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.memnet import Head, HeadBackward
from minimemnet.nn import selection
from minimemnet.nn.gradients import Gradients, Weights


@dataclass(frozen=True)
class Pointer(Head):
    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        # a_k = Σ α_j over candidate k's windows. The a_k sum to 1, so the softmax of log a is
        # a itself, and the usual loss becomes L = -log a_answer.
        a, sum_backward = selection.sum_by_owner(alpha, batch.owners, batch.mask.shape[1])
        scores, log_backward = selection.log(a)

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            return batch.backend.xp.zeros_like(q), sum_backward(log_backward(d_scores)), {}

        return scores, backward

    def ranking(self, scores: Array, alpha: Array, batch: WindowBatch) -> Array:
        best_window = selection.max_by_owner(alpha, batch.owners, scores.shape[1])
        return selection.log(best_window)[0]
