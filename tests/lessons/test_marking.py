import inspect
import re

import numpy as np
import pytest

from lessons.grading.catalog import EXERCISES, SHEETS, learners
from lessons.grading.marking import BLANK, ERROR, RIGHT, WRONG, mark
from minimemnet.nn import ops
from tests.lessons import solutions
from tests.lessons.conftest import written

# The exercise, a piece of its solution, what a learner might write there, and the hint they need.
MISTAKES = [
    ("softmax_loss_backward", "y / len(z)", "y", "times what it should be"),
    ("softmax_loss_backward", "np.where(mask, z, -np.inf)", "z * mask", "Padding"),
    ("softmax_loss_backward", "z - z.max(axis=1, keepdims=True)", "z", "overflows"),
    ("softmax_loss_backward", "z.max(axis=1, keepdims=True)", "z.max()", "row's own largest"),
    ("mean_of_bags_backward", "np.add.at(d_table, ids[:, :, k], d_means / sizes[:, :, None])",
     "d_table[ids[:, :, k]] += d_means / sizes[:, :, None]", "Repeated tokens"),
    ("mean_of_bags_backward", "(ids != 0)", "(ids >= 0)", "Padding"),
    ("mean_of_bags_backward", "d_table[0] = 0", "pass", "Padding"),
    ("mean_of_bags_backward", "return d_table", "return d_table[1:]", "wrong shape"),
    ("cosine_backward", " - s * q / q_norm**2", "", "norm term.*Stretching q"),
    ("cosine_backward", " - s * p / p_norm**2", "", "norm term.*Stretching p"),
    ("cosine_backward", "p_norm**2", "p_norm", "norm term"),
    ("cosine_backward", " + 1e-8", "", "zero vector"),
    ("cosine_backward", "d_q.sum(axis=1), d_p", "d_q, d_p", "wrong shape"),
    ("cosine_backward", "d_q.sum(axis=1), d_p", "d_p", "Return d_q, d_p"),
    ("adam_step", "m / (1 - 0.9**t), v / (1 - 0.999**t)", "m, v", "Bias correction"),
    ("adam_step", "1e-8), m, v", "1e-8), m_hat, v_hat", "Bias correction"),
    ("adam_step", "np.sqrt(v_hat) + 1e-8", "np.sqrt(v_hat + 1e-8)", "after the root"),
    ("adam_step", "w - lr", "w + lr", "against"),
    ("adam_step", "m = 0.9 * m + 0.1 * g", "m += 0.1 * (g - m)", "copy x"),
    ("label_scores_backward", "np.add.at(d_W, labels, d_z[:, :, None] * h[:, None, :])",
     "d_W[labels] += d_z[:, :, None] * h[:, None, :]", "Repeated labels"),
    ("label_scores_backward", " * (labels != 0)", "", "Padding"),
    ("interactions_backward", "g1 + g3", "g1", "o \\+ q"),
    ("interactions_backward", "g4 * q", "g4 * o", "the other one"),
    ("weighted_sum_backward", "alpha[:, :, None] * d_o", "values * d_o", "times each alpha"),
    ("weighted_sum_backward", "sum(axis=2)", "sum(axis=1)", "wrong shape"),
    ("softmax_backward", "(alpha * d_alpha)", "(0 * d_alpha)", "every score"),
    ("softmax_backward", "axis=1, keepdims=True", "", "each row"),
    ("sum_by_owner", "np.add.at(totals[b], owners[b], alpha[b])",
     "totals[b, owners[b]] += alpha[b]", "Repeated owners"),
    ("sum_by_owner", "(len(alpha), n)", "(len(alpha), owners.max() + 1)", "wrong shape"),
    ("max_by_owner", "max(best[b, owners[b, j]], alpha[b, j])", "alpha[b, j]", "Repeated owners"),
    ("max_by_owner", "= max(best[b, owners[b, j]], alpha[b, j])", "+= alpha[b, j]", "the sum"),
    ("pointer_backward", "np.take_along_axis(totals, owners, 1)", "alpha", "total of all"),
    ("pointer_backward", " / np.take_along_axis(totals, owners, 1)", "", "logarithm"),
    ("renumber", "passage + query", "query + passage", "no say"),
    ("renumber", "passage + query", "sorted(passage) + query", "sort"),
    ("renumber", "numbers.setdefault(name, len(numbers))", "numbers[name] = len(numbers)", "Repea"),
    ("label_bias_backward", "np.add.at(d_b, labels, d_z)", "d_b[labels] += d_z", "Repeated labels"),
    ("label_bias_backward", "d_b[0] = 0", "pass", "Padding"),
    ("attention_feature", "window_labels[b, alpha[b].argmax()]", "alpha[b].argmax()", "position"),
    ("attention_feature", "window_labels[b, alpha[b].argmax()]",
     "sum_by_owner(alpha, window_labels, n_labels)[b].argmax()", ""),
    ("attention_feature", "alpha[b].argmax()", "alpha[b] == alpha[b].max()", "tie"),
    ("best_window", "argmax", "argmin", "best window"),
    ("best_window_backward", "np.zeros_like(alpha)", "alpha", "d_alpha is 0"),
    ("best_window_backward", "] = d_o", "] = d_o * alpha.max(axis=1)[:, None]", "all of d_o"),
    ("gru_step", "r * (h @ U[2])", "(r * h) @ U[2]", "after the product"),
    ("gru_step", "z * h + (1 - z) * c", "(1 - z) * h + z * c", "keeps the old"),
    ("gru_step_backward", " + d_h_new * z", "", "directly"),
    ("gru_step_backward", "delta_c * r]", "delta_c]", "factor r"),
    ("gru_step_backward", "(1 - c**2)", "(1 - c)", "tanh"),
    ("through_time_backward", "d_states[t] + d_h", "d_states[t]", "used twice"),
    ("through_time_backward", "reversed(range(len(d_states)))", "range(len(d_states))", "last"),
    ("through_time_backward", "d_U + d_U_now", "d_U_now", "every step"),
    ("linear_backward", '"bmf,bmh->fh", x, d_y', '"mf,mh->fh", x[0], d_y[0]', "every window"),
    ("linear_backward", "->fh", "->hf", "wrong shape"),
    ("window_scores_backward", " * (z > 0)", "", "off"),
    ("window_scores_backward", "d_s * u + ", "", "twice"),
]  # fmt: skip


def marked(name, function, seed=0):
    return mark(EXERCISES[name], function, np.random.default_rng(seed))


@pytest.mark.parametrize("name", EXERCISES)
def test_a_solution_is_right_whatever_the_inputs(name):
    function = written(name)
    assert {marked(name, function, seed).status for seed in range(20)} == {RIGHT}


@pytest.mark.parametrize(("name", "old", "new", "hint"), MISTAKES)
def test_a_planted_mistake_is_wrong_and_gets_its_hint(name, old, new, hint):
    function = written(name, old, new)
    for seed in range(10):
        result = marked(name, function, seed)
        assert result.status == WRONG
        assert re.search(hint, result.hint), result


def test_every_exercise_has_a_planted_mistake_and_every_sheet_two_exercises():
    assert {name for name, *_ in MISTAKES} == set(EXERCISES)
    assert all(len(sheet.exercises) >= 2 for sheet in SHEETS.values())


@pytest.mark.parametrize("name", EXERCISES)
def test_a_blank_takes_the_same_arguments_as_its_solution(name):
    blank, solved = (inspect.signature(f) for f in (learners(name), getattr(solutions, name)))
    assert list(blank.parameters) == list(solved.parameters)


def test_a_wrong_number_is_named_with_its_index_and_both_values():
    off_in_one_place = "return np.pad([[0.5]], ((1, len(alpha) - 2), (2, len(alpha.T) - 3))) +"
    function = written("softmax_backward", "return", off_in_one_place)
    message = marked("softmax_backward", function).message
    found = re.search(r"d_s\[1, 2\] is (\S+), and should be (\S+) \(1 of", message)
    assert float(found[1]) - float(found[2]) == pytest.approx(0.5)


@pytest.mark.parametrize("body", ["raise NotImplementedError", "pass", "..."])
def test_a_blank_is_not_attempted(body):
    function = written("best_window", "return values[", f"{body}  # ")
    assert marked("best_window", function).status == BLANK


@pytest.mark.parametrize(
    ("new", "message"),
    [("values[", "returned None"), ("return 'o'  # ", "is a str"), ("return {}  # ", "is a dict")],
)
def test_an_answer_of_the_wrong_kind_is_explained(new, message):
    result = marked("best_window", written("best_window", "return values[", new))
    assert result.status == WRONG and message in result.message


def test_the_library_does_not_pass_under_any_name():
    namespace = {"__name__": "learner", "mine": ops.cosine}
    exec("def f(d_s, q, p): return mine(q, p)[1](d_s)", namespace)
    result = marked("cosine_backward", namespace["f"])
    assert result.status == WRONG and "calls minimemnet.nn.ops.cosine" in result.message


@pytest.mark.parametrize("name", EXERCISES)
def test_neither_the_graders_nor_the_tests_own_version_passes(name):
    for function in (EXERCISES[name].expected, getattr(solutions, name)):
        assert "It calls" in marked(name, function).message


@pytest.mark.parametrize("statement", ["1 / 0", "raise SystemExit(0)", "np.ones(2).reshape(3)"])
def test_an_exception_is_the_learners(statement):
    result = marked("best_window", written("best_window", "return values[", f"{statement}  # "))
    assert result.status == ERROR
    assert "your code raised" in result.message and "in best_window" in result.message
    assert "marking.py" not in result.message
