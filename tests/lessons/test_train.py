from functools import cache

import numpy as np
import pytest

from lessons import train
from lessons.grading.catalog import EXERCISES
from minimemnet import fit, load_data
from tests.lessons.conftest import written

SOURCE = "toy-clinic:questions=64,candidates=6"
DATA, SMALL = load_data(SOURCE), {"epochs": 2, "dim": 8, "batch_size": 16}


def outcome(run):
    """The loss of every epoch, and the F1 on dev."""
    return [epoch["loss"] for epoch in run.metrics["history"]], run.metrics["dev"]["all"]["f1"]


@cache
def with_the_library(model):
    return outcome(fit(DATA, model, **SMALL))


def spoiled(function):
    def wrong(*inputs):
        outputs = function(*inputs)
        several = isinstance(outputs, tuple)
        return tuple(map(np.ones_like, outputs)) if several else np.ones_like(outputs)

    return wrong


@pytest.mark.parametrize("name", EXERCISES)
def test_training_really_uses_the_learners_function_and_then_lets_go_of_it(name):
    exercise, function = EXERCISES[name], written(name)
    losses, f1 = with_the_library(exercise.model)
    right = outcome(train.train_with(exercise, function, DATA, **SMALL))
    wrong = outcome(train.train_with(exercise, spoiled(function), DATA, **SMALL))
    assert right[0] == pytest.approx(losses, rel=1e-3) and right[1] == f1
    assert wrong[0] != pytest.approx(losses, rel=1e-3) or wrong[1] != f1
    assert outcome(fit(DATA, exercise.model, **SMALL)) == (losses, f1)


def test_the_command_shows_both_runs_even_for_a_wrong_function(run_main, monkeypatch):
    wrong = written("cosine_backward", " - s * q / q_norm**2", "")
    monkeypatch.setattr("lessons.exercises.e01_gradients.cosine_backward", wrong)
    status, out, _ = run_main(train.main, "cosine_backward", "--data", SOURCE)
    theirs, yours = (line.split()[-4:-1] for line in out.strip().splitlines()[-2:])
    assert status == 0 and "norm term" in out and theirs != yours


def test_a_function_that_breaks_training_is_blamed(run_main, monkeypatch):
    wrong = written("softmax_backward", "return", "return np.nan *")
    monkeypatch.setattr("lessons.exercises.e02_vanilla.softmax_backward", wrong)
    status, out, _ = run_main(train.main, "softmax_backward", "--data", SOURCE)
    assert status == 1 and "Training with your function stopped" in out


def test_a_blank_says_where_to_write(run_main):
    status, _, err = run_main(train.main, "renumber")
    assert status == 2 and "lessons/exercises/e04_anonymization.py" in err
