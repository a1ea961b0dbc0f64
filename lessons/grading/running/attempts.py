"""Run a learner's function on one case, watch what it calls, and judge what it returns."""

import copy
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from lessons.grading.running.comparing import by_name, compare, unchanged
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, Lent

# An answer is not the learner's own if it runs code in a module whose name starts like these.
NOT_THEIRS = (
    "minimemnet.",
    "lessons.capstone",
    "lessons.gpt2",
    "lessons.grading.",
    "lessons.kit.",
    "lessons.l0",
    "lessons.l1",
    "lessons.loops",
    "lessons.memnet",
    "tests.lessons.",
)
# An answer may run the code of these modules, but their lines would not help in a traceback.
TOOLS = ("numpy", "lessons.simulator", "importlib", "_frozen", "__main__")


class Unwritten(NotImplementedError):
    """The learner's code called an exercise that is not in their files. This holds its name."""


class Raised(Fault):
    """The learner's code raised an exception."""

    def __init__(self, error: BaseException) -> None:
        message = f"your code raised an exception:\n{their_traceback(error)}"
        super().__init__(message, kind=type(error).__name__)
        self.error = error


def attempt(exercise: Exercise, function: Function, case: Case) -> None:
    """Raise a `Fault`, unless `function` is right on `case`."""
    inputs = copy.deepcopy(case.inputs)
    yours = outputs(exercise, function, inputs)
    names = argument_names(exercise, function)
    for name, before, after in zip(names, case.inputs, inputs, strict=False):
        if not unchanged(before, after):
            hint = (
                f"`{name} += ...` and `{name}[i] = ...` change the caller's {name}, even under "
                f"another name. Write `{name} = {name} + ...`, or copy {name} first."
            )
            raise Fault(f"it changed its argument `{name}`.", hint, "changed")
    right = expected(exercise, case)
    compare(yours, {exercise.only: right[exercise.only]} if exercise.only else right)


def fault_of(exercise: Exercise, function: Function, case: Case) -> Fault | None:
    try:
        attempt(exercise, function, case)
    except Fault as fault:
        return fault
    return None


def outputs(exercise: Exercise, function: Function, inputs: tuple[Any, ...]) -> dict[str, Any]:
    returned = exercise.drive(run, function, *inputs) if exercise.drive else run(function, inputs)
    return by_name(exercise.outputs, returned)


def expected(exercise: Exercise, case: Case) -> dict[str, Any]:
    ours, inputs = exercise.expected, copy.deepcopy(case.inputs)
    if exercise.drive:
        return by_name(exercise.outputs, exercise.drive(lambda f, x: f(*x), ours, *inputs))
    return by_name(exercise.outputs, ours(*inputs))


def argument_names(exercise: Exercise, function: Function) -> list[str]:
    """Return the learner's names for the arguments. Those that `*args` takes are numbered."""
    if exercise.drive:
        return list(inspect.signature(exercise.drive).parameters)[2:]
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return names + [f"number {place}" for place in range(len(names) + 1, 16)]


def run(
    function: Function,
    inputs: tuple[Any, ...],
    observe: Callable[[FrameType], None] = lambda frame: None,
) -> Any:
    """Call `function`. Raise a `Fault` if it uses a function of ours that it was not given."""
    borrowed = []

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        if event == "return":
            observe(frame)
        elif event == "call" and frame.f_code is not Lent.__call__.__code__:
            module = frame.f_globals.get("__name__", "")
            if module.startswith(NOT_THEIRS):
                borrowed.append(f"{module}.{frame.f_code.co_name}")

    earlier = sys.getprofile()
    try:
        with np.errstate(all="ignore"):  # a nan is reported where it ends up
            sys.setprofile(watch)
            try:
                answer = function(*inputs)
            finally:
                sys.setprofile(earlier)
    except (Exception, SystemExit) as error:
        raise Raised(error) from None
    if borrowed:
        raise Fault(f"It calls {borrowed[0]}. Write your own.", kind="borrowed")
    return answer


def their_traceback(error: BaseException) -> str:
    """Return the traceback without the frames of the grader and the library."""
    lines, walk = [], traceback.walk_tb(error.__traceback__)
    for (frame, _), entry in zip(walk, traceback.extract_tb(error.__traceback__), strict=True):
        module = frame.f_globals.get("__name__", "")
        if not module.startswith(NOT_THEIRS + TOOLS):
            where = f"{Path(entry.filename).name}, line {entry.lineno}, in {entry.name}"
            lines.append(f"  {where}\n    {entry.line}\n")
    return "".join(lines[-3:] + traceback.format_exception_only(error)).rstrip()[:2000]
