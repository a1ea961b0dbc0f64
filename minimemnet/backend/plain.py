"""Define the few primitives in which a training step spends its time, for NumPy and CuPy alike.

They are written plainly here. `cpu.py` and `gpu.py` have faster versions, which tests compare
with these. Shapes: B questions, M bags for each, T ids in a bag, U distinct rows, d columns.
"""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from minimemnet.backend import gru_loops
from minimemnet.backend.gru_loops import GruPass

Array: TypeAlias = npt.NDArray[Any]  # a NumPy array, or a CuPy array, which looks the same
Product: TypeAlias = Callable[[Array], Array]


def array_module(array: Array) -> Any:
    """Return `numpy` or `cupy`, whichever `array` belongs to. By custom it is called `xp`."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["cupy"]


class AdamStep(Protocol):
    """`nn/adam.py` describes one step of Adam in this form.

    A backend either calls it on some rows, or computes the same from its numbers.
    """

    t: int  # the number of the step, from 1
    lr: float
    beta1: float
    beta2: float
    epsilon: float

    def __call__(self, g: Array, w: Array, m: Array, v: Array) -> None:
        """Change the weight `w` and its moments `m` and `v` in place, for the gradient `g`."""


class Backend:
    """A backend holds arrays on its device, and computes the primitives there.

    The host is the CPU and its memory. The device is the same, or a GPU. Every other backend is a
    subclass of this plain one, and replaces the methods that it can do faster.
    """

    name = "plain"
    xp: Any = np  # the array library

    @property
    def description(self) -> str:
        return self.name

    @property
    def is_on_gpu(self) -> bool:
        return self.xp is not np

    def to_device(self, array: Array) -> Array:
        return array

    def to_host(self, array: Array) -> Array:
        return array

    def texts_at_once(self, size: int) -> int:
        """Return how many texts to work on together, if each needs an array of `size` numbers.

        A CPU is fastest with one, which stays in its cache and needs no padding.
        """
        return 1

    def bags(self, ids: Array) -> "Bags":
        """Return the bags of table rows that `ids` (B, M, T), on the host, describe."""
        return Bags(self, ids)

    def update(self, step: AdamStep, g: Array, w: Array, m: Array, v: Array) -> None:
        """Apply a step of Adam to a whole weight. All four arrays have the same shape."""
        step(g, w, m, v)

    def update_rows(
        self, step: AdamStep, rows: Array, g: Array, w: Array, m: Array, v: Array
    ) -> None:
        """Apply a step of Adam to the distinct `rows` (U,) of a table only. `g` is (U, d)."""
        w_rows, m_rows, v_rows = w[rows], m[rows], v[rows]  # these are copies
        step(g, w_rows, m_rows, v_rows)
        w[rows], m[rows], v[rows] = w_rows, m_rows, v_rows

    def dots_and_squares(self, q: Array, p: Array) -> tuple[Array, Array]:
        """Return q·p_j and p_j·p_j for a cosine. q (B, d), p (B, M, d) → (B, M), (B, M)."""
        dots = (p @ q[:, :, None])[:, :, 0]
        squares = array_module(p).einsum("bmd,bmd->bm", p, p)
        return dots, squares

    def weighted_difference(self, a: Array, q: Array, c: Array, p: Array) -> Array:
        """Return a_j q - c_j p_j for a cosine's gradient. a and c are (B, M). → (B, M, d)."""
        difference: Array = a[:, :, None] * q[:, None, :]
        difference -= c[:, :, None] * p
        return difference

    def sum_by_group(self, values: Array, groups: Array, n: int) -> Array:
        """Add up each question's values in `n` groups. values and groups (B, M) → (B, n)."""
        xp, B = array_module(values), len(values)
        cells = groups + n * xp.arange(B)[:, None]  # the places in a flattened (B, n) array
        totals: Array = xp.zeros(B * n, values.dtype)
        xp.add.at(totals, cells.ravel(), values.ravel())
        return totals.reshape(B, n)

    def gru_forward(self, run: GruPass) -> None:
        """Run a GRU's loop over time. `gru_loops.py` has the arrays and the equations."""
        gru_loops.forward(self.xp, run)

    def gru_backward(self, run: GruPass, d_states: Array, deltas: Array, delta_c: Array) -> None:
        """Run the same loop backward through time."""
        gru_loops.backward(self.xp, run, d_states, deltas, delta_c)


class Index(NamedTuple):
    """An index lists what a set of bags reads. Padding is left out."""

    rows: Array  # (U,) the distinct ids, in ascending order
    ids: Array  # every id, in the order of the bags
    bag_of_id: Array  # for each of `ids`, its bag, from 0 to B·M - 1
    row_of_id: Array  # for each of `ids`, its place in `rows`


class Bags:
    """A bag is a list of a table's rows, such as the words of one window.

    `ids` (B, M, T) is on the host. Id 0 is padding, and is never read. All bookkeeping is done on
    the host too, so no method has to wait for the device.
    """

    def __init__(self, backend: Backend, ids: Array) -> None:
        self.backend = backend
        self.ids = ids

    @cached_property
    def sizes(self) -> Array:
        """Count the ids in each bag. An empty bag counts 1, so that its mean is 0. → (B, M)."""
        counts = np.einsum("bmt->bm", (self.ids != 0).astype(np.float32))
        return self.backend.to_device(np.maximum(counts, 1))

    @property
    def rows(self) -> Array:
        """Return the distinct rows that are read (U,). Gradients come in this order."""
        return self._index_on_device.rows

    def sum(self, table: Array) -> Array:
        """Add up the rows of each bag. table (V, d) → (B, M, d)."""
        xp, index = self.backend.xp, self._index_on_device
        B, M, _ = self.ids.shape
        sums: Array = xp.zeros((B * M, table.shape[1]), table.dtype)
        xp.add.at(sums, index.bag_of_id, table[index.ids])
        return sums.reshape(B, M, -1)

    def sum_gradients(self, d_sums: Array) -> Array:
        """Add up, for each row, the gradients of the bags that read it. (B, M, d) → (U, d)."""
        xp, index = self.backend.xp, self._index_on_device
        d = d_sums.shape[2]
        d_rows: Array = xp.zeros((len(index.rows), d), d_sums.dtype)
        # `d_rows[index.row_of_id] += ...` would count a repeated word only once.
        xp.add.at(d_rows, index.row_of_id, d_sums.reshape(-1, d)[index.bag_of_id])
        return d_rows

    def mean(self, table: Array) -> Array:
        """Average the rows of each bag. table (V, d) → (B, M, d)."""
        means = self.sum(table)
        means /= self.sizes[:, :, None]
        return means

    def mean_gradients(self, d_means: Array) -> Array:
        """Return each row's gradient, given those of the bags' means. (B, M, d) → (U, d)."""
        return self.sum_gradients(d_means / self.sizes[:, :, None])

    def outer(self, weights: Array, vectors: Array) -> Array:
        """Return `sum_gradients` of the outer product of `weights` (B, M) and `vectors` (B, d)."""
        return self.sum_gradients(weights[:, :, None] * vectors[:, None, :])

    def products(self, table: Array) -> tuple[Product, Product]:
        """Return two functions that multiply by `sum(table)`, which a backend need not build.

        dots:  vectors (B, d) → (B, M), the dot product of each bag's sum and its question's vector
        blend: weights (B, M) → (B, d), the weighted total of each question's sums
        """
        sums = self.sum(table)

        def dots(vectors: Array) -> Array:
            result: Array = (sums @ vectors[:, :, None])[:, :, 0]
            return result

        def blend(weights: Array) -> Array:
            result: Array = (weights[:, None, :] @ sums)[:, 0]
            return result

        return dots, blend

    @cached_property
    def index(self) -> Index:
        """Build the index on the host. It equals `np.unique`, but sorts only the distinct ids."""
        places = np.flatnonzero(self.ids != 0)
        ids = self.ids.take(places).astype(np.int64)
        positions = np.arange(len(ids))
        by_id = np.empty(ids.max(initial=0) + 1, np.int64)
        by_id[ids] = positions  # if an id occurs several times, only one of its positions is kept
        rows = np.sort(ids[by_id[ids] == positions])
        by_id[rows] = positions[: len(rows)]  # now it holds each id's place in `rows`
        return Index(rows, ids, places // self.ids.shape[2], by_id[ids])

    def readers(self) -> tuple[Array, Array]:
        """Return `bags` and `starts` on the host: row u is read by bags[starts[u]:starts[u+1]]."""
        rows, _, bag_of_id, row_of_id = self.index
        small = row_of_id.astype(np.min_scalar_type(len(rows)))  # small integers sort fastest
        order = small.argsort(kind="stable")
        return bag_of_id[order], np.concatenate([[0], np.bincount(row_of_id).cumsum()])

    @cached_property
    def _index_on_device(self) -> Index:
        return Index(*map(self.backend.to_device, self.index))
