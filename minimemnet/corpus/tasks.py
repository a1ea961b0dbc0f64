"""Load a folder of bAbI's tasks as one data set, whose splits keep each story whole."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from minimemnet.corpus.files import display_name
from minimemnet.corpus.folders import missing_split
from minimemnet.corpus.formats import babi
from minimemnet.corpus.question import Dataset, Question, Skipped, Split
from minimemnet.corpus.split_names import files_of_split
from minimemnet.support.errors import UserError

HELD_OUT = 0.1  # of each task's stories, as in Sukhbaatar et al. 2015

TASKS = (
    *("single-supporting-fact", "two-supporting-facts", "three-supporting-facts"),
    *("two-arg-relations", "three-arg-relations", "yes-no-questions", "counting", "lists-sets"),
    *("simple-negation", "indefinite-knowledge", "basic-coreference", "conjunction"),
    *("compound-coreference", "time-reasoning", "basic-deduction", "basic-induction"),
    *("positional-reasoning", "size-reasoning", "path-finding", "agents-motivations"),
)


def task_folder(path: Path) -> Path | None:
    """Return this folder if it holds bAbI's files, or else its `en` if that does."""
    for folder in filter(Path.is_dir, (path, path / "en")):
        files = [*files_of_split(folder, "train"), *files_of_split(folder, "test")]
        if any(babi.task_of(file) and file.is_file() and babi.is_babi(file) for file in files):
            return folder
    return None


def load_tasks(folder: Path, name: str, task: str | None = None) -> Dataset:
    """Load every task of the folder, to train jointly, or only one."""
    train, dev, test = (read_tasks(folder, part, task) for part in ("train", "dev", "test"))
    if train is None:
        raise missing_split(folder, "train", "bAbI's files are named like qa1_train.txt")
    parts = hold_out(train, "dev") if dev is None else (train, dev)
    return Dataset(f"{name} task {task}" if task else name, *parts, test)


def read_tasks(folder: Path, part: str, task: str | None = None) -> Split | None:
    """Read one split of every task. With several, question 17 of task 2 has the id `2.17`."""
    files: dict[str, Path] = {}
    for path in files_of_split(folder, part):
        if (number := babi.task_of(path)) and files.setdefault(number, path) != path:
            raise UserError(
                f"{folder}: {files[number].name} and {path.name} are both the {part} split of "
                f"task {number}; move one away"
            )
    numbers = sorted(files, key=int)
    if task is not None and files:
        if task not in files:
            raise UserError(
                f"{folder} has no {part} file of task {task!r}, only of {', '.join(numbers)}"
            )
        numbers = [task]
    splits = {number: babi.read_split(files[number]) for number in numbers}
    if len(splits) < 2:
        return next(iter(splits.values()), None)
    questions = [replace(q, id=f"{n}.{q.id}") for n in splits for q in splits[n].questions]
    unanswerable = [replace(q, id=f"{n}.{q.id}") for n in splits for q in splits[n].unanswerable]
    skipped = [Skipped(question.id, question.fault, question) for question in unanswerable]
    name = f"{len(splits)} {part} files of {display_name(folder)}"
    return Split(name, babi.with_own_words(questions), tuple(skipped))


def hold_out(whole: Split, part: str, share: float = HELD_OUT) -> tuple[Split, Split]:
    """Return the training part, and the last stories of each task."""
    kept: list[Question] = []
    held: list[Question] = []
    for task in dict.fromkeys(question.task for question in whole.questions):
        questions = [question for question in whole.questions if question.task == task]
        starts = story_starts(questions)[1:]
        wanted = (1 - share) * len(questions)
        cut = min(starts, key=lambda start: abs(start - wanted), default=len(questions))
        kept += questions[:cut]
        held += questions[cut:]
    if not held:
        raise UserError(
            f"{whole.name}: no {part} split can be cut from one story; add stories, or give a "
            "second file with --train FILE --dev FILE"
        )
    name = whole.name.removesuffix(" (train part)")
    return (
        Split(f"{name} (train part)", babi.with_own_words(kept), whole.skipped),
        Split(f"{name} ({part} part)", tuple(held)),
    )


def cut_stories(whole: Split) -> Dataset:
    """Cut one file into train, dev and, if it has three stories or more, test."""
    if len(story_starts(whole.questions)) < 3:
        return Dataset(whole.name, *hold_out(whole, "dev"))
    rest, test = hold_out(whole, "test", 2 * HELD_OUT)
    return Dataset(whole.name, *hold_out(rest, "dev"), test)


def story_starts(questions: Sequence[Question]) -> list[int]:
    """Return where each story starts: at a passage that does not continue the one before."""
    passages = pairwise(question.passage.tokens for question in questions)
    return [0, *(i for i, (a, b) in enumerate(passages, 1) if b[: len(a)] != a)]
