"""Draw the batches on which `trained` is marked, and train on them, rightly or with a mistake.

Rounding must never decide the mark. So a draw is used only if no gradient is close to zero, where
Adam would magnify an error, and if no choice of a window or an answer is close to a tie.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from lessons import memnet
from lessons.grading.empty_file.scratch_questions import (
    NAMES,
    WORDS,
    Record,
    Tables,
    make_record,
    random_weights,
    tokens_of,
)
from lessons.grading.empty_file.scratch_reference import as_arrays, as_batch, as_tables
from lessons.grading.running.exercise import Rng
from lessons.memnet import ADAM_EPSILON, BETA1, BETA2, LEARNING_RATE, Array, Weights

TOLERANCE = 1e-4  # for each weight; this is a fiftieth of one step
SMALLEST_ROOT = 1e-4  # √v̂ is either 0 or above this
MARGIN = 1e-3  # by which a window or a candidate must win
WIDTH = 2
# These scale the first weights, which must be small enough for one epoch to change some answers.
POINTER_STD = 0.2
CLASSIFIER_STD = 0.5
BATCH_SIZES = (3, 4, 2)  # those of one epoch
N_EPOCHS = 4
POOL = 150  # the questions from which dev is chosen

# Each trial has its right answers on dev after each epoch, apart from a constant. The first rise is
# large, so that a program with a small mistake in Adam still returns the epoch that shows it.
CHOICES = {
    "two epochs, of which the second is better on dev": (0, 3),
    "three epochs, of which the second is best on dev": (0, 2, 1),
    "three epochs, of which the first is best on dev": (2, 0, 1),
    "four epochs, in which the score on dev falls and then rises": (1, 0, 1, 2),
    "four epochs, of which two share the best score on dev": (0, 1, 1, 0),
}


class Mistake(Enum):
    NO_ADAM = auto()
    NO_ROOT = auto()
    NO_CORRECTION = auto()
    NO_CORRECTION_OF_M = auto()
    NO_CORRECTION_OF_V = auto()
    EPSILON_IN_ROOT = auto()
    BETAS_EXCHANGED = auto()
    FORGETS_MOMENTS = auto()
    FORGETS_EVERYTHING = auto()
    STORES_CORRECTED = auto()
    T_COUNTS_EPOCHS = auto()
    LAZY = auto()
    ADDS_GRADIENTS = auto()
    EPOCH_FORGETS_MOMENTS = auto()
    EPOCH_FORGETS_T = auto()
    EPOCH_FORGETS_EVERYTHING = auto()


# Each text ends the sentence "Those are the weights that one gets if ...".
KEEP = "They last for the whole of training."
COUNT = "It counts every step of the whole of training."
MISTAKES = {
    Mistake.NO_ADAM: "the step is the learning rate times g. Step with m̂ / (√v̂ + 1e-8).",
    Mistake.NO_ROOT: "Adam has no square root. Divide by √v̂, and not by v̂.",
    Mistake.NO_CORRECTION: "Adam has no bias correction. Step with m̂ and v̂, and not m and v.",
    Mistake.NO_CORRECTION_OF_M: "m has no bias correction. Divide it by 1 - 0.9ᵗ.",
    Mistake.NO_CORRECTION_OF_V: "v has no bias correction. Divide it by 1 - 0.999ᵗ.",
    Mistake.EPSILON_IN_ROOT: "1e-8 is added inside the root. Add it after the root is taken.",
    Mistake.BETAS_EXCHANGED: "0.9 and 0.999 change places. The first is for m, the second for v.",
    Mistake.FORGETS_MOMENTS: f"Adam forgets m and v at every step. {KEEP}",
    Mistake.FORGETS_EVERYTHING: f"Adam forgets m, v and t at every step. {KEEP}",
    Mistake.STORES_CORRECTED: "m̂ and v̂ are stored. Store m and v, without the correction.",
    Mistake.T_COUNTS_EPOCHS: f"t does not go up with each batch. {COUNT}",
    Mistake.LAZY: "Adam skips the rows that a batch does not use. Their g is 0, but m moves them.",
    Mistake.ADDS_GRADIENTS: "each batch's gradient is added to the last. Start each from zero.",
    Mistake.EPOCH_FORGETS_MOMENTS: f"Adam forgets m and v at every epoch. {KEEP}",
    Mistake.EPOCH_FORGETS_T: f"t starts again at every epoch. {COUNT}",
    Mistake.EPOCH_FORGETS_EVERYTHING: f"Adam forgets m, v and t at every epoch. {KEEP}",
}


class Unfit(Exception):
    """Rounding could decide the result of this draw, or it could hide a mistake."""


class Adam:
    """Takes the page's steps on one table, or the steps that one mistake would lead to."""

    def __init__(self, mistake: Mistake | None) -> None:
        self.mistake = mistake
        self.g = self.m = self.v = np.zeros(())
        self.t = 0
        self.epoch = 0

    def start_epoch(self) -> None:
        self.epoch += 1
        if self.mistake in (Mistake.EPOCH_FORGETS_MOMENTS, Mistake.EPOCH_FORGETS_EVERYTHING):
            self.m = self.v = np.zeros(())
        if self.mistake in (Mistake.EPOCH_FORGETS_T, Mistake.EPOCH_FORGETS_EVERYTHING):
            self.t = 0

    def step(self, g: Array) -> Array:
        """Return what to subtract from the table."""
        mistake = self.mistake
        if mistake is Mistake.NO_ADAM:
            return LEARNING_RATE * g
        if mistake is Mistake.ADDS_GRADIENTS:
            g = self.g = self.g + g
        if mistake in (Mistake.FORGETS_MOMENTS, Mistake.FORGETS_EVERYTHING):
            self.m = self.v = np.zeros(())
        self.t += 1
        if mistake is Mistake.FORGETS_EVERYTHING:
            self.t = 1
        if mistake is Mistake.T_COUNTS_EPOCHS:
            self.t = self.epoch

        beta1, beta2 = (BETA2, BETA1) if mistake is Mistake.BETAS_EXCHANGED else (BETA1, BETA2)
        is_used = g.any(axis=-1, keepdims=True) if g.ndim == 2 else g != 0
        moves = is_used | (mistake is not Mistake.LAZY)
        self.m = np.where(moves, beta1 * self.m + (1 - beta1) * g, self.m)
        self.v = np.where(moves, beta2 * self.v + (1 - beta2) * g * g, self.v)

        m_hat = self.m / (1 - beta1**self.t)
        v_hat = self.v / (1 - beta2**self.t)
        if mistake is None and ((v_hat > 0) & (v_hat < SMALLEST_ROOT**2)).any():
            raise Unfit
        if mistake in (Mistake.NO_CORRECTION, Mistake.NO_CORRECTION_OF_M):
            m_hat = self.m
        if mistake in (Mistake.NO_CORRECTION, Mistake.NO_CORRECTION_OF_V):
            v_hat = self.v
        if mistake is Mistake.STORES_CORRECTED:
            self.m, self.v = m_hat, v_hat

        divisor = np.sqrt(v_hat) + ADAM_EPSILON
        if mistake is Mistake.NO_ROOT:
            divisor = v_hat + ADAM_EPSILON
        if mistake is Mistake.EPSILON_IN_ROOT:
            divisor = np.sqrt(v_hat + ADAM_EPSILON)
        return np.where(moves, LEARNING_RATE * m_hat / divisor, 0)


@dataclass(frozen=True)
class Schedule:
    """Holds the arguments of one call of `trained`, and its right answers on dev in each epoch."""

    about: str
    model: str
    epochs: list[list[list[Record]]]
    dev: list[Record]
    start: Tables
    scores: list[int]

    @property
    def best(self) -> int:
        """Return the earliest epoch with the highest score, counting from 0."""
        return self.scores.index(max(self.scores))

    def history(self, mistake: Mistake | None = None) -> list[Tables]:
        """Return the weights after each epoch."""
        trained = _train(self.model, self.epochs, self.start, mistake)
        return [as_tables(w, self.start) for w in trained]


def is_near(yours: Array, right: Array) -> bool:
    """Say whether two sets of weights agree. A mistake can make them large, and so less exact."""
    return bool(np.allclose(yours, right, rtol=TOLERANCE / 10, atol=TOLERANCE))


def schedules(model: str, rng: Rng) -> list[Schedule]:
    """Return the trials for one model, from a single step of Adam to the choice of an epoch."""
    while True:
        try:
            return [_with_own_tokens(schedule) for schedule in _draw(model, rng)]
        except Unfit:
            continue


def _draw(model: str, rng: Rng) -> Iterator[Schedule]:
    """Yield the trials, which all take their batches from one run, or raise `Unfit`."""
    *words, early, late = map(str, rng.choice(WORDS, 8, replace=False))
    names = [f"[[{name}]]" for name in rng.choice(NAMES, 4, replace=False)]

    def question(number: int, word: str | None = None) -> Record:
        """Draw a question with three candidates, of which the first has two mentions."""
        a, b, c, d, e, f = (words[i] for i in rng.integers(len(words), size=6))
        x, y, z, _ = (names[i] for i in rng.permutation(len(names)))
        passage = f"{word or a} {x} | {y} {b} | {c} {z} | {x} {d}"
        answer = (x, y, z)[rng.integers(3)]
        return {"id": str(number), **make_record(passage, f"{e} _ {f}", answer)}

    # One word is in only one batch of each epoch, and another is only in dev.
    train = [question(1, early), *map(question, range(2, sum(BATCH_SIZES) + 1))]
    ends = np.cumsum([0, *BATCH_SIZES])
    epochs = []
    for _ in range(N_EPOCHS):
        epochs.append([train[start:end] for start, end in pairwise(ends)])
        train = [train[i] for i in rng.permutation(len(train))]
    with_late = question(len(train) + 1, late)
    entities = memnet.mentions([tokens_of(model, train)])
    if len(entities) < len(names) and not memnet.MODELS[model].anonymized:
        raise Unfit
    tokens = [*words, early, late, *entities]
    weights = random_weights(model, [tokens[i] for i in rng.permutation(len(tokens))], WIDTH, rng)
    std = POINTER_STD if model == "pointer" else CLASSIFIER_STD
    start = as_tables({name: std * w for name, w in as_arrays(weights).items()}, weights)
    history = _train(model, epochs, start)
    if is_near(history[0]["E"], _train(model, epochs[:1], start, Mistake.LAZY)[0]["E"]):
        raise Unfit

    pool = [with_late, *(question(len(train) + n) for n in range(2, POOL))]
    one_step = [epochs[0][:1]]
    picks = _picks(model, pool, start, [*_train(model, one_step, start), *history])  # (N, 5)
    is_clear = picks.min(axis=1) >= 0
    if not is_clear[0] or len(set(picks[0])) > 1:
        raise Unfit
    always_right = _answered(with_late, picks[0, 0])
    yield Schedule("one step", model, one_step, [always_right], start, [1])
    yield Schedule("one epoch of three batches", model, epochs[:1], [always_right], start, [1])

    clear = [(pool[i], picks[i, 1:].tolist()) for i in np.flatnonzero(is_clear)]
    for about, shape in CHOICES.items():
        chosen = [(with_late, clear[0][1], picks[0, 0]), *_with_scores(shape, clear)]
        dev = [_answered(record, answer) for record, _, answer in chosen]
        scores = [
            sum(int(own[e] == answer) for _, own, answer in chosen) for e in range(len(shape))
        ]
        yield Schedule(about, model, epochs[: len(shape)], dev, start, scores)

    always_wrong = _answered(with_late, (picks[0, 0] + 1) % 3)
    about = "two epochs that both score 0 on dev"
    yield Schedule(about, model, epochs[:2], [always_wrong], start, [0, 0])


def _train(
    model: str, epochs: list[list[list[Record]]], start: Tables, mistake: Mistake | None = None
) -> list[Weights]:
    """Return the arrays after each epoch. Without a mistake, this may raise `Unfit`."""
    w = as_arrays(start)
    optimizers = {name: Adam(mistake) for name in w}
    history = []
    for batches in epochs:
        for optimizer in optimizers.values():
            optimizer.start_epoch()
        for records in batches:
            batch, answer = as_batch(model, records, start)
            z, alpha, backward = memnet.network(w, batch, memnet.MODELS[model].head)
            if mistake is None and "W_phi" in w and not _is_clear(alpha).all():
                raise Unfit
            gradients = backward(memnet.softmax_loss_backward(z, batch["mask"], answer))
            w = {name: w[name] - optimizers[name].step(gradients[name]) for name in w}
        history.append(w)
    return history


def _picks(model: str, records: list[Record], start: Tables, history: list[Weights]) -> Array:
    """Return each question's pick under each set of weights, or -1 if it is near a tie."""
    batch, _ = as_batch(model, records, start)
    columns = []
    for w in history:
        z, alpha, _ = memnet.network(w, batch, memnet.MODELS[model].head)
        if memnet.MODELS[model].point:
            picks = batch["owners"][np.arange(len(z)), alpha.argmax(axis=1)]
            is_clear = _is_clear(alpha)
        else:
            picks = z.argmax(axis=1)
            is_clear = _is_clear(z) & (_is_clear(alpha) | ("W_phi" not in w))
        columns.append(np.where(is_clear, picks, -1))
    return np.stack(columns, axis=1)


def _is_clear(scores: Array) -> Array:
    """Say for each row whether its largest number wins by the margin."""
    ordered = np.sort(scores, axis=1)
    return np.asarray(ordered[:, -1] - ordered[:, -2] > MARGIN)


def _with_scores(
    shape: tuple[int, ...], questions: list[tuple[Record, list[int]]]
) -> Iterator[tuple[Record, list[int], int]]:
    """Yield questions, with their picks and an answer, on which the score has this shape.

    Each has a pick that changes after one epoch only. If the new pick is made the answer, the score
    rises there by one. If the old pick is, it falls.
    """
    for epoch, (before, after) in enumerate(pairwise(shape), 1):
        changing = [
            (record, picks)
            for record, picks in questions
            if len(set(picks[:epoch])) == len(set(picks[epoch:])) == 1 and picks[0] != picks[-1]
        ]
        if len(changing) < abs(after - before):
            raise Unfit
        for record, picks in changing[: abs(after - before)]:
            yield record, picks, picks[-1] if after > before else picks[0]


def _answered(record: Record, pick: int) -> Record:
    """Return the record with one of its candidates as the answer."""
    return record | {"answer": [memnet.parse(record)["candidates"][pick].strip("[]")]}


def _with_own_tokens(schedule: Schedule) -> Schedule:
    """Remove the weights of every token that the schedule's records do not have."""
    train = [record for epoch in schedule.epochs for batch in epoch for record in batch]
    tokens = tokens_of(schedule.model, train + schedule.dev)
    start = {
        name: {key: value for key, value in table.items() if key in tokens}
        for name, table in schedule.start.items()
    }
    return replace(schedule, start=start)
