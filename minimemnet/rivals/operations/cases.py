"""Provide the tiny, awkward inputs on which the gradients of these operations are checked."""

from functools import partial

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.nn.cases import Case
from minimemnet.rivals.operations import attention, sparse
from minimemnet.rivals.operations.packing import Packing, convolve


def rival_cases(backend: Backend, rng: np.random.Generator) -> dict[str, Case]:
    """Return each operation by name, with the inputs whose gradients it gives."""

    def random(*shape: int) -> Array:
        return rng.standard_normal(shape)

    texts = Packing(backend, np.array([2, 4, 1]))  # 7 tokens in 3 texts
    mask = backend.to_device(np.array([[True, True, True], [True, False, False]]))
    # Two entries share a place, one row is in two slots, and some slots have no entry.
    entries = np.array([0, 0, 1, 3]), np.array([2, 2, 2, 9]), random(4)
    X = sparse.Sparse((2, 3, 5), *map(backend.to_device, entries))
    q, p, s, x = random(2, 3, 2), random(2, 4, 2), random(2, 3, 4), random(7, 2)
    return {
        "match_slots": (
            partial(sparse.match_slots, X=X),
            {"table": random(5, 4), "u": random(2, 4)},
        ),
        "read_slots": (
            partial(sparse.read_slots, X=X),
            {"table": random(5, 4), "alpha": random(2, 3)},
        ),
        "all_pairs": (attention.all_pairs, {"q": q, "p": p}),
        "trilinear": (attention.trilinear, {"q": q, "p": p, "w": random(3, 2)}),
        "read_columns": (partial(attention.read_columns, mask=mask), {"s": s, "values": q}),
        "column_max": (partial(attention.column_max, mask=mask), {"s": s}),
        "join_readings": (attention.join_readings, {name: random(3, 2) for name in "pab"}),
        "gate": (
            partial(attention.gate, passages=texts, queries=texts),
            {"passage": x, "query": random(7, 2)},
        ),
        "scaled_attention": (
            partial(attention.scaled_attention, mask=mask),
            {name: random(2, 3, 2) for name in "qkv"},
        ),
        "self_attention": (
            partial(attention.self_attention, texts=texts),
            {"x": x, "W": random(2, 6)},
        ),
        "convolve": (partial(convolve, texts=texts), {"x": x, "w": random(5, 2)}),
    }
