"""Define `sharp-pointer`, the pointer with four changes. `nn/ops.py` explains the shapes.

    p_j = Σ_t g_t ⊙ E[w_jt]     the centre is left out, and each other place t has a learned gate
    α = softmax(β cos(q, p_j))  with a learned scale β
    a candidate's probability is the sum of α over its windows, at test time too

`--attention cosine` undoes the scale, and `--without` the other three.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import Encoded
from minimemnet.data.windows import windows
from minimemnet.models.attention import Attention
from minimemnet.models.base import Model, ModelBackward, Output, Weight, embeddings, normal
from minimemnet.models.variants import ATTENTIONS
from minimemnet.nn import layers, ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings, name_of, remaining

CHANGES = ("centre-removal", "gates", "summed-attention")


@dataclass(frozen=True, kw_only=True)
class SharpPointer(Model[WindowBatch]):
    reads: tuple[str, ...] = ("dim", "window", "memory")
    attention: Attention = ATTENTIONS["scaled"]
    changes: tuple[str, ...] = CHANGES

    def parts(self) -> dict[str, Any]:
        without = ",".join(name for name in CHANGES if name not in self.changes)
        return {"attention": name_of(self.attention, ATTENTIONS), "without": without}

    def with_parts(self, settings: Settings) -> "SharpPointer":
        attention = ATTENTIONS.get(settings.attention, self.attention)
        return replace(self, attention=attention, changes=remaining(CHANGES, settings))

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, T = settings.dim, 2 * settings.window + ("centre-removal" not in self.changes)
        weights = {"E": embeddings(d)} | self.attention.weights(d)
        gates = Weight((T, d), normal(1))  # random, so that places differ from the start
        return weights | ({"gates": gates} if "gates" in self.changes else {})

    def examples(self, text: Encoded, settings: Settings) -> WindowExamples:
        return WindowExamples(text, windows(text, settings.window), settings.memory)

    def forward(self, weights: Weights, batch: WindowBatch) -> tuple[Output, ModelBackward]:
        xp, ids = batch.backend.xp, np.concatenate([batch.query_ids, batch.key_ids], axis=1)
        if "centre-removal" in self.changes:
            ids = np.delete(ids, ids.shape[2] // 2, axis=2)  # (B, 1 + M, T)
        words = batch.backend.bags(ids.reshape(len(ids), -1, 1))
        vectors, lookup_backward = ops.mean_of_bags(weights["E"], words)
        x = vectors.reshape(*ids.shape, -1)
        gates = weights["gates"] if "gates" in weights else xp.ones_like(x[0, 0])
        encoded, gate_backward = layers.gated_sum(x, gates)
        q, p = encoded[:, 0], encoded[:, 1:]
        _, alpha, attention_backward = self.attention.forward(weights, q, p, batch)
        K = batch.mask.shape[1]
        z, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, K, batch.backend)
        if batch.is_answering and "summed-attention" not in self.changes:
            z, _ = selection.log_max_by_owner(alpha, batch.owners, K)

        def backward(d_z: Array) -> Gradients:
            d_q, d_p, gradients = attention_backward(xp.zeros_like(q), sum_backward(d_z))
            d_x, d_gates = gate_backward(xp.concatenate([d_q[:, None], d_p], axis=1))
            gradients["E"] = lookup_backward(d_x.reshape(vectors.shape))
            return gradients | ({"gates": d_gates} if "gates" in weights else {})

        return Output(z, alpha), backward


MODEL = SharpPointer()
