"""Marks as a learner reads them."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from lessons.grading.catalog import LESSON_OF, MODULE_OF, OWN_NETWORK
from lessons.grading.marking import RIGHT, Mark


def report(marks: Sequence[Mark], seed: int, student: str | None = None) -> str:
    def heading(mark: Mark) -> str:
        if mark.name in LESSON_OF:
            return f"Lesson {LESSON_OF[mark.name]}: {MODULE_OF[mark.name]}.py"
        if mark.name == OWN_NETWORK:
            return "The final test: a network made only of your functions"
        return f"Homework of {student}: homework.py"

    lines = []
    for title, section in groupby(marks, heading):
        lines += [title, *map(describe, section)]
    return "\n".join([*lines, "", f"{summary(marks)} (--seed {seed} repeats these inputs)"])


def summary(marks: Sequence[Mark]) -> str:
    counts = Counter(mark.status for mark in marks)
    rest = "".join(f", {n} {status}" for status, n in counts.items() if status != RIGHT)
    return f"{counts[RIGHT]} of {len(marks)} right{rest}"


def describe(mark: Mark) -> str:
    details = textwrap.indent(feedback(mark), " " * 6)
    return f"  {mark.status:<14} {mark.name}\n{details}".rstrip()


def feedback(mark: Mark) -> str:
    width = max(30, min(shutil.get_terminal_size((98, 24)).columns, 98) - 6)
    prose = [*mark.message.splitlines(), *([f"Hint: {mark.hint}"] if mark.hint else [])]
    lines = [textwrap.fill(line, width, break_on_hyphens=False) for line in prose]
    if mark.example:  # it is left unwrapped, so that it can be pasted into Python
        lines += ["The smallest input found that fails so:", textwrap.indent(mark.example, "  ")]
    return "\n".join(lines)
