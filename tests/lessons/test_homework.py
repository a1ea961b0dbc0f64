"""The project holds no derivation of the homework, so the right answers here come from PyTorch."""

import ast
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from lessons import check
from lessons.grading.credit import homework, parts
from lessons.grading.running.exercise import Lent
from lessons.grading.running.marking import RIGHT, WRONG, mark

STUDENTS = [f"student{n}" for n in range(12)]
FAMILIES = parts.GATES, parts.SIMILARITIES, parts.NORMALISATIONS, parts.POOLINGS, parts.LOSSES

NUMERIC = """
def {name}_backward(upstream, *inputs):
    def slope(i, index):
        def at(step):
            moved = [x + 0 * step for x in inputs]
            moved[i][index] += step
            return (upstream * {name}(*moved)).sum()
        return {formula}
    return [np.reshape([slope(i, index) for index in np.ndindex(inputs[i].shape)], inputs[i].shape)
            for i in range(3)]
"""
CENTRAL = "(at(1e-5) - at(-1e-5)) / 2e-5"


def by_autograd(problem):
    torch = pytest.importorskip("torch")
    names = {"np": torch}
    exec(problem.source, names)

    def backward(upstream, *inputs):
        tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
        names[problem.name](*tensors).backward(torch.tensor(upstream))
        return [tensor.grad.numpy() for tensor in tensors[:3]]

    return backward


def marks(student, answer, seed=0):
    pairs = zip(homework.problems(student), homework.exercises(student), strict=True)
    return [mark(e, answer(problem), np.random.default_rng(seed)) for problem, e in pairs]


def numeric(formula):
    def answer(problem):
        names = {"__name__": "learner", "np": np}
        exec(problem.source + NUMERIC.format(name=problem.name, formula=formula), names)
        return names[f"{problem.name}_backward"]

    return answer


def test_the_students_here_meet_every_part():
    drawn = "\n".join(p.body for student in STUDENTS for p in homework.problems(student))
    for part in (part for family in FAMILIES for part in family):
        assert re.search(r"[\w.]+".join(map(re.escape, re.split(r"{\w}", part))), drawn), part


@pytest.mark.parametrize("student", STUDENTS)
def test_an_exact_gradient_passes(student):
    results = marks(student, lambda problem: Lent(by_autograd(problem)))  # lent, so it is not seen
    assert [result.status for result in results] == [RIGHT] * 3


def test_another_students_answers_do_not_pass():
    theirs = {problem.name: problem for problem in homework.problems("bob")}
    results = marks("ada", lambda problem: Lent(by_autograd(theirs[problem.name])))
    assert [result.status for result in results] == [WRONG] * 3


@pytest.mark.parametrize(
    ("formula", "message"),
    [(CENTRAL, "digits, and needs 12"), ("at(1e-30j).imag / 1e-30", "from complex numbers")],
)
def test_finite_differences_do_not_pass(formula, message):
    for result in marks("ada", numeric(formula)):
        assert (result.status, result.score) == (WRONG, 0) and message in result.message


def test_a_gradient_that_is_left_out_is_called_so_and_the_others_earn_their_share():
    def answer(problem):
        exact = by_autograd(problem)
        return Lent(lambda *x: [None, *exact(*x)[1:]])

    for result in marks("ada", answer):
        assert result.score == 2 / 3 and " is None." in result.message


@pytest.mark.parametrize("wrong", range(3))
def test_the_hint_names_the_wrong_gradient_and_the_lines_to_check(wrong):
    def answer(problem):
        exact = by_autograd(problem)
        return Lent(lambda *x: [g + (i == wrong) for i, g in enumerate(exact(*x))])

    for problem, result in zip(homework.problems("ada"), marks("ada", answer), strict=True):
        name = problem.inputs[wrong]
        others = ", ".join(f"d_{x}" for x in problem.inputs if x != name)
        assert f"Wrong: d_{name}. Right: {others}." in result.hint
        assert result.score == 2 / 3 and f"2/3 of its mark, for {others}." in result.message
        using = [x for x in problem.body.splitlines() if re.search(rf"= .*\b{name}\b", x)]
        assert using and all(f"`{line}`" in result.hint for line in using)


def test_an_answer_that_is_right_only_on_small_inputs_does_not_pass():
    def answer(problem):
        exact = by_autograd(problem)
        return Lent(lambda *x: [g * (1 + (g.size > 10_000)) for g in exact(*x)])

    assert all("with 300 windows" in result.message for result in marks("ada", answer))


def test_the_graders_own_gradient_does_not_pass():
    exercise = homework.exercises("ada")[0]
    assert "It calls" in mark(exercise, exercise.expected, np.random.default_rng(0)).message


def test_editing_the_forward_function_or_the_id_gains_nothing(run_main):
    easier = (
        "def hop(q, p, u): return u\ndef hop_backward(d_g, q, p, u): return 0 * q, 0 * p, d_g\n"
    )
    Path("homework.py").write_text(homework.homework_file("bob") + easier, encoding="utf-8")
    _, out, err = run_main(check.main, "homework", "--from", ".", "--student", "Ada", "--json")
    statuses = [result["status"] for result in json.loads(out)["exercises"]]
    assert statuses == ["wrong", "not attempted", "not attempted"]
    assert "drawn for bob, and is marked as ada's" in err


def test_the_first_marking_writes_the_homework_and_later_ones_keep_it(
    run_main, monkeypatch, tmp_path
):
    for module in ("lessons.check", "lessons.grading.classes.submissions"):
        monkeypatch.setattr(f"{module}.OWN_ANSWERS", tmp_path)
    assert "0 of 6 right" in run_main(check.main, 9, "--student", "o'Neil é")[1]
    path = tmp_path / "homework.py"
    path.write_text(mine := path.read_text(encoding="utf-8") + "# mine\n", encoding="utf-8")
    run_main(check.main, "homework", "--student", "bob")
    assert "Homework of o'neil é" in run_main(check.main, "homework")[1]
    assert path.read_text(encoding="utf-8") == mine


@pytest.mark.parametrize("student", ["a\\b", "both ' and \"", "007"])
def test_any_id_is_read_back_from_its_file(student, tmp_path):
    (tmp_path / "homework.py").write_text(homework.homework_file(student), encoding="utf-8-sig")
    assert homework.declared_id({"homework": tmp_path / "homework.py"}) == student


def test_homework_that_is_already_set_stays_the_same():
    assert homework.homework_file(" ADA ") == homework.homework_file("ada")
    assert homework.problems("ada")[0].body.splitlines()[1:3] == [
        "r = ((k - p) ** 2).sum(axis=2)",
        "s = 4 / (1 + 0.79 * r)",
    ]


def operations(problem):
    kinds = ast.BinOp | ast.Call | ast.UnaryOp
    return sum(isinstance(node, kinds) for node in ast.walk(ast.parse(problem.body)))


def test_a_class_shares_no_problem_and_has_equally_much_to_derive():
    drawn = [homework.problems(f"s{n}") for n in range(80)]
    assert not any(set(first) & set(second) for first, second in combinations(drawn, 2))
    work = np.array([sum(map(operations, problems)) for problems in drawn])
    assert abs(work / work.mean() - 1).max() < 0.1
