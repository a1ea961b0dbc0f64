"""Compare a hand-derived gradient with central differences, at every coordinate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.nn.gradients import dense
from minimemnet.nn.ops import PLAIN

TOLERANCE = 1e-5  # on the relative error
STEPS = (1e-5, 1e-7)  # the finer one is tried where the function bends too sharply for the first


@dataclass(frozen=True)
class Comparison:
    """A comparison records the worst coordinate of one argument's gradient."""

    argument: str
    index: tuple[int, ...]
    by_hand: float
    numeric: float
    error: float

    @property
    def ok(self) -> bool:
        return self.error <= TOLERANCE

    def __str__(self) -> str:
        return (
            f"{self.argument}{list(self.index)}: by hand {self.by_hand:.6g}, "
            f"by finite differences {self.numeric:.6g}, relative error {self.error:.1e}"
        )


def check_gradients(
    operation: Callable[..., tuple[Any, Callable[..., Any]]],
    inputs: dict[str, Array],
    rng: np.random.Generator,
    backend: Backend = PLAIN,
) -> list[Comparison]:
    """Check `operation(**inputs)`, which returns a result and its `backward`, in float64.

    `backward` gives one gradient, a tuple in the order of `inputs`, or a dictionary by name.
    The inputs are on the host, and the operation gets them on the backend's device.
    """
    inputs = {name: np.array(value, np.float64) for name, value in inputs.items()}
    on_device = {name: backend.to_device(x) for name, x in inputs.items()}
    result, backward = operation(**on_device)
    result = backend.to_host(result)
    # L = Σ upstream ⊙ result. A plain sum would not do: a softmax sums to 1 whatever its input.
    upstream = rng.standard_normal(np.shape(result))
    gradients = backward(backend.to_device(upstream.copy()))
    if not isinstance(gradients, dict):
        several = gradients if isinstance(gradients, tuple) else (gradients,)
        gradients = dict(zip(inputs, several, strict=True))
    # A difference of two losses carries their rounding error. Below this size a gradient is noise.
    rounding = 16 * np.finfo(np.float64).eps * np.abs(upstream * result).sum()
    smallest = max(float(rounding) / STEPS[0] / TOLERANCE, 1e-300)

    def loss_with(name: str, index: tuple[int, ...], step: float) -> float:
        moved = inputs[name].copy()
        moved[index] += step
        result, _ = operation(**on_device | {name: backend.to_device(moved)})
        return float((upstream * backend.to_host(result)).sum())

    def compare(name: str, index: tuple[int, ...], by_hand: float) -> Comparison:
        tried = []
        for h in STEPS:
            numeric = (loss_with(name, index, h) - loss_with(name, index, -h)) / (2 * h)
            error = abs(by_hand - numeric) / max(abs(by_hand), abs(numeric), smallest)
            tried.append(Comparison(name, index, by_hand, numeric, np.nan_to_num(error, nan=2.0)))
            if tried[-1].ok:
                break
        return min(tried, key=lambda comparison: comparison.error)

    worst = []
    for name, x in inputs.items():
        gradient = backend.to_host(dense(gradients[name], on_device[name]))
        if gradient.shape != x.shape:
            raise ValueError(f"the gradient of {name} has shape {gradient.shape}, not {x.shape}")
        everywhere = (compare(name, index, float(gradient[index])) for index in np.ndindex(x.shape))
        worst.append(max(everywhere, key=lambda comparison: comparison.error))
    return worst
