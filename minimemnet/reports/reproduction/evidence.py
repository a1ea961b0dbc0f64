"""Turn every row's marks on the test questions into statistics that can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Dataset, Question
from minimemnet.reports.bootstrap import Bootstrap, documents
from minimemnet.reports.question_types import question_type
from minimemnet.reports.reproduction.jobs import Outcome, mark
from minimemnet.reports.reproduction.study import Result


class Evidence:
    def __init__(self, data: Dataset, results: Mapping[str, Result]) -> None:
        assert data.test is not None
        questions = data.test.all_questions
        training_answers = {question.target for question in data.train.questions}
        self.seen = np.array([question.answer_name in training_answers for question in questions])
        self.answerable = np.array([question.is_answerable for question in questions])
        passages = {question.passage for question in data.train.questions}
        entities = {name for passage in passages for name in passage.mention_names()}
        self.seen_entity = np.array([question.target in entities for question in questions])
        self.kinds = np.array([question_type(q) if q.is_answerable else "" for q in questions])
        self.bootstrap = Bootstrap(documents(data.test))
        self.runs = {name: runs_of(result, data) for name, result in results.items()}

    def em(self, row: str, where: Array | None = None, seeds: int | None = None) -> Array:
        """Return exact match in percent, averaged over the first `seeds` seeds or over all."""
        marks = np.mean([run.em for run in self.runs[row][:seeds]], axis=0, dtype=float)
        return 100 * self.bootstrap.mean(marks, where)

    def gain(self, row: str, other: str, where: Array | None = None) -> Array:
        return self.em(row, where) - self.em(other, where)

    def peak_above_even(self, row: str) -> Array:
        """Return by how many points the best window's attention exceeds an even share."""
        above = [run.peak - 1 / np.maximum(run.weights, 1) for run in self.runs[row]]
        was_asked = self.runs[row][0].weights > 0
        return 100 * self.bootstrap.mean(np.mean(above, axis=0, dtype=float), was_asked)


def runs_of(result: Result, data: Dataset) -> list[Outcome]:
    """Return a result's runs. Those of an ensemble count as one."""
    assert data.test is not None
    if result.row.ensemble:
        return [together(result.outcomes, data.test.all_questions)]
    return result.outcomes


def together(outcomes: Sequence[Outcome], questions: Sequence[Question]) -> Outcome:
    """Return the runs as one reader, which answers by their mean probabilities."""
    candidates = [[] if q.fault else list(q.candidates().values()) for q in questions]
    mean = np.mean([outcome.probabilities for outcome in outcomes], axis=0)
    by_question = np.split(mean, np.cumsum([len(own) for own in candidates])[:-1])
    answers = [
        own[p.argmax()] if own else "" for own, p in zip(candidates, by_question, strict=True)
    ]
    em, f1 = mark(questions, answers)
    return replace(
        outcomes[0],
        em=em,
        f1=f1,
        parameters=sum(outcome.parameters for outcome in outcomes),
        seconds=sum(outcome.seconds for outcome in outcomes),
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
    )
