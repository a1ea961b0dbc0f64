"""Checks for the backward passes of Eq. 2 to 4."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lessons.grading.exercise import (
    Case,
    Exercise,
    Function,
    Patch,
    Rng,
    SmallTable,
    attention,
    bags_of,
    distinct_ids,
    own_backward,
    sizes,
)
from minimemnet.backend import Array, Bags
from minimemnet.models.classifier import Classifier
from minimemnet.models.memnet import MemNet
from minimemnet.nn import ops
from minimemnet.nn.gradients import RowGradient, dense


def label_cases(rng: Rng, B: int, K: int) -> Iterator[tuple[str, Array, str]]:
    """What a case is about, labels (B, K) below B·K + 1, and the hint if it has its own."""
    yield "labels that occur once", distinct_ids(rng, B, K), ""
    labels = np.stack([distinct_ids(rng, K) for _ in range(B)])
    hint = "Repeated labels: `d[labels] += g` counts a repeat once. Use np.add.at, or a loop."
    yield "a label in several questions", labels, hint
    hint = "Padding: label 0 is not read, so ignore d_z there, and leave row 0 at zero."
    yield "padding", labels * (np.arange(K) < rng.integers(1, K, (B, 1))), hint


def scores_cases(rng: Rng) -> Iterator[Case]:
    B, K, H = sizes(rng, 3)
    d_z, W, h = rng.normal(size=(B, K)), rng.normal(size=(B * K + 2, H)), rng.normal(size=(B, H))
    plain = "A candidate's row of W gets d_z times h, and h gets the sum of d_z times those rows."
    for about, labels, hint in label_cases(rng, B, K):
        yield Case(about, (d_z, W, h, labels), hint or plain)


def scores_expected(d_z: Array, W: Array, h: Array, labels: Array) -> tuple[Array, Array]:
    d_W, d_h = ops.label_scores(W, h, bags_of(labels))[1](d_z)
    return dense(d_W, W), d_h


def scores_backward(
    function: Function, W: Array, h: Array, labels: Bags, d_z: Array
) -> tuple[RowGradient, Array]:
    small = SmallTable(labels)
    d_W, d_h = function(d_z, W[small.rows], h, small.ids[:, :, 0])
    return small.gradient(d_W), d_h


def interactions_cases(rng: Rng) -> Iterator[Case]:
    B, d = sizes(rng, 2)
    d_h, (o, q) = rng.normal(size=(B, 4 * d)), rng.normal(size=(2, B, d))
    hint = "Cut d_h into four blocks of d columns. o and q each get their own and that of o + q."
    yield Case("no gradient on o ⊙ q", (d_h * (np.arange(4 * d) < 3 * d), o, q), hint)
    hint = "Through o ⊙ q, each gets the last block times the other one."
    yield Case("a gradient on all four pieces", (d_h, o, q), hint)


def plug_interactions(function: Function, model: MemNet, patch: Patch) -> MemNet:
    def combine(o: Array, q: Array) -> tuple[Array, Function]:
        return ops.interactions(o, q)[0], lambda d_h: function(d_h, o, q)

    return MemNet(head=Classifier(combine=combine))


def sum_cases(rng: Rng) -> Iterator[Case]:
    B, M, d = sizes(rng, 3)
    inputs = rng.normal(size=(B, d)), attention(rng, B, M), rng.normal(size=(B, M, d))
    hint = "d_alpha is each window's vector dotted with d_o. d_values is d_o times each alpha."
    yield Case("a plain batch", inputs, hint)


def read_with(summed: Function, table: Array, alpha: Array, bags: Bags) -> tuple[Array, Function]:
    """`ops.read_memory` in its two steps, with `summed` in the place of `ops.weighted_sum`."""
    values, values_backward = ops.mean_of_bags(table, bags)
    o, sum_backward = summed(alpha, values)

    def backward(d_o: Array) -> tuple[RowGradient, Array]:
        d_alpha, d_values = sum_backward(d_o)
        return values_backward(d_values), d_alpha

    return o, backward


def plug_sum(function: Function, model: Any, patch: Patch) -> None:
    def summed(alpha: Array, values: Array) -> tuple[Array, Function]:
        return ops.weighted_sum(alpha, values)[0], lambda d_o: function(d_o, alpha, values)

    patch(ops, "read_memory", partial(read_with, summed))


def softmax_cases(rng: Rng) -> Iterator[Case]:
    B, M = sizes(rng, 2)
    d_alpha = rng.normal(size=(B, M))
    hint = "Every alpha depends on every score. Subtract each row's Σ alpha d_alpha from d_alpha."
    yield Case("a plain batch", (d_alpha, attention(rng, B, M)), hint)
    padded = np.pad(attention(rng, B, M - 1), ((0, 0), (0, 1)))
    yield Case("padding", (d_alpha, padded), "Padding has alpha = 0: never divide by alpha.")


def softmax_expected(d_alpha: Array, alpha: Array) -> Array:
    return ops.softmax(np.log(alpha + 1e-300), alpha > 0)[1](d_alpha)


def plug_softmax(function: Function, model: Any, patch: Patch) -> None:
    forward = ops.softmax

    def softmax(s: Array, mask: Array) -> tuple[Array, Function]:
        alpha = forward(s, mask)[0]
        return alpha, lambda d_alpha: function(d_alpha, alpha)

    patch(ops, "softmax", softmax)


EXERCISES = (
    Exercise(
        "label_scores_backward",
        ("d_W", "d_h"),
        scores_cases,
        scores_expected,
        "vanilla",
        own_backward(ops, "label_scores", scores_backward),
    ),
    Exercise(
        "interactions_backward",
        ("d_o", "d_q"),
        interactions_cases,
        lambda d_h, o, q: ops.interactions(o, q)[1](d_h),
        "vanilla",
        plug_interactions,
    ),
    Exercise(
        "weighted_sum_backward",
        ("d_alpha", "d_values"),
        sum_cases,
        lambda d_o, alpha, values: ops.weighted_sum(alpha, values)[1](d_o),
        "vanilla",
        plug_sum,
    ),
    Exercise(
        "softmax_backward", ("d_s",), softmax_cases, softmax_expected, "vanilla", plug_softmax
    ),
)
