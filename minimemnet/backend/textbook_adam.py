"""State the rule of Adam that compiled backends follow, so that others can be compared with it."""

from dataclasses import dataclass

import numpy as np

from minimemnet.backend.plain import AdamStep, Array, array_module

# A gradient, a weight and two moments. Their sizes vary so widely that any clipping would show.
_SIZES = np.logspace(-12, 6, 10) * np.resize([1, -1], 10)
_PROBE = np.stack([_SIZES, _SIZES[::-1], 0.5 * _SIZES, 2 * _SIZES**2])


@dataclass
class TextbookStep:
    """This is a step of Adam as Kingma and Ba (2014) write it."""

    t: int
    lr: float
    beta1: float
    beta2: float
    epsilon: float

    def __call__(self, g: Array, w: Array, m: Array, v: Array) -> None:
        m[...] = self.beta1 * m + (1 - self.beta1) * g
        v[...] = self.beta2 * v + (1 - self.beta2) * g * g
        m_hat = m / (1 - self.beta1**self.t)
        v_hat = v / (1 - self.beta2**self.t)
        w -= self.lr * m_hat / (array_module(v).sqrt(v_hat) + self.epsilon)


def follows_textbook(step: AdamStep) -> bool:
    """Return whether `step` follows the textbook on a few numbers."""
    found, expected = _PROBE.copy(), _PROBE.copy()
    step(*found)
    TextbookStep(step.t, step.lr, step.beta1, step.beta2, step.epsilon)(*expected)
    return bool((abs(found - expected) <= 1e-11 * abs(expected)).all())
