"""Define the window memory with self-supervision of Hill et al. (2016).

Nobody says which window supports the answer, so the model's own choice is taken as the truth:
the target is the best-scoring window among those of the answer. `nn/ops.py` explains the shapes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import Encoded
from minimemnet.data.windows import windows
from minimemnet.models.base import ModelBackward, Output, Weight, embeddings
from minimemnet.models.variants.similarity import Similarity, SimilarityModel
from minimemnet.nn import ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings


def window_scores(
    similarity: Similarity, weights: Weights, batch: WindowBatch
) -> tuple[Array, ModelBackward]:
    """Return s_j = q · p_j (B, M), where p_j = Σ_t E_t[w_jt] has a table for each place t."""
    ids = np.concatenate([batch.query_ids, batch.key_ids], axis=1)  # (B, 1 + M, T)
    places, lookup_backwards = [], {}
    for t in range(ids.shape[2]):
        words = batch.backend.bags(ids[:, :, t, None])
        vectors, lookup_backwards[f"E{t}"] = ops.mean_of_bags(weights[f"E{t}"], words)
        places.append(vectors)
    encoded = sum(places[1:], places[0])
    s, similarity_backward = similarity.forward(weights, encoded[:, 0], encoded[:, 1:])

    def backward(d_s: Array) -> Gradients:
        d_q, d_p, gradients = similarity_backward(d_s)
        d_encoded = batch.backend.xp.concatenate([d_q[:, None], d_p], axis=1)
        return gradients | {name: to_rows(d_encoded) for name, to_rows in lookup_backwards.items()}

    return s, backward


@dataclass(frozen=True, kw_only=True)
class SelfSupervised(SimilarityModel[WindowBatch]):
    reads: tuple[str, ...] = ("dim", "window", "memory")

    def weights(self, settings: Settings) -> dict[str, Weight]:
        tables = {f"E{t}": embeddings(settings.dim) for t in range(2 * settings.window + 1)}
        return tables | self.similarity.weights(settings.dim)

    def examples(self, text: Encoded, settings: Settings) -> WindowExamples:
        return WindowExamples(text, windows(text, settings.window), settings.memory)

    def forward(self, weights: Weights, batch: WindowBatch) -> tuple[Output, ModelBackward]:
        s, scores_backward = window_scores(self.similarity, weights, batch)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)
        K = batch.mask.shape[1]
        z, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, K, batch.backend)
        return Output(z, alpha), lambda d_z: scores_backward(softmax_backward(sum_backward(d_z)))

    def loss(
        self, weights: Weights, batch: WindowBatch, answers: Array
    ) -> tuple[Array, Callable[..., Gradients]]:
        """Return -log α_j for the answer's best window j. That choice passes no gradient."""
        s, scores_backward = window_scores(self.similarity, weights, batch)
        of_answer = (batch.owners == answers[:, None]) & batch.window_mask
        target = batch.backend.xp.where(of_answer, s, -np.inf).argmax(axis=1)
        loss, loss_backward = ops.softmax_loss(s, batch.window_mask, target)
        return loss, lambda d_loss=1.0: scores_backward(loss_backward(d_loss))


MODEL = SelfSupervised()
