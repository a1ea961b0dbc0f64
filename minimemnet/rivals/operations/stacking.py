"""Put operations one after another. The backward pass goes through the same list in reverse."""

from collections.abc import Callable
from typing import Any, TypeAlias

from minimemnet.backend import Array
from minimemnet.nn.gradients import Gradients, Weights

LayerBackward: TypeAlias = Callable[[Array], tuple[Array, Gradients]]
Layer: TypeAlias = Callable[[Weights, Array], tuple[Array, LayerBackward]]


def layer(operation: Callable[..., Any], *names: str, **fixed: Any) -> Layer:
    """Make a layer of `operation(x, *weights, **fixed)`, for the weights of these names."""

    def forward(weights: Weights, x: Array) -> tuple[Array, LayerBackward]:
        y, operation_backward = operation(x, *(weights[name] for name in names), **fixed)

        def backward(d_y: Array) -> tuple[Array, Gradients]:
            d_x, *d_weights = operation_backward(d_y) if names else [operation_backward(d_y)]
            return d_x, dict(zip(names, d_weights, strict=True))

        return y, backward

    return forward


def chain(*layers: Layer) -> Layer:
    """Make a layer that runs these in turn. No two of them may share a weight."""

    def forward(weights: Weights, x: Array) -> tuple[Array, LayerBackward]:
        backwards = []
        for one in layers:
            x, one_backward = one(weights, x)
            backwards.append(one_backward)

        def backward(d_x: Array) -> tuple[Array, Gradients]:
            gradients: Gradients = {}
            for one_backward in reversed(backwards):
                d_x, own = one_backward(d_x)
                gradients |= own
            return d_x, gradients

        return x, backward

    return forward


def residual(*layers: Layer) -> Layer:
    """Make the layer y = x + f(x), where f is the chain of `layers`."""

    def forward(weights: Weights, x: Array) -> tuple[Array, LayerBackward]:
        f, f_backward = chain(*layers)(weights, x)

        def backward(d_y: Array) -> tuple[Array, Gradients]:
            d_x, gradients = f_backward(d_y)
            return d_y + d_x, gradients  # x is used twice

        return x + f, backward

    return forward
