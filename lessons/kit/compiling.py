"""Help lesson 7 to compile loops and to time them against NumPy, the learner's own too."""

import copy
import time
from collections.abc import Mapping
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from lessons.grading.catalog import FILES
from lessons.grading.classes.submissions import own_files
from lessons.grading.running.answers import Answers
from lessons.grading.running.exercise import Function
from lessons.grading.running.marking import RIGHT, mark
from lessons.kit.display import say, show_table

Functions: TypeAlias = Mapping[str, Function]  # by their names


def why_no_numba() -> str:
    """Return why Numba cannot be used, or "" if it can."""
    try:
        import_module("numba")
    except Exception as error:  # For example, it refuses a NumPy that is newer than itself.
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "numba"
        return "Numba is not installed" if is_absent else f"Numba does not load ({error})"
    return ""


def right_answers(lesson: int) -> dict[str, Function]:
    """Return those of the learner's answers to a lesson that are right."""
    answers = Answers(own_files())
    right = {}
    for exercise in FILES[lesson].exercises:
        try:
            function = answers.function(exercise.name)
        except Exception:  # `lessons.check` explains a file that is missing or does not load
            continue
        if mark(exercise, function, np.random.default_rng(0)).status == RIGHT:
            right[exercise.name] = function
    return right


def race(
    loops: Functions,
    with_numpy: Functions,
    inputs: Mapping[str, tuple[Any, ...]],
) -> None:
    """Show the time of each loop in plain Python and compiled, beside that of NumPy."""
    problem = why_no_numba()
    rows = [["milliseconds", "plain Python", "NumPy", "compiled"]]
    for name, loop in loops.items():
        in_python, expected = _timed(loop, inputs[name], repeats=1)
        in_numpy, _ = _timed(with_numpy[name], inputs[name], repeats=10)
        compiled = _compiled_time(name, loop, inputs[name], expected) if not problem else "-"
        rows.append([name, f"{in_python:.1f}", f"{in_numpy:.3f}", compiled])
    show_table(rows)
    if problem:
        say(f"{problem}, so compiling was skipped. To try it, run `pip install -U numba`.")


def _compiled_time(name: str, loop: Function, inputs: tuple[Any, ...], expected: Any) -> str:
    import numba

    try:
        compiled = numba.njit(error_model="numpy")(loop)
        milliseconds, found = _timed(compiled, inputs, repeats=10)
    except Exception as error:  # Numba has many classes for code that it cannot compile
        cause = " ".join(str(error).splitlines()[:2])
        say(f"Numba cannot compile `{name}`. Use only loops, arrays and numbers. It says: {cause}")
        return "-"
    if not np.allclose(found, expected, atol=1e-4):
        say(f"Compiled, `{name}` gives other numbers than in Python. Check each index in it.")
    return f"{milliseconds:.3f}"


def _timed(function: Function, inputs: tuple[Any, ...], repeats: int) -> tuple[float, Any]:
    """Return the fewest milliseconds of a call, and what its first call computed."""
    inputs = copy.deepcopy(inputs)
    times = []
    results: list[Any] = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function(*inputs)
        times.append(1000 * (time.perf_counter() - started))
        if not results:  # `adam_rows` returns nothing, and changes its third argument
            results.append(inputs[2].copy() if result is None else result)
    return min(times), results[0]
