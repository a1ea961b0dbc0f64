"""Load a model that a user wrote, and explain the usual mistakes in it."""

from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import Batch
from minimemnet.models.attention import Attention
from minimemnet.models.base import AnyModel, Model, Weight
from minimemnet.models.memnet import Head
from minimemnet.nn.gradients import RowGradient, Weights
from minimemnet.settings import Settings
from minimemnet.support.errors import UserError
from minimemnet.support.user_files import is_users, load_file, located, path_and_name

_ON_DEVICE = "make arrays with batch.backend.xp, or move them with batch.backend.to_device"


def load_model(source: str) -> tuple[str, AnyModel]:
    """Run the file of `FILE.py:NAME`. Return that text without the file's folder, and the model."""
    path, name = path_and_name(source, "--model")
    found = vars(load_file(path))
    if not isinstance(found.get(name), Model):
        models = [f"{path}:{key}" for key, value in found.items() if isinstance(value, Model)]
        remedy = " or ".join(models) or f"{path}:MODEL, after adding MODEL = MemNet(head=MyHead())"
        raise UserError(f"{source} is not a model; give --model {remedy}")
    return f"{path.name}:{name}", found[name]


def user_parts(part: Any) -> set[str]:
    """Return the names of the classes and functions in a model that are not the library's."""
    definition = part if hasattr(part, "__name__") else type(part)  # a function, or a class
    names = set()
    if is_users(getattr(definition, "__module__", None)):
        names.add(definition.__name__)
    if isinstance(part, Model | Head | Attention):
        for inner in vars(part).values():
            names |= user_parts(inner)
    return names


def weights_of(model: AnyModel, settings: Settings) -> dict[str, Weight]:
    """Return `model.weights(settings)`, or an error if that is no dictionary of `Weight`s."""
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


def trial_step(model: AnyModel, weights: Weights, batch: Batch, answers: Array) -> None:
    """Run a user's model forward and backward once, and check everything that its parts return."""
    if not user_parts(model):
        return
    checks = _Checks(batch, weights)
    declared = _Declared(weights)
    model = checks.wrap(model)
    with located(f". On a GPU, {_ON_DEVICE}" if batch.backend.is_on_gpu else ""):
        if model.has_gradient:
            _, backward = model.loss(declared, batch, answers)
            checks.gradients("backward", backward(), weights)
        output, _ = model.forward(declared, replace(batch, is_answering=True))
        checks.array("the scores", output.scores, batch.label_ids.shape)


class _Declared(Weights):
    """These weights give a clear error when a part asks for one that it did not declare."""

    def __missing__(self, name: str) -> Array:
        raise UserError(
            f"the weight {name!r} was never declared; add it to what `weights` returns "
            f"(the model has {', '.join(self)})"
        )


@dataclass
class _Checks:
    """This checks the types and shapes of what a user's parts return."""

    batch: Batch
    weights: Weights

    def wrap(self, part: Any) -> Any:
        """Return a copy of `part` in which each of the user's parts is checked as it runs."""
        if isinstance(part, Head | Attention) and is_users(type(part).__module__):
            return _CheckedPart(part, self)
        if not (isinstance(part, Model | Head | Attention) and is_dataclass(part)):
            return part
        inner = {n: self.wrap(p) for n, p in vars(part).items() if isinstance(p, Head | Attention)}
        return replace(part, **inner) if inner else part

    def array(self, what: str, value: Any, shape: tuple[int, ...]) -> None:
        if not hasattr(value, "shape"):
            found = "None" if value is None else f"a Python {type(value).__name__}"
            raise UserError(f"{what} is {found}, and must be an array of shape {shape}")
        if self.batch.backend.is_on_gpu and isinstance(value, np.ndarray):
            raise UserError(f"{what} is a NumPy array on the host, not on the GPU; {_ON_DEVICE}")
        if value.shape != shape:
            raise UserError(f"{what} has shape {value.shape}, and must have shape {shape}")

    def rows(self, what: str, rows: Any, n_rows: int) -> None:
        """Check the `rows` of a `RowGradient` for a table of `n_rows` rows."""
        self.array(f"{what}: `rows`", rows, (len(rows),))
        rows = self.batch.backend.to_host(rows)
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= n_rows)).any():
            raise UserError(f"{what} must name its rows by whole numbers from 0 to {n_rows - 1}")
        if len(np.unique(rows)) < len(rows):
            raise UserError(f"{what} names a row twice; add up the gradients of each row first")

    def gradients(self, who: str, gradients: Any, needed: Any) -> None:
        if not isinstance(gradients, dict):
            raise UserError(f"{who} must give a dictionary of gradients, or {{}} if it has none")
        for name, gradient in gradients.items():
            if name not in self.weights:
                raise UserError(f"{who} gives a gradient for {name!r}, a weight never declared")
            shape, what = self.weights[name].shape, f"{who}: the gradient of {name!r}"
            if isinstance(gradient, RowGradient):
                self.rows(what, gradient.rows, shape[0])
                shape = (len(gradient.rows), *shape[1:])
                gradient = gradient.values
            self.array(what, gradient, shape)
        for name in needed.keys() - gradients.keys():
            raise UserError(f"{who} gives no gradient for the weight {name!r}; add it")


@dataclass
class _CheckedPart:
    """This takes the place of a user's `Head` or `Attention`, and checks what that returns."""

    part: Any
    checks: _Checks

    def __getattr__(self, name: str) -> Any:
        return getattr(self.part, name)

    def forward(self, weights: Weights, q: Array, x: Array, batch: Batch) -> tuple[Any, ...]:
        """Run the part. `x` is alpha for a head, and p for an attention."""
        name = type(self.part).__name__
        if isinstance(self.part, Head):
            shapes = {"scores": batch.label_ids.shape}
            gradient_shapes = {"d_q": q.shape, "d_alpha": x.shape}
        else:
            shapes = {"q": q.shape, "alpha": x.shape[:2]}
            gradient_shapes = {"d_q": q.shape, "d_p": x.shape}
        result = self.part.forward(weights, q, x, batch)
        self._check(f"{name}.forward", result, shapes, "backward")
        if not callable(result[-1]):
            raise UserError(f"{name}.forward must return the function `backward`, not call it")

        def backward(*d_outputs: Array) -> Any:
            who = f"{name}'s backward"
            found = result[-1](*d_outputs)
            self._check(who, found, gradient_shapes, "gradients")
            self.checks.gradients(who, found[-1], self.part.weights(q.shape[1]))
            return found

        return *result[:-1], backward

    def _check(self, who: str, found: Any, shapes: dict[str, tuple[int, ...]], last: str) -> None:
        if not isinstance(found, tuple | list) or len(found) != len(shapes) + 1:
            raise UserError(f"{who} must end with `return {', '.join(shapes)}, {last}`")
        for (name, shape), value in zip(shapes.items(), found, strict=False):
            self.checks.array(f"{who}: {name}", value, shape)
