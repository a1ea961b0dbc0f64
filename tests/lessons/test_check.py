import json

import pytest

from lessons import check
from lessons.grading.catalog import EXERCISES, SHEETS
from tests.lessons.conftest import SOLUTIONS


@pytest.fixture
def student(tmp_path):
    """Writes a folder of right answers, with some code added to the end of some sheets."""

    def write(changes=None, inside="ada"):
        folder = tmp_path / inside
        folder.mkdir(parents=True)
        for number, sheet in SHEETS.items():
            text = SOLUTIONS + (changes or {}).get(number, "")
            (folder / f"{sheet.module}.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
        return folder

    return write


def statuses(output):
    return {mark["name"]: mark["status"] for mark in json.loads(output)["exercises"]}


def test_the_exercises_come_blank(run_main):
    status, out, _ = run_main(check.main)
    assert status == 1
    assert f"0 of {len(EXERCISES)} right, {len(EXERCISES)} not attempted" in out


def test_right_answers_get_full_marks_and_the_folder_is_left_alone(run_main, student):
    folder = student({1: "\nprint('a student talks')\n"}, inside="a clone é/lessons/exercises")
    before = sorted(folder.iterdir())
    status, out, _ = run_main(check.main, "--from", "a clone é", "--json")
    grades = json.loads(out)
    assert (status, grades["score"], grades["out_of"]) == (0, len(EXERCISES), len(EXERCISES))
    assert sorted(folder.iterdir()) == before


def test_each_accident_costs_only_its_own_marks(run_main, student):
    folder = student(
        {
            1: "\ndef cosine_backward(d_s, q, p):\n    while True: pass\n",
            2: "\ndef softmax_backward(d_alpha, alpha):\n    import os; os._exit(0)\n",
            3: "\ndef oops(:\n",
            4: "\ndel renumber\nfrom lessons.exercises.e01_gradients import label_bias_backward\n",
        }
    )
    (folder / "e05_attention_feature.py").unlink()
    status, out, _ = run_main(check.main, 1, 2, 3, 4, 5, "--from", folder, "--json", "--seconds", 3)
    not_right = {name: status for name, status in statuses(out).items() if status != "right"}
    errors = ["cosine_backward", "softmax_backward", *(e.name for e in SHEETS[3].exercises)]
    blanks = ["renumber", *(e.name for e in SHEETS[5].exercises)]
    assert status == 1
    assert not_right == dict.fromkeys(errors, "error") | dict.fromkeys(blanks, "not attempted")
    for cause in ("within 3 seconds", "made it exit", "SyntaxError", "e03_pointer.py"):
        assert cause in out


def test_inputs_are_fresh_unless_a_seed_is_given(run_main, monkeypatch):
    namespace = {"__name__": "learner"}
    exec("def f(alpha, owners, n): return alpha[:, :n]", namespace)
    monkeypatch.setattr("lessons.exercises.e03_pointer.sum_by_owner", namespace["f"])
    first, second = (json.loads(run_main(check.main, 3, "--json")[1]) for _ in range(2))
    again = json.loads(run_main(check.main, 3, "--json", "--seed", first["seed"])[1])
    assert again == first
    assert second["exercises"] != first["exercises"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["0"], "lesson 0 has no exercises; choose from 1, 2"),
        (["--from", "nowhere"], "no such folder"),
        (["--from", "."], "holds no exercise file"),
        (["--seconds", "nan"], "--seconds must be"),
    ],
)
def test_a_mistake_in_the_command_is_one_message(run_main, args, message):
    status, out, err = run_main(check.main, *args)
    assert (status, out) == (2, "") and message in err
