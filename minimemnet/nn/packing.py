"""Texts of different lengths packed for a GRU, and operations on them. Shapes: see `gru.py`."""

from itertools import pairwise

import numpy as np

from minimemnet.backend import Array, Backend, array_module
from minimemnet.nn.layers import transposed
from minimemnet.nn.ops import Backward1, Backward2, softmax


class Packing:
    """The N tokens of B texts as N rows: every first token, then every second one, and so on.

    At each time the longest text comes first. The texts "a b" and "A B C" give A a B b C.
    It is all worked out on the host, so that nothing waits for the device.
    """

    def __init__(self, backend: Backend, lengths: Array) -> None:
        self.backend, self.lengths = backend, lengths
        longest_first = np.argsort(-lengths, kind="stable")
        real = np.arange(lengths.max()) < lengths[:, None]  # (B, M)
        self._time, rank = np.nonzero(real[longest_first].T)
        self._text = longest_first[rank]  # row i is token `_time[i]` of text `_text[i]`
        self._rank = np.argsort(longest_first)
        self._starts = np.append(0, np.cumsum(real.sum(axis=0)))
        self.steps = [slice(*ends) for ends in pairwise(self._starts.tolist())]  # each time's rows
        self.mask = backend.to_device(real)
        # (N,) each row's place in a flattened (B, M) array
        self.places = backend.to_device(self._text * real.shape[1] + self._time)
        # (N,) the row of the token that is as far from its text's end as this is from the start
        self.mirror = self._rows(self._text, lengths[self._text] - 1 - self._time)

    def _rows(self, texts: Array, times: Array) -> Array:
        return self.backend.to_device(self._starts[times] + self._rank[texts])

    def rows_at(self, positions: Array) -> Array:
        """(B,): the row of one token in each text, from `positions` (B,) on the host."""
        return self._rows(np.arange(len(positions)), positions)

    def pack_ids(self, ids: Array) -> Array:
        """(B, M) → (N,), on the host."""
        packed: Array = ids[self._text, self._time]
        return packed


def pad(rows: Array, texts: Packing) -> tuple[Array, Backward1]:
    """rows (N, D) → (B, M, D): each text in its own order, and zeros after its end."""
    padded = array_module(rows).zeros((texts.mask.size, rows.shape[1]), rows.dtype)
    padded[texts.places] = rows
    return padded.reshape(*texts.mask.shape, -1), lambda d_padded: pack(d_padded, texts)[0]


def pack(padded: Array, texts: Packing) -> tuple[Array, Backward1]:
    """padded (B, M, D) → (N, D). Each of `pad` and `pack` is the other's gradient."""
    rows = padded.reshape(texts.mask.size, -1).take(texts.places, axis=0)
    return rows, lambda d_rows: pad(d_rows, texts)[0]


def join_states(states: Array, left: Array, right: Array) -> tuple[Array, Backward1]:
    """states (N, 2H) → (B, 2H): from the left at rows `left`, from the right at rows `right`."""
    xp, H = array_module(states), states.shape[1] // 2
    q = xp.concatenate([states[left, :H], states[right, H:]], axis=1)

    def backward(d_q: Array) -> Array:
        d_states: Array = xp.zeros_like(states)
        d_states[left, :H], d_states[right, H:] = d_q[:, :H], d_q[:, H:]
        return d_states

    return q, backward


def last_states(states: Array, texts: Packing) -> tuple[Array, Backward1]:
    """states (N, 2H) → (B, 2H): each direction's state once it has read the whole text."""
    first, last = texts.rows_at(np.zeros_like(texts.lengths)), texts.rows_at(texts.lengths - 1)
    return join_states(states, left=last, right=first)


def gate(
    passage: Array, query: Array, passages: Packing, queries: Packing
) -> tuple[Array, Backward2]:
    """The packed states of passages (N, 2H) and of queries → the next layer's input (N, 2H)."""
    p, p_backward = pad(passage, passages)  # (B, M, 2H)
    q, q_backward = pad(query, queries)  # (B, L, 2H)
    s = q @ transposed(p)  # (B, L, M), s_ij = q_i · p_j
    beta, softmax_backward = softmax(s, queries.mask[:, :, None])  # over the query's tokens i
    g, pack_backward = pack(transposed(beta) @ q, passages)  # g_j = Σ_i β_ij q_i
    x = passage * g  # x_j = p_j ⊙ g_j

    def backward(d_x: Array) -> tuple[Array, Array]:
        d_g = pack_backward(d_x * passage)  # ∂L/∂g_j = ∂L/∂x_j ⊙ p_j
        d_s = softmax_backward(q @ transposed(d_g))  # ∂L/∂β_ij = q_i · ∂L/∂g_j
        d_passage = d_x * g + p_backward(transposed(d_s) @ q)  # through x, and through s
        d_query = q_backward(beta @ d_g + d_s @ p)  # through g, and through s
        return d_passage, d_query

    return x, backward
