"""Draw homework from a student's id: forward functions whose backward passes they derive.

The right gradients are finite differences along an imaginary step, Im f(x + ih) / h. No two close
numbers are subtracted, so they are exact to about 15 digits, and no derivation is needed here.
"""

import ast
import hashlib
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from lessons.grading import VERSION
from lessons.grading.credit import parts
from lessons.grading.running.attempts import run
from lessons.grading.running.comparing import by_name, is_close
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, Rng, attention
from minimemnet import UserError
from minimemnet.backend import Array

STEP = 1e-30
DIGITS = 12  # a derivation in float64 is right to about 14, and central differences to about 10
FULL_SIZE = (2, 300, 100)  # B, M and d: too many numbers to nudge one at a time
AUTOGRAD = ("torch", "jax", "autograd", "tensorflow", "sympy")
DERIVE = "Derive each line's gradient by the chain rule, from the last line to the first."

HEADER = '''"""This is your homework (course version {version}).

Mark it with `python -m lessons.check homework`.

These three functions were drawn for you alone. Derive their backward passes by hand, and write them
in NumPy. Marking draws the functions again from your id, so changing them here changes nothing.

Each of a function's three gradients earns a third of its mark. Return None for one that you lack.
A gradient must be right to 12 digits, so add no epsilon of your own, and it must finish on 300
windows of width 100. Finite differences are a good way to test an answer, but do not pass as one.
"""

import numpy as np

STUDENT = {student!r}
'''

PROBLEM = '''

{forward}

def {name}_backward(d_{output}, {arguments}):
    """The gradients of `{name}`. Work out its intermediate values again first.

    d_{output} {shape} and the inputs of `{name}` → {gradients}, each shaped as its input
    """
    raise NotImplementedError
'''

SHAPES = {"q": "Bd", "u": "Bd", "g": "Bd", "p": "BMd", "s": "BM", "loss": "B"}


@dataclass(frozen=True)
class Problem:
    name: str
    inputs: tuple[str, ...]  # those that get a gradient
    target: str  # the shape of the target t, if there is a loss
    output: str
    body: str

    @property
    def shapes(self) -> dict[str, str]:
        """Return the letters of the shape of each argument of the forward function."""
        return {x: SHAPES[x] for x in self.inputs} | ({"t": self.target} if self.target else {})

    @property
    def source(self) -> str:
        given = ", ".join(f"{x} {_spelled(shape)}" for x, shape in self.shapes.items())
        about = f'"""{given} → {self.output} {_spelled(SHAPES[self.output])}"""'
        lines = textwrap.indent(f"{about}\n{self.body}\nreturn {self.output}", "    ")
        return f"def {self.name}({', '.join(self.shapes)}):\n{lines}\n"


def _spelled(shape: str) -> str:
    return f"({', '.join(shape)})" if len(shape) > 1 else f"({shape},)"


def student_id(typed: str) -> str:
    """Return an id in the spelling that draws the problems, so `Ada ` and `ada` are the same."""
    student = " ".join(unicodedata.normalize("NFC", typed).casefold().split())
    if not student:
        raise UserError("a student's id cannot be empty")
    return student


def declared_id(files: Mapping[str, str]) -> str | None:
    """Return the id that the homework among these files says it was drawn for."""
    if "homework" not in files:
        return None
    text = Path(files["homework"]).read_text(encoding="utf-8-sig", errors="replace")
    found = re.search(r"""(?m)^STUDENT *= *('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")""", text)
    try:
        return student_id(ast.literal_eval(found[1])) if found else None
    except (SyntaxError, ValueError, UserError):
        return None


def problems(student: str) -> list[Problem]:
    """Return the student's three problems, of four parts each. No part comes twice."""

    def drawn(*words: str) -> int:  # a hash is the same in every version of Python and NumPy
        text = "\n".join([student_id(student), *words])
        return int(hashlib.sha256(text.encode(errors="replace")).hexdigest(), 16)

    def shuffled(family: Sequence[str]) -> list[str]:
        return sorted(family, key=drawn)

    def filled(part: str, **names: str) -> str:
        return part.format(c=(50 + drawn("constant", part) % 101) / 100, **names)

    gate, similarity = shuffled(parts.GATES), shuffled(parts.SIMILARITIES)
    normalisation, pooling = shuffled(parts.NORMALISATIONS), shuffled(parts.POOLINGS)
    loss, weights = shuffled(parts.LOSSES), "a = alpha[:, :, None]"
    hop = ["k = q[:, None, :]", filled(similarity[0]), filled(normalisation[0]), weights]
    hop += [filled(pooling[0]), filled(gate[0], x="o", y="u")]
    point = [filled(gate[1], x="q", y="u"), "k = g[:, None, :]", filled(similarity[1])]
    point += [filled(normalisation[1]), filled(loss[0], x="alpha")]
    read = [filled(normalisation[2]), weights, filled(pooling[1]), filled(gate[2], x="o", y="q")]
    read += [filled(loss[1], x="g")]
    return [
        Problem("hop", ("q", "p", "u"), "", "g", "\n".join(hop)),
        Problem("point", ("q", "u", "p"), "BM", "loss", "\n".join(point)),
        Problem("read", ("s", "p", "q"), "Bd", "loss", "\n".join(read)),
    ]


def homework_file(student: str) -> str:
    """Return the text of the student's homework.py."""
    return HEADER.format(student=student_id(student), version=VERSION) + "".join(
        PROBLEM.format(
            forward=problem.source,
            name=problem.name,
            output=problem.output,
            arguments=", ".join(problem.shapes),
            shape=_spelled(SHAPES[problem.output]),
            gradients=", ".join(f"d_{x}" for x in problem.inputs),
        )
        for problem in problems(student)
    )


def exercises(student: str) -> tuple[Exercise, ...]:
    return tuple(map(_exercise, problems(student)))


def _exercise(problem: Problem) -> Exercise:
    """Return a problem's exercise, in which each gradient earns an equal share."""
    names = tuple(f"d_{x}" for x in problem.inputs)
    whole = Exercise(
        f"{problem.name}_backward",
        names,
        partial(_cases, problem),
        partial(_gradients, problem),
        diagnose=partial(_diagnose, problem),
        verify=partial(_is_derived, problem, names),
    )
    shares = [replace(whole, only=x, verify=partial(_is_derived, problem, [x])) for x in names]
    return replace(whole, shares=tuple(shares))


def _forward(problem: Problem) -> Function:
    namespace: dict[str, Any] = {"np": np, "__name__": __name__}
    exec(problem.source, namespace)
    forward: Function = namespace[problem.name]
    return forward


def _cases(problem: Problem, rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    def drawn(name: str, letters: str) -> Array:
        shape = [{"B": B, "M": M, "d": d}[letter] for letter in letters]
        if name == "t":
            return attention(rng, *shape)
        return rng.normal(0, d**-0.5 if "d" in letters else 1, shape)  # vectors of length about 1

    shapes = {"upstream": SHAPES[problem.output]} | problem.shapes
    yield Case("a plain batch", tuple(drawn(*pair) for pair in shapes.items()), DERIVE)


def _slope(forward: Function, upstream: Array, inputs: Sequence[Array], i: int, way: Array) -> Any:
    """Return how fast Σ upstream ⊙ forward(inputs) changes as input i moves along `way`."""
    moved = [x + 1j * STEP * way if place == i else x for place, x in enumerate(inputs)]
    return (upstream * forward(*moved).imag).sum() / STEP


def _gradients(problem: Problem, upstream: Array, *inputs: Array) -> list[Array]:
    slope = partial(_slope, _forward(problem), upstream, inputs)
    return [
        np.reshape([slope(i, way) for way in np.eye(x.size).reshape(-1, *x.shape)], x.shape)
        for i, x in enumerate(inputs[: len(problem.inputs)])
    ]


def _diagnose(problem: Problem, yours: Sequence[Array], *inputs: Array) -> str:
    """Say which gradients are wrong, and which lines of the forward function they pass through."""
    right = _gradients(problem, *inputs)
    pairs = zip(problem.inputs, yours, right, strict=True)
    wrong = [x for x, found, wanted in pairs if not is_close(found, wanted).all()]
    correct = [x for x in problem.inputs if x not in wrong]
    hint = f"Wrong: {', '.join(f'd_{x}' for x in wrong)}."
    if not correct:
        return f"{hint} They all pass through the last lines, so check those first. {DERIVE}"
    hint += f" Right: {', '.join(f'd_{x}' for x in correct)}."
    lines = ", ".join(f"`{line}`" for line in _suspect_lines(problem, correct))
    twice = "A value that is used twice gets the sum of both gradients."
    return f"{hint} Check the backward steps of {lines}. {twice}"


def _suspect_lines(problem: Problem, correct: Sequence[str]) -> list[str]:
    """Return the lines that use a value which depends on none of the inputs `correct`.

    A mistake in the gradient of any other value would have made one of `correct` wrong too.
    """
    sources = {x: {x} for x in problem.inputs}  # the inputs that each value depends on
    suspects = []
    for line in problem.body.splitlines():
        name, _, formula = line.partition(" = ")
        used = [sources[word] for word in re.findall(r"\w+", formula) if word in sources]
        if any(inputs and inputs.isdisjoint(correct) for inputs in used):
            suspects.append(line)
        sources[name] = set().union(*used)
    return suspects


def _is_derived(problem: Problem, judged: Sequence[str], function: Function, rng: Rng) -> None:
    """Tell a derivation from a numerical gradient: by its tools, its precision and its cost."""
    names, tools = [f"d_{x}" for x in problem.inputs], []

    def observe(frame: FrameType) -> None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in AUTOGRAD:
            tools.append(package)
        elif any(
            isinstance(x, np.ndarray) and x.dtype.kind == "c" for x in frame.f_locals.values()
        ):
            tools.append("complex numbers")

    inputs = next(_cases(problem, rng, 3, 5, 4)).inputs
    yours = by_name(names, run(function, tuple(x.copy() for x in inputs), observe))
    if tools:
        raise Fault(f"It gets its gradient from {tools[0]}, not from a derivation.", DERIVE)
    right = _gradients(problem, *inputs)
    error = max(np.max(abs(yours[name] - right[names.index(name)])) for name in judged)
    error /= max(abs(g).max() for g in right)
    if not error < 10**-DIGITS:
        raise Fault(
            f"It is right to only {np.floor(-np.log10(error)):.0f} digits, and needs {DIGITS}.",
            f"Finite differences, float32 and an added epsilon all lose digits. {DERIVE}",
        )

    upstream, *large = next(_cases(problem, rng, *FULL_SIZE)).inputs
    yours = by_name(names, run(function, tuple(x.copy() for x in (upstream, *large))))
    for name in judged:
        i = names.index(name)
        way = rng.normal(size=large[i].shape)
        slope = _slope(_forward(problem), upstream, large, i, way)
        terms = np.asarray(yours[name]) * way if np.shape(yours[name]) == way.shape else np.nan
        if not abs(np.sum(terms) - slope) <= 1e-8 * np.sum(np.abs(terms)):
            message = f"It is right on small inputs, but with 300 windows {name} is wrong."
            raise Fault(message, "Take every size from the shapes of the arguments.")
