from functools import cache

import numpy as np
import pytest

from lessons import memnet, train
from lessons.grading.catalog import EXERCISES
from lessons.grading.running import own_network
from minimemnet import load_data
from tests.lessons.conftest import SOLUTIONS, compiled, write_answers, written
from tests.processes import python

SOURCE = "toy-clinic:questions=64,candidates=4"
DATA, STORIES = load_data(SOURCE), load_data("toy-babi:questions=64")


@cache
def with_ours(model):
    return outcome(model, {})


def outcome(model, yours):
    return train.train_with(model, yours, STORIES if model == "three hops" else DATA, 2, 0)


def counting(name):
    function, calls = written(name), []

    def counted(*inputs, **named):
        calls.append(name)
        return function(*inputs, **named)

    return counted, calls


@pytest.mark.parametrize("name", [n for n in train.NAMES[:-1] if n != "gradient_error"])
def test_training_really_uses_the_learners_function(name):
    counted, calls = counting(name)
    losses, em = with_ours(EXERCISES[name].model)
    assert outcome(EXERCISES[name].model, {name: counted}) == (pytest.approx(losses, rel=1e-3), em)
    assert calls and losses[1] < losses[0] and getattr(memnet, name, None) is not counted


def test_the_learners_gradient_check_is_used():
    counted, calls = counting("gradient_error")
    assert train.check_with({"gradient_error": counted}, DATA) < 1e-6 and calls


def test_the_final_test_runs_none_of_the_courses_network(monkeypatch):
    for name in EXERCISES.keys() & vars(memnet).keys():
        monkeypatch.delattr(memnet, name)
    assert own_network.must_learn(compiled(SOLUTIONS), seed=1).status == "right"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("w - lr * m_hat", "w - 0 * m_hat", "wrong"), ("), int)", "))", "error")],
)
def test_the_final_test_fails_a_network_that_does_not_learn(old, new, status):
    assert own_network.must_learn(compiled(SOLUTIONS.replace(old, new)), seed=1).status == status


@pytest.fixture
def run_train(tmp_path):
    """Runs the command on answers with some changes, in the place of lessons/exercises."""

    def run(changes, *args):
        files = {path.stem: str(path) for path in write_answers(tmp_path, changes).iterdir()}
        script = (
            f"import sys; from lessons import train; train.own_files = lambda: {files!r}\n"
            "sys.exit(train.main(sys.argv[1:]))"
        )
        done = python("-B", "-c", script, *args, "--data", SOURCE, PYTHONUTF8="1")
        return done.returncode, done.stdout.decode()

    return run


def last_rows(out):
    return [line.split()[-4:-1] for line in out.strip().splitlines()[-2:]]


def test_the_command_shows_both_runs_even_for_a_wrong_function(run_train):
    status, out = run_train(
        {1: "\n" + SOLUTIONS.replace(" - s * q / q_norm**2", "")}, "cosine_backward"
    )
    ours, yours = last_rows(out)
    assert status == 0 and "norm term" in out and ours != yours


def test_the_learners_whole_network_trains_as_the_courses_does(run_train):
    status, out = run_train({}, "own_network", "--model", "attention-feat", "--scale", 5)
    ours, yours = np.array(last_rows(out), float)
    assert status == 0 and yours == pytest.approx(ours, abs=1e-3)


def test_a_function_that_breaks_training_is_blamed(run_train):
    wrong = "\ndef softmax_backward(d_alpha, alpha): return np.nan * alpha\n"
    status, out = run_train({2: wrong}, "softmax_backward")
    assert status == 1 and "Training with your function stopped" in out


def test_a_blank_says_where_to_write(run_main):
    status, _, err = run_main(train.main, "renumber")
    assert status == 2 and "lessons/exercises/e04_anonymization.py" in err
