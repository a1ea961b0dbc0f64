"""Mark lesson 7's loops: the sum of a bag, its gradient, and lazy Adam. They run uncompiled."""

import inspect
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from types import FrameType
from typing import Any

import numpy as np

from lessons.grading.running import attempts
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, Rng, distinct_ids
from minimemnet.backend import Array, Backend
from minimemnet.nn.adam import Step

MORE_COLUMNS = 200  # A loop over the columns runs at least one more line for each.
ON_LOOPS = (
    "Write `for` loops over single numbers, one of them over the d columns. They take the place of "
    "NumPy's operations on whole arrays and on rows."
)


def sum_cases(rng: Rng, N: int, T: int, d: int) -> Iterator[Case]:
    table, ids = rng.normal(size=(N * T + 1, d)), distinct_ids(rng, N, T)
    hint = "Start each sum at 0. Loop over the bags, their places and the columns, and add."
    yield Case("distinct ids", (table, ids), hint)
    hint = "A row that is in a bag twice is added twice."
    yield Case("a repeated id", (table, np.repeat(ids[:, :1], T, axis=1)), hint)
    padded = ids.copy()
    padded[0, 0] = padded[-1, -1] = 0
    hint = "Padding is id 0. Skip it and go on, since it can stand at either end of a bag."
    yield Case("padding", (table, padded), hint)


def sum_expected(table: Array, ids: Array) -> Array:
    sums: Array = Backend().bags(ids[None]).sum(table)[0]
    return sums


def gradient_cases(rng: Rng, N: int, U: int, d: int) -> Iterator[Case]:
    d_sums = rng.normal(size=(N, d))
    hint = "There are len(starts) - 1 rows. Entry i of `bags` names the row d_sums[bags[i]]."
    one_each = rng.integers(N, size=U), np.arange(U + 1)
    yield Case("one reader for each row", (d_sums, *one_each), hint)
    starts = np.append(0, np.cumsum(2 + rng.permutation(U)))
    hint = "Add up the gradients of all of a row's readers, from starts[u] up to starts[u + 1]."
    yield Case("several readers", (d_sums, rng.integers(N, size=starts[-1]), starts), hint)


def gradient_expected(d_sums: Array, bags: Array, starts: Array) -> Array:
    return np.array([d_sums[bags[start:end]].sum(axis=0) for start, end in pairwise(starts)])


def adam_cases(rng: Rng, U: int, d: int) -> Iterator[Case]:
    w, m, root_v = rng.normal(size=(3, U + 2, d))
    v, lr = root_v**2, rng.uniform(0.05, 0.2)
    g = rng.normal(size=(U, d))
    g += np.sign(g)  # well away from 0, so that only the last case depends on ε
    hint = "Change m, v and w in place, in that order, as `adam_step` of lesson 1 computes them."
    yield Case("the first rows", (np.arange(U), g, w, m, v, 100_000, lr), hint)
    rows = 1 + rng.permutation(U + 1)[:U]
    hint = "g has one row for each entry of `rows`: read g[u], but w, m and v at rows[u]."
    yield Case("scattered rows", (rows, g, w, m, v, 100_000, lr), hint)
    hint = "Bias correction: step with m / (1 - β₁ᵗ) and v / (1 - β₂ᵗ), but store m and v without."
    yield Case("an early step", (rows, g, w, m, v, int(rng.integers(2, 9)), lr), hint)
    hint = "ε is added after the root is taken: m̂ / (√v̂ + ε)."
    yield Case("a tiny gradient", (rows, 1e-8 * g, w, 0 * m, 0 * v, 1, lr), hint)


def adam_expected(rows: Array, g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> None:
    Backend().update_rows(Step(t, lr), rows, g, w, m, v)


def drive_adam(
    run: Function,
    function: Function,
    rows: Array,
    g: Array,
    w: Array,
    m: Array,
    v: Array,
    t: int,
    lr: float,
) -> tuple[Array, Array, Array]:
    """Give the function copies of w, m and v to change, and return those."""
    w, m, v = w.copy(), m.copy(), v.copy()
    run(function, (rows, g, w, m, v, t, lr))
    return w, m, v


def _lines_run(function: Function, inputs: tuple[Any, ...]) -> int:
    """Count the lines that one call runs, in the function and in those that it calls."""
    count = 0

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal count
        count += event == "line"
        return trace

    function = getattr(function, "py_func", function)  # Numba keeps the original there.
    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        attempts.run(function, inputs)
    finally:
        sys.settrace(earlier)
    return count


def looping(cases: Function) -> Callable[[Function, Rng], None]:
    """Return a test for loops, which uses the first of these cases at two widths."""

    def verify(function: Function, rng: Rng) -> None:
        sizes = [2] * (len(inspect.signature(cases).parameters) - 2)  # all but the last, which is d
        narrow = _lines_run(function, next(cases(rng, *sizes, 2)).inputs)
        wide = _lines_run(function, next(cases(rng, *sizes, 2 + MORE_COLUMNS)).inputs)
        if wide < narrow + MORE_COLUMNS:
            raise Fault("its numbers are right, but it has no loop over the columns.", ON_LOOPS)

    return verify


# These have no model for `lessons.train`, because the lesson itself compiles and times them.
EXERCISES = (
    Exercise("sum_bags", ("sums",), sum_cases, sum_expected, verify=looping(sum_cases)),
    Exercise(
        "sum_gradients",
        ("d_rows",),
        gradient_cases,
        gradient_expected,
        verify=looping(gradient_cases),
    ),
    Exercise(
        "adam_rows",
        ("w", "m", "v"),
        adam_cases,
        adam_expected,
        drive=drive_adam,
        verify=looping(adam_cases),
    ),
)
