"""Weight a word's vector by its place, which is position encoding (Sukhbaatar et al. 2015).

For place j of J and column k of d, both from 1, the weight is
l_jk = (1 - j/J) - (k/d)(1 - 2j/J).
"""

import numpy as np

from minimemnet.backend import Array, Backend, Bags


class PositionBags(Bags):
    """The sum of such a bag is Σ_j l_j ⊙ E[w_j]. J is its length, but at least `fewest_places`."""

    def __init__(self, backend: Backend, ids: Array, fewest_places: int) -> None:
        super().__init__(backend, ids)
        B, M, T = ids.shape
        self.words = backend.bags(ids.reshape(B, M * T, 1))  # each word in a bag of its own
        j = np.arange(1, T + 1, dtype=np.float32)
        J = np.maximum((j * (ids != 0)).max(axis=2, keepdims=True), fewest_places)
        self.place = backend.to_device((j / J)[:, :, :, None])  # j/J, (B, M, T, 1)

    @property
    def rows(self) -> Array:
        return self.words.rows

    def _l(self, like: Array) -> Array:
        """Return the weights l (B, M, T, d), with the width and the type of `like`."""
        d = like.shape[-1]
        column = self.backend.xp.arange(1, d + 1, dtype=like.dtype) / d  # k/d
        weights: Array = (1 - self.place) - column * (1 - 2 * self.place)
        return weights

    def sum(self, table: Array) -> Array:
        vectors = self.words.sum(table).reshape(*self.ids.shape, -1)
        sums: Array = (self._l(table) * vectors).sum(axis=2)
        return sums

    def sum_gradients(self, d_sums: Array) -> Array:
        B, M, T = self.ids.shape
        d_vectors = self._l(d_sums) * d_sums[:, :, None, :]  # ∂L/∂E[w_j] = l_j ⊙ ∂L/∂sum
        return self.words.sum_gradients(d_vectors.reshape(B, M * T, -1))
