"""Mark lesson 1's functions: the operations, the gradient checker and Adam."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lessons import memnet
from lessons.grading.running.exercise import (
    Case,
    Exercise,
    Function,
    Lent,
    Rng,
    distinct_ids,
    large_and_small,
)
from minimemnet.backend import Array

SHIFT = "exp overflows or vanishes. First subtract each row's own largest score."


def softmax_cases(plain: str, rng: Rng, B: int, M: int) -> Iterator[Case]:
    s, real = rng.normal(size=(B, M)), np.ones((B, M), bool)
    yield Case("a plain batch", (s, real), plain)
    mask = rng.permuted(np.arange(M) < rng.integers(1 + (M > 2), M, (B, 1)), axis=1)
    hint = "Padding: a masked score takes no part in the softmax. Set it to -np.inf."
    yield Case("padding", (s, mask), hint)
    yield Case("huge scores", (s + 1000 * np.arange(B)[:, None], real), SHIFT)
    yield Case("scores far apart", (large_and_small(rng, B, M), real), SHIFT)
    hint = "Padding may hold any score. Set it to -np.inf before you take the row's largest."
    yield Case("a huge score on padding", (s + 2000 * ~mask, mask), hint)


def loss_cases(plain: str, rng: Rng, B: int, K: int) -> Iterator[Case]:
    for case in softmax_cases(plain, rng, B, K):
        z, mask = case.inputs
        likely = mask & (z > np.where(mask, z, -np.inf).max(axis=1, keepdims=True) - 100)
        answer = np.array([rng.choice(np.flatnonzero(row)) for row in likely])
        yield Case(case.about, (z, mask, answer), case.hint)
    z = large_and_small(rng, B, K)
    hint = (
        "The answer's probability rounds to 0. Work with log y = z - log Σ exp z, after the shift."
    )
    yield Case("an answer that scores far too low", (z, z < np.inf, z.argmin(axis=1)), hint)


def windows_of_ids(rng: Rng, B: int, M: int, T: int) -> Iterator[tuple[str, Array, str]]:
    """Yield each case's description, its ids (B, M, T), and its hint if it has its own."""
    yield "words that occur once", distinct_ids(rng, B, M, T), ""
    ids = rng.integers(1, 3, (B, M, T))
    hint = "Repeated tokens count each time. `d_table[ids] += g` counts them once; np.add.at works."
    yield "repeated tokens", ids, hint
    padded = ids * (np.arange(T) != rng.integers(T, size=(B, M, 1)))
    hint = "Padding: divide by the number of real words, not by T, and leave row 0 out of it."
    yield "padding", padded, hint
    lengths = 1 + rng.permutation(B * M).reshape(B, M, 1) % T
    hint = "Padding: each window has its own number of real words, and is divided by that."
    yield "windows of different lengths", ids * (np.arange(T) < lengths), hint
    hint = "A window with no words gives zeros. Do not divide by zero."
    yield "a window of padding", padded * (np.arange(M) > 0)[:, None], hint


def mean_cases(rng: Rng, B: int, M: int, T: int, d: int) -> Iterator[Case]:
    table = rng.normal(size=(B * M * T + 2, d))
    for about, ids, hint in windows_of_ids(rng, B, M, T):
        yield Case(about, (table, ids), hint or "table[ids] is (B, M, T, d). Average over T.")


def bag_cases(rng: Rng, B: int, M: int, T: int, d: int) -> Iterator[Case]:
    plain = "Each word of a window gets the window's gradient, divided by the number of its words."
    for about, ids, hint in windows_of_ids(rng, B, M, T):
        yield Case(about, (rng.normal(size=(B, M, d)), ids, B * M * T + 2), hint or plain)


def forward_cosine_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    plain, *others = cosine_cases(rng, B, M, d)
    yield Case(plain.about, plain.inputs[1:], "Each question's q meets its own M windows.")
    yield from (Case(case.about, case.inputs[1:], case.hint) for case in others)
    q, p = plain.inputs[1:]
    yield Case("very short vectors", (1e-4 * q, 1e-4 * p), "Add 1e-8 to x·x, under the root.")


def cosine_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    d_s, q, p = rng.normal(size=(B, M)), 2 * rng.normal(size=(B, d)), 2 * rng.normal(size=(B, M, d))
    hint = "Each gradient has two terms, times d_s. d_q is a sum over the windows, and d_p is not."
    yield Case("a plain batch", (d_s, q, p), hint)
    hint = "Padding is a zero vector. Take the norm as np.sqrt((x * x).sum(...) + 1e-8)."
    yield Case("a zero vector", (d_s, q, p * (np.arange(M) > 0)[:, None]), hint)
    hint = "A query can be all padding too. Its norm needs the same 1e-8, under the root."
    yield Case("a query that is a zero vector", (d_s, q * (np.arange(B) > 0)[:, None], p), hint)


def missing_norm_term(outputs: list[Array], d_s: Array, q: Array, p: Array) -> str | None:
    """Return a hint if the learner's gradient is not at a right angle to its vector."""
    for name, d_x, x in zip("qp", outputs, (q, p), strict=True):
        if abs((d_x * x).sum(axis=-1)).max() > 1e-4:
            return (
                f"A norm term is missing or wrong. Stretching {name} changes no cosine, so "
                f"d_{name}·{name} must be 0, and yours is not. Subtract d_s s {name} / ‖{name}‖²."
            )
    return None


def checker_cases(rng: Rng, V: int, d: int) -> Iterator[Case]:
    x, about = rng.normal(size=(V, d)), "the loss Σ x⁴"
    right, last = 4 * x**3, np.arange(V * d).reshape(V, d) == V * d - 1
    hint = (
        "Each numeric gradient is (above - below) / (2 * h), with both pairs of brackets. Nudge "
        "x[i] in place, and put it back before you go to the next."
    )
    yield Case(f"{about} and its right gradient", (x, right, 1e-5), hint)
    hint = "Divide the largest |d_x - numeric| by the largest size of any number in either."
    yield Case(f"{about} and a gradient that is too large", (x, 2 * right, 1e-5), hint)
    yield Case(f"{about} and a gradient that is too small", (x, right / 2, 1e-5), hint)
    yield Case(f"{about} and one wrong number", (x, right - 50 * last, 1e-5), hint)
    below = -abs(x.ravel())
    yield Case(f"{about} and a flat list of negative numbers", (below, below**3, 1e-5), hint)
    hint = "Use the h that you are given, to both sides: (L(x + h) - L(x - h)) / 2h. Restore x."
    yield Case(f"{about} and a large h", (x, right, 0.5), hint)
    hint = "Both gradients can be zero. Divide by at least 1e-12."
    yield Case(f"{about} at x = 0", (0 * x, 0 * x, 1e-30), hint)
    yield Case(f"{about} at x = 0, and a tiny wrong gradient", (0 * x, 0 * x + 1e-11, 1e-30), hint)


def drive_checker(run: Function, function: Function, x: Array, d_x: Array, h: float) -> Any:
    """Call the gradient checker on the loss Σ x⁴, and return its error and x afterwards."""
    x = x.copy()  # the function may nudge x, if it puts it back
    error = run(function, (Lent(lambda: float((x**4).sum())), x, d_x, h))
    if error is None:
        return None
    is_only_rounding = isinstance(error, float) and 0 <= error < 1e-7
    return (0.0 if is_only_rounding else error), x


def adam_cases(rng: Rng, V: int, d: int) -> Iterator[Case]:
    g, w, m, root_v = rng.normal(size=(4, V, d))
    g += np.sign(g)  # well away from 0, so that only the last case depends on ε
    v, lr = root_v**2, rng.uniform(0.05, 0.2)
    hint = "Update m and v first, then move w against m̂ / (√v̂ + ε). Return w, m, v in that order."
    yield Case("a late step", (g, w, m, v, 100_000, lr), hint)
    hint = "Bias correction: step with m / (1 - β₁ᵗ) and v / (1 - β₂ᵗ), but return m and v without."
    yield Case("the first step", (g, w, 0 * m, 0 * v, 1, lr), hint)
    yield Case("an early step", (g, w, m, v, int(rng.integers(2, 9)), lr), hint)
    hint = "ε is added after the root is taken: m̂ / (√v̂ + ε)."
    yield Case("a tiny gradient", (1e-8 * g, w, 0 * m, 0 * v, 1, lr), hint)


ROWS = "Divide each row of exp(s) by its own sum."
MEAN_LOSS = "The loss is -log of the softmax at the answer, averaged over the B questions."
LOSS_GRADIENT = "d_z is the softmax of each row, less 1 at the answer, divided by B."
EXERCISES = (
    Exercise("mean_of_bags", ("means",), mean_cases, memnet.mean_of_bags, "pointer"),
    Exercise(
        "mean_of_bags_backward", ("d_table",), bag_cases, memnet.mean_of_bags_backward, "pointer"
    ),
    Exercise("cosine", ("s",), forward_cosine_cases, memnet.cosine, "pointer"),
    Exercise(
        "cosine_backward",
        ("d_q", "d_p"),
        cosine_cases,
        memnet.cosine_backward,
        "pointer",
        diagnose=missing_norm_term,
    ),
    Exercise("softmax", ("y",), partial(softmax_cases, ROWS), memnet.softmax, "pointer"),
    Exercise(
        "softmax_loss", ("loss",), partial(loss_cases, MEAN_LOSS), memnet.softmax_loss, "pointer"
    ),
    Exercise(
        "softmax_loss_backward",
        ("d_z",),
        partial(loss_cases, LOSS_GRADIENT),
        memnet.softmax_loss_backward,
        "pointer",
    ),
    Exercise(
        "gradient_error",
        ("error", "x"),
        checker_cases,
        memnet.gradient_error,
        "pointer",
        drive=drive_checker,
        reduces_whole_arrays=True,
    ),
    Exercise("adam_step", ("w", "m", "v"), adam_cases, memnet.adam_step, "pointer"),
)
