"""Mark lesson 10's functions: the hop, and position encoding."""

from collections.abc import Iterator

import numpy as np

from lessons.grading.running.exercise import Case, Exercise, Rng
from minimemnet.backend import Array
from minimemnet.nn import layers, ops
from minimemnet.rivals.sentence_reader.memn2n import stacked_table


def _inputs(rng: Rng, B: int, M: int, d: int) -> tuple[Array, ...]:
    """Draw u, m and c, and return them with a mask that has no padding and one that has some."""
    u, m, c = (rng.normal(size=size) for size in ((B, d), (B, M, d), (B, M, d)))
    full = np.ones((B, M), bool)
    return u, m, c, full, full & (np.arange(M) < max(1, M - 1))


def hop_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    u, m, c, full, padded = _inputs(rng, B, M, d)
    hint = "With u = 0 every slot has the same weight, and the hop reads the mean of c."
    yield Case("u = 0", (0 * u, m, c, full), hint)
    hint = "Score the slots by m, read them from c, and add what was read to u."
    yield Case("a plain batch", (u, m, c, full), hint)
    yield Case("padding", (u, m, c, padded), "Padding gets no attention, and the rest sums to 1.")
    hint = "A dot product has no limit, so exp overflows. Subtract each row's largest score first."
    yield Case("large scores", (1000 * u, m, c, padded), hint)


def hop_expected(u: Array, m: Array, c: Array, mask: Array) -> tuple[Array, Array]:
    alpha = ops.softmax(layers.dot(u, m)[0], mask)[0]
    return u + ops.weighted_sum(alpha, c)[0], alpha


def backward_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    u, m, c, full, padded = _inputs(rng, B, M, d)
    d_next, alpha = rng.normal(size=(B, d)), hop_expected(u, m, c, full)[1]
    hint = "With c = 0, u passes straight through the sum. Each d_c is d_next times its alpha."
    yield Case("c = 0", (d_next, u, m, 0 * c, alpha), hint)
    hint = "Go back through the softmax to d_s. Since s = u · m, d_m uses u, and d_u gains from m."
    yield Case("a plain batch", (d_next, u, m, c, alpha), hint)
    hint = "A slot with no attention gets no gradient. Do not divide by alpha."
    yield Case("padding", (d_next, u, m, c, hop_expected(u, m, c, padded)[1]), hint)


def backward_expected(
    d_next: Array, u: Array, m: Array, c: Array, alpha: Array
) -> tuple[Array, ...]:
    s, dot_backward = layers.dot(u, m)
    d_alpha, d_c = ops.weighted_sum(alpha, c)[1](d_next)
    d_u, d_m = dot_backward(ops.softmax(s, alpha > 0)[1](d_alpha))
    return d_next + d_u, d_m, d_c


def position_cases(rng: Rng, J: int, d: int) -> Iterator[Case]:
    hint = "A lone word stands in the middle, at x = 0, so all its weights are 1."
    yield Case("one word", (rng.normal(size=(1, d)),), hint)
    hint = "The weights form a (J, d) matrix, from the outer product of the places and the columns."
    yield Case("a sentence", (rng.normal(size=(J, d)),), hint)


def position_expected(vectors: Array) -> Array:
    J = len(vectors)
    table = stacked_table(vectors, vectors[:0], np.arange(J))[0]
    vector: Array = np.append(np.ones(J), (np.arange(J) + 0.5) / J - 0.5) @ table
    return vector


EXERCISES = (
    Exercise("memory_hop", ("u_next", "alpha"), hop_cases, hop_expected, "three hops"),
    Exercise(
        "memory_hop_backward",
        ("d_u", "d_m", "d_c"),
        backward_cases,
        backward_expected,
        "three hops",
    ),
    Exercise(
        "position_encoding", ("vector",), position_cases, position_expected, "position pointer"
    ),
)
