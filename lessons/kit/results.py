"""Score a model's answers to the held-out questions, and test whether two scores differ."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minimemnet import Run
from minimemnet.backend import Array
from minimemnet.reports.bootstrap import Bootstrap, interval
from minimemnet.training.inference import Prediction
from minimemnet.training.metrics import Scores, is_right
from minimemnet.training.run import score_predictions


@dataclass(frozen=True, repr=False)
class Result:
    """Holds a trained model's predictions for the N held-out questions."""

    name: str
    run: Run
    readings: list[Prediction]

    @cached_property
    def scores(self) -> Scores:
        return score_predictions(self.readings, [self.run])

    @cached_property
    def right(self) -> Array:
        """Say for each question whether the prediction is an exact match. → (N,)"""
        return np.array([is_right(r.question, r.answer) for r in self.readings], bool)

    @cached_property
    def seen(self) -> Array:
        """Say for each question whether its answer was also an answer in training. → (N,)"""
        return np.array([r.question.target in self.run.origin.answers for r in self.readings])

    @cached_property
    def looked_right(self) -> Array:
        """Say for each question whether the best window holds the answer. → (N,)"""
        found = [(r.question, r.owners[r.attention.argmax()]) for r in self.readings]
        return np.array([k >= 0 and list(q.passage.entities())[k] == q.target for q, k in found])

    def among(self, group: str) -> Array:
        """Say for each question whether it is in the group "all", "seen" or "unseen". → (N,)"""
        return {"all": np.ones_like(self.seen), "seen": self.seen, "unseen": ~self.seen}[group]

    def history(self, key: str) -> list[float]:
        """Return each epoch's number ("epoch"), "loss" or "dev_em"."""
        return [epoch[key] for epoch in self.run.metrics["history"]]


@dataclass(frozen=True)
class Gap:
    """Holds a difference between two scores and its 95% interval, in points, rounded as printed."""

    points: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        return (self.low > 0) - (self.high < 0)

    def __str__(self) -> str:
        return f"{self.points:+.1f} points ({self.low:+.1f} to {self.high:+.1f})"


def gap(first: Array, second: Array, passages: Iterable[Hashable]) -> Gap:
    """Return the lead of `first` over `second`, which say for the same questions who was right."""
    numbers: dict[Hashable, int] = {}
    bootstrap = Bootstrap(np.array([numbers.setdefault(p, len(numbers)) for p in passages]))
    lead = interval(bootstrap.mean(100.0 * first - 100.0 * second))
    assert lead is not None
    # With very few passages there is no interval, and any difference is possible.
    bounds = (-100, 100) if lead.low is None or lead.high is None else (lead.low, lead.high)
    return Gap(*(round(figure, 1) + 0.0 for figure in (lead.value, *bounds)))
