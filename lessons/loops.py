"""These loops are where a training step spends its time. Numba compiles them into a backend.

NumPy computes one operation at a time, so a row of a table crosses memory once for each of them.
A loop fetches the row once, and does all its work while the row is in the processor's cache.

    pip install numba
    minimemnet train --backend lessons/loops.py:BACKEND

Lesson 7 explains the first three loops. They say what the CUDA kernels of the same names in
`minimemnet/backend/kernels.cu` compute. Each turn of an outer loop writes to a place of its own,
so threads can share the turns, and their number never changes a result.

    B  questions in a batch     T  ids in a bag         V  rows of a table
    M  bags of a question       N  bags in all, B·M     U  distinct rows that a batch reads
    d  numbers in a row
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

from minimemnet.backend import AdamStep, Array, Bags, NumpyBackend, Product

# ------------------------------------------ Compiling -------------------------------------------

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_LINE = 64  # the bytes that the processor fetches from memory at a time
AHEAD = 4  # a loop asks for a row this many turns before it needs it


class ForgivingCache(FunctionCache):  # type: ignore[misc]
    """This is Numba's store of machine code. If it is damaged or full, we only compile again."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Damaged bytes fail in many ways.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def compiled(function: Function) -> Function:
    """Compile a function when it is first called, and keep the machine code for later runs."""
    # `import` and `--backend` give this module different names, and each needs its own cache.
    function.__qualname__ = f"{__name__}.{function.__name__}"
    compiler = numba.njit(
        nogil=True,  # other Python threads may run meanwhile
        fastmath={"reassoc", "contract"},  # a sum may be regrouped, to add several numbers at once
        error_model="numpy",  # a division does not stop to test for zero
    )
    dispatcher = compiler(function)
    with suppress(RuntimeError):  # Numba has found no folder that it may write to.
        dispatcher._cache = ForgivingCache(function)  # as `cache=True` would set its own
    return cast(Function, dispatcher)


def _prefetch(typing_context: Any, address: Any) -> Any:
    """Tell Numba how to emit the instruction that starts to load an address, and does not wait."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        options = [ir.IntType(32)(n) for n in (0, 3, 1)]  # it is read, kept near, and not code
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *(n.type for n in options)])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(instruction, [pointer, *options])

    return numba.void(numba.intp), emit


prefetch: Any = intrinsic(_prefetch)


@compiled
def fetch_row(table: Array, row: int) -> None:
    """Ask for a row early, because the processor cannot guess which is next. It changes nothing."""
    size = table.shape[1] * table.itemsize
    start = np.intp(table.ctypes.data) + row * size
    for offset in range(0, size + CACHE_LINE - 1, CACHE_LINE):
        prefetch(start + offset)


# --------------------------------- The three loops of lesson 7 ----------------------------------


@compiled
def sum_bags(table: Array, ids: Array, weights: Array, sums: Array) -> None:
    """Add up each bag's rows, times the bag's weight. (V, d), (N, T), (N,) → sums (N, d)"""
    N, T = ids.shape
    d = table.shape[1]
    for bag in range(N):
        weight = weights[bag]
        sums[bag] = 0
        for place in range(T):
            if bag + AHEAD < N:
                fetch_row(table, ids[bag + AHEAD, place])
            row = ids[bag, place]
            if row != 0:  # id 0 is padding
                for k in range(d):
                    sums[bag, k] += weight * table[row, k]


@compiled
def sum_gradients(d_sums: Array, bags: Array, weights: Array, starts: Array, d_rows: Array) -> None:
    """Add up, for each row, the gradients of the bags that read it. (N, d) → d_rows (U, d)

    Row u is read by bags[starts[u]:starts[u + 1]]. Each entry of `bags` has a weight.
    """
    U, d = d_rows.shape
    for u in range(U):
        d_rows[u] = 0
        for i in range(starts[u], starts[u + 1]):
            if i + AHEAD < len(bags):
                fetch_row(d_sums, bags[i + AHEAD])
            bag = bags[i]
            weight = weights[i]
            for k in range(d):
                d_rows[u, k] += weight * d_sums[bag, k]


@compiled
def adam_rows(rows: Array, g: Array, w: Array, m: Array, v: Array, constants: Array) -> None:
    """Apply a step of Adam to the distinct `rows` (U,) of w, m and v (V, d). g is (U, d)."""
    U, d = g.shape
    m_rate, v_rate, step_size, epsilon = constants
    for u in range(U):
        if u + AHEAD < U:
            fetch_row(w, rows[u + AHEAD])
            fetch_row(m, rows[u + AHEAD])
            fetch_row(v, rows[u + AHEAD])
        row = rows[u]
        for k in range(d):
            g_k = g[u, k]
            m_k = m[row, k] + m_rate * (g_k - m[row, k])  # m = β₁ m + (1 - β₁) g
            v_k = v[row, k] + v_rate * (g_k * g_k - v[row, k])  # v = β₂ v + (1 - β₂) g²
            m[row, k] = m_k
            v[row, k] = v_k
            w[row, k] -= step_size * m_k / (np.sqrt(v_k) + epsilon)


# ------------------------------- Finding the readers of each row --------------------------------


@compiled
def count_ids(ids: Array, sizes: Array) -> None:
    """Count the ids in each bag. An empty bag counts 1. ids (N, T) → sizes (N,)"""
    N, T = ids.shape
    for bag in range(N):
        size = 0
        for place in range(T):
            size += ids[bag, place] != 0
        sizes[bag] = max(size, 1)


@compiled
def count_readers(ids: Array, counts: Array) -> Array:
    """Count in `counts` (V,) how often each row is read, and return the distinct rows (U,)."""
    rows = np.empty(ids.size, np.int64)
    U = 0
    for row in ids.ravel():
        if row != 0:
            rows[U] = row
            U += counts[row] == 0  # only a row that is new keeps its place
            counts[row] += 1
    return rows[:U]


@compiled
def list_readers(ids: Array, rows: Array, counts: Array) -> tuple[Array, Array]:
    """Return `bags` and `starts` for `sum_gradients`, by a counting sort. It reuses `counts`."""
    N, T = ids.shape
    starts = np.zeros(len(rows) + 1, np.int64)
    next_place = counts  # for each row, where in `bags` its next reader goes
    for u, row in enumerate(rows):
        starts[u + 1] = starts[u] + counts[row]
        next_place[row] = starts[u]

    bags = np.empty(starts[-1], np.int64)
    for bag in range(N):
        for place in range(T):
            row = ids[bag, place]
            if row != 0:
                bags[next_place[row]] = bag
                next_place[row] += 1
    return bags, starts


# ---------------------------------- The loops of the attention ----------------------------------


@compiled
def dot_bags(table: Array, ids: Array, vectors: Array, dots: Array) -> None:
    """Multiply each bag's sum by its question's vector. (V, d), (B, M, T), (B, d) → dots (B, M)"""
    B, M, T = ids.shape
    d = table.shape[1]
    for b in range(B):
        for j in range(M):
            dot = table.dtype.type(0)
            for place in range(T):
                if j + AHEAD < M:
                    fetch_row(table, ids[b, j + AHEAD, place])
                row = ids[b, j, place]
                if row != 0:
                    for k in range(d):
                        dot += table[row, k] * vectors[b, k]
            dots[b, j] = dot


@compiled
def blend_bags(table: Array, ids: Array, weights: Array, blends: Array) -> None:
    """Add up each question's bags by their weights. (V, d), (B, M, T), (B, M) → blends (B, d)"""
    B, M, T = ids.shape
    d = table.shape[1]
    for b in range(B):
        blends[b] = 0
        for j in range(M):
            weight = weights[b, j]
            for place in range(T):
                if j + AHEAD < M:
                    fetch_row(table, ids[b, j + AHEAD, place])
                row = ids[b, j, place]
                if row != 0:
                    for k in range(d):
                        blends[b, k] += weight * table[row, k]


@compiled
def dots_and_squares(q: Array, p: Array, dots: Array, squares: Array) -> None:
    """Compute q·p_j and p_j·p_j in one pass. q (B, d), p (B, M, d) → dots, squares (B, M)"""
    B, M, d = p.shape
    for b in range(B):
        windows = np.ascontiguousarray(p[b])  # so the compiler knows that numbers are neighbours
        for j in range(M):
            dot = p.dtype.type(0)
            square = p.dtype.type(0)
            for k in range(d):
                dot += q[b, k] * windows[j, k]
                square += windows[j, k] * windows[j, k]
            dots[b, j] = dot
            squares[b, j] = square


@compiled
def weighted_difference(a: Array, q: Array, c: Array, p: Array, difference: Array) -> None:
    """Compute a_j q - c_j p_j. a and c (B, M), q (B, d), p (B, M, d) → difference (B, M, d)"""
    B, M, d = p.shape
    for b in range(B):
        windows = np.ascontiguousarray(p[b])
        for j in range(M):
            a_j = a[b, j]
            c_j = c[b, j]
            for k in range(d):
                difference[b, j, k] = a_j * q[b, k] - c_j * windows[j, k]


# ----------------------------------------- The backend ------------------------------------------
#
# A compiled loop checks no index, and would read or write any memory that a wrong one points to.
# So each method checks every id and every shape, and only then gives the loop to the threads.

PARTS = 8  # the turns of a loop are cut into so many parts, and a free thread takes the next
FEWEST_TO_SHARE = 400_000  # a loop that reads fewer numbers ends before another thread wakes


def extremes(ids: Array) -> tuple[int, int]:
    """Return the smallest id and the largest."""
    return int(ids.min(initial=0)), int(ids.max(initial=0))


def check_ids(extreme_ids: tuple[int, int], table: Array) -> None:
    """Raise an error unless the smallest and the largest id are rows of the table."""
    for row in extreme_ids:
        if not 0 <= row < len(table):
            raise IndexError(f"id {row} is outside its table of {len(table)} rows")


def checked(array: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    """Return the array in C order and of this type, or raise an error if its shape is wrong."""
    if array.shape != shape:
        raise ValueError(f"an array of shape {array.shape} should have the shape {shape}")
    return np.ascontiguousarray(array, dtype)


class CompiledBags(Bags):
    """These bags run the loops. `Bags`, in `minimemnet/backend/plain.py`, explains each method."""

    backend: "CompiledBackend"

    def __init__(self, backend: "CompiledBackend", ids: Array) -> None:
        # This is a copy, so that no id can change after it was checked.
        super().__init__(backend, ids.astype(np.int64, order="C", casting="same_kind"))
        B, M, T = ids.shape
        self.flat_ids = self.ids.reshape(B * M, T)
        self.extremes = extremes(self.ids)

    @cached_property
    def sizes(self) -> Array:
        sizes = np.empty(self.ids.shape[:2], np.float32)
        count_ids(self.flat_ids, sizes.ravel())
        return sizes

    @cached_property
    def by_row(self) -> tuple[Array, Array, Array]:
        """Return the distinct rows in ascending order, and the `bags` and `starts` of those."""
        counts = np.zeros(self.extremes[1] + 1, np.int32)
        check_ids(self.extremes, counts)
        rows = np.sort(count_readers(self.flat_ids, counts))
        bags, starts = list_readers(self.flat_ids, rows, counts)
        return rows, bags, starts

    @property
    def rows(self) -> Array:
        return self.by_row[0]

    def sum(self, table: Array) -> Array:
        return self.weighted_sums(table, np.ones(self.ids.shape[:2], table.dtype))

    def mean(self, table: Array) -> Array:
        return self.weighted_sums(table, 1 / self.sizes.astype(table.dtype))

    def weighted_sums(self, table: Array, weights: Array) -> Array:
        """Return each bag's sum times its weight. table (V, d), weights (B, M) → (B, M, d)"""
        check_ids(self.extremes, table)
        B, M = weights.shape
        _, d = table.shape
        weights = weights.ravel()
        sums = np.empty((B * M, d), table.dtype)

        def work(part: slice) -> None:
            sum_bags(table, self.flat_ids[part], weights[part], sums[part])

        self.backend.share(work, B * M, self.ids.size * d)
        return sums.reshape(B, M, d)

    def sum_gradients(self, d_sums: Array) -> Array:
        B, M, _ = self.ids.shape
        d = d_sums.shape[-1]
        d_sums = checked(d_sums, (B, M, d), d_sums.dtype)
        return self.weighted_gradients(np.ones((B, M)), d_sums.reshape(B * M, d), bags_per_vector=1)

    def mean_gradients(self, d_means: Array) -> Array:
        B, M, _ = self.ids.shape
        d = d_means.shape[-1]
        d_means = checked(d_means, (B, M, d), d_means.dtype)
        weights = 1 / self.sizes.astype(d_means.dtype)
        return self.weighted_gradients(weights, d_means.reshape(B * M, d), bags_per_vector=1)

    def outer(self, weights: Array, vectors: Array) -> Array:
        B, M, _ = self.ids.shape
        vectors = checked(vectors, (B, vectors.shape[-1]), vectors.dtype)
        return self.weighted_gradients(weights, vectors, bags_per_vector=M)

    def weighted_gradients(self, weights: Array, vectors: Array, bags_per_vector: int) -> Array:
        """Return the rows' gradients (U, d), if a bag's gradient is its weight times its vector."""
        rows, bags, starts = self.by_row
        weights = checked(weights, self.ids.shape[:2], vectors.dtype).take(bags)
        sources = bags // bags_per_vector
        d = vectors.shape[1]
        d_rows = np.empty((len(rows), d), vectors.dtype)

        def work(part: slice) -> None:
            sum_gradients(vectors, sources, weights, starts[part.start :], d_rows[part])

        self.backend.share(work, len(rows), len(bags) * d)
        return d_rows

    def products(self, table: Array) -> tuple[Product, Product]:
        check_ids(self.extremes, table)
        B, M, _ = self.ids.shape
        _, d = table.shape

        def dots(vectors: Array) -> Array:
            vectors = checked(vectors, (B, d), table.dtype)
            result = np.empty((B, M), table.dtype)

            def work(part: slice) -> None:
                dot_bags(table, self.ids[part], vectors[part], result[part])

            self.backend.share(work, B, self.ids.size * d)
            return result

        def blend(weights: Array) -> Array:
            weights = checked(weights, (B, M), table.dtype)
            result = np.empty((B, d), table.dtype)

            def work(part: slice) -> None:
                blend_bags(table, self.ids[part], weights[part], result[part])

            self.backend.share(work, B, self.ids.size * d)
            return result

        return dots, blend


class CompiledBackend(NumpyBackend):
    """This backend is NumPy's, with the loops in the place of its slowest methods."""

    name = "compiled loops"

    def share(self, work: Callable[[slice], None], turns: int, numbers: int) -> None:
        """Call `work` on slices that cover the turns of a loop, which reads so many numbers."""
        if numbers < FEWEST_TO_SHARE or not self.workers.helpers:
            return work(slice(0, turns))
        edges = [turns * i // PARTS for i in range(PARTS + 1)]
        self.workers.each(work, [slice(start, end) for start, end in pairwise(edges)])

    def bags(self, ids: Array) -> Bags:
        return CompiledBags(self, ids)

    def update_rows(
        self, step: AdamStep, rows: Array, g: Array, w: Array, m: Array, v: Array
    ) -> None:
        if w.ndim != 2 or not w.shape == m.shape == v.shape:
            return super().update_rows(step, rows, g, w, m, v)
        check_ids(extremes(rows), w)
        U, d = len(rows), w.shape[1]
        rows = checked(rows.astype(np.int64, casting="same_kind"), (U,), np.int64)
        g = checked(g, (U, d), w.dtype)

        # w = w - lr m̂ / (√v̂ + ε). The two bias corrections go into the constants.
        m_bias = 1 - step.beta1**step.t
        root_v_bias = math.sqrt(1 - step.beta2**step.t)
        step_size = step.lr * root_v_bias / m_bias
        epsilon = step.epsilon * root_v_bias
        constants = np.array([1 - step.beta1, 1 - step.beta2, step_size, epsilon], w.dtype)

        def work(part: slice) -> None:
            adam_rows(rows[part], g[part], w, m, v, constants)

        self.share(work, U, 4 * g.size)

    def dots_and_squares(self, q: Array, p: Array) -> tuple[Array, Array]:
        B, M, d = p.shape
        q = checked(q, (B, d), p.dtype)
        dots = np.empty((B, M), p.dtype)
        squares = np.empty((B, M), p.dtype)

        def work(part: slice) -> None:
            dots_and_squares(q[part], p[part], dots[part], squares[part])

        self.share(work, B, p.size)
        return dots, squares

    def weighted_difference(self, a: Array, q: Array, c: Array, p: Array) -> Array:
        B, M, d = p.shape
        a = checked(a, (B, M), p.dtype)
        q = checked(q, (B, d), p.dtype)
        c = checked(c, (B, M), p.dtype)
        difference = np.empty((B, M, d), p.dtype)

        def work(part: slice) -> None:
            weighted_difference(a[part], q[part], c[part], p[part], difference[part])

        self.share(work, B, p.size)
        return difference


BACKEND = CompiledBackend()
