"""Tell the classifier whose window had most attention. This is the attention feature (Eq. 5)."""

from collections.abc import Callable
from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.base import LABELS, Weight, constant
from minimemnet.models.classifier import BIAS
from minimemnet.models.memnet import Head, HeadBackward
from minimemnet.nn import ops, selection
from minimemnet.nn.gradients import Gradients, Weights


@dataclass(frozen=True)
class AttentionFeature(Head):
    """This head adds W_phi φ to a classifier's scores.

    The paper's W, of shape (C, 4d + C), is the classifier's W beside `W_phi` (C, C).
    """

    classifier: Head
    select: Callable[[Array], tuple[Array, ops.Backward1]] = selection.hard_attention

    def weights(self, d: int) -> dict[str, Weight]:
        return self.classifier.weights(d) | {"W_phi": Weight((LABELS, LABELS), constant(0))}

    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        C = len(weights["W_phi"])
        z, classifier_backward = self.classifier.forward(weights, q, alpha, batch)
        best, select_backward = self.select(alpha)  # (B, M)
        # φ_c = 1 if label c is at the centre of the best window; (B, C)
        phi, phi_backward = selection.sum_by_owner(best, batch.owner_labels, C, batch.backend)
        z_phi, scores_backward = ops.label_scores(weights["W_phi"], phi, batch.labels)

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            d_W_phi, d_phi = scores_backward(d_scores)
            d_q, d_alpha, gradients = classifier_backward(d_scores)
            d_alpha = d_alpha + select_backward(phi_backward(d_phi))  # adds 0 after an argmax
            return d_q, d_alpha, gradients | {"W_phi": d_W_phi}

        return z + z_phi, backward  # W [h; φ] + b


@dataclass(frozen=True)
class BiasOnly(Head):
    """This is the classifier without o and q, which lets the feature be tested on its own."""

    def weights(self, d: int) -> dict[str, Weight]:
        return {"b": BIAS}

    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        bias, bias_backward = ops.label_bias(weights["b"], batch.labels)

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            zeros_like = batch.backend.xp.zeros_like
            return zeros_like(q), zeros_like(alpha), {"b": bias_backward(d_scores)}

        return bias, backward
