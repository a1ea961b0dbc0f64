"""Turn stories like bAbI's into plain lists of words, and show them for lesson 10."""

from collections.abc import Sequence
from typing import Any, TypedDict

from lessons import memnet
from lessons.kit.display import show_lines
from lessons.memnet import Array
from minimemnet import Dataset, UserError
from minimemnet.corpus.formats.babi import as_typed, is_word
from minimemnet.corpus.question import Question

MOST_SENTENCES = 14


class Story(TypedDict):
    """A story is a question of bAbI's kind, with its texts as lists of words."""

    story: list[list[str]]
    query: list[str]
    answer: str
    task: str
    source: Question  # the library's form of it, which `show_story` prints


def story_records(dataset: Dataset) -> tuple[dict[str, list[Story]], list[str]]:
    """Return the stories of each split and the tasks in use: 1 and 2, or else the first."""
    splits = {"train": dataset.train, "dev": dataset.dev, "test": dataset.test or dataset.dev}
    if not all(split.questions[0].any_word for split in splits.values()):
        raise UserError("this lesson needs stories with questions; give --data toy-babi or babi")
    tasks = list(dict.fromkeys(question.task for question in splits["test"].questions))
    tasks = [task for task in tasks if task in ("1", "2")] or tasks[:1]
    data = {}
    for name, split in splits.items():
        has_tasks = any(question.task in tasks for question in split.questions)
        data[name] = [_record(q) for q in split.questions if q.task in tasks or not has_tasks]
    return data, tasks


def as_questions(stories: list[Story], words: memnet.Vocabulary) -> list[memnet.Question]:
    """Return what lesson 2 needs to train and score each story: the words are its candidates."""
    blank = memnet.parse({"passage": "", "query": ""})
    blank["candidates"] = [f"[[{word}]]" for word in words]
    return [{**blank, "answer": [s["answer"]], "target": words[s["answer"]]} for s in stories]


def _record(question: Question) -> Story:
    return {
        "story": [_words(sentence) for sentence in question.passage.sentences()],
        "query": _words(question.query.tokens),
        "answer": question.target or "",
        "task": question.task,
        "source": question,
    }


def _words(tokens: Sequence[str]) -> list[str]:
    return [token.lower() for token in tokens if is_word(token)]


def show_story(record: Story, hops: Array | tuple[()] = ()) -> None:
    """Show a story with * on its supporting facts, and each hop's attention (H, M) if given."""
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
