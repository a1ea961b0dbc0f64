"""Turn what a format's reader found into a `Split`, with ids, targets and skipped questions."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.bad_records import BadRecord, tolerate
from minimemnet.corpus.files import display_name, error_at, excerpt, position
from minimemnet.corpus.question import (
    GAP,
    Question,
    Skipped,
    Split,
    Text,
    find_target,
)
from minimemnet.corpus.text import gap_fault
from minimemnet.support.console import progress
from minimemnet.support.errors import UserError


class RawQuestion(NamedTuple):
    """This is a question as its file states it, before any check."""

    path: Path
    line: int
    id: str | None  # None if the file gives it none
    passage: Text
    query: Text
    answers: tuple[str, ...]
    no_answer: str | None = None  # the error, if the answer is left out where one is needed
    ignores_marks: bool = False


def collect(
    path: Path,
    raw_questions: Iterable[RawQuestion | Skipped | BadRecord],
    need_answers: bool = True,
) -> Split:
    """Make of every raw question a question or, with the reason, a skipped question."""
    questions: list[Question] = []
    skipped: list[Skipped] = []
    bad_records: list[BadRecord] = []
    first_use: dict[str, tuple[Path, int]] = {}  # the file and the line of each id
    passages: dict[tuple[object, ...], Text] = {}
    for number, raw in enumerate(progress(raw_questions, f"reading {display_name(path)}"), 1):
        if isinstance(raw, Skipped):
            skipped.append(raw)
            continue
        if isinstance(raw, BadRecord):
            bad_records.append(raw)
            skipped.append(_unreadable(number))
            continue
        if need_answers and raw.no_answer:
            raise error_at(raw.path, raw.line, raw.no_answer)
        id = str(number) if raw.id is None else raw.id
        if id in first_use and first_use[id][0] != raw.path:  # Each file may start again at 1.
            id = f"{raw.path.name}:{id}"
        if id in first_use:
            cause = f"the id {excerpt(id)} is repeated from {position(first_use[id][1])}"
            raise error_at(raw.path, raw.line, f"{cause}; give each question its own")
        first_use[id] = raw.path, raw.line
        key = (raw.passage.pieces(), raw.passage.sentence_ends, raw.passage.mentions)
        passage = passages.setdefault(key, raw.passage)
        question = Question(
            id,
            passage,
            raw.query,
            raw.answers,
            target=find_target(passage, raw.answers),
            ignores_marks=raw.ignores_marks,
            fault=_why_not_askable(raw),
            number=number,
        )
        if reason := question.fault or (need_answers and _why_not_answerable(question)):
            skipped.append(Skipped(id, reason, question))
        else:
            questions.append(question)
    tolerate(bad_records, len(questions) + len(skipped), "questions")
    if skipped and not questions:
        raise UserError(f"{path}: no usable question; skipped {count_reasons(skipped)}")
    if not questions:
        raise UserError(f"{path}: the file holds no question")
    return Split(display_name(path), tuple(questions), tuple(skipped))


def count_reasons(skipped: Iterable[Skipped]) -> str:
    reasons = Counter(question.reason for question in skipped).most_common()
    return "; ".join(f"{count:,} because {reason}" for reason, count in reasons)


def _unreadable(number: int) -> Skipped:
    reason, nothing = "its record cannot be read", Text((), (), ())
    question = Question(
        f"unreadable-{number}", nothing, nothing, (), None, fault=reason, number=number
    )
    return Skipped(str(number), reason, question)


def _why_not_askable(raw: RawQuestion) -> str:
    if (gaps := raw.query.tokens.count(GAP)) != 1:
        return gap_fault(gaps, GAP)
    return "" if raw.passage.mentions else "the passage has no marked entity or candidate"


def _why_not_answerable(question: Question) -> str:
    if not question.answers:
        return "no answer is given"
    return "" if question.target else "the answer is not among the passage's entities"
