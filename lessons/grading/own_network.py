"""Train a network that is made of nothing but the functions it is handed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lessons import memnet
from lessons.grading.answers import Answers
from lessons.grading.attempts import their_traceback
from lessons.grading.catalog import OWN_NETWORK
from lessons.grading.exercise import Function
from lessons.grading.marking import BLANK, ERROR, RIGHT, WRONG, Mark
from lessons.memnet import PAD, Dict
from minimemnet import Split, load_data
from minimemnet.console import table
from minimemnet.corpus.formats.tokenized import to_jsonl

# What `learn` calls. These in turn call the learner's other functions.
PARTS = (
    "encode",
    "make_batch",
    "classifier",
    "network",
    "train",
    "predict",
    "pointer",
    "anonymize",
    "feature_classifier",
    "scaled_network",
)
HEADS = {"pointer": "pointer", "attention-feat": "feature_classifier"}

DATA, EPOCHS, WIDTH = "toy-clinic:questions=800,candidates=5", 3, 16
# Each model, its scale, and the exact match that it must reach, where chance is 20.
TO_REACH = (("pointer", 1, 70), ("attention-feat", 1, 45), ("anonymized", 10, 45))


@dataclass(frozen=True)
class Progress:
    losses: list[float]  # of each epoch
    scores: list[float]  # held-out exact match: before training, and after each epoch


def questions_of(*splits: Split | None) -> list[Dict]:
    lines = to_jsonl(question for split in splits if split for question in split.questions)
    return [memnet.parse(json.loads(line)) for line in lines.split("\n") if line]


def learn(
    functions: Mapping[str, Function],
    name: str,
    training: list[Dict],
    held_out: list[Dict],
    epochs: int,
    seed: int,
    d: int = WIDTH,
    scale: float = 1,
) -> Progress:
    """Train the model `name`. Only the starting weights and the scoring are not in `functions`."""
    if name in ("anonymized", "attention-feat"):
        training, held_out = ([*map(functions["anonymize"], part)] for part in (training, held_out))
    words, labels, rng = {PAD: 0}, {PAD: 0}, np.random.default_rng(seed)
    encode = partial(_encode_all, functions["encode"], words, labels)
    examples, held_out_examples = encode(training), encode(held_out)
    w = memnet.initial_weights(len(words), len(labels), d, rng)
    if name == "attention-feat":
        w["W_phi"] = np.zeros((len(labels), len(labels)), np.float32)

    def model(w: Dict, batch: Dict) -> object:
        head = functions[HEADS.get(name, "classifier")]
        if scale == 1:
            return functions["network"](w, batch, head)
        return functions["scaled_network"](w, batch, head, scale)

    def score() -> float:
        picks = functions["predict"](model, w, held_out_examples, name == "pointer")
        right = [pick == question["target"] for pick, question in zip(picks, held_out, strict=True)]
        return 100 * float(np.mean(right))

    answers = np.array([question["target"] for question in training])
    progress = Progress([], [score()])
    with np.errstate(all="ignore"):
        for loss in functions["train"](model, w, examples, answers, epochs, rng):
            progress.losses.append(float(loss))
            progress.scores.append(score())
    return progress


def _encode_all(encode: Function, words: Dict, labels: Dict, questions: list[Dict]) -> list[Dict]:
    return [encode(question, words, labels) for question in questions]


def final_test(answers: Answers, seed: int) -> Mark:
    marks = [answers.mark(name, seed) for name in PARTS]
    for status, verb in ((BLANK, "written"), (WRONG, "right"), (ERROR, "right")):
        if waiting := [mark.name for mark in marks if mark.status == status]:
            return Mark(OWN_NETWORK, status, f"It needs these to be {verb}: {', '.join(waiting)}.")
    return must_learn({name: answers.function(name) for name in PARTS}, seed)


def must_learn(functions: Mapping[str, Function], seed: int) -> Mark:
    """Whether three networks made of `functions` learn questions that are generated from `seed`."""
    data = load_data(f"{DATA},seed={seed}")
    training, held_out = questions_of(data.train), questions_of(data.dev, data.test)
    rows, failed = [["", "first loss", "last loss", "EM before", "EM after"]], []
    for model, scale, needed in TO_REACH:
        name = model if scale == 1 else f"{model}, scale {scale}"
        try:
            done = learn(functions, model, training, held_out, EPOCHS, seed, scale=scale)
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
