"""What a model made of the held-out questions, and whether two results really differ."""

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
    name: str
    run: Run
    readings: list[Prediction]

    @cached_property
    def scores(self) -> Scores:
        return score_predictions(self.readings, [self.run])

    @cached_property
    def right(self) -> Array:
        """(N,): whether each answer is an exact match."""
        return np.array([is_right(r.question, r.answer) for r in self.readings], bool)

    @cached_property
    def seen(self) -> Array:
        """(N,): whether each question's answer was also the answer to a training question."""
        return np.array([r.question.target in self.run.origin.answers for r in self.readings])

    @cached_property
    def looked_right(self) -> Array:
        """(N,): whether the largest attention weight lies on the answer."""
        found = [(r.question, r.owners[r.attention.argmax()]) for r in self.readings]
        return np.array([k >= 0 and list(q.passage.entities())[k] == q.target for q, k in found])

    def among(self, group: str) -> Array:
        """(N,): the questions of a group, which is "all", "seen" or "unseen"."""
        return {"all": np.ones_like(self.seen), "seen": self.seen, "unseen": ~self.seen}[group]

    def history(self, key: str) -> list[float]:
        """For every epoch, its number ("epoch"), its "loss" or its "dev_em"."""
        return [epoch[key] for epoch in self.run.metrics["history"]]


@dataclass(frozen=True)
class Gap:
    """A difference in points, rounded as it is printed, and how large chance could make it."""

    points: float
    noise: float

    @property
    def sign(self) -> int:
        return int(np.sign(self.points)) if abs(self.points) > self.noise else 0


def gap(first: Array, second: Array, questions: Iterable[Question]) -> Gap:
    """How far the marks `first` (N,) lie above the marks `second` (N,) for the same questions."""
    lead: dict[Text, float] = {}  # D: one sum for each passage, since its questions go together
    for question, a, b in zip(questions, first, second, strict=True):
        lead[question.passage] = lead.get(question.passage, 0) + float(a) - float(b)
    D = np.array(list(lead.values()))
    points, noise = D.sum() / len(first), 2 * np.sqrt((D * D).sum()) / len(first)
    return Gap(round(100 * float(points), 1) + 0.0, round(100 * float(noise), 1))
