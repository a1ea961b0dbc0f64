"""Mark a program that a learner wrote from an empty file, as lessons/scratch.md specifies it.

Each of the paper's four models gets one mark. The check compares its loss on every trial, then its
gradients on every trial, and then has it train. It stops at the first thing that is wrong.
The training loop gets a fifth mark, for the weights that it reaches on given batches.
"""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from lessons import memnet
from lessons.grading.catalog import SCRATCH, SCRATCH_MODELS, SCRATCH_TRAINING
from lessons.grading.empty_file.scratch_gradients import (
    FORM,
    Comparison,
    check_gradients,
    check_loss,
    compare,
    smallest,
)
from lessons.grading.empty_file.scratch_questions import (
    ON_EQUAL_WINDOWS,
    WORDS,
    Record,
    reread,
    tied_questions,
    training_data,
    trials,
)
from lessons.grading.empty_file.scratch_schedules import schedules
from lessons.grading.empty_file.scratch_training import check_schedule
from lessons.grading.running.answers import Answers
from lessons.grading.running.attempts import Raised, run
from lessons.grading.running.exercise import Fault, Function, Rng
from lessons.grading.running.marking import BLANK, ERROR, RIGHT, WRONG, Mark

WIDTHS = (3, 5)  # every trial is run at both, so that no width can be fixed in the program
SIZES = (2000, 100, 200)  # the questions in train, dev and test
TO_REACH = 60  # exact match, where guessing gets about 33


class Stopped(Exception):
    """Carries the mark of a program that has failed a part of the check."""

    def __init__(self, status: str, message: str, hint: str = "", example: str = "") -> None:
        self.details = status, message, hint, example


def mark_program(answers: Answers, name: str, seed: int) -> Mark:
    """Give one mark to the learner's program. `name` is a key of SCRATCH_MODELS."""
    if SCRATCH not in answers.files:
        return Mark(name, BLANK, "No file defines the functions `gradients` and `answers`.")
    program = vars(answers.load(SCRATCH))
    if name == SCRATCH_TRAINING:
        mark = mark_training(program.get("gradients"), program.get("trained"), seed)
    else:
        mark = mark_model(name, program.get("gradients"), program.get("answers"), seed)
    return replace(mark, note=" ".join(answers.notes[SCRATCH]))


def mark_model(name: str, gradients: object, answers: object, seed: int) -> Mark:
    """Mark one model, given whatever the program has under the names of its two functions."""
    [model] = SCRATCH_MODELS[name]
    rng = np.random.default_rng(seed)
    if not callable(gradients):
        return Mark(name, BLANK, "The file has no function `gradients`.", FORM)
    try:
        _check_mathematics(gradients, model, rng)
    except Stopped as stop:
        return Mark(name, *stop.details)

    so_far = "The loss and every gradient are right."
    if not callable(answers):
        return Mark(name, BLANK, f"{so_far} The file has no function `answers`.", FORM)
    try:
        score = _check_answers(answers, model, rng)
    except Stopped as stop:
        status, message, hint, _ = stop.details
        return Mark(name, status, f"{so_far} {message}", hint)
    return Mark(name, RIGHT, f"{so_far} Trained on generated questions, it scores {score:.1f}.")


def mark_training(gradients: object, trained: object, seed: int) -> Mark:
    """Mark the training loop, on every model that it is written for.

    A model with wrong gradients has lost its own mark, and is left out of this one.
    """
    if not callable(trained):
        return Mark(SCRATCH_TRAINING, BLANK, "The file has no function `trained`.", FORM)
    passed = []
    without_gradients = []
    for model in SCRATCH_MODELS[SCRATCH_TRAINING]:
        try:
            for schedule in schedules(model, np.random.default_rng(seed)):
                with _calling("trained", f"With `{model}` and {schedule.about}"):
                    check_schedule(trained, schedule)
        except Stopped as stop:
            if stop.details[0] == BLANK:
                continue
            if not _has_wrong_gradients(gradients, model, seed):
                return Mark(SCRATCH_TRAINING, *stop.details)
            without_gradients.append(model)
        else:
            passed.append(model)

    if passed:
        message = f"The steps of Adam and the choice of an epoch are right for {', '.join(passed)}."
        return Mark(SCRATCH_TRAINING, RIGHT, message)
    if without_gradients:
        message = f"`trained` is wrong for {without_gradients[0]}, and so is `gradients`."
        return Mark(SCRATCH_TRAINING, WRONG, message, "Mend `gradients` first.")
    return Mark(SCRATCH_TRAINING, BLANK, "`trained` is not written for any model yet.")


def _has_wrong_gradients(gradients: object, model: str, seed: int) -> bool:
    try:
        if callable(gradients):
            _check_mathematics(gradients, model, np.random.default_rng(seed))
    except Stopped as stop:
        return stop.details[0] != BLANK
    return False


@contextmanager
def _calling(function: str, when: str) -> Iterator[None]:
    """Turn a `Fault` in a call of the learner's function into the mark that it earns."""
    try:
        yield
    except Raised as fault:
        if isinstance(fault.error, NotImplementedError):
            raise Stopped(BLANK, f"`{function}` is not written for this model yet.") from None
        hint = _on_missing_key(function, fault.error)
        raise Stopped(ERROR, f"{when}, {fault.message}", hint) from None
    except Fault as fault:
        message = fault.message if fault.kind == "borrowed" else f"{when}, {fault.message}"
        raise Stopped(WRONG, message, fault.hint) from None


def _on_missing_key(function: str, error: BaseException) -> str:
    """Explain a KeyError, which most often comes from a token that the page spells otherwise."""
    if not isinstance(error, KeyError) or not error.args:
        return ""
    key = error.args[0]
    if function == "answers":
        if key == "answer":
            return "The test records have no answer, so your reader must not need one."
        return (
            f"Dev and test have words and names that train lacks. {reread(0, 'From tokens to ids')}"
        )
    if function == "trained" and key in WORDS:
        return "Dev has a word that training lacks, and a batch need not use every word."
    if key in ("", memnet.GAP):
        return "Padding has no key in `weights`, and the gap counts as padding. Its vector is zero."
    if key in ("E_prime", "W", "b", "W_phi"):
        return f"`weights` has only the tables that this model uses. {FORM}"
    return (
        "Tokens and labels are in lower case, an entity is one token with its [[brackets]], and "
        f'the anonymized ones are "[[@entity0]]" and so on. {reread(0, "Tokens")}'
    )


def _check_mathematics(function: Function, model: str, rng: Rng) -> None:
    """Raise `Stopped` at the first wrong loss or, if all are right, the first wrong gradient."""
    passed = []
    for trial in trials(model, rng):
        for d in WIDTHS:
            try:
                with _calling("gradients", f"With {trial.about}"):
                    passed.append(compare(function, model, trial, d, rng))
            except Stopped as stop:
                status, message, hint, _ = stop.details
                shown = f"records = {trial.records}" if status == ERROR else ""
                raise Stopped(status, message, hint, shown) from None
            _judge(check_loss, function, passed[-1], rng)
    for found in passed:
        _judge(check_gradients, function, found, rng)


def _judge(check: Function, function: Function, found: Comparison, rng: Rng) -> None:
    """Run one check on one comparison. If it fails, raise `Stopped` with hints and a small case."""
    try:
        check(found)
    except Fault as fault:
        trial = found.trial
        message = f"With {trial.about}, {fault.message}"
        if fault.kind == "form":
            raise Stopped(WRONG, message, fault.hint) from None
        if check is check_loss or len(trial.records) > 1:
            message += f" {_alone(check, function, found, rng)}"
        hint = fault.hint
        if "Reread" not in hint:  # otherwise the cause is known, and more advice would hide it
            hint += f" {trial.forward if check is check_loss else trial.backward}"
        raise Stopped(WRONG, message, hint.strip(), smallest(function, found, fault)) from None


def _alone(check: Function, function: Function, found: Comparison, rng: Rng) -> str:
    """Say whether one question alone is right, which tells batching from the mathematics."""
    records = found.trial.records
    if len(records) > 1:
        try:
            for record in records:
                one = replace(found.trial, records=[record])
                check(compare(function, found.model, one, WIDTHS[0], rng))
        except Fault:
            pass
        else:
            return "Each question alone is right, so the mistake is in how they form a batch."
    return "One question alone is already wrong, so the padding of a batch is not the cause."


def _check_answers(function: Function, model: str, rng: Rng) -> float:
    """Have the program train and answer. Return its exact match, or raise `Stopped`."""
    splits = training_data(model, rng, SIZES)
    if model == "pointer":
        splits[-1] += tied_questions(rng)
    train, dev, test = (
        [{"id": f"{split}-{n}", **record} for n, record in enumerate(records, 1)]
        for split, records in zip(("train", "dev", "test"), splits, strict=True)
    )
    unanswered = [{key: record[key] for key in record if key != "answer"} for record in test]
    with _calling("answers", "In `answers`"):
        returned = run(function, (model, copy.deepcopy(train), copy.deepcopy(dev), unanswered))
        is_sequence = hasattr(returned, "__iter__") and not isinstance(returned, str | dict)
        given = run(list, (returned,)) if is_sequence else []
    if len(given) != len(test) or not all(isinstance(text, str) for text in given):
        message = f"`answers` returned {(given or returned)!r:.60} for {len(test)} test records."
        raise Stopped(WRONG, message, f"Return a list with one text for each record. {FORM}")

    is_right = [
        memnet.exact_match(x, record["answer"]) for x, record in zip(given, test, strict=True)
    ]
    scored, tied = is_right[: SIZES[-1]], is_right[SIZES[-1] :]
    score = 100 * float(np.mean(scored))
    if score < TO_REACH:
        first = is_right.index(False)
        message = (
            f"But after training it scores {score:.1f}, and must reach {TO_REACH}. Guessing gets "
            f"about 33. To test record {first + 1} it answered {given[first]!r:.60}, and the "
            f"answer is {test[first]['answer'][0]!r}."
        )
        raise Stopped(
            WRONG, message, _on_low_score(model, given[: len(scored)], test[: len(scored)])
        )
    if tied and not any(tied):  # Rounding may decide some of these, but not all of them.
        message = (
            f"But to the passage {test[-1]['passage']!r}, whose two windows have the same tokens, "
            f"it answered {given[-1]!r:.60}, and the answer is {test[-1]['answer'][0]!r}."
        )
        raise Stopped(WRONG, message, ON_EQUAL_WINDOWS)
    return score


def _on_low_score(model: str, given: list[str], test: list[Record]) -> str:
    """Return a hint from the kind of answers that a program gave."""
    if any(re.search(r"entity\d", text) for text in given):
        return (
            f"Answer with the entity's real name, not its number. {reread(5, 'The whole program')}"
        )
    candidates = [memnet.parse(record)["candidates"] for record in test]
    strangers = sum(
        not memnet.exact_match(x, own) for x, own in zip(given, candidates, strict=True)
    )
    if strangers:
        return (
            f"{strangers} of its answers are no entity of their own passage. Keep the test records "
            "in order, and choose only among each question's real candidates. "
            + reread(2, "Keep the best epoch")
        )
    if model == "pointer" and _follows_the_count(given, test):
        return (
            "It answers with the entity that is mentioned most often. The pointer trains on the "
            "sum of an entity's attention, but answers with the owner of the single best window. "
            + reread(3, "The remedy")
        )
    rule = "the best window's owner" if model == "pointer" else "the candidate with the largest z"
    return (
        f"So the mistake is in predicting or in training. This model answers with {rule}. "
        "If yours does, see what the mark scratch_training says, or overfit one batch. "
        "If its loss does not fall to near its least, look at "
        "Adam's sign and moments, the initial weights, and whether the targets are shuffled with "
        "their questions. If it falls, see that you answer with the trained weights. "
        f"{reread(1, 'Adam')} "
        + reread(2, "Initial weights", "Overfit one batch", "Keep the best epoch")
    )


def _follows_the_count(given: list[str], test: list[Record]) -> bool:
    """Say whether nearly every answer is the most frequent entity of its passage."""
    mentions = [memnet.mentions(memnet.parse(record)["passage"]) for record in test]
    most_frequent = [max(own, key=own.count) for own in mentions]
    pairs = zip(given, most_frequent, strict=True)
    return sum(memnet.exact_match(text, [name]) for text, name in pairs) > 0.9 * len(test)
