"""Mark lesson 11's functions: the scaled dot product, and layer normalisation."""

from collections.abc import Iterator

import numpy as np

from lessons.grading.running.exercise import Case, Exercise, Rng
from minimemnet.backend import Array
from minimemnet.nn import layers
from minimemnet.rivals.operations import attention


def attention_cases(rng: Rng, B: int, N: int, M: int, D: int) -> Iterator[Case]:
    q, k, v = (rng.normal(size=(B, n, D)) for n in (N, M, M))
    hint = "With q = 0 every key has the same weight. Each row of alpha sums to 1, over the M keys."
    yield Case("q = 0", (0 * q, k, v), hint)
    hint = "Divide the scores by the square root of the width D, and then take the softmax."
    yield Case("a plain batch", (q, k, v), hint)
    hint = "A dot product has no limit, so exp overflows. Subtract each row's largest score first."
    yield Case("large scores", (3000 * q, k, v), hint)


def attention_expected(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    def read(values: Array) -> Array:
        return attention.scaled_attention(q, k, values, np.ones(k.shape[:2], bool))[0]

    return read(v), read(np.stack([np.eye(k.shape[1])] * len(k)))


def backward_cases(rng: Rng, B: int, N: int, M: int, D: int) -> Iterator[Case]:
    d_o, q, k, v = (rng.normal(size=(B, n, D)) for n in (N, N, M, M))
    alpha = attention_expected(q, k, v)[1]
    hint = "With v = 0 only d_v is not 0. Each value adds up d_o over the queries, by their alpha."
    yield Case("v = 0", (d_o, q, k, 0 * v, alpha), hint)
    hint = (
        "A score changes every weight of its row, so use lesson 2's whole softmax_backward there. "
        "Both d_q and d_k are divided by √D."
    )
    yield Case("a plain batch", (d_o, q, k, v, alpha), hint)


def backward_expected(d_o: Array, q: Array, k: Array, v: Array, alpha: Array) -> tuple[Array, ...]:
    _, backward = attention.scaled_attention(q, k, v, np.ones(k.shape[:2], bool))
    return backward(d_o)


def norm_cases(rng: Rng, B: int, N: int, D: int) -> Iterator[Case]:
    x, g = rng.normal(size=(B, N, D)), rng.normal(size=D)
    hint = "The mean and the variance are over the last axis only, and both divide by D."
    hint += " The 1e-5 goes under the root."
    yield Case("g = 1", (x, np.ones(D)), hint)
    yield Case("a plain batch", (x, g), "Multiply by g last.")
    yield Case("nearly equal numbers", (1 + x / 1000, g), "The 1e-5 goes under the root.")


def norm_backward_cases(rng: Rng, B: int, N: int, D: int) -> Iterator[Case]:
    hint = (
        "d_x has three terms: the direct one, one through the mean, and one through σ. They start "
        "from d_y times g. d_g starts from d_y itself, and is a sum over every token of the batch."
    )
    for case in norm_cases(rng, B, N, D):
        yield Case(case.about, (rng.normal(size=(B, N, D)), *case.inputs), hint)


def norm_backward_expected(d_y: Array, x: Array, g: Array) -> tuple[Array, Array]:
    d_x, d_g = layers.layer_norm(x.reshape(-1, len(g)), g)[1](d_y.reshape(-1, len(g)))
    return d_x.reshape(x.shape), d_g


EXERCISES = (
    Exercise("scaled_attention", ("o", "alpha"), attention_cases, attention_expected, "block"),
    Exercise(
        "scaled_attention_backward",
        ("d_q", "d_k", "d_v"),
        backward_cases,
        backward_expected,
        "block",
    ),
    Exercise("layer_norm", ("y",), norm_cases, lambda x, g: layers.layer_norm(x, g)[0], "block"),
    Exercise(
        "layer_norm_backward", ("d_x", "d_g"), norm_backward_cases, norm_backward_expected, "block"
    ),
)
