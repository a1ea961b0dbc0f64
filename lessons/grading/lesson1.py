"""Checks for the softmax loss, bags of embeddings, the cosine and Adam."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lessons.grading.exercise import (
    Case,
    Exercise,
    Function,
    Patch,
    Rng,
    SmallTable,
    bags_of,
    distinct_ids,
    own_backward,
    sizes,
)
from minimemnet.backend import Array, Bags
from minimemnet.nn import adam, ops
from minimemnet.nn.gradients import RowGradient, dense


def loss_cases(rng: Rng) -> Iterator[Case]:
    B, K = sizes(rng, 2)
    z, real, answer = rng.normal(size=(B, K)), np.ones((B, K), bool), rng.permutation(B) % (K - 1)
    hint = "d_z is the softmax of each row, less 1 at the answer, divided by B."
    yield Case("a plain batch", (z, real, answer), hint)
    mask = np.arange(K) <= answer[:, None]
    hint = "Padding: a masked candidate takes no part in the softmax. Set its score to -np.inf."
    yield Case("padding", (z, mask, answer), hint)
    hint = "exp overflows or vanishes. First subtract each row's own largest score."
    yield Case("huge scores", (z + 1000 * np.arange(B)[:, None], real, answer), hint)


def bag_cases(rng: Rng) -> Iterator[Case]:
    B, M, T, d = sizes(rng, 4)
    d_means, ids, V = rng.normal(size=(B, M, d)), distinct_ids(rng, B, M, T), B * M * T + 3
    hint = "Each word of a window gets the window's gradient, divided by the number of its words."
    yield Case("words that occur once", (d_means, ids, V), hint)
    ids = rng.integers(1, 3, ids.shape)
    hint = "Repeated tokens: `d_table[ids] += g` counts a repeat once. Use np.add.at, or a loop."
    yield Case("repeated tokens", (d_means, ids, V), hint)
    padded = ids * (np.arange(T) != rng.integers(T, size=(B, M, 1)))
    hint = "Padding: divide by the number of real words, not by T, and leave row 0 at zero."
    yield Case("padding", (d_means, padded, V), hint)
    hint = "A window with no words gives no gradient. Do not divide by zero."
    yield Case("a window of padding", (d_means, padded * (np.arange(M) > 0)[:, None], V), hint)


def bags_expected(d_means: Array, ids: Array, n_words: int) -> Array:
    table = np.zeros((n_words, d_means.shape[2]))
    return dense(ops.mean_of_bags(table, bags_of(ids))[1](d_means), table)


def bags_backward(function: Function, table: Array, bags: Bags, d_means: Array) -> RowGradient:
    small = SmallTable(bags)
    return small.gradient(function(d_means, small.ids, len(small.rows)))


def cosine_cases(rng: Rng) -> Iterator[Case]:
    B, M, d = sizes(rng, 3)
    d_s, q, p = rng.normal(size=(B, M)), 2 * rng.normal(size=(B, d)), 2 * rng.normal(size=(B, M, d))
    hint = "Each gradient has two terms, times d_s. d_q is a sum over the windows, and d_p is not."
    yield Case("a plain batch", (d_s, q, p), hint)
    hint = "Padding is a zero vector. Take the norm as np.sqrt((x * x).sum(...) + 1e-8)."
    yield Case("a zero vector", (d_s, q, p * (np.arange(M) > 0)[:, None]), hint)


def missing_norm_term(outputs: list[Array], d_s: Array, q: Array, p: Array) -> str | None:
    for name, d_x, x in zip("qp", outputs, (q, p), strict=True):
        if abs((d_x * x).sum(axis=-1)).max() > 1e-4:
            return (
                f"A norm term is missing or wrong. Stretching {name} changes no cosine, so "
                f"d_{name}·{name} must be 0, and yours is not. Subtract d_s s {name} / ‖{name}‖²."
            )
    return None


def adam_cases(rng: Rng) -> Iterator[Case]:
    g, w, m, root_v = rng.normal(size=(4, *sizes(rng, 2)))
    g += np.sign(g)  # well away from 0, so that only the last case depends on ε
    v, lr = root_v**2, rng.uniform(0.05, 0.2)
    hint = "Update m and v first, then move w against m̂ / (√v̂ + ε). Return w, m, v in that order."
    yield Case("a late step", (g, w, m, v, 100_000, lr), hint)
    hint = "Bias correction: step with m / (1 - β₁ᵗ) and v / (1 - β₂ᵗ), but return m and v without."
    yield Case("the first step", (g, w, 0 * m, 0 * v, 1, lr), hint)
    yield Case("an early step", (g, w, m, v, int(rng.integers(2, 9)), lr), hint)
    hint = "ε is added after the root is taken: m̂ / (√v̂ + ε)."
    yield Case("a tiny gradient", (1e-8 * g, w, 0 * m, 0 * v, 1, lr), hint)


def adam_expected(g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> tuple[Array, ...]:
    adam.adam_update(g, w, m, v, t, lr)
    return w, m, v


def plug_adam(function: Function, model: Any, patch: Patch) -> None:
    def update(g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> None:
        w[...], m[...], v[...] = function(g, w, m, v, t, lr)

    patch(adam, "adam_update", update)


EXERCISES = (
    Exercise(
        "softmax_loss_backward",
        ("d_z",),
        loss_cases,
        lambda z, mask, answer: ops.softmax_loss(z, mask, answer)[1](),
        "pointer",
        own_backward(ops, "softmax_loss", lambda f, z, mask, a, d_loss: d_loss * f(z, mask, a)),
    ),
    Exercise(
        "mean_of_bags_backward",
        ("d_table",),
        bag_cases,
        bags_expected,
        "pointer",
        own_backward(ops, "mean_of_bags", bags_backward),
    ),
    Exercise(
        "cosine_backward",
        ("d_q", "d_p"),
        cosine_cases,
        lambda d_s, q, p: ops.cosine(q, p)[1](d_s),
        "pointer",
        own_backward(ops, "cosine", lambda f, q, p, d_s: f(d_s, q, p)),
        missing_norm_term,
    ),
    Exercise("adam_step", ("w", "m", "v"), adam_cases, adam_expected, "pointer", plug_adam),
)
