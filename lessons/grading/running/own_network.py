"""Train a network that is made of nothing but the functions that it is given."""

import importlib.util
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lessons.grading.catalog import OWN_NETWORK
from lessons.grading.running.answers import Answers
from lessons.grading.running.attempts import their_traceback
from lessons.grading.running.exercise import Function, Rng
from lessons.grading.running.marking import BLANK, ERROR, RIGHT, WRONG, Mark
from lessons.memnet import MODELS, Array, Batch, Example, Model, Question, Weights
from minimemnet import Split, load_data
from minimemnet.corpus.formats.tokenized import to_jsonl
from minimemnet.support.console import table

# The final test needs these. They in turn call the learner's other functions.
PARTS = (
    "tokenize",
    "parse",
    "read_questions",
    "encode",
    "make_batch",
    "exact_match",
    "classifier",
    "network",
    "initial_weights",
    "train",
    "predict",
    "pointer",
    "anonymize",
    "feature_classifier",
    "scaled_network",
)

DATA, EPOCHS, DIM = "toy-clinic:questions=800,candidates=5", 3, 16
# Each model, its scale, and the exact match that it must reach, where chance is 20.
TO_REACH = (("pointer", 1, 70), ("attention-feat", 1, 45), ("anonymized", 10, 45))


@dataclass(frozen=True)
class Problem:
    """Holds all that `train` needs, and a function that scores weights on held-out questions."""

    model: Model
    w: Weights
    examples: list[Example]
    answers: Array
    score: Callable[[Weights], float]


@dataclass(frozen=True)
class Progress:
    losses: list[float]  # one for each epoch
    scores: list[float]  # the held-out exact match before training, and after each epoch


def copy_of(module_name: str, yours: Mapping[str, Function]) -> Any:
    """Import a module of `lessons` afresh, and replace some of its functions."""
    spec = importlib.util.find_spec(f"lessons.{module_name}")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    vars(module).update(yours)
    return module


def through_a_file(read_questions: Function, *splits: Split | None) -> list[Question]:
    """Write the splits' questions to one file, and return what `read_questions` makes of it."""
    text = to_jsonl(question for split in splits if split for question in split.questions)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "questions.jsonl")
        path.write_text(text, encoding="utf-8")
        return list(read_questions(path))


def set_up(
    functions: Mapping[str, Function],
    name: str,
    training: list[Question],
    held_out: list[Question],
    rng: Rng,
    d: int = DIM,
    scale: float = 1,
) -> Problem:
    """Encode the questions and draw the weights for one of the paper's four models."""
    plain = copy_of("memnet", functions)
    examples, words, labels = plain.encode_for(name, {"train": training, "held out": held_out})
    w = plain.weights_for(name, len(words), len(labels), d, rng)
    head = functions[MODELS[name].head.__name__]

    def model(w: Weights, batch: Batch) -> tuple[Array, Array, Function]:
        if scale == 1:
            return functions["network"](w, batch, head)
        return functions["scaled_network"](w, batch, head, scale)

    scored = [{**question, "ignores_marks": True} for question in held_out]  # by `exact_match`

    def score(w: Weights) -> float:
        picks = plain.predict(model, w, examples["held out"], MODELS[name].point)
        return float(plain.score(scored, list(picks)))

    answers = np.array([question["target"] for question in training])
    return Problem(model, w, examples["train"], answers, score)


def learn(train: Function, problem: Problem, epochs: int, rng: Rng) -> Progress:
    """Run `train` on the problem, and score the weights before it and after each epoch."""
    w = problem.w
    progress = Progress([], [problem.score(w)])
    with np.errstate(all="ignore"):
        for loss in train(problem.model, w, problem.examples, problem.answers, epochs, rng):
            progress.losses.append(float(loss))
            progress.scores.append(problem.score(w))
    return progress


def final_test(answers: Answers, seed: int) -> Mark:
    """Train the learner's network, if each of its parts is right."""
    marks = [answers.mark(name, seed) for name in PARTS]
    for status, verb in ((BLANK, "written"), (WRONG, "right"), (ERROR, "right")):
        if waiting := [mark.name for mark in marks if mark.status == status]:
            return Mark(OWN_NETWORK, status, f"It needs these to be {verb}: {', '.join(waiting)}.")
    return must_learn({name: answers.function(name) for name in PARTS}, seed)


def must_learn(functions: Mapping[str, Function], seed: int) -> Mark:
    """Test whether three networks made of `functions` learn questions generated from `seed`."""
    data = load_data(f"{DATA},seed={seed}")
    try:
        training = through_a_file(functions["read_questions"], data.train)
        held_out = through_a_file(functions["read_questions"], data.dev, data.test)
    except (Exception, SystemExit) as error:
        return Mark(OWN_NETWORK, ERROR, f"Reading the questions stopped:\n{their_traceback(error)}")

    rows, failed = [["", "first loss", "last loss", "EM before", "EM after"]], []
    for model, scale, needed in TO_REACH:
        name = model if scale == 1 else f"{model}, scale {scale}"
        rng = np.random.default_rng(seed)
        try:
            problem = set_up(functions, model, training, held_out, rng, scale=scale)
            done = learn(functions["train"], problem, EPOCHS, rng)
            losses, scores = (done.losses[0], done.losses[-1]), (done.scores[0], done.scores[-1])
        except (Exception, SystemExit) as error:
            return Mark(OWN_NETWORK, ERROR, f"Training {name} stopped:\n{their_traceback(error)}")
        rows.append([name, *(f"{x:.2f}" for x in losses), *(f"{x:.1f}" for x in scores)])
        if not (losses[1] < 0.95 * losses[0] and scores[1] >= needed):
            failed.append(f"{name} must reach {needed}, and its loss must fall by 5%.")
    about = f"Trained on {len(training)} generated questions, and scored on {len(held_out)} more:"
    mark = Mark(OWN_NETWORK, RIGHT, f"{about}\n{table(rows)}")
    hint = (
        f"{' '.join(failed)} Here the weights are float32 and the batches are real: look for a "
        "nan, or for a size that you fixed."
    )
    return replace(mark, status=WRONG, hint=hint) if failed else mark
