"""Pack texts of different lengths for a GRU, and operate on them. `gru.py` explains the shapes."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from minimemnet.backend import Array, Backend, array_module
from minimemnet.nn.ops import Backward1, Backward2


class Packing:
    """A packing stores the N tokens of B texts as N rows: all first tokens, all second, and so on.

    At each time the longest text comes first. The texts "a b" and "A B C" give A a B b C.
    It is all worked out on the host, so that nothing waits for the device.
    """

    def __init__(self, backend: Backend, lengths: Array) -> None:
        self.backend, self.lengths = backend, lengths
        longest_first = np.argsort(-lengths, kind="stable")
        real = np.arange(lengths.max()) < lengths[:, None]  # (B, M)
        self._time, rank = np.nonzero(real[longest_first].T)
        self._text = longest_first[rank]  # row i is token `_time[i]` of text `_text[i]`
        self.order, self._rank = longest_first, np.argsort(longest_first)  # (B,) on the host
        ends = np.cumsum(real.sum(axis=0))
        self.starts = np.concatenate([[0], ends])  # each time's first row, then N
        self.mask = backend.to_device(real)
        # (N,) each row's place in a flattened (B, M) array
        self.places = backend.to_device(self._text * real.shape[1] + self._time)
        # (N,) the row of the token that is as far from its text's end as this is from the start
        self.mirror = self._rows(self._text, lengths[self._text] - 1 - self._time)
        self._neighbours: dict[int, Array] = {}

    @cached_property
    def steps(self) -> list[slice]:
        """These are the rows of each time."""
        return [slice(*ends) for ends in pairwise(self.starts.tolist())]

    def _rows(self, texts: Array, times: Array) -> Array:
        return self.backend.to_device(self.starts[times] + self._rank[texts])

    def rows_at(self, positions: Array) -> Array:
        """Return the row of one token in each text (B,), given its position (B,) on the host."""
        return self._rows(np.arange(len(positions)), positions)

    def neighbours(self, width: int) -> Array:
        """Return the rows around each token (2·width + 1, N). Beyond a text's end the row is N."""
        if width not in self._neighbours:  # Every convolution of a model asks for them.
            times = self._time + np.arange(-width, width + 1)[:, None]
            inside = (times >= 0) & (times < self.lengths[self._text])
            rows = self.starts.take(times, mode="clip") + self._rank[self._text]
            rows = np.where(inside, rows, len(self._time))
            self._neighbours[width] = self.backend.to_device(rows)
        return self._neighbours[width]

    def positions(self, D: int) -> Array:
        """Return the sines and cosines (N, D) that encode each token's position (Vaswani 2017)."""
        angles = np.arange(self.lengths.max())[:, None] / 10_000 ** (np.arange(0, D, 2) / D)
        waves = np.concatenate([np.sin(angles), np.cos(angles)], axis=1, dtype=np.float32)
        return self.backend.to_device(waves[self._time, :D])

    def pack_ids(self, ids: Array) -> Array:
        """Pack padded ids on the host. (B, M) → (N,)."""
        packed: Array = ids[self._text, self._time]
        return packed


def pad(rows: Array, texts: Packing) -> tuple[Array, Backward1]:
    """Put each text in its own order, with zeros after its end. rows (N, D) → (B, M, D)."""
    padded = array_module(rows).zeros((texts.mask.size, rows.shape[1]), rows.dtype)
    padded[texts.places] = rows
    return padded.reshape(*texts.mask.shape, -1), lambda d_padded: pack(d_padded, texts)[0]


def pack(padded: Array, texts: Packing) -> tuple[Array, Backward1]:
    """Undo `pad`. padded (B, M, D) → (N, D). Each of the two is the other's gradient."""
    rows = padded.reshape(texts.mask.size, -1).take(texts.places, axis=0)
    return rows, lambda d_rows: pad(d_rows, texts)[0]


def join_states(states: Array, left: Array, right: Array) -> tuple[Array, Backward1]:
    """Join the left-to-right states at the rows `left` with the others at `right`. → (B, 2H)."""
    xp, H = array_module(states), states.shape[1] // 2
    q = xp.concatenate([states[left, :H], states[right, H:]], axis=1)

    def backward(d_q: Array) -> Array:
        d_states: Array = xp.zeros_like(states)
        d_states[left, :H], d_states[right, H:] = d_q[:, :H], d_q[:, H:]
        return d_states

    return q, backward


def last_states(states: Array, texts: Packing) -> tuple[Array, Backward1]:
    """Return each direction's state after it has read the whole text. (N, 2H) → (B, 2H)."""
    first, last = texts.rows_at(np.zeros_like(texts.lengths)), texts.rows_at(texts.lengths - 1)
    return join_states(states, left=last, right=first)


def convolve(x: Array, w: Array, texts: Packing) -> tuple[Array, Backward2]:
    """Convolve each column by itself: y_j = Σ_t w_t ⊙ x_(j+t), for T places around token j.

    x (N, D), w (T, D) → (N, D). Beyond the ends of a text, x is 0.
    """
    xp, around = array_module(x), texts.neighbours(len(w) // 2)  # (T, N)

    def shifted(rows: Array) -> Array:
        with_zeros: Array = xp.concatenate([rows, xp.zeros_like(rows[:1])])
        return with_zeros.take(around, axis=0)  # (T, N, D)

    def backward(d_y: Array) -> tuple[Array, Array]:
        d_readers = shifted(d_y)[::-1]  # the token that read x_j at place t is j - t
        return xp.einsum("tnd,td->nd", d_readers, w), xp.einsum("tnd,nd->td", d_readers, x)

    return xp.einsum("tnd,td->nd", shifted(x), w), backward
