"""Take several hops: attend, add what was read to the query, and attend again."""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.attention import Attention, AttentionBackward
from minimemnet.models.base import Weight, embeddings
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights, add_gradients


@dataclass(frozen=True)
class ExtraHop(Attention):
    """This attention runs the hops of `earlier`, and then `last`. All hops share E and E'."""

    earlier: Attention
    last: Attention

    def weights(self, d: int) -> dict[str, Weight]:
        return self.earlier.weights(d) | self.last.weights(d) | {"E_prime": embeddings(d)}

    def forward(
        self, weights: Weights, q: Array, p: Array, batch: WindowBatch
    ) -> tuple[Array, Array, AttentionBackward]:
        q, alpha, earlier_backward = self.earlier.forward(weights, q, p, batch)
        o, read_backward = ops.read_memory(weights["E_prime"], alpha, batch.values)
        q, alpha, last_backward = self.last.forward(weights, q + o, p, batch)  # q ← q + o

        def backward(d_q: Array, d_alpha: Array) -> tuple[Array, Array, Gradients]:
            d_sum, d_p_last, gradients = last_backward(d_q, d_alpha)
            d_E_prime, d_alpha = read_backward(d_sum)  # a sum hands its gradient to both terms
            d_q, d_p, earlier_gradients = earlier_backward(d_sum, d_alpha)
            gradients = add_gradients(gradients, {"E_prime": d_E_prime})
            return d_q, d_p + d_p_last, add_gradients(gradients, earlier_gradients)

        return q, alpha, backward
