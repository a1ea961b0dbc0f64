"""`sharp-pointer`: the pointer with four changes, and no hand-made features. Shapes: `nn/ops.py`.

p_j = Σ_t g_t ⊙ E[w_jt]     each place t has a learned gate, and the centre is left out
α = softmax(β cos(q, p_j))  with a learned scale β
a candidate's probability is the sum of α over its windows, at test time too
"""

from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import Encoded
from minimemnet.data.windows import windows
from minimemnet.models.base import ModelBackward, Output, Weight, embeddings, normal
from minimemnet.models.variants.similarity import ScaledCosine, Similarity, SimilarityModel
from minimemnet.nn import layers, ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings


@dataclass(frozen=True, kw_only=True)
class SharpPointer(SimilarityModel[WindowBatch]):
    similarity: Similarity = ScaledCosine()

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d = settings.dim
        gates = Weight((2 * settings.window, d), normal(1))  # random, so that places start unlike
        return {"E": embeddings(d), "gates": gates} | self.similarity.weights(d)

    def examples(self, text: Encoded, settings: Settings) -> WindowExamples:
        return WindowExamples(text, windows(text, settings.window), settings.memory)

    def forward(self, weights: Weights, batch: WindowBatch) -> tuple[Output, ModelBackward]:
        ids = np.concatenate([batch.query_ids, batch.key_ids], axis=1)
        ids = np.delete(ids, ids.shape[2] // 2, axis=2)  # (B, 1 + M, T), without the centre
        words = batch.backend.bags(ids.reshape(len(ids), -1, 1))
        vectors, lookup_backward = ops.mean_of_bags(weights["E"], words)
        encoded, gate_backward = layers.gated_sum(vectors.reshape(*ids.shape, -1), weights["gates"])
        s, similarity_backward = self.similarity.forward(weights, encoded[:, 0], encoded[:, 1:])
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)
        z, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, batch.mask.shape[1])

        def backward(d_z: Array) -> Gradients:
            d_q, d_p, gradients = similarity_backward(softmax_backward(sum_backward(d_z)))
            d_encoded = batch.backend.xp.concatenate([d_q[:, None], d_p], axis=1)
            d_vectors, d_gates = gate_backward(d_encoded)
            d_E = lookup_backward(d_vectors.reshape(vectors.shape))
            return gradients | {"E": d_E, "gates": d_gates}

        return Output(z, alpha), backward
