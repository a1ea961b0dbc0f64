"""The gradients of a model's weights. A table's gradient holds only the rows that were read."""

from dataclasses import dataclass
from typing import TypeAlias

from minimemnet.backend import Array, array_module


@dataclass(frozen=True)
class RowGradient:
    """The gradient of a table: `values` (U, d) in the distinct `rows` (U,), and zero elsewhere."""

    rows: Array
    values: Array


Weights: TypeAlias = dict[str, Array]
Gradients: TypeAlias = dict[str, Array | RowGradient]


def dense(gradient: Array | RowGradient, weight: Array) -> Array:
    """The gradient in the shape of its weight, zeros and all."""
    if not isinstance(gradient, RowGradient):
        return gradient
    full: Array = array_module(weight).zeros_like(weight)
    full[gradient.rows] = gradient.values
    return full


def add_gradients(first: Gradients, second: Gradients) -> Gradients:
    """A weight that is used twice gets the sum. Both uses of a table must read the same bags."""
    total = first | second
    for name in first.keys() & second.keys():
        a, b = first[name], second[name]
        if isinstance(a, RowGradient) and isinstance(b, RowGradient) and a.rows is b.rows:
            total[name] = RowGradient(a.rows, a.values + b.values)
        elif isinstance(a, RowGradient) or isinstance(b, RowGradient):
            raise ValueError(f"the two gradients of {name} are for different rows")
        else:
            total[name] = a + b
    return total


def clip_gradients(gradients: Gradients, max_norm: float) -> Gradients:
    """g ← g · min(1, c / ‖g‖), with one norm over all gradients. It stays on the device."""
    arrays = [g.values if isinstance(g, RowGradient) else g for g in gradients.values()]
    xp = array_module(arrays[0])
    norm = xp.sqrt(sum((array * array).sum() for array in arrays))
    factor = max_norm / xp.maximum(norm, max_norm)
    return {
        name: RowGradient(g.rows, g.values * factor) if isinstance(g, RowGradient) else g * factor
        for name, g in gradients.items()
    }
