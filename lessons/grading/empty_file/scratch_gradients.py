"""Compare the loss and the gradients of a learner's own program with the course's."""

import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lessons.grading.empty_file.scratch_questions import (
    Record,
    Tables,
    Trial,
    draw_weights,
    questions_for,
    reread,
)
from lessons.grading.empty_file.scratch_reference import Reference, reference
from lessons.grading.running.attempts import run
from lessons.grading.running.comparing import by_name, constant_factor
from lessons.grading.running.exercise import Fault, Function, Rng, for_a_second
from lessons.grading.running.smallest import RoundNumbers, as_code
from lessons.memnet import GAP, NO_TARGET, Array, windows

TOLERANCE = 2e-5  # relative to a table's largest gradient; a program may compute in float32
BACKWARD_ORDER = ("b", "W_phi", "W", "E_prime", "E")  # a mistake spoils all that come after it
SENTENCE = re.compile(r".+(\n\n)?")
WORD = re.compile(r"(?<!\S)[\w.,]+(?!\S) ?")  # no entity and not the gap
ON_W_PHI = (
    "In W_phi the row is a candidate's label, and the column is the best window's label. Only that "
    "column gets a gradient. " + reread(5, "The paper's remedy")
)
FORM = 'See "What the check calls" in lessons/scratch.md.'


@dataclass(frozen=True)
class Comparison:
    """Holds one call of the learner's `gradients`, with the right results."""

    model: str
    trial: Trial
    weights: Tables
    right: Reference
    loss: float
    gradients: Any


def compare(function: Function, model: str, trial: Trial, d: int, rng: Rng) -> Comparison:
    """Draw weights of width d, and call the learner's function and ours on the trial's records."""
    for _ in range(100):  # draw again after a tie for the best window, which rounding would decide
        weights = draw_weights(model, trial, d, rng)
        right = reference(model, trial.records, weights)
        is_as_asked = trial.best_window in (None, right.forward["alpha"].argmax())
        if is_as_asked and right.has_tie == trial.has_tie:
            break
    records = [{"id": str(n), **record} for n, record in enumerate(trial.records, 1)]
    returned = run(function, copy.deepcopy((model, records, weights)))
    loss, gradients = by_name(("loss", "gradients"), returned).values()
    return Comparison(
        model, trial, weights, right, float(_numbers("the loss", loss, ())), gradients
    )


def check_loss(found: Comparison) -> None:
    """Raise a `Fault` if the loss is wrong."""
    if not abs(found.loss - found.right.loss) <= TOLERANCE * max(1, found.right.loss):
        message = f"the loss is {found.loss:.7g}, and should be {found.right.loss:.7g}."
        factor = found.loss / found.right.loss
        is_multiple = np.isfinite(factor) and abs(factor - round(factor)) < 1e-4 and factor != 0
        hint = f"It is {round(factor)} times what it should be." if is_multiple else ""
        raise Fault(message, hint, "loss")


def check_gradients(found: Comparison) -> None:
    """Raise a `Fault` at the first wrong gradient, in the order of the backward pass."""
    _table("the gradients", found.gradients)
    for name in (name for name in BACKWARD_ORDER if name in found.weights):
        rows = list(entries(name, found.gradients.get(name, {}), found.right.gradients[name]))
        yours, right = (np.array([row[i] for row in rows]) for i in (2, 3))
        limit = TOLERANCE * max(abs(right).max(), 1e-2)
        wrong = [row for row in rows if not (abs(row[2] - row[3]) <= limit).all()]
        if not wrong:
            continue
        place, key, your_value, right_value = wrong[0]
        message = (
            f"the loss is right, but the gradient of {place} is {short(your_value)}, and should "
            f"be {short(right_value)} ({len(wrong)} of the {len(rows)} in {name} differ)."
        )
        hints = [constant_factor(yours, right), _on_keys(name, key, found)]
        if name == "W_phi":
            hints.append(ON_W_PHI)
        if name == "E" and your_value.any():
            hints.append(_on_word(key, your_value, found))
        raise Fault(message, " ".join(filter(None, hints)), f"gradient of {name}")


def entries(
    name: str, yours: Any, right: Mapping[str, Any], are_weights: bool = False
) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield each entry's name and key, the learner's value and ours.

    A gradient that is left out is 0. A weight that is left out is the same as ours.
    """
    kind = "" if are_weights else "the gradient of "
    _table(kind + name, yours)
    for key, value in right.items():
        place = f"{name}[{key!r}]"
        if isinstance(value, dict):
            yield from entries(place, yours.get(key, {}), value, are_weights)
        else:
            given = yours.get(key, value if are_weights else np.zeros_like(value))
            yield place, key, _numbers(kind + place, given, np.shape(value)), value


def _table(name: str, value: Any) -> None:
    if not isinstance(value, Mapping):
        hint = f"Return dictionaries in the form of `weights`, keyed by text and not by id. {FORM}"
        raise Fault(f"{name} came as {type(value).__name__}, not as a dictionary.", hint, "form")


def _numbers(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    """Return the value as an array of this shape, or raise a `Fault`."""
    wanted = f"a vector of {shape[0]} numbers" if shape else "one number"
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError):
        raise Fault(f"{name} is a {type(value).__name__}, not {wanted}.", FORM, "form") from None
    if array.size != np.prod(shape):
        raise Fault(f"{name} has the shape {array.shape}, and should be {wanted}.", FORM, "form")
    return array.reshape(shape)


def _on_keys(name: str, key: str, found: Comparison) -> str:
    """Return a hint if a gradient is missing, or is there under a key that the weights lack."""
    if name not in found.gradients:
        return f"Your gradients have no {name!r}, which counts as zero. {FORM}"
    unknown = [other for other in found.gradients[name] if other not in found.weights[name]]
    if unknown and key not in found.gradients[name]:
        return f"You gave no {key!r}, but gave {unknown[0]!r}, which `weights` lacks. {FORM}"
    return ""


def _on_word(token: str, gradient: Array, found: Comparison) -> str:
    """Say where a word with a wrong gradient stands, and whether a norm term is missing."""
    if len(found.trial.records) > 1:
        return ""
    places = [j for j, bag in enumerate(found.right.bags) if token in bag]
    if not places:
        return "That word is in no window, so it gets no gradient."
    if len(places) > 1:
        return f"That word is in {len(places)} windows, counting the query's."
    [j] = places
    steps = found.right.forward
    name, vector = ("p", steps["p"][j - 1]) if j else ("q", steps["q"])
    where = "a window of the passage" if j else "the query's window"
    right = found.right.gradients["E"][token]
    if abs(right @ vector) < 1e-6 and abs(gradient @ vector) > 1e-3 * abs(gradient).max():
        return (
            f"That word is only in {where}. Stretching {name} changes no cosine, so "
            f"d_{name}·{name} must be 0, and yours is not: a norm term is missing or wrong. "
            + reread(1, "The cosine")
        )
    return (
        f"That word is only in {where}, so its gradient is d_{name} divided by the bag's size, "
        "which counts real words only. A wrong size in the forward pass changes no cosine, and "
        f"shows only here, so compare {name} too."
    )


def short(value: Any) -> str:
    """Return a number or an array on one line, with four significant digits."""
    if np.ndim(value):
        return f"[{', '.join(map(short, value))}]"
    return f"{0.0 if abs(value) < 1e-12 else value:.4g}"


def smallest(function: Function, failed: Comparison, fault: Fault) -> str:
    """Describe a small case with round weights that fails in the same way."""
    rng = RoundNumbers(np.random.PCG64(0))

    def fails(records: list[Record]) -> tuple[Comparison, Fault] | None:
        trial = replace(failed.trial, records=records, best_window=None)
        found = None
        try:
            found = compare(function, failed.model, trial, 2, rng)
            check_loss(found)
            check_gradients(found)
        except Fault as again:
            if found and again.kind == fault.kind and not found.right.has_tie:
                return found, again
        return None

    best = failed, fault
    for _ in for_a_second(range(100)):  # each round takes one more thing away
        records = best[0].trial.records
        tries = [*_smaller(records)] * 3 + [records] * 5 * (best[0] is failed)
        smaller = next(filter(None, map(fails, for_a_second(tries))), None)
        if smaller is None:
            break
        best = smaller
    return _describe(*best)


def _smaller(records: list[Record]) -> Iterator[list[Record]]:
    """Yield the records without one question, one sentence or one word, if they are still valid."""
    if len(records) > 1:
        yield from (records[:i] + records[i + 1 :] for i in range(len(records)))
    for i, record in enumerate(records):
        for part in ("passage", "query"):
            text = record[part]
            for match in [*SENTENCE.finditer(text), *WORD.finditer(text)]:
                rest = text[: match.start()] + text[match.end() :]
                cut = record | {part: re.sub(r" *\n\n *", "\n\n", rest).strip()}
                if _is_valid(cut):
                    yield [*records[:i], cut, *records[i + 1 :]]


def _is_valid(record: Record) -> bool:
    """Say whether a record has an answer, a rival for it, and a word beside its gap."""
    [question] = questions_for("vanilla", [record])
    beside_gap = {token for window in windows(question["query"], GAP) for token in window}
    has_choice = len(question["candidates"]) > 1 and question["target"] != NO_TARGET
    return has_choice and bool(beside_gap - {GAP, ""})


def _describe(found: Comparison, fault: Fault) -> str:
    """Return the call as Python that can be pasted, with the right steps as comments."""
    lines = [f"model = {found.model!r}", "records = ["]
    for record in found.trial.records:
        lines.append(
            f"    {as_code({key: record[key] for key in ('passage', 'query', 'answer')})},"
        )
    lines += ["]", "weights = {"]
    for name, table in found.weights.items():
        lines.append(f"    {name!r}: {{")
        lines += [f"        {key!r}: {as_code(table[key])}," for key in sorted(table)]
        lines.append("    },")
    lines += ["}", f"# Here {fault.message}"]
    if len(found.trial.records) == 1:
        query, *memory = found.right.bags
        lines += ["# Print your own steps, and find the first that differs from these:"]
        lines += [f"#   the query's words: {query}", f"#   the windows' words: {memory}"]
        steps = found.right.forward
        if fault.kind != "loss":
            steps = {"q": steps["q"], "p": steps["p"], **found.right.backward}
        lines += [f"#   {name} = {short(value)}" for name, value in steps.items()]
    return "\n".join(lines)
