"""Define `deep-pointer`, which scores windows by a small network. `nn/ops.py` explains the shapes.

It is given only word vectors and the order of the windows, and no hand-made features.

    c_j   the cosine of each word of window j with each word around the gap, and its largest
          cosine with any word of the query
    h_j = relu([p_j; c_j] W + q W_q + A[age of j]),  where p_j and q are word vectors side by side
    h_j ← h_j + relu([h_j; the mean h of its candidate] V + b)
    α = softmax(h_j · (v + q G)), and a candidate's probability is the sum of α over its windows
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.encoding import Encoded
from minimemnet.models.base import (
    Model,
    ModelBackward,
    Output,
    Weight,
    constant,
    embeddings,
    normal,
)
from minimemnet.models.limits import TOKEN_PAIRS, Limit
from minimemnet.nn import layers, ops, selection
from minimemnet.nn.gradients import Gradients, RowGradient, Weights
from minimemnet.nn.layers import add_bias, linear, relu, transposed
from minimemnet.rivals.operations.attention import all_pairs, column_max
from minimemnet.rivals.operations.stacking import layer, residual
from minimemnet.rivals.window_readers.deep_batches import AGES, DeepBatch, DeepExamples
from minimemnet.settings import Settings


def describe(
    E: Array, batch: DeepBatch
) -> tuple[Array, Array, Callable[[Array, Array], RowGradient]]:
    """Return the inputs [p_j; c_j] (B, M, Td + T(T + 1)) and q (B, Td). `backward` gives d_E."""
    xp, (B, M, T), d = batch.backend.xp, batch.key_ids.shape, E.shape[1]
    n = M * T  # the words of all windows come first, then those around the gap, then the query
    ids = np.hstack([batch.key_ids.reshape(B, n), batch.query_ids[:, 0], batch.whole_query_ids])
    vectors, lookup_backward = ops.mean_of_bags(E, batch.backend.bags(ids[:, :, None]))
    units, unit_backward = layers.unit(vectors)
    cosines, pairs_backward = all_pairs(units[:, n:], units[:, :n])  # (B, T + L, MT)
    in_query = batch.backend.to_device(batch.whole_query_ids != 0)
    best, max_backward = column_max(cosines[:, T:], in_query)
    c = transposed(xp.concatenate([cosines[:, :T], best[:, None]], axis=1))  # (B, MT, T + 1)
    x = xp.concatenate([vectors[:, :n].reshape(B, M, -1), c.reshape(B, M, -1)], axis=2)

    def backward(d_x: Array, d_q: Array) -> RowGradient:
        d_c = transposed(d_x[:, :, T * d :].reshape(c.shape))
        d_query, d_windows = pairs_backward(
            xp.concatenate([d_c[:, :T], max_backward(d_c[:, T])], 1)
        )
        d_vectors = unit_backward(xp.concatenate([d_windows, d_query], axis=1))
        d_vectors[:, :n] += d_x[:, :, : T * d].reshape(B, n, d)
        d_vectors[:, n : n + T] += d_q.reshape(B, T, d)
        return lookup_backward(d_vectors)

    return x, vectors[:, n : n + T].reshape(B, -1), backward


@dataclass(frozen=True, kw_only=True)
class DeepPointer(Model[DeepBatch]):
    reads: tuple[str, ...] = ("dim", "hidden", "dropout", "window", "memory")
    limits: tuple[Limit, ...] = (TOKEN_PAIRS,)
    lr_decay: float = 0.5

    def weights(self, settings: Settings) -> dict[str, Weight]:
        T, d, H = 2 * settings.window + 1, settings.dim, settings.hidden
        sizes = {"W": T * d + T * (T + 1), "W_q": T * d, "G": T * d, "V": 2 * H}
        weights = {name: Weight((n, H), normal(0.5 * n**-0.5)) for name, n in sizes.items()}
        weights |= {"b": Weight((H,), constant(0)), "v": Weight((H,), normal(0.5 * H**-0.5))}
        return weights | {"E": embeddings(d), "A": Weight((1 + 2 * AGES, H), constant(0))}

    def examples(self, text: Encoded, settings: Settings) -> DeepExamples:
        return DeepExamples(text, settings)

    def forward(self, weights: Weights, batch: DeepBatch) -> tuple[Output, ModelBackward]:
        x, q, describe_backward = describe(weights["E"], batch)
        of_window, window_backward = linear(x, weights["W"])
        of_query, query_backward = linear(q, weights["W_q"])
        of_age, age_backward = ops.mean_of_bags(weights["A"], batch.backend.bags(batch.age_ids))
        first, relu_backward = relu(of_window + of_query[:, None] + of_age)
        pooling = layer(selection.with_owners_mean, owner=batch.owners, mask=batch.window_mask)
        second = residual(pooling, layer(linear, "V"), layer(add_bias, "b"), layer(relu))
        h, second_backward = second(weights, first)
        u, u_backward = linear(q, weights["G"])
        s, dot_backward = layers.dot(u + weights["v"], h)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)
        K = batch.mask.shape[1]
        z, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, K, batch.backend)

        def backward(d_z: Array) -> Gradients:
            d_u, d_h = dot_backward(softmax_backward(sum_backward(d_z)))
            d_first, gradients = second_backward(d_h)
            d_sum = relu_backward(d_first)
            d_x, gradients["W"] = window_backward(d_sum)
            d_q, gradients["W_q"] = query_backward(d_sum.sum(axis=1))
            d_q_by_u, gradients["G"] = u_backward(d_u)
            gradients["E"] = describe_backward(d_x, d_q + d_q_by_u)
            return gradients | {"A": age_backward(d_sum), "v": d_u.sum(axis=0)}

        return Output(z, alpha), backward


MODEL = DeepPointer()
