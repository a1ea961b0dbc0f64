"""Exact match and F1 as CliCR scores them, which is by the rules of SQuAD v1.1."""

import re
import string
from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from minimemnet.corpus.question import Question

Scores: TypeAlias = dict[str, Any]  # {"all" | "seen" | "unseen": {"n", "em", "f1"}}
GROUPS = ("all", "seen", "unseen")

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


@lru_cache(maxsize=1 << 16)
def normalize(answer: str) -> tuple[str, ...]:
    """An answer's words, lower-cased, without ASCII punctuation or articles."""
    return tuple(_ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split())


def exact_match(prediction: str, accepted: Sequence[str]) -> float:
    return float(any(normalize(prediction) == normalize(answer) for answer in accepted))


def f1(prediction: str, accepted: Sequence[str]) -> float:
    """The best overlap of words with any accepted answer."""
    predicted, best = normalize(prediction), 0.0
    for answer in map(normalize, accepted):
        shared = (Counter(predicted) & Counter(answer)).total()
        if shared:
            best = max(best, 2 * shared / (len(predicted) + len(answer)))  # 2PR / (P + R)
    return best


def score(
    questions: Sequence[Question], predictions: Sequence[str], training_answers: Container[str]
) -> Scores:
    """Percentages for all questions, and for those whose answer was and was not seen."""
    marks: dict[str, list[tuple[float, float]]] = {group: [] for group in GROUPS}
    for question, prediction in zip(questions, predictions, strict=True):
        mark = exact_match(prediction, question.answers), f1(prediction, question.answers)
        marks["all"].append(mark)
        marks["seen" if question.target in training_answers else "unseen"].append(mark)
    return {
        group: {
            "n": len(pairs),
            "em": 100 * sum(em for em, _ in pairs) / max(1, len(pairs)),
            "f1": 100 * sum(overlap for _, overlap in pairs) / max(1, len(pairs)),
        }
        for group, pairs in marks.items()
    }
