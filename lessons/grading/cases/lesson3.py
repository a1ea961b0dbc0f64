"""Mark lesson 3's functions, which make up the pointer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lessons import memnet
from lessons.grading.cases.tiny import HEAD_OUTPUTS, drive_head, head_cases
from lessons.grading.running.exercise import Case, Exercise, Function, Rng, attention
from lessons.memnet import Array, Batch, Weights
from minimemnet.nn import selection

REPEATS = "Repeated owners: `totals[b, owners[b]] += ...` keeps one window each. Use np.add.at."


def owner_cases(plain: str, repeated: str, rng: Rng, B: int, M: int) -> Iterator[Case]:
    alpha, owners = attention(rng, B, M), np.stack([rng.permutation(M) for _ in range(B)])
    yield Case("one window for each candidate", (alpha, owners, M), plain)
    # The first and last windows share an owner, and either may have more attention.
    owners = np.column_stack([owners, owners[:, 0]])
    alpha = np.column_stack([alpha, alpha[:, 0] * np.where(np.arange(B) % 2, 0.5, 1.5)])
    alpha /= alpha.sum(axis=1, keepdims=True)
    yield Case("several windows for one candidate", (alpha, owners, M), repeated)
    hint = "Padding: a candidate with no window gets 0, and there are n columns all the same."
    yield Case("candidates with no window", (alpha, owners + 2, M + 3), hint)


def pointer_cases(rng: Rng, B: int, M: int) -> Iterator[Case]:
    plain = "The logarithm divides d_z by the total, and each window takes its owner's result."
    repeated = "Divide by the total of all the owner's windows, not by the window's own alpha."
    for case in owner_cases(plain, repeated, rng, B, M):
        alpha, owners, K = case.inputs
        yield Case(case.about, (rng.normal(size=(len(alpha), K)), alpha, owners), case.hint)


def drive_pointer(
    run: Function, function: Function, w: Weights, batch: Batch, q: Array, alpha: Array, d_z: Array
) -> Any:
    z, *gradients = drive_head(run, function, w, batch, q, alpha, d_z)
    if np.shape(z) == d_z.shape:  # the loss ignores padding, so any score will do there
        z = np.where(batch["mask"], z, 0)
    return z, *gradients


PLACE = "Window j of question b counts towards column owners[b, j] of row b."
LARGEST = "Repeated owners: keep the largest, not the last or the sum."
LOG = "z is the log of each candidate's total. It uses neither q nor any weight: zeros, and {}."
EXERCISES = (
    Exercise(
        "sum_by_owner",
        ("totals",),
        partial(owner_cases, PLACE, REPEATS),
        memnet.sum_by_owner,
        "pointer",
    ),
    Exercise(
        "max_by_owner",
        ("best",),
        partial(owner_cases, PLACE, LARGEST),
        selection.max_by_owner,
        "pointer",
    ),
    Exercise("pointer_backward", ("d_alpha",), pointer_cases, memnet.pointer_backward, "pointer"),
    Exercise(
        "pointer",
        HEAD_OUTPUTS,
        partial(head_cases, LOG),
        memnet.pointer,
        "pointer",
        drive=drive_pointer,
    ),
)
