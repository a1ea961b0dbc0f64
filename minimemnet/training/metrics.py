"""Score answers by exact match and F1.

CliCR scores by the rules of SQuAD v1.1, which drop every mark. Only questions from a file in
CliCR's format are scored so; for all others the marks in an answer matter.
"""

import re
import string
from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from minimemnet.corpus.question import Question

# {"all" | "seen" | "unseen": {"n", "em", "f1"}}, and the further keys that docs/runs.md lists
Scores: TypeAlias = dict[str, Any]
GROUPS = ("all", "seen", "unseen")

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_OUTER = re.compile(r"^(?:a|an|the)\s+(?=\w)|(?<=[^.\s])\s*\.$")  # a leading article, a final stop
_TOKEN = re.compile(r"\w+|\S")


@lru_cache(maxsize=1 << 16)
def normalize(answer: str, ignore_marks: bool = True) -> tuple[str, ...]:
    """Return an answer's words, lower-cased, without ASCII punctuation or articles.

    Unless `ignore_marks`, only a leading article and a final full stop go: HER2+ is not HER2-.
    """
    if ignore_marks:
        return tuple(_ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split())
    return tuple(_OUTER.sub("", answer.lower().strip()).split())


def exact_match(prediction: str, accepted: Sequence[str], ignore_marks: bool = True) -> float:
    predicted, *answers = (normalize(text, ignore_marks) for text in (prediction, *accepted))
    if not ignore_marks:  # the spaces around a mark make no difference: "X - ray" is "X-ray"
        predicted, *answers = (tuple(_TOKEN.findall(" ".join(w))) for w in (predicted, *answers))
    return float(predicted in answers)


def f1(prediction: str, accepted: Sequence[str], ignore_marks: bool = True) -> float:
    """Return the best overlap of words with any accepted answer."""
    predicted, best = normalize(prediction, ignore_marks), 0.0
    for text in accepted:
        answer = normalize(text, ignore_marks)
        if not set(predicted).isdisjoint(answer):
            shared = (Counter(predicted) & Counter(answer)).total()
            best = max(best, 2 * shared / (len(predicted) + len(answer)))  # 2PR / (P + R)
    return best


def is_right(question: Question, prediction: str) -> bool:
    """Tell whether the prediction is an exact match, by the rule of the question's format."""
    if question.fault:
        return False
    return bool(exact_match(prediction, question.answers, question.ignores_marks))


def score_answer(question: Question, prediction: str) -> tuple[float, float]:
    """Return exact match and F1, by the rule of the question's format."""
    right = is_right(question, prediction)
    if right and not question.ignores_marks:
        return 1.0, 1.0
    return float(right), f1(prediction, question.answers, question.ignores_marks)


def score(
    questions: Sequence[Question], predictions: Sequence[str], training_answers: Container[str]
) -> Scores:
    """Return percentages for all questions, and for those whose answer was and was not seen.

    If some questions have no answer among their candidates, the others are also scored alone.
    """
    marks: dict[str, list[tuple[float, float]]] = {group: [] for group in (*GROUPS, "answerable")}
    by_task: dict[str, list[tuple[float, float]]] = {}
    for question, prediction in zip(questions, predictions, strict=True):
        mark = score_answer(question, prediction)
        marks["all"].append(mark)
        marks["seen" if question.answer_name in training_answers else "unseen"].append(mark)
        if question.is_answerable:
            marks["answerable"].append(mark)
        if question.task:
            by_task.setdefault(question.task, []).append(mark)
    if len(marks["answerable"]) == len(questions):
        del marks["answerable"]
    scores: Scores = {group: _percentages(pairs) for group, pairs in marks.items()}
    if by_task:
        scores["tasks"] = {task: _percentages(pairs) for task, pairs in by_task.items()}
    return scores


def answerable_em(scores: Scores) -> float:
    """Return the exact match on answerable questions, by which an epoch or a setting is chosen."""
    return float(scores["answerable" if "answerable" in scores else "all"]["em"])


def _percentages(pairs: Sequence[tuple[float, float]]) -> dict[str, float]:
    return {
        "n": len(pairs),
        "em": 100 * sum(em for em, _ in pairs) / max(1, len(pairs)),
        "f1": 100 * sum(overlap for _, overlap in pairs) / max(1, len(pairs)),
    }
