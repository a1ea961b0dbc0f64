"""Find the smallest input on which a wrong answer fails, so that it can be worked by hand."""

import contextlib
import copy
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from lessons.grading.running.attempts import Raised, argument_names, expected, fault_of, outputs
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, for_a_second

LARGEST_SIZE = 4
MOST_CHARACTERS = 800  # a longer example would help nobody


class RoundNumbers(np.random.Generator):
    """Draws numbers with one decimal, and none of them 0."""

    def normal(self, *args: Any, **named: Any) -> Any:
        rounded = np.round(super().normal(*args, **named), 1)
        return np.where(rounded == 0, 0.1, rounded)

    def uniform(self, *args: Any, **named: Any) -> Any:
        return np.round(super().uniform(*args, **named), 1)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        n = len(alpha)
        return (1 + self.multinomial(10 - n, np.full(n, 1 / n), size)) / 10


def smallest_failure(exercise: Exercise, function: Function, about: str, fault: Fault) -> str:
    """Describe the smallest case that is `about` the same thing and fails in the same way."""
    for case in for_a_second(_from_the_smallest(exercise, about)):
        found = fault_of(exercise, function, case)
        if found and found.kind == fault.kind:
            lines = _describe(exercise, function, case, found)
            return lines if len(lines) <= MOST_CHARACTERS else ""
    return ""


def _from_the_smallest(exercise: Exercise, about: str) -> Iterator[Case]:
    rng = RoundNumbers(np.random.PCG64(0))
    every = itertools.product(range(1, LARGEST_SIZE + 1), repeat=len(exercise.size_names))
    for sizes in sorted(every, key=math.prod):
        for _ in range(3):
            with contextlib.suppress(ValueError, IndexError):  # the case needs larger sizes
                cases = exercise.cases(rng, *sizes)
                yield from itertools.islice((case for case in cases if case.about == about), 1)


def _describe(exercise: Exercise, function: Function, case: Case, fault: Fault) -> str:
    named = zip(argument_names(exercise, function), case.inputs, strict=False)
    lines = [f"{name} = {as_code(value)}" for name, value in named]
    if not isinstance(fault, Raised):
        with contextlib.suppress(Fault):
            yours = outputs(exercise, function, copy.deepcopy(case.inputs))
            for name, right in expected(exercise, case).items():
                lines += _differences(name, yours[name], right)
    return "\n".join(lines)


def _differences(name: str, yours: Any, right: Any) -> Iterator[str]:
    if isinstance(right, dict) and isinstance(yours, dict) and right.keys() <= yours.keys():
        for key in right:
            yield from _differences(f"{name}[{key!r}]", yours[key], right[key])
    elif as_code(yours) != as_code(right):
        yield f"# your {name}:  {as_code(yours):.600}"
        yield f"# right {name}: {as_code(right):.600}"


def as_code(value: Any) -> str:
    """Return a value on one line, as one would type it."""
    if isinstance(value, np.ndarray):
        return f"np.array({as_code(value.tolist())})"
    if isinstance(value, np.generic):
        return as_code(value.item())
    if isinstance(value, np.random.Generator):
        return "np.random.default_rng(...)"
    if isinstance(value, list):
        return f"[{', '.join(map(as_code, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {as_code(part)}" for key, part in value.items()) + "}"
    return repr(float(f"{value:.6g}") + 0.0 if isinstance(value, float) else value)
