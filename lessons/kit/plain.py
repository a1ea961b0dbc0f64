"""Present the results of the lessons' plain network to the library's tables and pages."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from lessons import memnet
from minimemnet import Dataset, UserError
from minimemnet.corpus.formats.tokenized import to_jsonl
from minimemnet.corpus.question import Question
from minimemnet.models.stages import VANILLA
from minimemnet.settings import Settings
from minimemnet.training.inference import Prediction
from minimemnet.training.origin import Origin


def records(questions: Sequence[Question]) -> list[dict[str, Any]]:
    """Return the records that `minimemnet data export` would write for these questions."""
    if any(question.gap < 0 or question.options for question in questions):
        raise UserError("this lesson needs cloze questions, each with a gap and marked entities")
    return [json.loads(line) for line in to_jsonl(questions).split("\n") if line]


@dataclass(frozen=True, kw_only=True)
class PlainPrediction(Prediction):
    """Holds a prediction whose answer is the one that the lesson's own code picked."""

    pick: int  # the candidate that the lesson's own `predict` chose

    @property
    def answer(self) -> str:
        return list(self.question.candidates().values())[self.pick]


class PlainRun:
    """Wraps what lesson 2's `fit` returned in the parts of a library `Run` that reports use.

    A rule that learns nothing needs to give only its "questions" and "picks". `sources` has the
    library's form of each question, by its id.
    """

    oracle = None
    model = VANILLA  # A score asks it only whether it cuts a passage, which no window model does.

    def __init__(
        self, name: str, fitted: Mapping[str, Any], data: Dataset, sources: Mapping[str, Question]
    ) -> None:
        answers = frozenset(question.target or "" for question in data.train.questions)
        self.origin = Origin(data.name, data.train.generated, "", answers, frozenset())
        self.settings, self.weights = Settings(model=name), fitted.get("w", {})
        self.parameters = sum(weight.size for weight in self.weights.values())
        history = fitted.get("history", [])
        self.epoch = max(history, key=lambda row: row["dev_em"])["epoch"] if history else 0
        self.metrics = {"history": history}
        self.predictions = [
            _prediction(fitted, i, sources[question["id"]])
            for i, question in enumerate(fitted["questions"])
        ]

    def read(self, questions: Sequence[Question]) -> list[Prediction]:
        """Return the predictions for these questions, which must be ones that it was scored on."""
        found = {prediction.question: prediction for prediction in self.predictions}
        return [found[question] for question in questions]


def _prediction(fitted: Mapping[str, Any], i: int, question: Question) -> Prediction:
    """Run the model on test question i, and return its probabilities and its attention."""
    pick = fitted["picks"][i]
    if "model" not in fitted:
        y, none = np.eye(1, len(question.candidates()), pick)[0], np.empty(0, int)
        return PlainPrediction(question, y, np.ones(len(y), bool), none, none, none, pick=pick)
    example = fitted["examples"][i]
    batch, owners = memnet.make_batch([example]), example["owners"]
    z, alpha, _ = fitted["model"](fitted["w"], batch)
    y = memnet.softmax(z, batch["mask"])[0]
    if fitted["point"]:  # the pointer ranks a candidate by its best window
        y = np.zeros_like(y)
        np.maximum.at(y, owners, alpha[0])
    spans = _spans(question, example["windows"].shape[1] // 2)
    arrays = y / y.sum(), batch["mask"][0], alpha[0], spans, owners
    return PlainPrediction(question, *arrays, pick=pick)


def _spans(question: Question, width: int) -> Any:
    """Return the start and the end of each window among the passage's tokens. → (M, 2)"""
    sentences = pairwise((0, *question.passage.sentence_ends))
    places = [(i, a, b) for a, b in sentences for i in question.passage.mentions if a <= i < b]
    return np.array([(max(start, i - width), min(end, i + width + 1)) for i, start, end in places])
