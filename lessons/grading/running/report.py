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

    def heading(mark: Mark) -> str:
        if mark.name in LESSON_OF:
            return f"Lesson {LESSON_OF[mark.name]}: {MODULE_OF[mark.name]}.py"
        if mark.name == OWN_NETWORK:
            return "The final test: a network made only of your functions"
        if mark.name in SCRATCH_MODELS:
            return "From an empty file: lessons/scratch.md"
        return f"Homework of {student}: homework.py"

    lines = []
    for title, group in groupby(marks, heading):
        section = list(group)
        notes = [f"  Note: {note}" for note in notes_of(section)]
        lines += [title, *notes, *map(describe, section)]
    total = f"{summary(marks)} (course version {VERSION}; --seed {seed} repeats these inputs)"
    return "\n".join([*lines, "", total])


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
