"""Checks for the pointer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lessons.grading.exercise import Case, Exercise, Function, Patch, Rng, attention, sizes
from minimemnet.backend import Array
from minimemnet.data.batches import WindowBatch
from minimemnet.models.pointer import Pointer
from minimemnet.nn import selection

REPEATS = "Repeated owners: `totals[b, owners[b]] += ...` keeps one window each. Use np.add.at."


def owner_cases(plain: str, repeated: str, rng: Rng) -> Iterator[Case]:
    B, M = sizes(rng, 2)
    alpha, owners = attention(rng, B, M), np.stack([rng.permutation(M) for _ in range(B)])
    yield Case("one window for each candidate", (alpha, owners, M), plain)
    # The first and last windows share an owner, and either may have more attention.
    owners = np.column_stack([owners, owners[:, 0]])
    alpha = np.column_stack([alpha, alpha[:, 0] * np.where(np.arange(B) % 2, 0.5, 1.5)])
    alpha /= alpha.sum(axis=1, keepdims=True)
    yield Case("several windows for one candidate", (alpha, owners, M), repeated)
    hint = "Padding: a candidate with no window gets 0, and there are n columns all the same."
    yield Case("candidates with no window", (alpha, owners, M + 3), hint)


def plug_sum(function: Function, model: Any, patch: Patch) -> None:
    library = selection.sum_by_owner
    patch(selection, "sum_by_owner", lambda *inputs: (function(*inputs), library(*inputs)[1]))


def plug_max(function: Function, model: Any, patch: Patch) -> None:
    patch(selection, "max_by_owner", function)


def pointer_cases(rng: Rng) -> Iterator[Case]:
    plain = "The logarithm divides d_z by the total, and each window takes its owner's result."
    repeated = "Divide by the total of all the owner's windows, not by the window's own alpha."
    for case in owner_cases(plain, repeated, rng):
        alpha, owners, K = case.inputs
        yield Case(case.about, (rng.normal(size=(len(alpha), K)), alpha, owners), case.hint)


def pointer_expected(d_z: Array, alpha: Array, owners: Array) -> Array:
    totals, sum_backward = selection.sum_by_owner(alpha, owners, d_z.shape[1])
    return sum_backward(selection.log(totals)[1](d_z))


def plug_pointer(function: Function, model: Any, patch: Patch) -> None:
    library = Pointer.forward

    def forward(head: Pointer, weights: Any, q: Array, alpha: Array, batch: WindowBatch) -> Any:
        def backward(d_z: Array) -> Any:
            return np.zeros_like(q), function(d_z, alpha, batch.owners), {}

        return library(head, weights, q, alpha, batch)[0], backward

    patch(Pointer, "forward", forward)


PLACE = "Window j of question b counts towards column owners[b, j] of row b."
EXERCISES = (
    Exercise(
        "sum_by_owner",
        ("totals",),
        partial(owner_cases, PLACE, REPEATS),
        lambda alpha, owners, n: selection.sum_by_owner(alpha, owners, n)[0],
        "pointer",
        plug_sum,
    ),
    Exercise(
        "max_by_owner",
        ("best",),
        partial(owner_cases, PLACE, "Repeated owners: keep the largest, not the last or the sum."),
        selection.max_by_owner,
        "pointer",
        plug_max,
    ),
    Exercise(
        "pointer_backward", ("d_alpha",), pointer_cases, pointer_expected, "pointer", plug_pointer
    ),
)
