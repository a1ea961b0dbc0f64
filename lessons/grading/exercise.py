"""What the grader knows about one exercise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend, Bags
from minimemnet.models.base import AnyModel
from minimemnet.nn.gradients import RowGradient

Function: TypeAlias = Callable[..., Any]
Rng: TypeAlias = np.random.Generator
Patch: TypeAlias = Callable[[object, str, object], object]  # a `setattr` that is undone later
Plug: TypeAlias = Callable[[Function, Any, Patch], AnyModel | None]


@dataclass(frozen=True)
class Case:
    """Arguments for the learner's function. Each case adds one difficulty to those before it."""

    about: str
    inputs: tuple[Any, ...]
    hint: str  # for one who has passed the earlier cases and fails this one


@dataclass(frozen=True)
class Exercise:
    name: str
    outputs: tuple[str, ...]
    cases: Callable[[Rng], Iterator[Case]]
    expected: Function  # the same signature as the learner's, computed by the library
    model: str  # a model that needs the function
    plug: Plug  # puts the learner's function in the library, or returns a model that holds it
    diagnose: Callable[..., str | None] | None = None  # a sharper hint, from (outputs, *inputs)


@dataclass(frozen=True)
class Lent:
    """A function of ours that the learner is handed as an argument, and so may call."""

    function: Function

    def __call__(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def sizes(rng: Rng, n: int) -> list[int]:
    """`n` different small sizes, so that no two axes can be confused unnoticed."""
    return [int(size) for size in rng.permutation(np.arange(3, 4 + n))[:n]]


def distinct_ids(rng: Rng, *shape: int) -> Array:
    """Ids from 1 up, with no repeats and no padding."""
    return 1 + rng.permutation(int(np.prod(shape))).reshape(shape)


def attention(rng: Rng, B: int, M: int) -> Array:
    return rng.dirichlet(np.full(M, 3.0), B)


def bags_of(ids: Array) -> Bags:
    return Backend().bags(ids if ids.ndim == 3 else ids[:, :, None])


def own_backward(module: ModuleType, operation: str, backward: Function) -> Plug:
    """Keep an operation's forward pass, and call `backward(learner's, *inputs, d_output)`."""

    def plug(function: Function, model: AnyModel, patch: Patch) -> None:
        forward = getattr(module, operation)

        def replaced(*inputs: Any) -> tuple[Array, Function]:
            return forward(*inputs)[0], partial(backward, function, *inputs)

        patch(module, operation, replaced)

    return plug


class SmallTable:
    """A table cut down to padding and the rows that `bags` read, which spares the learner's
    function a gradient for the whole vocabulary at every step."""

    def __init__(self, bags: Bags) -> None:
        self.read = bags.rows
        self.rows = np.append(0, np.sort(bags.rows))
        self.ids = np.searchsorted(self.rows, bags.ids)

    def gradient(self, d_table: Array) -> RowGradient:
        return RowGradient(self.read, d_table[np.searchsorted(self.rows, self.read)])
