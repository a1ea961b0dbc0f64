"""Mark one function on fresh random cases, and say where and why it goes wrong."""

import copy
import dis
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lessons.grading.running.attempts import Raised, Unwritten, fault_of, outputs
from lessons.grading.running.axes import axis_hint
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, Rng
from lessons.grading.running.smallest import smallest_failure

RIGHT, WRONG, BLANK, ERROR = "right", "wrong", "not attempted", "error"


@dataclass(frozen=True)
class Mark:
    name: str
    status: str
    message: str = ""
    hint: str = ""
    example: str = ""  # the smallest input that was found to fail in the same way
    note: str = ""  # the lines of its file that had to be skipped
    share: float = 0.0  # what the right parts of a wrong answer earn

    @property
    def score(self) -> float:
        return 1 if self.status == RIGHT else self.share


def score_of(marks: Sequence[Mark]) -> float:
    """Return the total to two decimals, as an int if it is whole."""
    total = round(sum(mark.score for mark in marks), 2)
    return int(total) if total == int(total) else total


def mark(exercise: Exercise, function: Function, rng: Rng) -> Mark:
    """Mark a function. If it is wrong, each output that has a share is marked by itself."""
    whole = _mark_whole(exercise, function, rng)
    if whole.status != WRONG or not exercise.shares:
        return whole
    right = [share.only or "" for share in exercise.shares if _passes(share, function, rng)]
    if not right:
        return whole
    share = len(right) / len(exercise.shares)
    earned = f"It earns {len(right)}/{len(exercise.shares)} of its mark, for {', '.join(right)}."
    return replace(whole, message=f"{whole.message} {earned}", share=share)


def _passes(exercise: Exercise, function: Function, rng: Rng) -> bool:
    if first_failure(exercise, function, rng):
        return False
    try:
        if exercise.verify:
            exercise.verify(function, rng)
    except Fault:
        return False
    return True


def _mark_whole(exercise: Exercise, function: Function, rng: Rng) -> Mark:
    failure = first_failure(exercise, function, rng)
    if failure:
        return _explain(exercise, function, *failure)
    try:
        if exercise.verify:
            exercise.verify(function, rng)
    except Fault as fault:
        message = fault.message[0].upper() + fault.message[1:]
        return Mark(exercise.name, _status(fault), message, fault.hint)
    return Mark(exercise.name, RIGHT)


def first_failure(exercise: Exercise, function: Function, rng: Rng) -> tuple[Fault, Case] | None:
    """Return the fault in the easiest case that fails, together with that case."""
    for draws in zip(*exercise.draw(rng), strict=True):
        for case in draws:
            if fault := fault_of(exercise, function, case):
                return fault, case
    return None


def _status(fault: Fault) -> str:
    return ERROR if isinstance(fault, Raised) else WRONG


def _explain(exercise: Exercise, function: Function, fault: Fault, case: Case) -> Mark:
    if isinstance(fault, Raised) and isinstance(fault.error, NotImplementedError):
        *_, raising = traceback.extract_tb(fault.error.__traceback__)
        blank = str(fault.error) if isinstance(fault.error, Unwritten) else raising.name
        own = blank in (exercise.name, getattr(function, "__name__", ""))
        return Mark(exercise.name, BLANK, "" if own else f"It calls {blank}, which is blank.")
    if fault.kind == "return" and _ignores_its_arguments(function):
        return Mark(exercise.name, BLANK)
    if fault.kind == "borrowed":
        return Mark(exercise.name, WRONG, fault.message)
    message = f"With {case.about}, {fault.message}"
    if fault.kind in ("return", "changed", "keys", "kernel"):
        return Mark(exercise.name, WRONG, message, fault.hint)
    hint = f"{_hint(exercise, function, case, fault)} {axis_hint(exercise, function, case)}".strip()
    example = smallest_failure(exercise, function, case.about, fault)
    return Mark(exercise.name, _status(fault), message, hint, example)


def _hint(exercise: Exercise, function: Function, case: Case, fault: Fault) -> str:
    if isinstance(fault, Raised):
        return ""
    hint = case.hint
    if exercise.diagnose and fault.kind.startswith("value"):
        yours = outputs(exercise, function, copy.deepcopy(case.inputs)).values()
        hint = exercise.diagnose([np.asarray(x, float) for x in yours], *case.inputs) or hint
    return f"{fault.hint} {hint}".strip()


def _ignores_its_arguments(function: Function) -> bool:
    """Return True for a function whose body is only `pass` or `...`."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_cellvars:  # an inner function uses them
        return False
    return not any("LOAD_FAST" in instruction.opname for instruction in dis.get_instructions(code))
