"""Represent, add and clip gradients. A table's gradient holds only the rows that were read."""

from dataclasses import dataclass
from typing import TypeAlias

from minimemnet.backend import Array, array_module


@dataclass(frozen=True)
class RowGradient:
    """A table's gradient is `values` (U, d) in the distinct `rows` (U,), and zero elsewhere."""

    rows: Array
    values: Array


Weights: TypeAlias = dict[str, Array]
Gradients: TypeAlias = dict[str, Array | RowGradient]


def dense(gradient: Array | RowGradient, weight: Array) -> Array:
    """Return the gradient in the full shape of its weight, with zeros in the unread rows."""
    if not isinstance(gradient, RowGradient):
        return gradient
    full: Array = array_module(weight).zeros_like(weight)
    full[gradient.rows] = gradient.values
    return full


def add_gradients(first: Gradients, second: Gradients) -> Gradients:
    """Merge two dictionaries of gradients. A weight that is in both gets the sum."""
    sums = {name: _add(first[name], second[name]) for name in first if name in second}
    return first | second | sums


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
    """Scale the gradients down, so that their joint norm is at most `max_norm`."""
    arrays = [g.values if isinstance(g, RowGradient) else g for g in gradients.values()]
    xp = array_module(arrays[0])
    norm = xp.sqrt(sum((array * array).sum() for array in arrays))
    factor = max_norm / xp.maximum(norm, max_norm)  # min(1, c / ‖g‖), with no wait for a GPU
    return {
        name: RowGradient(g.rows, g.values * factor) if isinstance(g, RowGradient) else g * factor
        for name, g in gradients.items()
    }
