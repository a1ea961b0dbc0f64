"""Train a model with `memnet.py`, and keep its weights in tables that are keyed by text.

The page holds these tables. A token that a table lacks gets a fixed row, made from its spelling.
"""

from collections import Counter
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from lessons import memnet
from lessons.memnet import MODELS, Array, Model, Question, Vocabulary, Weights

EPOCHS = 4
SCALE = 1  # the paper's, with which the models are trained
NAMES_KEPT = 400  # the most frequent; the others would be most of the page
DECIMALS = 4

# For example, tables["E"]["rain"] is a vector, and tables["W_phi"][label][best label] a number.
Tables: TypeAlias = dict[str, dict[str, Any]]


def model_at(name: str, scale: float) -> Model:
    return partial(memnet.network, head=MODELS[name].head, scale=scale)


def train_tables(name: str, train: list[Question], dev: list[Question]) -> Tables:
    """Return the weights of the best epoch, for the tokens that training has read."""
    data = {"train": train, "dev": dev}
    examples, words, labels = memnet.encode_for(name, data)
    w = memnet.weights_for(name, len(words), len(labels), memnet.DIM, np.random.default_rng(0))
    model, point = model_at(name, SCALE), MODELS[name].point
    w = memnet.train_keeping_best(model, w, data, examples, EPOCHS, 0, point, lambda *_: None)

    _, known, _ = memnet.encode_for(name, {"train": train})
    counts = Counter(name for question in train for name in memnet.mentions(question["passage"]))
    rare = {name for name, _ in counts.most_common()[NAMES_KEPT:]}
    kept = known.keys() - rare - {memnet.PAD}
    tables = {}
    for key, weight in w.items():
        ids = words if key in ("E", "E_prime") else labels
        rows = weight.astype(float).round(DECIMALS).tolist()
        tables[key] = {token: rows[i] for token, i in ids.items() if token in kept}
    for label, row in tables.get("W_phi", {}).items():
        tables["W_phi"][label] = {best: row[labels[best]] for best in tables["W_phi"]}
    return tables


@cache
def fixed_row(text: str, size: int, std: float) -> list[float]:
    """Return numbers that look random, and depend only on `text`. `network.js` has the same."""
    state = 2166136261
    for character in text:  # the FNV-1a hash
        state = (state ^ ord(character)) * 16777619 % 2**32
    row = []
    for _ in range(size):  # a linear congruential generator
        state = (state * 1664525 + 1013904223) % 2**32
        row.append((state / 2**32 - 0.5) * 12**0.5 * std)
    return row


def as_weights(tables: Tables, words: Vocabulary, labels: Vocabulary) -> Weights:
    """Return the tables as `memnet.py`'s arrays, with a row for each of these words and labels."""

    def rows(key: str, tokens: Vocabulary, size: int, std: float) -> Array:
        return np.array([tables[key].get(t) or fixed_row(key + t, size, std) for t in tokens])

    w = {"E": rows("E", words, memnet.DIM, memnet.EMBEDDING_STD)}
    if "W" in tables:
        w["E_prime"] = rows("E_prime", words, memnet.DIM, memnet.EMBEDDING_STD)
        w["W"] = rows("W", labels, 4 * memnet.DIM, memnet.OUTPUT_STD)
        w["b"] = np.array([tables["b"].get(label, 0.0) for label in labels])
    if "W_phi" in tables:
        W_phi = [tables["W_phi"].get(label, {}) for label in labels]
        w["W_phi"] = np.array([[row.get(best, 0.0) for best in labels] for row in W_phi])
    return w


def is_right(name: str, tables: Tables, questions: list[Question], scale: float = SCALE) -> Array:
    """Say for each question whether the model answers it rightly, as the page would. → (N,)"""
    examples, words, labels = memnet.encode_for(name, {"test": questions})
    w = as_weights(tables, words, labels)
    picks = memnet.predict(model_at(name, scale), w, examples["test"], MODELS[name].point)
    return np.equal(list(picks), [question["target"] for question in questions])
