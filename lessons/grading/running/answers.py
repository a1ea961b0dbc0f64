"""Import a learner's files as `lessons.exercises`, wherever they are and whatever their names."""

import __future__

import importlib
import io
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from lessons import exercises
from lessons.grading.catalog import EXERCISES, MODULE_OF
from lessons.grading.classes.notebook_files import place_of
from lessons.grading.credit import homework
from lessons.grading.running.attempts import Unwritten
from lessons.grading.running.exercise import Function
from lessons.grading.running.marking import BLANK, ERROR, WRONG, Mark, mark
from lessons.grading.running.statements import Statement, statements

PACKAGE = "lessons.exercises."
LAZY_ANNOTATIONS = __future__.annotations.compiler_flag  # a type that is not imported does no harm


class Answers:
    """Holds a learner's functions. Making one changes how this process imports their files.

    A file runs one statement at a time, and a statement that fails is skipped. A function that is
    missing or broken gets a stand-in, so it costs only its own mark and those of its callers.

    `on_statement` is called with a statement's key before it runs, and with None after it.
    The statements whose keys are in `skipped` are not run.
    """

    def __init__(
        self,
        files: Mapping[str, str],
        student: str | None = None,
        skipped: Collection[str] = (),
        on_statement: Callable[[str | None], None] = lambda key: None,
    ) -> None:
        drawn = homework.exercises(student) if student else ()
        self.exercises = EXERCISES | {exercise.name: exercise for exercise in drawn}
        self.files = files
        self.skipped = skipped
        self.on_statement = on_statement
        self.notes: dict[str, list[str]] = defaultdict(list)  # what each module had to skip
        self.stand_ins: dict[Function, Mark] = {}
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
        """Mark one exercise. If it fails and calls another wrong answer, the hint says so."""
        own = self._mark_alone(name, seed)
        own = replace(own, note=" ".join(self.notes[MODULE_OF[name]]))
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
        if function in self.stand_ins:
            return replace(self.stand_ins[function], name=name)
        if name not in self.exercises:
            return Mark(name, ERROR, "The homework cannot be marked without the student's id.")
        return mark(self.exercises[name], function, np.random.default_rng(seed))

    # Python's import system calls the next three methods.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        is_exercise_file = name.removeprefix(PACKAGE) in (*MODULE_OF.values(), *self.files)
        return ModuleSpec(name, loader) if is_exercise_file else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        short_name = module.__name__.removeprefix(PACKAGE)
        if short_name in self.files:
            module.__file__ = self.files[short_name]
            self.notes[short_name] = self._run_file(Path(module.__file__), vars(module))
        for name in MODULE_OF:
            if MODULE_OF[name] == short_name and not callable(getattr(module, name, None)):
                missing = Mark(name, BLANK, "The function or its file is missing.")
                setattr(module, name, self._stand_in(missing))

    def _run_file(self, path: Path, namespace: dict[str, Any]) -> list[str]:
        """Run each statement of a file, and return a note for each one that was skipped."""
        source = path.read_text(encoding="utf-8-sig", errors="replace")
        notes = []
        for statement in statements(source):
            failure = self._run(statement, path, namespace)
            if failure is None:
                continue
            line, cause = failure
            place = place_of(path.name, source, line)
            if name := statement.function_name:
                broken = Mark(name, ERROR, f"{name} cannot be defined. {place}: {cause}")
                namespace[name] = self._stand_in(broken)
            else:
                notes.append(f"Skipped {place} ({cause}).")
        return notes if len(notes) <= 3 else [*notes[:3], f"Skipped {len(notes) - 3} more."]

    def _run(
        self, statement: Statement, path: Path, namespace: dict[str, Any]
    ) -> tuple[int, str] | None:
        """Run one statement. If it fails, return the line and the cause."""
        key = f"{path}:{statement.line}"
        if key in self.skipped:
            return statement.line, "it did not finish, or it made Python exit"
        self.on_statement(key)
        keyboard, sys.stdin = sys.stdin, io.StringIO()  # a stray input() must not wait
        try:
            text = "\n" * (statement.line - 1) + statement.text
            exec(compile(text, path, "exec", LAZY_ANNOTATIONS), namespace)
        except SyntaxError as error:
            line = error.lineno if error.filename == str(path) else None
            return line or statement.line, f"{type(error).__name__}: {error.msg}"
        except (Exception, SystemExit) as error:
            return statement.line, f"{type(error).__name__}: {error!s:.200}"
        finally:
            sys.stdin = keyboard
            self.on_statement(None)
        return None

    def _stand_in(self, its_mark: Mark) -> Function:
        """Return a function that takes the place of a missing or broken one, and fails if used."""

        def stand_in(*inputs: Any, **named: Any) -> None:
            if its_mark.status == BLANK:
                raise Unwritten(its_mark.name)
            raise RuntimeError(its_mark.message)

        self.stand_ins[stand_in] = its_mark
        return stand_in


def _names_in(code: Any) -> Iterator[str]:
    """Yield the global names that a function uses, with those of the functions inside it."""
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant)
