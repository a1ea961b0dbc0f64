"""Mark one function: run it on fresh random cases, and say exactly where it goes wrong."""

import copy
import dis
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from lessons.grading.catalog import EXERCISES, learners
from lessons.grading.exercise import Case, Exercise, Function, Lent, Rng
from minimemnet.backend import Array

RIGHT, WRONG, BLANK, ERROR = "right", "wrong", "not attempted", "error"
ROUNDS = 3  # every case is drawn this many times, with new sizes and numbers
TOLERANCE = 1e-5  # relative
NOT_THEIRS = ("minimemnet.", "lessons.grading.", "lessons.l0", "tests.lessons.")  # module names


@dataclass(frozen=True)
class Mark:
    name: str
    status: str
    message: str = ""
    hint: str = ""


class Fault(Exception):
    """What is wrong with an answer, and a hint if there is a better one than the case's."""

    def __init__(self, message: str, hint: str = "") -> None:
        self.message, self.hint = message, hint


def mark_by_name(name: str, rng: Rng) -> Mark:
    try:
        function = learners(name)
    except (Exception, SystemExit) as error:
        return Mark(name, ERROR, f"Your file cannot be imported:\n{their_traceback(error)}")
    if function is None:
        return Mark(name, BLANK, "The function or its file is missing.")
    return mark(EXERCISES[name], function, rng)


def mark(exercise: Exercise, function: Function, rng: Rng) -> Mark:
    rounds = [exercise.cases(rng) for _ in range(ROUNDS)]
    for case in (case for drawn in zip(*rounds, strict=True) for case in drawn):  # easiest first
        inputs = copy.deepcopy(case.inputs)
        try:
            answer, borrowed = _watched(function, inputs)
        except NotImplementedError:
            return Mark(exercise.name, BLANK)
        except (Exception, SystemExit) as error:
            message = f"With {case.about}, your code raised an exception:\n{their_traceback(error)}"
            return Mark(exercise.name, ERROR, message)
        if answer is None and _ignores_its_arguments(function):
            return Mark(exercise.name, BLANK)
        if borrowed:
            return Mark(exercise.name, WRONG, f"It calls {borrowed}. Write your own, in NumPy.")
        try:
            _judge(exercise, case, inputs, answer)
        except Fault as fault:
            message = f"With {case.about}, {fault.message}"
            return Mark(exercise.name, WRONG, message, fault.hint or case.hint)
    return Mark(exercise.name, RIGHT)


def their_traceback(error: BaseException) -> str:
    """The traceback without the frames of the grader and the library."""
    lines, walk = [], traceback.walk_tb(error.__traceback__)
    for (frame, _), entry in zip(walk, traceback.extract_tb(error.__traceback__), strict=True):
        module = frame.f_globals.get("__name__", "")
        if not module.startswith((*NOT_THEIRS, "numpy", "importlib", "_frozen", "__main__")):
            where = f"{Path(entry.filename).name}, line {entry.lineno}, in {entry.name}"
            lines.append(f"  {where}\n    {entry.line}\n")
    return "".join(lines[-3:] + traceback.format_exception_only(error)).rstrip()


def _watched(function: Function, inputs: tuple[Any, ...]) -> tuple[Any, str]:
    """What `function` returns, and the first function of ours that ran meanwhile, by any name."""
    borrowed = []

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        module = frame.f_globals.get("__name__", "")
        if event == "call" and module.startswith(NOT_THEIRS):
            callers = (caller.f_code for caller, _ in traceback.walk_stack(frame))
            if Lent.__call__.__code__ not in callers:
                borrowed.append(f"{module}.{frame.f_code.co_name}")

    earlier = sys.getprofile()
    with np.errstate(all="ignore"):  # a nan is reported where it ends up
        sys.setprofile(watch)
        try:
            answer = function(*inputs)
        finally:
            sys.setprofile(earlier)
    return answer, borrowed[0] if borrowed else ""


def _ignores_its_arguments(function: Function) -> bool:
    """True of a body that is only `pass` or `...`."""
    code = getattr(function, "__code__", None)
    return code is not None and not any("LOAD_FAST" in i.opname for i in dis.get_instructions(code))


def _judge(exercise: Exercise, case: Case, inputs: tuple[Any, ...], answer: Any) -> None:
    names, expected = exercise.outputs, exercise.expected(*copy.deepcopy(case.inputs))
    if answer is None:
        raise Fault("it returned None.", f"End with `return {', '.join(names)}`.")
    if len(names) == 1:
        answer, expected = [answer], [expected]
    elif not isinstance(answer, tuple | list) or len(answer) != len(names):
        raise Fault(f"it did not return {len(names)} values.", f"Return {', '.join(names)}.")
    for place, (before, after) in enumerate(zip(case.inputs, inputs, strict=True), 1):
        if not callable(before) and not np.array_equal(before, after):
            hint = "`x += y` and `x[i] = y` change the caller's x. Write `x = x + y`, or copy x."
            raise Fault(f"it changed its argument number {place}.", hint)
    wanted = [np.asarray(value, float) for value in expected]
    got = [_as_array(*each) for each in zip(names, answer, wanted, strict=True)]
    for name, yours, right in zip(names, got, wanted, strict=True):
        close = np.isclose(yours, right, TOLERANCE, 0.1 * TOLERANCE * abs(right).max(initial=0))
        if not close.all():
            index = tuple(int(i) for i in np.argwhere(~close)[0])
            sharper = exercise.diagnose and exercise.diagnose(got, *case.inputs)
            raise Fault(
                f"{name}{list(index)} is {yours[index]:.7g}, and should be {right[index]:.7g} "
                f"({(~close).sum()} of {close.size} numbers differ).",
                _constant_factor(yours, right, case.hint) or sharper or "",
            )


def _as_array(name: str, value: Any, right: Array) -> Array:
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError):
        hint = f"Return {name} alone in its place, as numbers of shape {right.shape}."
        raise Fault(f"{name} is a {type(value).__name__}, not an array of numbers.", hint) from None
    if array.shape != right.shape:
        hint = (
            "A wrong shape: a gradient has the shape of what it is the gradient of. Check the "
            "order of what you return, each sum's axis, and keepdims."
        )
        raise Fault(f"{name} has shape {array.shape}, and should have {right.shape}.", hint)
    return array


def _constant_factor(yours: Array, right: Array, hint: str) -> str | None:
    if not right.any() or not yours.any() or not np.isfinite(yours).all():
        return None
    factor = (yours * right).sum() / (right * right).sum()
    if abs(factor - 1) > 0.01 and np.allclose(yours, factor * right, atol=0):
        return f"Every number is {factor:.4g} times what it should be. {hint}"
    return None
