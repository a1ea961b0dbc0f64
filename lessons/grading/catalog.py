"""Every exercise, by lesson, and the learner's function for each."""

import importlib.util
from dataclasses import dataclass

from lessons.grading import lesson1, lesson2, lesson3, lesson4, lesson5, lesson8, lesson9
from lessons.grading.exercise import Exercise, Function


@dataclass(frozen=True)
class Sheet:
    """One lesson's exercises."""

    module: str  # in lessons/exercises/
    exercises: tuple[Exercise, ...]


SHEETS = {
    1: Sheet("e01_gradients", lesson1.EXERCISES),
    2: Sheet("e02_vanilla", lesson2.EXERCISES),
    3: Sheet("e03_pointer", lesson3.EXERCISES),
    4: Sheet("e04_anonymization", lesson4.EXERCISES),
    5: Sheet("e05_attention_feature", lesson5.EXERCISES),
    8: Sheet("e08_rivals", lesson8.EXERCISES),
    9: Sheet("e09_beyond", lesson9.EXERCISES),
}
EXERCISES = {exercise.name: exercise for sheet in SHEETS.values() for exercise in sheet.exercises}
LESSON_OF = {exercise.name: n for n, sheet in SHEETS.items() for exercise in sheet.exercises}


def learners(name: str) -> Function | None:
    """The learner's function, unless it or its file is missing. Importing runs their code."""
    module = f"lessons.exercises.{SHEETS[LESSON_OF[name]].module}"
    if importlib.util.find_spec(module) is None:
        return None
    return getattr(importlib.import_module(module), name, None)
