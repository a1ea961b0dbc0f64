"""Mark lesson 2's functions: Eq. 2 to 4, the whole vanilla network, and its training."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lessons import memnet
from lessons.grading.cases.tiny import (
    HEAD_OUTPUTS,
    drive_head,
    head_cases,
    random_examples,
    random_weights,
    with_backward,
)
from lessons.grading.running.exercise import (
    Case,
    Exercise,
    Fault,
    Function,
    Lent,
    Rng,
    attention,
    distinct_ids,
)
from lessons.memnet import Array, Batch, Example, Weights


def label_cases(rng: Rng, B: int, K: int) -> Iterator[tuple[str, Array, str]]:
    """Yield each case's description, its labels (B, K), and its hint if it has its own."""
    yield "labels that occur once", distinct_ids(rng, B, K), ""
    labels = np.stack([distinct_ids(rng, K) for _ in range(B)])
    hint = "Repeated labels: `d[labels] += g` counts a repeat once. Use np.add.at, or a loop."
    yield "a label in several questions", labels, hint
    hint = "Padding: label 0 is not read, so ignore d_z there, and leave row 0 at zero."
    yield "padding", labels * (np.arange(K) < rng.integers(1, K, (B, 1))), hint


def scores_cases(rng: Rng, B: int, K: int, H: int) -> Iterator[Case]:
    d_z, W, h = rng.normal(size=(B, K)), rng.normal(size=(B * K + 2, H)), rng.normal(size=(B, H))
    plain = "A candidate's row of W gets d_z times h, and h gets the sum of d_z times those rows."
    for about, labels, hint in label_cases(rng, B, K):
        yield Case(about, (d_z, W, h, labels), hint or plain)


def forward_scores_cases(rng: Rng, B: int, K: int, H: int) -> Iterator[Case]:
    for case in scores_cases(rng, B, K, H):
        hint = "W[labels] is (B, K, H). Dot each row with its question's h; padding scores 0."
        yield Case(case.about, case.inputs[1:], hint)


def bias_cases(rng: Rng, B: int, K: int) -> Iterator[Case]:
    for about, labels, hint in label_cases(rng, B, K):
        inputs = rng.normal(size=(B, K)), labels, B * K + 2
        yield Case(about, inputs, hint or "Each d_z goes to the place that its label names.")


def interactions_cases(rng: Rng, B: int, d: int) -> Iterator[Case]:
    d_h, (o, q) = rng.normal(size=(B, 4 * d)), rng.normal(size=(2, B, d))
    hint = "Cut d_h into four blocks of d columns. o and q each get their own and that of o + q."
    yield Case("no gradient on o ⊙ q", (d_h * (np.arange(4 * d) < 3 * d), o, q), hint)
    hint = "Through o ⊙ q, each gets the last block times the other one."
    yield Case("a gradient on all four pieces", (d_h, o, q), hint)


def sum_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    inputs = rng.normal(size=(B, d)), attention(rng, B, M), rng.normal(size=(B, M, d))
    hint = "d_alpha is each window's vector dotted with d_o. d_values is d_o times each alpha."
    yield Case("a plain batch", inputs, hint)


def softmax_cases(rng: Rng, B: int, M: int) -> Iterator[Case]:
    d_alpha = rng.normal(size=(B, M))
    hint = "Every alpha depends on every score. Subtract each row's Σ alpha d_alpha from d_alpha."
    yield Case("a plain batch", (d_alpha, attention(rng, B, M)), hint)
    padded = np.pad(attention(rng, B, M - 1), ((0, 0), (0, 1)))
    yield Case("padding", (d_alpha, padded), "Padding has alpha = 0: never divide by alpha.")


def network_cases(rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    through_attention = (
        "Go back in reverse order: head, softmax, cosine, then both means. E makes both q and p, "
        "so its gradient is the sum of two."
    )
    through_head = "The head uses q too, so add its d_q to the cosine's. Pass its gradients on."
    for about, head, ragged, hint in (
        ("a head that uses only alpha", memnet.pointer, False, through_attention),
        ("the classifier as head", memnet.classifier, False, through_head),
        ("padding", memnet.classifier, True, 'The attention\'s mask is batch["window_mask"].'),
    ):
        batch = memnet.make_batch(random_examples(rng, B, M, ragged))
        d_z = rng.normal(size=batch["labels"].shape) * batch["mask"]
        yield Case(about, (random_weights(rng, M, d), batch, Lent(head), d_z), hint)


def drive_network(
    run: Function, function: Function, w: Weights, batch: Batch, head: Function, d_z: Array
) -> Any:
    """Call a network and then its backward function, and return z, alpha and the gradients."""
    z, alpha, backward = with_backward(run(function, (w, batch, head)), "z", "alpha")
    return z, alpha, run(backward, (d_z,))


def start_cases(rng: Rng, V: int, C: int, d: int) -> Iterator[Case]:
    hint = "Draw each table by itself, with `rng.normal(0, standard_deviation, shape)`."
    sizes = 100 * V, 100 * C, 10 * d  # large enough for a table's statistics to be steady
    yield Case("large tables", (*sizes, np.random.default_rng(rng.integers(2**32))), hint)


def drive_start(run: Function, function: Function, V: int, C: int, d: int, rng: Rng) -> Any:
    """Draw the weights, and describe each in words, since any order of drawing them is right."""
    rng, same_rng = copy.deepcopy(rng), copy.deepcopy(rng)
    w = run(function, (V, C, d, rng))
    if not isinstance(w, dict):
        return w
    w = {name: np.asarray(weight) for name, weight in w.items()}
    again = run(function, (V, C, d, same_rng))
    if not all(np.array_equal(w[name], again[name]) for name in w):
        hint = "Draw with the `rng` that you are given, so that a seed repeats a run."
        raise Fault("the same seed gave other weights.", hint, "return")
    if "E" in w and np.array_equal(w["E"], w.get("E_prime", ())):
        raise Fault("E and E_prime are equal.", "Draw each of them by itself.", "return")
    return {name: _statistics(weight) for name, weight in w.items()}


def _statistics(weight: Array) -> str:
    """Describe an array by its type, shape, mean and standard deviation, all coarsely rounded."""
    mean, std = float(weight.mean()), float(weight.std())
    std = next((usual for usual in (0.1, 0.01) if abs(std / usual - 1) < 0.1), std)
    mean = 0 if abs(mean) < 0.2 * std else mean
    return f"{weight.dtype} {weight.shape}, mean {mean:.2g}, standard deviation {std:.2g}"


VANILLA = Lent(partial(memnet.network, head=memnet.classifier))


def train_cases(rng: Rng) -> Iterator[Case]:
    one_step = "Forward, the loss, backward, and then `adam_step` for each weight, stored in w."
    several = (
        "If the loss is slightly off: it is a mean over questions, and the last batch is smaller. "
        "Cut rng.permutation(len(examples)) into 32s. Adam's t counts steps, and m and v are kept."
    )
    again = "Shuffle anew in each epoch, and yield each epoch's own loss. Adam's t, m and v go on."
    for about, n, epochs, hint in (
        ("one batch", 3, 1, one_step),
        ("several batches", 70, 1, several),
        ("several epochs", 35, 2, again),
    ):
        examples = random_examples(rng, n, 3, ragged=True)
        answers = np.array([rng.integers(len(example["labels"])) for example in examples])
        shuffler = np.random.default_rng(rng.integers(2**32))
        yield Case(
            about, (VANILLA, random_weights(rng, 3, 2), examples, answers, epochs, shuffler), hint
        )


def drive_train(
    run: Function,
    function: Function,
    model: Function,
    w: Weights,
    examples: list[Example],
    answers: Array,
    epochs: int,
    rng: Rng,
) -> Any:
    """Train to the end, and return each epoch's loss and the final weights."""
    w = {name: weight.copy() for name, weight in w.items()}  # training changes this copy
    losses = run(function, (model, w, examples, answers, epochs, rng))
    return all_of(run, losses, "each epoch's loss"), w


def all_of(run: Function, yielded: Any, what: str) -> Any:
    """Return the list of all that a generator yields. A list is accepted in its place."""
    if not hasattr(yielded, "__iter__"):
        raise Fault("it yielded nothing.", f"`yield` {what}, or return a list of them.", "return")
    return run(list, (yielded,))


def predict_cases(rng: Rng) -> Iterator[Case]:
    w = random_weights(rng, 4, 2)
    w["b"][0] = 50  # padding has the best score
    for about, n, ragged, point, hint in (
        ("a few questions", 4, False, False, "Give the place of the largest z, not its label."),
        ("padding", 6, True, False, 'Padding is never the answer: use batch["mask"].'),
        ("many questions", 70, True, False, "Answer every question, in order."),
        ("point=True", 12, True, True, "Give the owner of the window with the largest alpha."),
    ):
        yield Case(about, (VANILLA, w, random_examples(rng, n, 4, ragged), point), hint)


def drive_predict(
    run: Function,
    function: Function,
    model: Function,
    w: Weights,
    examples: list[Example],
    point: bool,
) -> Any:
    return all_of(run, run(function, (model, w, examples, point)), "each question's pick")


READING = (
    'Forward: values from w["E_prime"], then o, h, and z with the bias w["b"][labels]. Backward: '
    "the same steps in reverse, each with its own backward function. Labels repeat, so "
    "`d_b[labels] += d_z` loses some: use np.add.at."
)
EXERCISES = (
    Exercise("softmax_backward", ("d_s",), softmax_cases, memnet.softmax_backward, "vanilla"),
    Exercise(
        "weighted_sum_backward",
        ("d_alpha", "d_values"),
        sum_cases,
        memnet.weighted_sum_backward,
        "vanilla",
    ),
    Exercise(
        "interactions_backward",
        ("d_o", "d_q"),
        interactions_cases,
        memnet.interactions_backward,
        "vanilla",
    ),
    Exercise("label_scores", ("z",), forward_scores_cases, memnet.label_scores, "vanilla"),
    Exercise(
        "label_scores_backward",
        ("d_W", "d_h"),
        scores_cases,
        memnet.label_scores_backward,
        "vanilla",
    ),
    Exercise("label_bias_backward", ("d_b",), bias_cases, memnet.label_bias_backward, "vanilla"),
    Exercise(
        "classifier",
        HEAD_OUTPUTS,
        partial(head_cases, READING),
        memnet.classifier,
        "vanilla",
        drive=drive_head,
    ),
    Exercise(
        "network",
        ("z", "alpha", "gradients"),
        network_cases,
        memnet.network,
        "vanilla",
        drive=drive_network,
    ),
    Exercise(
        "initial_weights", ("w",), start_cases, memnet.initial_weights, "vanilla", drive=drive_start
    ),
    Exercise("train", ("losses", "w"), train_cases, memnet.train, "vanilla", drive=drive_train),
    Exercise("predict", ("picks",), predict_cases, memnet.predict, "vanilla", drive=drive_predict),
)
