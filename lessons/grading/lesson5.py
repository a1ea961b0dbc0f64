"""Checks for the attention feature and the best window."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lessons.grading.exercise import (
    Case,
    Exercise,
    Function,
    Patch,
    Rng,
    attention,
    distinct_ids,
    sizes,
)
from lessons.grading.lesson2 import read_with
from minimemnet.backend import Array
from minimemnet.models.attention_feature import AttentionFeature
from minimemnet.models.classifier import Classifier
from minimemnet.models.memnet import MemNet
from minimemnet.nn import ops, selection

TIE = "A tie goes to the earliest window, as with argmax. `alpha == alpha.max()` picks them all."


def feature_cases(rng: Rng) -> Iterator[Case]:
    B, M = sizes(rng, 2)
    labels, C = distinct_ids(rng, B, M), B * M + 2
    hint = "The 1 goes at the best window's label, not at its position, and it is 1, not alpha."
    yield Case("a plain batch", (attention(rng, B, M), labels, C), hint)
    # One window wins narrowly, and all the others share a label.
    winner = np.arange(M) == rng.integers(M, size=(B, 1))
    alpha = (1 + 0.5 * winner) / (M + 0.5)
    hint = "Repeated labels: Eq. 5 takes the single best window, not the label with the best sum."
    yield Case("a label with several windows", (alpha, np.where(winner, labels, C - 1), C), hint)
    yield Case("a tie", (np.full((B, M), 1 / M), labels, C), TIE)


def feature_expected(alpha: Array, window_labels: Array, n_labels: int) -> Array:
    return selection.sum_by_owner(selection.hard_attention(alpha)[0], window_labels, n_labels)[0]


def plug_feature(function: Function, model: MemNet, patch: Patch) -> MemNet:
    def feature(alpha: Array, labels: Array, n: int) -> tuple[Array, Function]:
        return function(alpha, labels, n), lambda d_phi: np.zeros_like(alpha)

    # The head selects a window and then sums by label. The learner's function does both.
    patch(selection, "sum_by_owner", feature)
    return replace(model, head=AttentionFeature(Classifier(), select=selection.soft_attention))


def best_window(alpha: Array, values: Array) -> tuple[Array, Function]:
    one_hot, select_backward = selection.hard_attention(alpha)
    o, sum_backward = ops.weighted_sum(one_hot, values)

    def backward(d_o: Array) -> tuple[Array, Array]:
        d_one_hot, d_values = sum_backward(d_o)
        return select_backward(d_one_hot), d_values

    return o, backward


def window_cases(rng: Rng) -> Iterator[Case]:
    B, M, d = sizes(rng, 3)
    values = rng.normal(size=(B, M, d))
    hint = "Each question has its own best window. Copy that vector, and do not scale it by alpha."
    yield Case("a plain batch", (attention(rng, B, M), values), hint)
    yield Case("a tie", (np.full((B, M), 1 / M), values), TIE)


def backward_cases(rng: Rng) -> Iterator[Case]:
    B, M, d = sizes(rng, 3)
    d_o = rng.normal(size=(B, d))
    hint = "The best window gets all of d_o. A nudge to alpha changes no argmax, so d_alpha is 0."
    yield Case("a plain batch", (d_o, attention(rng, B, M)), hint)
    yield Case("a tie", (d_o, np.full((B, M), 1 / M)), TIE)


def plug_reading(backward: bool, function: Function, model: MemNet, patch: Patch) -> MemNet:
    def read(alpha: Array, values: Array) -> tuple[Array, Function]:
        o, library_backward = best_window(alpha, values)
        if backward:
            return o, lambda d_o: function(d_o, alpha)
        return function(alpha, values), library_backward

    patch(ops, "read_memory", partial(read_with, read))
    return replace(model, head=Classifier())  # which now picks the window as it reads


EXERCISES = (
    Exercise(
        "attention_feature",
        ("phi",),
        feature_cases,
        feature_expected,
        "attention-feat",
        plug_feature,
    ),
    Exercise(
        "best_window",
        ("o",),
        window_cases,
        lambda alpha, values: best_window(alpha, values)[0],
        "best-window",
        partial(plug_reading, False),
    ),
    Exercise(
        "best_window_backward",
        ("d_alpha", "d_values"),
        backward_cases,
        lambda d_o, alpha: best_window(alpha, np.zeros((*alpha.shape, d_o.shape[1])))[1](d_o),
        "best-window",
        partial(plug_reading, True),
    ),
)
