"""List every exercise, and the file that it is written in."""

from dataclasses import dataclass

from lessons import memnet
from lessons.grading.cases import (
    lesson0,
    lesson1,
    lesson2,
    lesson3,
    lesson4,
    lesson5,
    lesson7,
    lesson8,
    lesson9,
    lesson10,
    lesson11,
    lesson12,
    lesson13,
)
from lessons.grading.credit import homework
from lessons.grading.running.exercise import Exercise


@dataclass(frozen=True)
class ExerciseFile:
    """Holds the exercises of one lesson, which are written in one file."""

    module: str  # in lessons/exercises/
    exercises: tuple[Exercise, ...]

    @property
    def names(self) -> list[str]:
        return [exercise.name for exercise in self.exercises]


FILES = {
    0: ExerciseFile("e00_task", lesson0.EXERCISES),
    1: ExerciseFile("e01_gradients", lesson1.EXERCISES),
    2: ExerciseFile("e02_vanilla", lesson2.EXERCISES),
    3: ExerciseFile("e03_pointer", lesson3.EXERCISES),
    4: ExerciseFile("e04_anonymization", lesson4.EXERCISES),
    5: ExerciseFile("e05_attention_feature", lesson5.EXERCISES),
    7: ExerciseFile("e07_loops", lesson7.EXERCISES),
    8: ExerciseFile("e08_rivals", lesson8.EXERCISES),
    9: ExerciseFile("e09_beyond", lesson9.EXERCISES),
    10: ExerciseFile("e10_hops", lesson10.EXERCISES),
    11: ExerciseFile("e11_transformer", lesson11.EXERCISES),
    12: ExerciseFile("e12_gpt2", lesson12.EXERCISES),
    13: ExerciseFile("e13_kernels", lesson13.EXERCISES),
}
EXERCISES = {exercise.name: exercise for file in FILES.values() for exercise in file.exercises}
LESSON_OF = {name: number for number, file in FILES.items() for name in file.names}
OWN_NETWORK = "own_network"  # the final test, which has no function of its own

# The program from an empty file is loaded as a module of this name.
SCRATCH = "scratch"
SCRATCH_TRAINING = "scratch_training"
# These are its marks, and the models that each one tests.
SCRATCH_MODELS = {f"scratch_{model.replace('-', '_')}": [model] for model in memnet.MODELS}
SCRATCH_MODELS[SCRATCH_TRAINING] = ["pointer", "vanilla", "anonymized", "attention-feat"]

# The homework's names are the same for every student. What the functions must compute is not.
HOMEWORK = ExerciseFile("homework", homework.exercises("anyone"))
ALL_FILES = (*FILES.values(), HOMEWORK)
MODULE_OF = {name: file.module for file in ALL_FILES for name in file.names}
