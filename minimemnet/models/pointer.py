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
        # z_k = log Σ α_j, over candidate k's windows
        scores, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, batch.mask.shape[1])

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            return batch.backend.xp.zeros_like(q), sum_backward(d_scores), {}

        return scores, backward

    def ranking(self, scores: Array, alpha: Array, batch: WindowBatch) -> Array:
        best_window = selection.max_by_owner(alpha, batch.owners, scores.shape[1])
        return selection.log(best_window)[0]
