"""Read the memory, and then classify with a row of weights for every label (Eq. 3 and 4)."""

from collections.abc import Callable
from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.base import LABELS, Weight, constant, embeddings, normal
from minimemnet.models.memnet import Head, HeadBackward
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights

BIAS = Weight((LABELS, 1), constant(0))


@dataclass(frozen=True)
class Classifier(Head):
    combine: Callable[[Array, Array], tuple[Array, ops.Backward2]] = ops.interactions
    pieces: int = 4  # `combine` gives this many vectors of width d, side by side

    def weights(self, d: int) -> dict[str, Weight]:
        W = Weight((LABELS, self.pieces * d), normal(0.01))
        return {"E_prime": embeddings(d), "W": W, "b": BIAS}

    def forward(
        self, weights: Weights, q: Array, alpha: Array, batch: WindowBatch
    ) -> tuple[Array, HeadBackward]:
        o, read_backward = ops.read_memory(weights["E_prime"], alpha, batch.values)  # Σ α_j p'_j
        h, combine_backward = self.combine(o, q)  # [o; q; o + q; o ⊙ q]
        z, scores_backward = ops.label_scores(weights["W"], h, batch.labels)  # W h
        bias, bias_backward = ops.label_bias(weights["b"], batch.labels)

        def backward(d_scores: Array) -> tuple[Array, Array, Gradients]:
            d_b = bias_backward(d_scores)
            d_W, d_h = scores_backward(d_scores)
            d_o, d_q = combine_backward(d_h)
            d_E_prime, d_alpha = read_backward(d_o)
            return d_q, d_alpha, {"E_prime": d_E_prime, "W": d_W, "b": d_b}

        return z + bias, backward
