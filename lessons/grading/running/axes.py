"""Point at a sum, mean or maximum that lacks its `axis`, which is a common mistake."""

import copy
import inspect
import re
import sys
from collections import defaultdict
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from lessons.grading.running.exercise import Case, Exercise, Function

# A reduction with no argument but the array, such as `y.sum()` or `np.max(z)`.
REDUCTIONS = "sum|mean|max|min|argmax|norm"
WITHOUT_AXIS = re.compile(rf"\w*\.({REDUCTIONS})\(\)|np\.(?:linalg\.)?({REDUCTIONS})\([^(),]*\)")


def axis_hint(exercise: Exercise, function: Function, case: Case) -> str:
    """Ask about the first reduction that has no axis, although its array has several."""
    if exercise.reduces_whole_arrays:
        return ""
    try:
        lines, first = inspect.getsourcelines(function)
    except Exception:  # the source is missing, or the rest of its file is not valid Python
        return ""
    calls = [
        (number, call)
        for number, line in enumerate(lines, first)
        for call in WITHOUT_AXIS.finditer(line.partition("#")[0])
    ]
    axes = _axes_reduced(exercise, function, case) if calls else {}
    for number, call in calls:
        if min(axes.get((number, call[1] or call[2]), [0])) > 1:
            return f"On line {number}, `{call[0]}` has no `axis`. Should it cover the whole array?"
    return ""


def _axes_reduced(
    exercise: Exercise, function: Function, case: Case
) -> dict[tuple[int, str], list[int]]:
    """Run the case again. Return the number of axes of each array, by line and NumPy function."""
    axes = defaultdict(list)
    file = inspect.getfile(inspect.unwrap(function))

    def note(caller: FrameType | None, name: str, array: object) -> None:
        if caller and caller.f_code.co_filename == file and isinstance(array, np.ndarray):
            axes[caller.f_lineno, name].append(array.ndim)

    def watch(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":  # a method, as in `y.sum()`
            note(frame, called.__name__, getattr(called, "__self__", None))
        elif event == "call":  # a function, as in `np.sum(y)`
            note(frame.f_back, frame.f_code.co_name, next(iter(frame.f_locals.values()), None))

    def run(called: Function, inputs: tuple[Any, ...]) -> Any:
        earlier = sys.getprofile()
        sys.setprofile(watch)
        try:
            return called(*inputs)
        finally:
            sys.setprofile(earlier)

    inputs = copy.deepcopy(case.inputs)
    with suppress(Exception, SystemExit), np.errstate(all="ignore"):
        if exercise.drive:
            exercise.drive(run, function, *inputs)
        else:
            run(function, inputs)
    return axes
