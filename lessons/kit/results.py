"""Score a model's answers to the held-out questions, and test whether two scores differ."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minimemnet import Run
from minimemnet.backend import Array
from minimemnet.corpus.question import Question, Text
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
    """Holds a difference between two scores and its noise, in points, rounded as printed."""

    points: float
    noise: float

    @property
    def sign(self) -> int:
        return int(np.sign(self.points)) if abs(self.points) > self.noise else 0


def gap(first: Array, second: Array, questions: Iterable[Question]) -> Gap:
    """Return the lead of `first` over `second`, which say for the same questions who was right."""
    lead: dict[Text, float] = {}  # D: one sum for each passage, since its questions go together
    for question, a, b in zip(questions, first, second, strict=True):
        lead[question.passage] = lead.get(question.passage, 0) + float(a) - float(b)
    D = np.array(list(lead.values()))
    points, noise = D.sum() / len(first), 2 * np.sqrt((D * D).sum()) / len(first)
    return Gap(round(100 * float(points), 1) + 0.0, round(100 * float(noise), 1))
