"""Define the pointer, which answers with the entity in the window that has most attention."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.memnet import Head, HeadBackward
from minimemnet.nn import selection
from minimemnet.nn.gradients import Gradients, Weights


@dataclass(frozen=True)
class Pointer(Head):
    """This head has no weights. It trains on all of a candidate's windows, and answers by its best.

    Answering by the sum would favour the most frequent entity, as the attention is nearly uniform.
    """

    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        K = batch.mask.shape[1]
        # z_k = log Σ α_j, over candidate k's windows
        scores, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, K, batch.backend)
        if batch.is_answering:
            best = selection.max_by_owner(alpha, batch.owners, K)
            scores, _ = selection.log(best)  # z_k = log max α_j

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            d_q = batch.backend.xp.zeros_like(q)  # this head does not read the query
            return d_q, sum_backward(d_scores), {}

        return scores, backward
