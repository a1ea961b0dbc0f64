"""Every exercise, and the file that it is written in."""

from dataclasses import dataclass

from lessons.grading import (
    homework,
    lesson0,
    lesson1,
    lesson2,
    lesson3,
    lesson4,
    lesson5,
    lesson8,
    lesson9,
    lesson10,
    lesson11,
)
from lessons.grading.exercise import Exercise


@dataclass(frozen=True)
class Sheet:
    """One lesson's exercises."""

    module: str  # in lessons/exercises/
    exercises: tuple[Exercise, ...]

    @property
    def names(self) -> list[str]:
        return [exercise.name for exercise in self.exercises]


SHEETS = {
    0: Sheet("e00_task", lesson0.EXERCISES),
    1: Sheet("e01_gradients", lesson1.EXERCISES),
    2: Sheet("e02_vanilla", lesson2.EXERCISES),
    3: Sheet("e03_pointer", lesson3.EXERCISES),
    4: Sheet("e04_anonymization", lesson4.EXERCISES),
    5: Sheet("e05_attention_feature", lesson5.EXERCISES),
    8: Sheet("e08_rivals", lesson8.EXERCISES),
    9: Sheet("e09_beyond", lesson9.EXERCISES),
    10: Sheet("e10_hops", lesson10.EXERCISES),
    11: Sheet("e11_transformer", lesson11.EXERCISES),
}
EXERCISES = {exercise.name: exercise for sheet in SHEETS.values() for exercise in sheet.exercises}
LESSON_OF = {name: number for number, sheet in SHEETS.items() for name in sheet.names}
OWN_NETWORK = "own_network"  # the final test, which has no function of its own

# The homework's names are the same for every student. What the functions must compute is not.
HOMEWORK = Sheet("homework", homework.exercises("anyone"))
ALL_SHEETS = (*SHEETS.values(), HOMEWORK)
MODULE_OF = {name: sheet.module for sheet in ALL_SHEETS for name in sheet.names}
