import inspect
import json
from pathlib import Path

import pytest

from lessons import check
from lessons.grading.catalog import EXERCISES, FILES
from lessons.grading.running import editing
from lessons.grading.running.isolation import OWN_ANSWERS
from tests.lessons import solutions
from tests.lessons.conftest import write_answers

ALL = len(EXERCISES) + 1  # with the final test


def marks_in(output):
    return {mark["name"]: mark for mark in json.loads(output)["exercises"]}


def not_right(output):
    return {name: m["status"] for name, m in marks_in(output).items() if m["status"] != "right"}


def fill_in(folder, old="", new=""):
    """Write the real files with each answer in its own place, so that they import one another."""
    folder.mkdir()
    for sheet in FILES.values():
        text = (OWN_ANSWERS / f"{sheet.module}.py").read_text(encoding="utf-8")
        answers = "\n".join(inspect.getsource(getattr(solutions, name)) for name in sheet.names)
        text = editing.merge(text, answers.replace(old, new))[0]
        (folder / f"{sheet.module}.py").write_text(text, encoding="utf-8")
    return folder


def test_the_exercises_come_blank(run_main):
    status, out, _ = run_main(check.main)
    assert status == 1 and f"0 of {ALL} right, {ALL} not attempted" in out
    assert len(out.splitlines()) == len(FILES) + 4 and out.endswith("lessons.check 0\n")
    assert "not attempted  tokenize" in run_main(check.main, 0)[1]


def test_right_answers_get_full_marks_and_the_folder_is_left_alone(run_main):
    folder = write_answers(Path("a clone é/lessons/exercises"), {1: "\nprint('a student talks')\n"})
    before = sorted(folder.iterdir())
    status, out, _ = run_main(check.main, "--from", "a clone é", "--json")
    grades = json.loads(out)
    assert (status, grades["score"], grades["out_of"]) == (0, ALL, ALL)
    assert grades["exercises"][-1]["name"] == "own_network"
    assert sorted(folder.iterdir()) == before


def test_the_exercise_files_import_all_that_the_learners_network_needs(run_main):
    assert run_main(check.main, "own_network", "--from", fill_in(Path("ada")))[0] == 0


def test_a_wrong_answer_is_blamed_for_those_that_call_it(run_main):
    folder = fill_in(Path("ada"), " - s * p / p_norm**2", "")
    out = run_main(check.main, 1, 2, "own_network", "--from", folder, "--json")[1]
    assert not_right(out) == dict.fromkeys(["cosine_backward", "network", "own_network"], "wrong")
    assert "calls your cosine_backward, which is not right" in marks_in(out)["network"]["hint"]


def test_a_missing_or_broken_file_costs_only_the_answers_that_call_it(run_main):
    folder = fill_in(Path("ada"))
    (folder / "e00_task.py").unlink()
    out = run_main(check.main, 2, "--from", folder, "--json")[1]
    assert not_right(out) == {"train": "not attempted", "predict": "not attempted"}
    assert marks_in(out)["train"]["message"] == "It calls make_batch, which is blank."
    with (folder / "e01_gradients.py").open("a") as file:
        file.write("def cosine(:")
    out = run_main(check.main, 1, 2, "--from", folder, "--json")[1]
    assert {"cosine", "network"} <= not_right(out).keys()
    assert not {"classifier", "mean_of_bags", "adam_step"} & not_right(out).keys()
    assert "cosine cannot be defined" in marks_in(out)["network"]["message"]


def test_each_accident_costs_only_its_own_marks(run_main):
    accidents = {
        1: "\ndef cosine_backward(d_s, q, p):\n    while True: pass\n",
        2: "\ndef softmax_backward(d_alpha, alpha):\n    import os; os._exit(0)\n",
        3: "\ndef max_by_owner(:\n",
        4: "\ndel renumber\nfrom lessons.exercises.e09_beyond import label_bias_backward\n",
        8: "\ninput()\n",
    }
    folder = write_answers(Path("ada"), accidents, [1, 2, 3, 4, 8, 9])
    names = ["cosine_backward", "adam_step", "softmax_backward", "label_scores", 3, 4, 5, 8]
    status, out, _ = run_main(check.main, *names, "--from", folder, "--json", "--seconds", 3)
    errors = ["cosine_backward", "softmax_backward", "max_by_owner"]
    blanks = ["renumber", "anonymize", *FILES[5].names]
    assert status == 1
    assert not_right(out) == dict.fromkeys(errors, "error") | dict.fromkeys(blanks, "not attempted")
    for cause in ("within 3 seconds", "made it exit", "SyntaxError", "e03_pointer.py", "EOFError"):
        assert cause in out


def test_an_endless_loop_in_ones_own_file_is_stopped_and_located(run_main, monkeypatch, tmp_path):
    (tmp_path / "e03_pointer.py").write_text("def sum_by_owner(a, o, n):\n    while True: pass\n")
    (tmp_path / "e09_beyond.py").write_text("import time\ntime.sleep(600)\n")
    monkeypatch.setattr("lessons.grading.classes.submissions.OWN_ANSWERS", tmp_path)
    marks = marks_in(run_main(check.main, 3, 9, "--json", "--seconds", 2)[1])
    assert "e03_pointer.py, line 2, in sum_by_owner" in marks["sum_by_owner"]["message"]
    assert marks["max_by_owner"]["status"] == "not attempted"
    assert "e09_beyond.py, line 2 (it did not finish" in marks["window_scores_backward"]["note"]


def test_a_mistyped_name_after_def_is_reported_and_spoils_nothing_else(run_main, tmp_path):
    (tmp_path / "e12_gpt2.py").write_text(
        "import numpy as np\n"
        "def causal_mask(N):\n    return np.tri(N, dtype=bool)\n"
        "def np.hstack(heads):\n    return heads\n"
    )
    marks = marks_in(run_main(check.main, 12, "--from", tmp_path, "--json")[1])
    assert marks["causal_mask"]["status"] == "right"
    assert "line 4 (SyntaxError" in marks["join_heads"]["note"]


def test_inputs_are_fresh_unless_a_seed_is_given(run_main):
    Path("e03_pointer.py").write_text("def sum_by_owner(alpha, owners, n): return alpha[:, :n]")
    args = 3, "--json", "--from", "."
    first, second = (json.loads(run_main(check.main, *args)[1]) for _ in range(2))
    assert json.loads(run_main(check.main, *args, "--seed", first["seed"])[1]) == first
    assert second["exercises"] != first["exercises"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["6"], "lesson 6 has no exercises; choose from 0, 1, 2"),
        (["cosinus"], "no exercise is"),
        (["homework"], "give it with --student"),
        (["--student", " "], "cannot be empty"),
        (["--from", "nowhere"], "no such folder"),
        (["--from", "."], "holds no exercise file"),
        (["--class", "."], "holds no student"),
        (["--class", ".", "--csv", "."], "is an input"),
        (["--class", "nowhere.zip"], "no such folder or zip"),
        (["--roster", "class.csv"], "needs --class"),
        (["--class", ".", "--student", "ada"], "for one student"),
        (["--csv", "marks.csv"], "needs --class"),
        (["--seconds", "nan"], "--seconds must be"),
    ],
)
def test_a_mistake_in_the_command_is_one_message(run_main, args, message):
    status, out, err = run_main(check.main, *args)
    assert (status, out) == (2, "") and message in err
