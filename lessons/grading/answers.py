"""A learner's files, imported as `lessons.exercises` wherever they are and whatever their names."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from lessons import exercises
from lessons.grading import homework
from lessons.grading.attempts import Unwritten, their_traceback
from lessons.grading.catalog import EXERCISES, MODULE_OF
from lessons.grading.exercise import Function
from lessons.grading.marking import BLANK, CANNOT_IMPORT, ERROR, WRONG, Mark, mark

PACKAGE = "lessons.exercises."


class Answers:
    """Making one changes how this process imports, so that one of the files can import another.

    A file that is missing or broken still imports, with a stand-in for each function. So it costs
    only its own marks, and those of the functions that really call into it.
    """

    def __init__(self, files: Mapping[str, str], student: str | None = None) -> None:
        drawn = homework.exercises(student) if student else ()
        self.exercises = EXERCISES | {exercise.name: exercise for exercise in drawn}
        self.files = files
        self.errors: dict[str, BaseException] = {}  # by module
        self.stand_ins: list[Function] = []
        folders = list(dict.fromkeys(str(Path(path).parent) for path in files.values()))
        exercises.__path__[:] = folders
        sys.path.extend(folders)
        importer: Any = self
        sys.meta_path.insert(0, importer)

    def load(self, module: str) -> ModuleType:
        return importlib.import_module(PACKAGE + module)

    def function(self, name: str) -> Function:
        function: Function = getattr(self.load(MODULE_OF[name]), name)
        return function

    def mark(self, name: str, seed: int) -> Mark:
        """The mark, with the blame on an earlier answer if this one calls one that is wrong."""
        own = self._mark_alone(name, seed)
        if own.status in (WRONG, ERROR):
            called = set(_names_in(getattr(self.function(name), "__code__", None)))
            others = [other for other in EXERCISES if other in called - {name}]
            for other in sorted(others, key=lambda other: f"in {other}\n" not in own.message):
                if self._mark_alone(other, seed).status in (WRONG, ERROR):
                    blame = f"It calls your {other}, which is not right yet and may be the cause."
                    hint = f"{blame} If it is not: {own.hint}" if own.hint else blame
                    return replace(own, hint=hint, example="")
        return own

    def _mark_alone(self, name: str, seed: int) -> Mark:
        function = self.function(name)
        if error := self.errors.get(MODULE_OF[name]):
            return Mark(name, ERROR, f"{CANNOT_IMPORT}:\n{their_traceback(error)}")
        if function in self.stand_ins or name not in self.exercises:
            return Mark(name, BLANK, "The function or its file is missing.")
        return mark(self.exercises[name], function, np.random.default_rng(seed))

    # Python's import system calls the next three methods.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return (
            ModuleSpec(name, loader) if name.removeprefix(PACKAGE) in MODULE_OF.values() else None
        )

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sheet = module.__name__.removeprefix(PACKAGE)
        if sheet in self.files:
            module.__file__ = self.files[sheet]
            try:
                SourceFileLoader(module.__name__, module.__file__).exec_module(module)
            except (Exception, SystemExit) as error:
                self.errors[sheet] = error
        for name in (name for name in MODULE_OF if MODULE_OF[name] == sheet):
            if not callable(getattr(module, name, None)):
                self.stand_ins.append(_stand_in(name, sheet in self.errors))
                setattr(module, name, self.stand_ins[-1])


def _stand_in(name: str, broken: bool) -> Function:
    def missing(*inputs: Any, **named: Any) -> None:
        if broken:
            raise ImportError(f"{name} is in {MODULE_OF[name]}.py, which cannot be imported")
        raise Unwritten(name)

    return missing


def _names_in(code: Any) -> Iterator[str]:
    """The global names that a function uses, with those of the functions inside it."""
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant)
