"""Compute confidence intervals, by drawing the test documents again with replacement.

A statistic here is an array of 1 + DRAWS numbers: its value on the test split, then on each draw.
All statistics share the same draws, so their difference is a paired comparison.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Question, Split, Text
from minimemnet.corpus.splitting import LONG_SENTENCE, groups
from minimemnet.support.seeding import rng_for

DRAWS = 2000
LEVEL = 95  # percent
FEWEST_DOCUMENTS = 10  # with fewer, the draws are too alike to say how uncertain a figure is
STRETCHES = 20  # a single book is cut into about this many, if it is long enough


@dataclass(frozen=True)
class Interval:
    """An interval is a value with its bounds, which are None if there are too few documents."""

    value: float
    low: float | None
    high: float | None


def documents(split: Split) -> Array:
    """Return (N,): each question's document. Questions that share text form one document."""
    questions = split.all_questions
    if split.generated:  # its passages are drawn apart, and share a sentence only by chance
        numbers = {passage: n for n, passage in enumerate({q.passage: 0 for q in questions})}
        return np.array([numbers[question.passage] for question in questions])
    document_of = np.empty(len(questions), int)
    number = 0
    for group in groups(questions):
        stretches = [group]
        if len(group) > len(questions) / FEWEST_DOCUMENTS:  # such as a whole book
            stretches = _stretches(group, questions, len(questions) // STRETCHES)
        for members in stretches:
            document_of[members] = number
            number += 1
    return document_of


def _stretches(group: list[int], questions: Sequence[Question], least: int) -> list[list[int]]:
    """Cut a chain of overlapping passages into stretches of at least `least` questions.

    Only neighbouring stretches share text. The order of the questions in the file plays no part.
    """
    sentences = {member: _long_sentences(questions[member].passage) for member in group}
    one_end = _steps_from(group[0], sentences)[-1][0]
    steps = _steps_from(one_end, sentences)
    steps[0] += sorted(set(group).difference(*steps))  # those that only a query links to the rest
    stretches: list[list[int]] = [[]]
    for step in steps:
        if len(stretches[-1]) >= max(least, 1):
            stretches.append([])
        stretches[-1] += step
    return stretches


def _steps_from(start: int, sentences: dict[int, set[str]]) -> list[list[int]]:
    """Return the questions by their distance from `start`, in steps of shared text."""
    users = defaultdict(list)
    for member, own in sentences.items():
        for sentence in own:
            users[sentence].append(member)
    steps: list[list[int]] = []
    reached: set[int] = set()
    step = [start]
    while True:
        shared = set().union(*(sentences[member] for member in step))
        found = {user for sentence in shared for user in users.pop(sentence, ())}
        if not (step := sorted(found - reached)):
            return steps
        steps.append(step)
        reached |= found


def _long_sentences(passage: Text) -> set[str]:
    """Return the long sentences and the whole passage, which links questions on short ones."""
    sentences = [" ".join(sentence).lower() for sentence in passage.sentences()]
    return {" ".join(sentences), *(text for text in sentences if len(text) > LONG_SENTENCE)}


class Bootstrap:
    def __init__(self, document_of: Array) -> None:
        self.document_of, self.size = document_of, int(document_of.max()) + 1
        drawn = rng_for("bootstrap").multinomial(self.size, [1 / self.size] * self.size, DRAWS)
        self.times = np.vstack([np.ones(self.size), drawn])  # (1 + DRAWS, documents)

    def mean(self, values: Array, where: Array | None = None) -> Array:
        """Return the mean of `values` (N,) as a statistic, over the questions in `where`."""
        picked = np.ones(len(values)) if where is None else where
        totals = np.bincount(self.document_of, values * picked, self.size)
        counts = np.bincount(self.document_of, picked, self.size)
        with np.errstate(invalid="ignore"):  # a draw may hold none of those questions
            means: Array = (self.times @ totals) / (self.times @ counts)
        if np.count_nonzero(counts) < FEWEST_DOCUMENTS:
            means[1:] = np.nan
        return means


def interval(statistic: Array) -> Interval | None:
    """Return the percentile interval, or None if the statistic covers no question."""
    statistic = statistic.round(9)  # rounding error must not decide which side of 0 a tie is on
    value, draws = float(statistic[0]), statistic[1:][~np.isnan(statistic[1:])]
    if np.isnan(value):
        return None
    if not len(draws):
        return Interval(value, None, None)
    low, high = np.percentile(draws, [50 - LEVEL / 2, 50 + LEVEL / 2])
    return Interval(value, float(low), float(high))
