"""Checks for anonymization."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lessons.grading.exercise import (
    Case,
    Exercise,
    Function,
    Patch,
    Rng,
    SmallTable,
    bags_of,
    own_backward,
    sizes,
)
from lessons.grading.lesson2 import label_cases
from minimemnet.backend import Array, Bags
from minimemnet.data.naming import numbered
from minimemnet.models.memnet import MemNet
from minimemnet.nn import ops
from minimemnet.nn.gradients import RowGradient, dense

NAMES = ("ant", "bat", "cat", "doe", "elk", "fox", "gnu", "hen", "jay", "koi", "owl", "ram", "yak")


def renumber_cases(rng: Rng) -> Iterator[Case]:
    drawn = sorted(map(str, rng.choice(NAMES, 7, replace=False)))
    a, b, c, d, e, f, g = (drawn[i] for i in (3, 0, 6, 2, 5, 4, 1))  # never in alphabetical order
    hint = "Number from 0, in the order of the passage. A set or a sort loses that order."
    yield Case("names that occur once", ([a, b, c, d, e], []), hint)
    passage = [a, b, a, c, b, d, *map(str, rng.choice([a, b, c, d], 3)), e]
    hint = "Repeated names keep their number, and use up no new one."
    yield Case("repeated names", (passage, []), hint)
    hint = "The query uses the passage's numbers, and has no say in them."
    yield Case("a query with the passage's names", (passage, [d, b]), hint)
    hint = "A name that only the query has takes the next free number, and keeps it."
    yield Case("names that only the query has", (passage, [f, c, g, f]), hint)


def renumber_expected(passage: list[str], query: list[str]) -> tuple[list[int], ...]:
    only_in_query = [name for name in dict.fromkeys(query) if name not in passage]
    symbols = numbered(list(dict.fromkeys(passage)), only_in_query)
    numbers = {name: int(symbol.removeprefix("@entity")) for name, symbol in symbols.items()}
    return tuple([numbers[name] for name in names] for names in (passage, query))


def plug_renumber(function: Function, model: MemNet, patch: Patch) -> MemNet:
    def naming(in_passage: Sequence[str], only_in_query: Sequence[str]) -> dict[str, str]:
        numbers = np.concatenate(function(list(in_passage), list(only_in_query)))
        names = *in_passage, *only_in_query
        return {name: f"@entity{int(n)}" for name, n in zip(names, numbers, strict=True)}

    return replace(model, naming=naming)


def bias_cases(rng: Rng) -> Iterator[Case]:
    B, K = sizes(rng, 2)
    for about, labels, hint in label_cases(rng, B, K):
        inputs = rng.normal(size=(B, K)), labels, B * K + 2
        yield Case(about, inputs, hint or "Each d_z goes to the place that its label names.")


def bias_expected(d_z: Array, labels: Array, n_labels: int) -> Array:
    b = np.zeros((n_labels, 1))
    return dense(ops.label_bias(b, bags_of(labels))[1](d_z), b)[:, 0]


def bias_backward(function: Function, b: Array, labels: Bags, d_z: Array) -> RowGradient:
    small = SmallTable(labels)
    return small.gradient(function(d_z, small.ids[:, :, 0], len(small.rows))[:, None])


EXERCISES = (
    Exercise(
        "renumber",
        ("passage_numbers", "query_numbers"),
        renumber_cases,
        renumber_expected,
        "anonymized",
        plug_renumber,
    ),
    Exercise(
        "label_bias_backward",
        ("d_b",),
        bias_cases,
        bias_expected,
        "anonymized",
        own_backward(ops, "label_bias", bias_backward),
    ),
)
