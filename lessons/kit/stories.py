"""Stories like bAbI's, as plain lists of words, and how lesson 10 shows them."""

from collections.abc import Sequence
from typing import Any

from lessons.kit.display import show_lines
from lessons.kit.lesson import Lesson
from lessons.memnet import Array, Dict
from minimemnet import UserError
from minimemnet.corpus.formats.babi import as_typed, is_word
from minimemnet.corpus.question import Question

MOST_SENTENCES = 14


def story_records(lesson: Lesson) -> Dict:
    """The questions of "train", "dev" and "test", and their "tasks": 1 and 2, or else the first."""
    splits = {"train": lesson.data.train, "dev": lesson.data.dev, "test": lesson.held_out}
    if not all(split.questions[0].any_word for split in splits.values()):
        raise UserError("this lesson needs stories with questions; give --data toy-babi or babi")
    tasks = list(dict.fromkeys(question.task for question in lesson.questions))
    tasks = [task for task in tasks if task in ("1", "2")] or tasks[:1]
    data: Dict = {"tasks": tasks}
    for name, split in splits.items():
        has_tasks = any(question.task in tasks for question in split.questions)
        data[name] = [_record(q) for q in split.questions if q.task in tasks or not has_tasks]
    return data


def _record(question: Question) -> Dict:
    return {
        "story": [_words(sentence) for sentence in question.passage.sentences()],
        "query": _words(question.query.tokens),
        "answer": question.target,
        "task": question.task,
        "source": question,
    }


def _words(tokens: Sequence[str]) -> list[str]:
    return [token.lower() for token in tokens if is_word(token)]


def show_story(record: Dict, hops: Array = ()) -> None:
    """The story with * on its supporting facts, and each hop's attention (H, M) if it is given."""
    question = record["source"]
    sentences = question.passage.sentences()
    first = min([max(0, len(sentences) - MOST_SENTENCES), *question.support])
    rows: list[Any] = [[*(f"hop {k}" for k in range(1, len(hops) + 1)), "story"]]
    if first:
        rows.append([*[""] * len(hops), f"  ({first} earlier sentences)"])
    for j in range(first, len(sentences)):
        age = len(sentences) - j
        weights = [f"{alpha[-age]:.2f}" if age <= len(alpha) else "" for alpha in hops]
        rows.append([*weights, f"{'*' if j in question.support else ' '} {as_typed(sentences[j])}"])
    rows.append([*[""] * len(hops), f"{as_typed(question.query.tokens)} ({question.answers[0]})"])
    show_lines(rows)
