"""Mark lesson 5's functions: the attention feature, the scale and the best window."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lessons import memnet
from lessons.grading.cases.lesson2 import network_cases
from lessons.grading.cases.tiny import HEAD_OUTPUTS, drive_head, head_cases, with_backward
from lessons.grading.running.exercise import (
    Case,
    Exercise,
    Function,
    Rng,
    attention,
    distinct_ids,
)
from lessons.memnet import Batch, Weights
from minimemnet.backend import Array
from minimemnet.nn import ops, selection

TIE = "A tie goes to the earliest window, as with argmax. `alpha == alpha.max()` picks them all."


def feature_cases(rng: Rng, B: int, M: int) -> Iterator[Case]:
    labels, C = distinct_ids(rng, B, M), B * M + 2
    hint = "The 1 goes at the best window's label, not at its position, and it is 1, not alpha."
    yield Case("a plain batch", (attention(rng, B, M), labels, C), hint)
    # One window wins narrowly, and all the others share a label.
    winner = np.arange(M) == rng.integers(M, size=(B, 1))
    alpha = (1 + 0.5 * winner) / (M + 0.5)
    hint = "Repeated labels: Eq. 5 takes the single best window, not the label with the best sum."
    yield Case("a label with several windows", (alpha, np.where(winner, labels, C - 1), C), hint)
    yield Case("a tie", (np.full((B, M), 1 / M), labels, C), TIE)


def scaled_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    hint = (
        "The scale multiplies the cosine, so it also multiplies the gradient that goes back to it."
    )
    for case in network_cases(rng, B, M, d):
        w, batch, head, d_z = case.inputs
        yield Case(case.about, (w, batch, head, rng.uniform(2, 4), d_z), f"{hint} {case.hint}")


def drive_scaled(
    run: Function,
    function: Function,
    w: Weights,
    batch: Batch,
    head: Function,
    scale: float,
    d_z: Array,
) -> Any:
    z, alpha, backward = with_backward(run(function, (w, batch, head, scale)), "z", "alpha")
    return z, alpha, run(backward, (d_z,))


def best_window(alpha: Array, values: Array) -> tuple[Array, Function]:
    one_hot, select_backward = selection.hard_attention(alpha)
    o, sum_backward = ops.weighted_sum(one_hot, values)

    def backward(d_o: Array) -> tuple[Array, Array]:
        d_one_hot, d_values = sum_backward(d_o)
        return select_backward(d_one_hot), d_values

    return o, backward


def window_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    values = rng.normal(size=(B, M, d))
    hint = "Each question has its own best window. Copy that vector, and do not scale it by alpha."
    yield Case("a plain batch", (attention(rng, B, M), values), hint)
    yield Case("a tie", (np.full((B, M), 1 / M), values), TIE)


def backward_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    d_o = rng.normal(size=(B, d))
    hint = "The best window gets all of d_o. A nudge to alpha changes no argmax, so d_alpha is 0."
    yield Case("a plain batch", (d_o, attention(rng, B, M)), hint)
    yield Case("a tie", (d_o, np.full((B, M), 1 / M)), TIE)


FEATURE = (
    "Add the scores of W_phi and phi to the classifier's z. A window's label is that of its owner. "
    "W_phi gets a gradient, and nothing goes back through the argmax."
)
EXERCISES = (
    Exercise(
        "attention_feature", ("phi",), feature_cases, memnet.attention_feature, "attention-feat"
    ),
    Exercise(
        "feature_classifier",
        HEAD_OUTPUTS,
        partial(head_cases, FEATURE),
        memnet.feature_classifier,
        "attention-feat",
        drive=drive_head,
    ),
    Exercise(
        "scaled_network",
        ("z", "alpha", "gradients"),
        scaled_cases,
        memnet.network,
        "scaled",
        drive=drive_scaled,
    ),
    Exercise(
        "best_window",
        ("o",),
        window_cases,
        lambda alpha, values: best_window(alpha, values)[0],
        "best-window",
    ),
    Exercise(
        "best_window_backward",
        ("d_alpha", "d_values"),
        backward_cases,
        lambda d_o, alpha: best_window(alpha, np.zeros((*alpha.shape, d_o.shape[1])))[1](d_o),
        "best-window",
    ),
)
