"""Compute the right loss and gradients with `memnet.py`, on weights that are keyed by text."""

from dataclasses import dataclass

import numpy as np

from lessons import memnet
from lessons.grading.empty_file.scratch_questions import Record, Tables, questions_for
from lessons.memnet import PAD, Array, Batch, Vocabulary, Weights


@dataclass(frozen=True)
class Reference:
    """Holds the right results for a batch, and the steps between them for its first question."""

    loss: float
    gradients: Tables
    bags: list[list[str]]  # the real words of the query's window, and then of every other window
    forward: dict[str, Array]
    backward: dict[str, Array]
    has_tie: bool  # whether two windows of some question compete for the most attention


def reference(model: str, records: list[Record], weights: Tables) -> Reference:
    """Run the course's network forward and backward on the records, as one batch."""
    batch, answer = as_batch(model, records, weights)
    w = as_arrays(weights)

    head = memnet.MODELS[model].head
    z, alpha, backward = memnet.network(w, batch, head)
    d_z = memnet.softmax_loss_backward(z, batch["mask"], answer)
    gradients = as_tables(backward(d_z), weights)

    # `network` keeps its steps to itself, so they are taken again here, to be shown.
    q = memnet.mean_of_bags(w["E"], batch["query"])[:, 0]
    p = memnet.mean_of_bags(w["E"], batch["windows"])
    forward = {"q": q, "p": p, "s": memnet.cosine(q, p), "alpha": alpha}
    if model != "pointer":
        forward["o"] = memnet.weighted_sum(
            alpha, memnet.mean_of_bags(w["E_prime"], batch["windows"])
        )
    forward["z"] = z
    d_q_from_head, d_alpha, _ = head(w, batch, q, alpha)[1](d_z)
    d_s = memnet.softmax_backward(d_alpha, alpha)
    d_q, d_p = memnet.cosine_backward(d_s, q, p)
    back = {"d_z": d_z, "d_alpha": d_alpha, "d_s": d_s, "d_q": d_q + d_q_from_head, "d_p": d_p}

    tokens = [PAD, *weights["E"]]
    bags = [[tokens[i] for i in ids if i] for ids in (batch["query"][0, 0], *batch["windows"][0])]
    near_the_best = alpha > alpha.max(axis=1, keepdims=True) - 1e-4
    return Reference(
        loss=memnet.softmax_loss(z, batch["mask"], answer),
        gradients=gradients,
        bags=bags,
        forward={name: step[0] for name, step in forward.items()},
        backward={name: step[0] for name, step in back.items()},
        has_tie=bool((near_the_best.sum(axis=1) > 1).any()),
    )


def as_batch(model: str, records: list[Record], weights: Tables) -> tuple[Batch, Array]:
    """Return the records as one batch, and their targets. Ids follow the order of the weights."""
    words = _ids(weights["E"])
    labels = _ids(weights.get("b", {}))
    questions = questions_for(model, records)
    batch = memnet.make_batch([memnet.encode(question, words, labels) for question in questions])
    return batch, np.array([question["target"] for question in questions])


def as_arrays(weights: Tables) -> Weights:
    """Return the weights in the form that `memnet.py` takes."""
    labels = _ids(weights.get("b", {}))
    return {name: _as_array(table, labels) for name, table in weights.items()}


def _ids(table: dict[str, object]) -> Vocabulary:
    return {key: i for i, key in enumerate([PAD, *table])}


def _as_array(table: dict[str, object], labels: Vocabulary) -> Array:
    """Stack a table's rows in their order, under a row of zeros for padding."""
    rows = [
        [row.get(label, 0.0) for label in labels] if isinstance(row, dict) else row
        for row in table.values()
    ]
    stacked = np.array(rows, float)
    return np.concatenate([np.zeros_like(stacked[:1]), stacked])


def as_tables(arrays: Weights, weights: Tables) -> Tables:
    """Key the arrays by text, in the same way as the weights."""
    labels = _ids(weights.get("b", {}))
    tables = {name: dict(zip(weights[name], arrays[name][1:], strict=True)) for name in weights}
    for label, row in tables.get("W_phi", {}).items():
        tables["W_phi"][label] = {best: row[labels[best]] for best in weights["W_phi"]}
    return tables
