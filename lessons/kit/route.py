"""Say in which order a learner takes the course, how long each step takes, and what comes last."""

from dataclasses import dataclass

from lessons.kit.cells import Script, course

LAST_OF_CORE = 5  # the assignment "From an empty file" follows this lesson
# Estimated minutes for reading each lesson, and for its exercises. docs/teaching.md has the same.
MINUTES = {
    0: (25, 70),
    1: (30, 90),
    2: (40, 135),
    3: (15, 35),
    4: (15, 25),
    5: (30, 50),
    6: (15, 0),
    7: (35, 30),
    8: (30, 60),
    9: (30, 55),
    10: (20, 45),
    11: (30, 60),
    12: (30, 60),
    13: (40, 60),
}

ENDING = """\
## What to read and build next

You can now read these papers with the code in your head.

- Šuster, Sushil and Daelemans (2019), "Why can't memory networks read effectively?". Compare its
  explanation with your experiments in lessons 2 to 5.
- Sukhbaatar et al. (2015), "End-to-end memory networks". This is the network of lesson 10.
- Vaswani et al. (2017), "Attention is all you need". It builds a whole model from lesson 11's
  attention.

Then build something whose result nobody can tell you.

- Test a remedy of your own in [the capstone](capstone.py), `lessons/capstone.py`.
- Give a lesson your own texts with `--data`, and see whether its conclusions still hold.
- Write the backward pass of lesson 12's block, check it, and train a tiny language model.
- Add a second hop to lesson 13's kernel, and let the simulator look for your races.

That is the end of the course."""


@dataclass(frozen=True)
class Step:
    """Holds a lesson, or the assignment that stands between two lessons."""

    title: str
    file: str  # in lessons/
    start: str  # the command that starts it, or the page to read
    minutes: tuple[int, int]  # for reading, and for the exercises; 0 if there is no estimate
    number: int | None = None  # the assignment has none


ASSIGNMENT = Step("From an empty file", "scratch.md", "read lessons/scratch.md", (15, 240))


def steps() -> list[Step]:
    """Return the lessons in order, with the assignment in its place."""
    found = []
    for script in course():
        minutes = MINUTES.get(script.number, (0, 0))
        found.append(Step(script.title, script.path.name, script.command, minutes, script.number))
        if script.number == LAST_OF_CORE:
            found.append(ASSIGNMENT)
    return found


def step_after(script: Script) -> Step | None:
    """Return the step that follows a lesson, or None if the course ends there."""
    route = steps()
    files = [step.file for step in route]
    if script.path.name not in files[:-1]:
        return None
    return route[files.index(script.path.name) + 1]


def last_words(script: Script) -> str:
    """Return the Markdown with which a lesson ends in a notebook and in the book."""
    step = step_after(script)
    return f"Next is [{step.title}]({step.file})." if step else ENDING
