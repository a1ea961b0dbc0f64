"""Mark lesson 8's functions: the GRU, and backpropagation through time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lessons.grading.running.exercise import Case, Exercise, Function, Lent, Rng
from minimemnet.backend import Array
from minimemnet.rivals.operations import gru


def random_weights(rng: Rng, D: int, H: int) -> tuple[Array, ...]:
    return tuple(rng.normal(0, 0.5, shape) for shape in ((3, D, H), (3, H, H), (3, H)))


def step(x: Array, h: Array, W: Array, U: Array, b: Array) -> tuple[Array, Function]:
    """Take the library's GRU step, with a bias of the exercise's shape, (3, H)."""
    h_new, library_backward = gru.gru_step(x, h, W, U, b[:, None])

    def backward(d_h_new: Array) -> tuple[Array, ...]:
        *others, d_b = library_backward(d_h_new)
        return *others, d_b[:, 0]

    return h_new, backward


def step_cases(rng: Rng, B: int, D: int, H: int) -> Iterator[Case]:
    x, h, (W, U, b) = rng.normal(size=(B, D)), rng.normal(size=(B, H)), random_weights(rng, D, H)
    hint = "The gates use σ, and c uses tanh. A z near 1 keeps the old state."
    yield Case("U = 0", (x, h, W, 0 * U, b), hint)
    hint = "The gate r is applied after the product: r ⊙ (h U[2]), not (r ⊙ h) U[2]."
    yield Case("a plain batch", (x, h, W, U, b), hint)


def backward_cases(rng: Rng, B: int, D: int, H: int) -> Iterator[Case]:
    *_, plain = step_cases(rng, B, D, H)
    x, h, W, U, b = plain.inputs
    d_h_new = rng.normal(size=h.shape)
    hint = (
        "tanh' is 1 - c², and σ' is σ (1 - σ). h also reaches h_new directly, through z ⊙ h. What "
        "goes back through h U[2], to both h and U[2], has the factor r."
    )
    yield Case("U = 0", (d_h_new, x, h, W, 0 * U, b), hint)
    hint = "δ_r is δ_c ⊙ (h U[2]) ⊙ r (1 - r), and h gets a gradient through all three of U."
    yield Case("a plain batch", (d_h_new, x, h, W, U, b), hint)


class Unrolled:
    """Holds a GRU that has read x (T, B, D). The learner's function calls it as `step_backward`."""

    def __init__(self, x: Array, W: Array, U: Array, b: Array) -> None:
        self.inputs, self.backwards = (x, W, U, b), []
        h = np.zeros((x.shape[1], U.shape[-1]), x.dtype)
        for x_t in x:
            h, backward = step(x_t, h, W, U, b)
            self.backwards.append(backward)

    def __call__(self, t: int, d_h_new: Array) -> Any:
        return self.backwards[t](d_h_new)


def time_cases(rng: Rng, T: int, B: int, D: int, H: int) -> Iterator[Case]:
    x, d_states = rng.normal(size=(T, B, D)), rng.normal(size=(T, B, H))
    weights = random_weights(rng, D, H)
    hint = "With one step, return what `step_backward` gives, with an axis of time on d_x."
    yield Case("one step", (d_states[:1], Lent(Unrolled(x[:1], *weights))), hint)
    hint = (
        "Go from the last step to the first. A state is used twice, so add the next step's d_h to "
        "d_states[t]. The weights are used at every step, so add up their gradients."
    )
    yield Case("several steps", (d_states, Lent(Unrolled(x, *weights))), hint)


def time_expected(d_states: Array, step_backward: Any) -> tuple[Array, ...]:
    x, W, U, b = step_backward.function.inputs
    T, B, _ = x.shape
    steps = [slice(t * B, (t + 1) * B) for t in range(T)]
    _, backward = gru.through_time(x.reshape(T * B, -1), W, U, b[:, None], steps)
    d_x, d_W, d_U, d_b = backward(d_states.reshape(T * B, -1))
    return d_x.reshape(x.shape), d_W, d_U, d_b[:, 0]


EXERCISES = (
    Exercise(
        "gru_step",
        ("h_new",),
        step_cases,
        lambda *inputs: step(*inputs)[0],
        "GRU pointer",
    ),
    Exercise(
        "gru_step_backward",
        ("d_x", "d_h", "d_W", "d_U", "d_b"),
        backward_cases,
        lambda d_h_new, *inputs: step(*inputs)[1](d_h_new),
        "GRU pointer",
    ),
    Exercise(
        "through_time_backward",
        ("d_x", "d_W", "d_U", "d_b"),
        time_cases,
        time_expected,
        "GRU pointer",
    ),
)
