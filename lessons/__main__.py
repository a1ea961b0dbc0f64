"""Show the course, how far you have come in it, and what to do next."""

import sys
from collections.abc import Sequence

from lessons.grading.catalog import EXERCISES, FILES, LESSON_OF
from lessons.grading.classes.submissions import own_files
from lessons.grading.running.isolation import Job, mark_apart
from lessons.grading.running.marking import BLANK, RIGHT, Mark
from lessons.kit.cells import CAPSTONE
from lessons.kit.route import ASSIGNMENT, Step, steps
from minimemnet.support.console import Parser, run_command

TOOLS = """
The times are estimates, in minutes. These commands are useful at any point:
  python -m lessons.playground --out FILE   writes a web page on which you question the network
  python -m lessons.check [N]               marks your answers in lessons/exercises/
  python -m lessons.train NAME              trains a network with your function in it
"""


def marks_of(step: Step, marks: Sequence[Mark]) -> list[Mark]:
    """Return the marks of a step's exercises. Some steps have none."""
    return [mark for mark in marks if LESSON_OF[mark.name] == step.number]


def row(step: Step, marks: Sequence[Mark]) -> str:
    """Return a step's line: how to start it, its times, and how many of its answers are right."""
    reading, exercises = (minutes or "" for minutes in step.minutes)
    own = marks_of(step, marks)
    right = f"{sum(mark.status == RIGHT for mark in own)} of {len(own)}" if own else ""
    title = step.title.split(": ")[-1].split(",")[0]
    return f"  {step.start:<41}{reading:>4}{exercises:>7}{right:>10}  {title}"


def advice(route: Sequence[Step], marks: Sequence[Mark]) -> str:
    """Return the one thing to do next.

    A step with no exercises to mark counts as done once the learner has begun a later one.
    """
    begun = [any(mark.status != BLANK for mark in marks_of(step, marks)) for step in route]
    for place, step in enumerate(route):
        own = marks_of(step, marks)
        unfinished = [mark for mark in own if mark.status != RIGHT]
        if unfinished and begun[place]:
            name = unfinished[0].name
            file = f"lessons/exercises/{FILES[LESSON_OF[name]].module}.py"
            verb = "write" if unfinished[0].status == BLANK else "mend"
            return f"{verb} {name} in {file}.\nThis marks it: python -m lessons.check {name}"
        if unfinished:
            return step.start
        if not own and not any(begun[place:]):
            return (
                f"{step.start}\nThis list cannot see when you finish it. Then take the next line."
            )
    return CAPSTONE.command


def main(argv: Sequence[str]) -> int:
    Parser("python -m lessons", __doc__, "python -m lessons").parse_args(argv)
    route = steps()
    marks = mark_apart(Job(own_files(), list(EXERCISES), seed=0))
    end_of_core = route.index(ASSIGNMENT) + 1

    print("A memory network from scratch: why it cannot read, and what helps")
    for heading, part in ("The core", route[:end_of_core]), ("Going further", route[end_of_core:]):
        print(f"\n{heading:<43}read  write     right")
        for step in part:
            print(row(step, marks))
    print(f"  {CAPSTONE.command:<64}{CAPSTONE.title.partition(': ')[2]}")
    print(TOOLS)
    print(f"Next: {advice(route, marks)}")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
