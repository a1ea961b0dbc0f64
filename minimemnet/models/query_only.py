"""Define a classifier that knows the passage's candidates and reads none of its words."""

from dataclasses import dataclass
from typing import Any

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import Encoded
from minimemnet.data.naming import NAMINGS
from minimemnet.data.windows import windows
from minimemnet.models.base import LABELS, Model, ModelBackward, Output, Weight, embeddings, normal
from minimemnet.models.classifier import BIAS
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings, name_of


@dataclass(frozen=True, kw_only=True)
class QueryOnly(Model[WindowBatch]):
    reads: tuple[str, ...] = ("dim", "window", "memory")

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d = settings.dim
        return {"E": embeddings(d), "W": Weight((LABELS, d), normal(0.01)), "b": BIAS}

    def parts(self) -> dict[str, Any]:
        return {"names": name_of(self.naming, NAMINGS)}

    def examples(self, text: Encoded, settings: Settings) -> WindowExamples:
        return WindowExamples(text, windows(text, settings.window), settings.memory)

    def forward(self, weights: Weights, batch: WindowBatch) -> tuple[Output, ModelBackward]:
        q, encode_backward = ops.mean_of_bags(weights["E"], batch.query)  # (B, 1, d)
        z, scores_backward = ops.label_scores(weights["W"], q[:, 0], batch.labels)
        bias, bias_backward = ops.label_bias(weights["b"], batch.labels)

        def backward(d_scores: Array) -> Gradients:
            d_W, d_q = scores_backward(d_scores)
            return {"E": encode_backward(d_q[:, None]), "W": d_W, "b": bias_backward(d_scores)}

        return Output(z + bias), backward  # W q + b
