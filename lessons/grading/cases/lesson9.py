"""Mark lesson 9's functions: the gates of `sharp-pointer`, and the learned score."""

from collections.abc import Iterator
from typing import Any

from lessons.grading.running.exercise import Case, Exercise, Rng
from minimemnet.backend import Array
from minimemnet.nn import layers
from minimemnet.nn.gradients import dense
from minimemnet.rivals.window_readers import memnet_plus


def gate_cases(rng: Rng, B: int, M: int, T: int, d: int) -> Iterator[Case]:
    d_p, x, g = (rng.normal(size=size) for size in ((B, M, d), (B, M, T, d), (T, d)))
    hint = "Each factor gets d_p times the other. A gate adds up its share from every window."
    yield Case("a plain batch", (d_p, x, g), hint)


def linear_cases(rng: Rng, B: int, M: int, F: int, H: int) -> Iterator[Case]:
    d_y, x, W = rng.normal(size=(B, M, H)), rng.normal(size=(B, M, F)), rng.normal(size=(F, H))
    hint = "d_x is d_y times W transposed. d_W adds up an outer product from every window."
    yield Case("a plain batch", (d_y, x, W), hint)


def score_cases(rng: Rng, B: int, M: int, F: int, H: int) -> Iterator[Case]:
    d_s, x, u, W, b, v = (rng.normal(size=size) for size in ((B, M), (B, M, F), F, (F, H), H, H))
    hint = "The hidden units get d_s times v. Each weight's gradient is a sum over all windows."
    yield Case("u = 0 and every unit on", (d_s, x, 0 * u, W, b + 50, v), hint)
    hint = "A unit that is off passes no gradient back, and gives v none."
    yield Case("units that are off", (d_s, x, 0 * u, W, b, v), hint)
    hint = "x is used twice: by u, and by the hidden layer."
    yield Case("both paths in use", (d_s, x, u, W, b, v), hint)


def scores_expected(d_s: Array, x: Array, u: Array, W: Array, b: Array, v: Array) -> Any:
    weights = {"u": u[:, None], "W": W, "b": b, "v": v[:, None]}
    d_x, gradients = memnet_plus.window_scores(weights, x)[1](d_s)
    d = {name: dense(gradients[name], weight) for name, weight in weights.items()}
    return d_x, d["u"][:, 0], d["W"], d["b"], d["v"][:, 0]


EXERCISES = (
    Exercise(
        "gated_sum_backward",
        ("d_x", "d_g"),
        gate_cases,
        lambda d_p, x, g: layers.gated_sum(x, g)[1](d_p),
        "sharp-pointer",
    ),
    Exercise(
        "linear_backward",
        ("d_x", "d_W"),
        linear_cases,
        lambda d_y, x, W: layers.linear(x, W)[1](d_y),
        "feature pointer",
    ),
    Exercise(
        "window_scores_backward",
        ("d_x", "d_u", "d_W", "d_b", "d_v"),
        score_cases,
        scores_expected,
        "feature pointer",
    ),
)
