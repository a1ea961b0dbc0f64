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
    """A weight that is used twice gets the sum of its two gradients."""
    return (
        first | second | {name: _add(first[name], second[name]) for name in first if name in second}
    )


def _add(a: Array | RowGradient, b: Array | RowGradient) -> Array | RowGradient:
    if not isinstance(a, RowGradient):
        return a + dense(b, a)
    if not isinstance(b, RowGradient):
        return b + dense(a, b)
    if a.rows is b.rows:  # both uses read the same bags
        return RowGradient(a.rows, a.values + b.values)
    xp = array_module(a.values)
    rows, places = xp.unique(xp.concatenate([a.rows, b.rows]), return_inverse=True)
    values = xp.zeros((len(rows), *a.values.shape[1:]), a.values.dtype)
    xp.add.at(values, places, xp.concatenate([a.values, b.values]))
    return RowGradient(rows, values)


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
