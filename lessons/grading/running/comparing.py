"""Compare what a learner's function returned with what it should return."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lessons.grading.running.exercise import Fault
from minimemnet.backend import Array

TOLERANCE = 1e-5  # relative


def by_name(names: Sequence[str], returned: Any) -> dict[str, Any]:
    """Return a function's results in a dictionary, under the names of its outputs."""
    if returned is None:
        raise Fault("it returned None.", f"End with `return {', '.join(names)}`.", "return")
    if len(names) == 1:
        return {names[0]: returned}
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        message = f"it did not return {len(names)} values."
        raise Fault(message, f"Return {', '.join(names)}.", "return")
    return dict(zip(names, returned, strict=True))


def compare(yours: dict[str, Any], right: dict[str, Any]) -> None:
    """Raise a `Fault` at the first difference. Every shape is checked before any value."""
    pairs = [pair for name in right for pair in _parts(name, yours[name], right[name])]
    for name, found, wanted in pairs:
        if isinstance(wanted, np.ndarray):
            _compare_numbers(name, found, wanted)
        elif found != wanted:
            raise Fault(f"{name} is {found!r:.300}, and should be {wanted!r:.300}.", kind="text")


def unchanged(before: Any, after: Any) -> bool:
    if isinstance(before, dict):
        return list(before) == list(after) and all(unchanged(before[k], after[k]) for k in before)
    if isinstance(before, list | tuple):
        return len(before) == len(after) and all(map(unchanged, before, after))
    return callable(before) or isinstance(before, np.random.Generator) or _equal(before, after)


def _equal(before: Any, after: Any) -> bool:
    return np.shape(before) == np.shape(after) and bool(np.all(before == after))


def _parts(name: str, yours: Any, right: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yield the pairs of arrays or texts to compare. A dictionary gives one for each right key."""
    if isinstance(right, dict):
        keys = ", ".join(map(repr, right))
        if not isinstance(yours, dict) or right.keys() - yours.keys():
            has = f"has the keys {list(yours)}" if isinstance(yours, dict) else "is no dictionary"
            raise Fault(f"{name} {has}.", f"Return a dictionary with the keys {keys}.", "keys")
        for key in right:
            _check_kind(f"{name}[{key!r}]", yours[key], right[key])
            yield from _parts(f"{name}[{key!r}]", yours[key], right[key])
    elif _is_text(right):
        yield name, _as_lists(yours), right
    else:
        yield name, _as_array(name, yours, np.shape(right)), np.asarray(right, float)


def _check_kind(name: str, yours: Any, right: Any) -> None:
    """Check the type of ids and masks, which are used as indices and so cannot be floats."""
    if isinstance(right, np.ndarray) and right.dtype.kind in "ib":
        kinds, wanted = ("b", "bool") if right.dtype.kind == "b" else ("iu", "int")
        if not isinstance(yours, np.ndarray) or yours.dtype.kind not in kinds:
            found = getattr(yours, "dtype", type(yours).__name__)
            hint = f"Return a NumPy array with dtype={wanted}. np.zeros gives floats unless told."
            raise Fault(f"{name} is of type {found}.", hint, f"type of {name}")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_is_text, value)))


def _as_lists(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return [_as_lists(part) for part in value] if isinstance(value, list | tuple) else value


def _as_array(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    if value is None:
        raise Fault(f"{name} is None.", f"Compute {name}, and return it in that place.", "return")
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError):
        hint = f"Return {name} alone in its place, as numbers of shape {shape}."
        message = f"{name} is a {type(value).__name__}, not an array of numbers."
        raise Fault(message, hint, f"type of {name}") from None
    if array.shape != shape:
        rule = "a gradient has the shape of what it is the gradient of"
        hint = (
            f"A wrong shape: {rule if name.startswith('d_') else 'the docstring has the right one'}"
            ". Check the order of what you return, and print the shape after each step."
        )
        message = f"{name} has shape {array.shape}, and should have {shape}."
        raise Fault(message, hint, f"shape of {name}")
    return array


def is_close(yours: Array, right: Array) -> Array:
    """Return, for each number, whether it is right to within the tolerance."""
    return np.isclose(yours, right, TOLERANCE, 0.1 * TOLERANCE * abs(right).max(initial=0))


def _compare_numbers(name: str, yours: Array, right: Array) -> None:
    close = is_close(yours, right)
    if close.all():
        return
    index = tuple(int(i) for i in np.argwhere(~close)[0])
    where = f"{name}{list(index)}" if index else name
    count = f" ({(~close).sum()} of {close.size} numbers differ)" if index else ""
    message = f"{where} is {yours[index]:.7g}, and should be {right[index]:.7g}{count}."
    raise Fault(message, constant_factor(yours, right), f"value of {name}")


def constant_factor(yours: Array, right: Array) -> str:
    """Return a hint if every number is the same multiple of the right one, or else ""."""
    if np.count_nonzero(right) < 2 or not yours.any() or not np.isfinite(yours).all():
        return ""
    factor = (yours * right).sum() / (right * right).sum()
    if abs(factor - 1) > 0.01 and np.allclose(yours, factor * right, atol=0):
        return f"Every number is {factor:.4g} times what it should be."
    return ""
