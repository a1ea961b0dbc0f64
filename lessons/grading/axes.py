"""Find a forgotten or mistaken `axis`, by trying others in a copy of the learner's function."""

import ast
import inspect
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from lessons.grading.attempts import fault_of
from lessons.grading.exercise import Case, Exercise, Function, for_a_second

REDUCTIONS = {"sum", "mean", "max", "min", "amax", "amin", "argmax", "argmin", "norm"}
CHOICES = list(itertools.product((-1, 1, 0, (0, 1)), (True, False)))  # axis and keepdims


def axis_hint(exercise: Exercise, function: Function, cases: Sequence[Case]) -> str:
    """A hint, if other axes alone make `function` right on all of `cases`."""
    try:
        lines, first = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):  # there is no source to read
        return ""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _reduces(node)]
    for changed, choices in for_a_second(_repairs(calls)):
        repaired = _with_axes(function, tree, changed, choices)
        if repaired and not any(fault_of(exercise, repaired, case) for case in cases):
            return " ".join(_advice(call, first + call.lineno - 1) for call in changed)
    return ""


def _reduces(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr in REDUCTIONS


def _arrays(call: ast.Call) -> int:
    """How many arguments come before the axis: one in np.sum(x), and none in x.sum()."""
    return int(ast.unparse(call.func).startswith(("np.", "numpy.")) and _is_bare_name(call.func))


def _is_bare_name(node: ast.expr) -> bool:
    return _is_bare_name(node.value) if isinstance(node, ast.Attribute) else type(node) is ast.Name


def _has_axis(call: ast.Call) -> bool:
    return len(call.args) > _arrays(call) or any(k.arg == "axis" for k in call.keywords)


def _repairs(calls: list[ast.Call]) -> Iterator[tuple[Sequence[ast.Call], Sequence[Any]]]:
    """Other axes for any one call, and then for several of those that have none."""
    bare = [call for call in calls if not _has_axis(call)]
    groups = [*itertools.combinations(calls, 1)]
    groups += [group for n in (2, 3) for group in itertools.combinations(bare, n)]
    for group in groups:
        for choices in itertools.product(CHOICES, repeat=len(group)):
            yield group, choices


def _with_axes(
    function: Function, tree: ast.Module, calls: Sequence[ast.Call], choices: Sequence[Any]
) -> Function | None:
    originals = [(call.args, call.keywords) for call in calls]
    for call, (axis, keepdims) in zip(calls, choices, strict=True):
        call.args = call.args[: _arrays(call)]
        call.keywords = [
            ast.keyword("axis", ast.Constant(axis)),
            ast.keyword("keepdims", ast.Constant(keepdims)),
        ]
    source, namespace = ast.unparse(tree), dict(getattr(function, "__globals__", {}))
    for call, original in zip(calls, originals, strict=True):
        call.args, call.keywords = original
    try:
        exec(source, namespace)
    except Exception:  # it needs names that were local to the place where it was defined
        return None
    return namespace.get(function.__name__)


def _advice(call: ast.Call, line: int) -> str:
    where = f"On line {line}, `{ast.unparse(call)}`"
    if _has_axis(call):
        return f"{where} needs another `axis`, or another `keepdims`. Print the shape it gives."
    return f"{where} has no `axis`, so it runs over the whole array. Give it one; mind `keepdims`."
