"""Put marks into words for a learner."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from lessons.grading import VERSION
from lessons.grading.catalog import LESSON_OF, MODULE_OF, OWN_NETWORK, SCRATCH_MODELS
from lessons.grading.running.marking import RIGHT, Mark, score_of


def report(marks: Sequence[Mark], seed: int, student: str | None = None) -> str:
    """Return every mark with its feedback, under the name of its file, and then the total."""
    if not marks:
        return "This work was not marked."

    lines = []
    for title, section in _sections(marks, student).items():
        notes = [f"  Note: {note}" for note in notes_of(section)]
        lines += [title, *notes, *map(describe, section)]
    return "\n".join([*lines, "", _total(marks, seed)])


def overview(marks: Sequence[Mark], seed: int, student: str | None = None) -> str:
    """Return a line for each lesson, the total, and the command for the first unfinished one."""
    sections = _sections(marks, student)
    width = max(map(len, sections))
    lines = [f"{title:<{width}}  {summary(section)}" for title, section in sections.items()]
    lines += ["", _total(marks, seed)]
    unfinished = [mark.name for mark in marks if mark.status != RIGHT]
    if unfinished:
        first = LESSON_OF.get(unfinished[0], unfinished[0])
        lines.append(f"For the details and hints, run: python -m lessons.check {first}")
    return "\n".join(lines)


def _sections(marks: Sequence[Mark], student: str | None) -> dict[str, list[Mark]]:
    """Group the marks under the name of their file."""

    def heading(mark: Mark) -> str:
        if mark.name in LESSON_OF:
            return f"Lesson {LESSON_OF[mark.name]}: {MODULE_OF[mark.name]}.py"
        if mark.name == OWN_NETWORK:
            return "The final test: your own network"
        if mark.name in SCRATCH_MODELS:
            return "From an empty file: lessons/scratch.md"
        return f"Homework of {student}: homework.py"

    return {title: list(group) for title, group in groupby(marks, heading)}


def _total(marks: Sequence[Mark], seed: int) -> str:
    return f"{summary(marks)} (course version {VERSION}; --seed {seed} repeats these inputs)"


def notes_of(marks: Sequence[Mark]) -> list[str]:
    """Return each note once. The marks of one file all have the same note."""
    return list(dict.fromkeys(mark.note for mark in marks if mark.note))


def summary(marks: Sequence[Mark]) -> str:
    if not marks:
        return "not marked"
    counts = Counter(mark.status for mark in marks)
    rest = "".join(f", {n} {status}" for status, n in counts.items() if status != RIGHT)
    partial = f", for a score of {score_of(marks)}" if any(mark.share for mark in marks) else ""
    return f"{counts[RIGHT]} of {len(marks)} right{rest}{partial}"


def describe(mark: Mark) -> str:
    details = textwrap.indent(feedback(mark), " " * 6)
    return f"  {mark.status:<14} {mark.name}\n{details}".rstrip()


def feedback(mark: Mark) -> str:
    width = max(30, min(shutil.get_terminal_size((98, 24)).columns, 98) - 6)
    prose = [*mark.message.splitlines(), *([f"Hint: {mark.hint}"] if mark.hint else [])]
    lines = [textwrap.fill(line, width, break_on_hyphens=False) for line in prose]
    if mark.example:  # it is left unwrapped, so that it can be pasted into Python
        lines += ["The smallest input that was found to fail:", textwrap.indent(mark.example, "  ")]
    return "\n".join(lines)
