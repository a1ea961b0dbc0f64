"""Update weights by Adam (Kingma and Ba 2014): all their rows, or only those that a batch read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from minimemnet.backend import Array, Backend, array_module
from minimemnet.backend.textbook_adam import follows_textbook
from minimemnet.nn.gradients import Gradients, RowGradient, Weights, clip_gradients, dense
from minimemnet.support.console import warn

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def adam_update(g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> None:
    """Take step `t` (from 1) for the gradient `g`. The weight `w` and m and v change in place."""
    m *= BETA1
    m += (1 - BETA1) * g  # m = β₁ m + (1 - β₁) g
    v *= BETA2
    v += (1 - BETA2) * (g * g)  # v = β₂ v + (1 - β₂) g²
    # Both moments start at 0, a bias that m̂ = m / (1 - β₁ᵗ) and v̂ = v / (1 - β₂ᵗ) undo.
    # Applying the two corrections to the constants spares two passes over the arrays.
    m_bias, root_v_bias = 1 - BETA1**t, math.sqrt(1 - BETA2**t)
    change = m / (array_module(v).sqrt(v) + EPSILON * root_v_bias)
    change *= lr * root_v_bias / m_bias
    w -= change  # w = w - lr m̂ / (√v̂ + ε)


@dataclass
class Step:
    """This is Adam's update number `t`. A backend applies it to a weight, or to some rows."""

    t: int
    lr: float
    beta1: float = field(default=BETA1, init=False)
    beta2: float = field(default=BETA2, init=False)
    epsilon: float = field(default=EPSILON, init=False)

    def __call__(self, g: Array, w: Array, m: Array, v: Array) -> None:
        adam_update(g, w, m, v, self.t, self.lr)


class Adam:
    """Adam trains `weights` in place, and ignores the gradients of any others.

    The textbook rule moves every row at every step, because a row's momentum outlives its
    gradient. The lazy rule leaves a row, and its moments, alone until a batch reads it again.
    """

    def __init__(
        self,
        backend: Backend,
        weights: Weights,
        lr: float,
        lazy: bool = True,
        clip: float | None = None,
        weight_decay: float = 0.0,
        rates: Mapping[str, float] | None = None,
    ) -> None:
        self.backend = backend
        self.weights = weights
        self.lr = lr
        self.lazy = lazy
        self.clip = clip  # the largest norm of all gradients together
        self.weight_decay = weight_decay
        self.rates = rates or {}  # a factor on the learning rate, for some weights
        self.m = {name: backend.xp.zeros(w.shape, w.dtype) for name, w in weights.items()}
        self.v = {name: backend.xp.zeros(w.shape, w.dtype) for name, w in weights.items()}
        self.t = 0  # the steps so far, which is one count for all rows
        # A backend may have compiled its own copy of the rule, which an edit would not reach.
        if not all(follows_textbook(Step(t, lr)) for t in (1, 100, 10**6)):
            warn("adam_update was edited, so it runs as written, in place of the backend's own")
            self.backend = Backend()

    def step(self, gradients: Gradients) -> None:
        """Update every weight once."""
        gradients = {name: gradients[name] for name in self.weights}
        if self.clip is not None:
            gradients = clip_gradients(gradients, self.clip)

        self.t += 1
        for name, w in self.weights.items():
            step = Step(self.t, self.lr * self.rates.get(name, 1))
            g, m, v = gradients[name], self.m[name], self.v[name]
            if self.lazy and isinstance(g, RowGradient):
                # This calls `step`, and so `adam_update`, on those rows of w, m and v.
                self.backend.update_rows(step, g.rows, g.values, w, m, v)
            else:
                self.backend.update(step, dense(g, w), w, m, v)
                # Tiny values of m are set to zero, because subnormal floats are slow.
                if self.t % 100 == 0:
                    m *= abs(m) > 1e-30
            if self.weight_decay:
                w *= 1 - self.lr * self.weight_decay
