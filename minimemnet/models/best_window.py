"""Let the classifier read the best window alone, in place of a blend of all (Eq. 6)."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.base import Weight
from minimemnet.models.memnet import Head, HeadBackward
from minimemnet.nn import selection
from minimemnet.nn.gradients import Gradients, Weights


@dataclass(frozen=True)
class BestWindow(Head):
    classifier: Head

    def weights(self, d: int) -> dict[str, Weight]:
        return self.classifier.weights(d)

    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        best, select_backward = selection.hard_attention(alpha)  # so Eq. 3 gives o = p'_argmax
        scores, classifier_backward = self.classifier.forward(weights, q, best, batch)

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            d_q, d_best, gradients = classifier_backward(d_scores)
            return d_q, select_backward(d_best), gradients

        return scores, backward
