"""Describe an exercise to the grader: its cases, its right answer and its hints."""

import inspect
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from minimemnet.backend import Array

Function: TypeAlias = Callable[..., Any]
Rng: TypeAlias = np.random.Generator
T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    """Holds arguments for the learner's function. Each case adds one difficulty to the last."""

    about: str
    inputs: tuple[Any, ...]
    hint: str  # for one who has passed the earlier cases and fails this one


@dataclass(frozen=True)
class Exercise:
    name: str
    outputs: tuple[str, ...]
    cases: Callable[..., Iterator[Case]]  # from a generator of random numbers and some sizes
    expected: Function  # the same signature as the learner's, computed by the course's own code
    model: str = ""  # the model in which `lessons.train` uses the function
    diagnose: Callable[..., str | None] | None = None  # a sharper hint, from (outputs, *inputs)
    # For a function whose result is not just what it returns. `drive(run, function, *inputs)` gives
    # the outputs, and calls the learner's code only as `run(function, arguments)`.
    drive: Function | None = None
    verify: Callable[[Function, Rng], None] | None = None  # a last test, which raises `Fault`
    # If each output earns a share of the mark, these exercises judge one output each.
    shares: tuple["Exercise", ...] = ()
    only: str | None = None  # the one output that such a share judges
    reduces_whole_arrays: bool = False  # true if a sum or maximum over all axes can be right

    @property
    def size_names(self) -> list[str]:
        """Return the names of the sizes that `cases` takes, such as B and M."""
        return list(inspect.signature(self.cases).parameters)[1:]

    def draw(self, rng: Rng) -> list[list[Case]]:
        """Draw every case three times.

        The sizes all differ, and change places from one time to the next, so that no two axes can
        be confused unnoticed.
        """
        n = len(self.size_names)
        sizes = rng.permutation(np.arange(3, 4 + n))[:n]
        return [list(self.cases(rng, *np.roll(sizes, turn).tolist())) for turn in range(3)]


class Fault(Exception):
    """Says what is wrong with an answer, with a hint if there is a better one than the case's.

    `kind` tells one fault from another, whatever the numbers: "value of d_q", "IndexError".
    """

    def __init__(self, message: str, hint: str = "", kind: str = "") -> None:
        self.message, self.hint, self.kind = message, hint, kind


@dataclass(frozen=True, repr=False)
class Lent:
    """Wraps a function of ours that the learner is given as an argument, and so may call."""

    function: Function

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        watch = sys.getprofile()
        sys.setprofile(None)  # the grader is watching for calls of our code, and this one is fair
        try:
            result = self.function(*inputs, **named)
            if isinstance(result, tuple):  # it may hold a backward function, which is lent too
                return tuple(Lent(part) if callable(part) else part for part in result)
            return result
        finally:
            sys.setprofile(watch)

    def __repr__(self) -> str:
        return "<a function>"


def distinct_ids(rng: Rng, *shape: int) -> Array:
    """Draw ids from 1 upwards, with no repeats and no padding."""
    return 1 + rng.permutation(int(np.prod(shape))).reshape(shape)


def attention(rng: Rng, B: int, M: int) -> Array:
    return rng.dirichlet(np.full(M, 3.0), B)


def large_and_small(rng: Rng, B: int, K: int) -> Array:
    """Draw scores (B, K) that lie thousands apart, within each row and between the rows."""
    low = rng.permuted(np.tile(np.arange(K) % 2, (B, 1)), axis=1)
    rows = 1000 * (np.arange(B)[:, None] - 1)
    return np.asarray(rng.normal(size=(B, K)) - 3000 * low + rows)


def for_a_second(tries: Iterable[T]) -> Iterator[T]:
    """Yield as many of `tries` as fit in a second, so that seeking a hint cannot cost the mark."""
    end = time.process_time() + 1
    for each in tries:
        if time.process_time() > end:
            return
        yield each
