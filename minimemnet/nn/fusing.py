"""On `cupy-fused`, an operation marked `@fusable` runs as its twin in `fused.py`.

On any other backend the mark does nothing, so you can read past it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Operation = TypeVar("Operation", bound=Callable[..., Any])

_twins: ContextVar[Mapping[str, Callable[..., Any]] | None] = ContextVar("twins", default=None)


def fusable(plain: Operation) -> Operation:
    @wraps(plain)
    def operation(*arguments: Any, **named: Any) -> Any:
        twins = _twins.get()
        if twins and not named:
            result = twins[plain.__name__](*arguments)
            if result is not NotImplemented:  # which a twin returns for inputs that it cannot take
                return result
        return plain(*arguments, **named)

    return cast(Operation, operation)


@contextmanager
def using(twins: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
    token = _twins.set(twins)
    try:
        yield
    finally:
        _twins.reset(token)
