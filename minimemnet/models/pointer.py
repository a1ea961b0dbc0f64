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
    The caller says which of the two it wants, by `batch.is_answering`.
    """

    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        K = batch.mask.shape[1]
        owners, backend = batch.owners, batch.backend
        if batch.is_answering:  # z_k = log max α_j, over candidate k's windows
            scores, scores_backward = selection.log_max_by_owner(alpha, owners, K)
        else:  # z_k = log Σ α_j
            scores, scores_backward = selection.log_sum_by_owner(alpha, owners, K, backend)

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            d_q = backend.xp.zeros_like(q)  # this head does not read the query
            return d_q, scores_backward(d_scores), {}

        return scores, backward
