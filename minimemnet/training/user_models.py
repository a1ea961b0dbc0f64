"""A model that a user wrote: loading it from a file, and explaining the usual slips in it."""

import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from minimemnet.backend import Array
from minimemnet.console import warn
from minimemnet.data.batches import Batch
from minimemnet.errors import UserError
from minimemnet.models.attention import Attention
from minimemnet.models.base import AnyModel, Model, Weight
from minimemnet.models.memnet import Head
from minimemnet.nn.gradients import RowGradient, Weights
from minimemnet.settings import Settings

_LIBRARIES = ("minimemnet", "numpy", "cupy", *sys.stdlib_module_names)
_ON_DEVICE = "make arrays with batch.backend.xp, or move them with batch.backend.to_device"


def names_a_file(model: Any) -> bool:
    return isinstance(model, str) and bool(re.search(r"\.py(:\w*)?$", model))


def load_model(source: str) -> tuple[str, AnyModel]:
    """Run the file of `FILE.py:NAME`. Gives that text without the folder, and the model."""
    file, _, name = source.rpartition(".py")
    path, name = Path(file + ".py"), name[1:]
    if not path.is_file():
        raise UserError(f"there is no file {path}, which --model names")
    found = vars(_run_file(path.resolve(), path.read_bytes()))
    if not isinstance(found.get(name), Model):
        models = [f"{path}:{key}" for key, value in found.items() if isinstance(value, Model)]
        remedy = " or ".join(models) or f"{path}:MODEL, after adding MODEL = MemNet(head=MyHead())"
        raise UserError(f"{source} is not a model; give --model {remedy}")
    return f"{path.name}:{name}", found[name]


@lru_cache
def _run_file(path: Path, code: bytes) -> ModuleType:
    module = sys.modules[f"user_{path.stem}"] = ModuleType(f"user_{path.stem}")
    module.__file__ = str(path)
    sys.path.append(str(path.parent))  # so that it can import the files beside it
    with located():
        exec(compile(code, path, "exec"), vars(module))
    return module


def user_parts(part: Any) -> set[str]:
    """The names of the classes and functions in a model that are not the library's."""
    maker = part if hasattr(part, "__name__") else type(part)
    own = {maker.__name__} if _is_users(getattr(maker, "__module__", None)) else set()
    is_part = isinstance(part, Model | Head | Attention)
    return own.union(*map(user_parts, vars(part).values() if is_part else ()))


def _is_users(module: str | None) -> bool:
    return module is not None and module.partition(".")[0] not in _LIBRARIES


@contextmanager
def located(hint: str = "") -> Iterator[None]:
    """Report an exception at the last line of the user's code that it passed through."""
    try:
        yield
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        steps = traceback.walk_tb(error.__traceback__)
        own = [(f.f_code, line) for f, line in steps if _is_users(f.f_globals.get("__name__"))]
        if not own or isinstance(error, MemoryError):
            raise
        code, line = next(
            step for step in own[::-1] if step[0].co_filename == own[0][0].co_filename
        )
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        where = f"{Path(code.co_filename).name}, line {line}, in {code.co_name}"
        raise UserError(f"{where}: {cause}{hint * isinstance(error, TypeError)}") from error


def weights_of(model: AnyModel, settings: Settings) -> dict[str, Weight]:
    """`model.weights`, checked."""
    example = 'a dictionary such as {"w": Weight((d,), constant(0))}'
    try:
        with located():
            weights = model.weights(settings)
        if all(isinstance(w.shape, tuple | list) and callable(w.start) for w in weights.values()):
            return weights
    except (TypeError, AttributeError):
        pass
    raise UserError(
        f"a part must be an object, as in head=MyHead(), whose `weights` gives {example}"
    )


def rehearse(model: AnyModel, weights: Weights, batch: Batch, answers: Array, strict: bool) -> None:
    """Take one step without an update, and check all that the user's parts return.

    Unless `strict`, a slip that broadcasting makes harmless is only a warning.
    """
    if not user_parts(model):
        return
    checks, declared = _Checks(batch, weights, strict), _Declared(weights)
    model = checks.wrap(model)
    with located(f". On a GPU, {_ON_DEVICE}" if batch.backend.xp is not np else ""):
        output, _ = model.forward(declared, batch)
        checks.array("the ranking", model.ranking(output, batch), batch.label_ids.shape)
        if model.learns:
            checks.gradients("backward", model.loss(declared, batch, answers)[1](), weights)


class _Declared(Weights):
    def __missing__(self, name: str) -> Array:
        raise UserError(
            f"the weight {name!r} was never declared; add it to what `weights` returns "
            f"(the model has {', '.join(self)})"
        )


@dataclass
class _Checks:
    batch: Batch
    weights: Weights
    strict: bool

    def wrap(self, part: Any) -> Any:
        """A copy of the library's `part`, in which each of the user's parts is checked."""
        if isinstance(part, Head | Attention) and _is_users(type(part).__module__):
            return _CheckedPart(part, self)
        if not (isinstance(part, Model | Head | Attention) and is_dataclass(part)):
            return part
        inner = {n: self.wrap(p) for n, p in vars(part).items() if isinstance(p, Head | Attention)}
        return replace(part, **inner) if inner else part

    def array(self, what: str, value: Any, shape: tuple[int, ...], harmless: bool = False) -> None:
        if not hasattr(value, "shape"):
            found = "None" if value is None else f"a Python {type(value).__name__}"
            problem = f"is {found}, and must be an array of shape {shape}"
        elif isinstance(value, np.ndarray) and self.batch.backend.xp is not np:
            raise UserError(f"{what} is a NumPy array on the host, not on the GPU; {_ON_DEVICE}")
        elif value.shape != shape:
            problem = f"has shape {value.shape}, and must have shape {shape}"
        else:
            return
        if self.strict or not harmless:
            raise UserError(f"{what} {problem}")
        warn(f"warning: {what} {problem}")

    def gradients(self, who: str, gradients: Any, needed: Any) -> None:
        if not isinstance(gradients, dict):
            raise UserError(f"{who} must give a dictionary of gradients, or {{}} if it has none")
        for name, gradient in gradients.items():
            if name not in self.weights:
                raise UserError(f"{who} gives a gradient for {name!r}, a weight never declared")
            shape, what = self.weights[name].shape, f"{who}: the gradient of {name!r}"
            if isinstance(gradient, RowGradient):
                shape = (len(gradient.rows), *shape[1:])
                gradient = gradient.values
            is_number = isinstance(gradient, float) or getattr(gradient, "shape", None) == ()
            self.array(what, gradient, shape, is_number and self.weights[name].size == 1)
        for name in needed.keys() - gradients.keys():
            raise UserError(f"{who} gives no gradient for the weight {name!r}; add it")


@dataclass
class _CheckedPart:
    """Stands in for a user's `Head` or `Attention`."""

    part: Any
    checks: _Checks

    def __getattr__(self, name: str) -> Any:
        return getattr(self.part, name)

    def forward(self, weights: Weights, q: Array, x: Array, batch: Batch) -> tuple[Any, ...]:
        name, is_head = type(self.part).__name__, isinstance(self.part, Head)
        shapes = (
            {"scores": batch.label_ids.shape} if is_head else {"q": q.shape, "alpha": x.shape[:2]}
        )
        result = self.part.forward(weights, q, x, batch)
        self._check(f"{name}.forward", result, shapes, "backward")
        if not callable(result[-1]):
            raise UserError(f"{name}.forward must return the function `backward`, not call it")

        def backward(*d_outputs: Array) -> Any:
            found, who = result[-1](*d_outputs), f"{name}'s backward"
            shapes = {"d_q": q.shape, "d_alpha" if is_head else "d_p": x.shape}
            self._check(who, found, shapes, "gradients")
            self.checks.gradients(who, found[-1], self.part.weights(q.shape[1]))
            return found

        return *result[:-1], backward

    def _check(self, who: str, found: Any, shapes: dict[str, tuple[int, ...]], last: str) -> None:
        if not isinstance(found, tuple | list) or len(found) != len(shapes) + 1:
            raise UserError(f"{who} must end with `return {', '.join(shapes)}, {last}`")
        for (name, shape), value in zip(shapes.items(), found, strict=False):
            is_zero = name.startswith("d_") and isinstance(value, int | float) and value == 0
            self.checks.array(f"{who}: {name}", value, shape, is_zero)
