"""Provide the tiny, awkward inputs on which each operation's gradient is checked."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.nn import layers, ops, selection

Case: TypeAlias = tuple[Callable[..., Any], dict[str, Array]]  # an operation and its inputs


def operation_cases(backend: Backend, rng: np.random.Generator) -> dict[str, Case]:
    """Return each operation by name, with the inputs whose gradients it gives."""

    def random(*shape: int) -> Array:
        return rng.standard_normal(shape)

    # These have a repeated word, a window of nothing but padding, and a question with one window.
    ids = np.array([[[1, 2, 2], [0, 3, 1], [0, 0, 0]], [[4, 2, 0], [0, 0, 0], [0, 0, 0]]])
    bags = backend.bags(ids)
    mask = backend.to_device(np.array([[True, True, True], [True, False, False]]))
    # One label is in both questions, and one question has a single candidate.
    labels = backend.bags(np.array([[1, 3, 2], [3, 0, 0]])[:, :, None])
    owner = backend.to_device(np.array([[1, 0, 1], [0, 0, 0]]))
    q, p = random(3, 4), random(3, 2, 4)
    q[1] = p[0, 1] = 0  # zero vectors
    return {
        "mean_of_bags": (partial(ops.mean_of_bags, bags=bags), {"table": random(6, 4)}),
        "cosine": (partial(ops.cosine, backend=backend), {"q": q, "p": p}),
        "softmax": (partial(ops.softmax, mask=mask), {"s": random(2, 3)}),
        "weighted_sum": (ops.weighted_sum, {"alpha": random(2, 3), "values": random(2, 3, 4)}),
        "read_memory": (
            partial(ops.read_memory, bags=bags),
            {"table": random(6, 4), "alpha": random(2, 3)},
        ),
        "interactions": (ops.interactions, {"o": random(2, 3), "q": random(2, 3)}),
        "label_scores": (
            partial(ops.label_scores, labels=labels),
            {"table": random(5, 4), "h": random(2, 4)},
        ),
        "label_bias": (partial(ops.label_bias, labels=labels), {"table": random(5, 1)}),
        "softmax_loss": (
            partial(ops.softmax_loss, mask=mask, answer=backend.to_device(np.array([2, 0]))),
            {"z": random(2, 3)},
        ),
        "sum_by_owner": (
            partial(selection.sum_by_owner, owner=owner, n=3, backend=backend),
            {"alpha": random(2, 3)},
        ),
        "log_sum_by_owner": (
            partial(selection.log_sum_by_owner, owner=owner[:1], n=2, backend=backend),
            {"alpha": np.exp(random(1, 3))},
        ),
        "with_owners_mean": (
            partial(selection.with_owners_mean, owner=owner, mask=mask),
            {"h": random(2, 3, 2)},
        ),
        "unit": (layers.unit, {"x": random(2, 3, 4)}),
        "linear": (layers.linear, {"x": p, "W": random(4, 2)}),
        "add_bias": (layers.add_bias, {"x": p, "b": random(4)}),
        "tanh": (layers.tanh, {"z": random(2, 3)}),
        "layer_norm": (layers.layer_norm, {"x": random(2, 4), "g": random(4)}),
        "relu": (layers.relu, {"z": random(2, 3)}),
        "dropout": (partial(layers.dropout, mask=2.0 * mask), {"x": random(2, 3)}),
        "scale": (layers.scale, {"x": random(2, 3), "g": random(1)}),
        "gated_sum": (layers.gated_sum, {"x": random(2, 3, 2, 4), "g": random(2, 4)}),
        "dot": (layers.dot, {"q": q, "p": p}),
        "bilinear": (layers.bilinear, {"q": q, "A": random(4, 4), "p": p}),
        "summed_output": (layers.summed_output, {"o": random(2, 3), "q": random(2, 3)}),
        "log": (selection.log, {"x": np.exp(random(2, 3))}),
        "hard_attention": (selection.hard_attention, {"alpha": random(2, 3)}),
        "soft_attention": (selection.soft_attention, {"alpha": random(2, 3)}),
        "additive": (layers.additive, {"keys": p, "u": random(3, 4), "v": random(4)}),
        "log_max_by_owner": (
            partial(selection.log_max_by_owner, owner=owner[:1], n=2),
            {"alpha": np.exp(random(1, 3))},
        ),
    }
