import json
import sys
import time
from pathlib import Path

import pytest

from lessons import check
from lessons.grading.catalog import FILES
from lessons.grading.classes import gradescope
from lessons.grading.running.isolation import Job
from tests.lessons.conftest import SOLUTIONS, derived_homework, write

FLAGS = "--from", "submission", "--gradescope", "results.json"


def results():
    return json.loads(Path("results.json").read_text())


def test_there_is_a_result_even_for_nothing_and_for_an_empty_id(run_main):
    Path("submission").mkdir()
    assert run_main(check.main, 9, *FLAGS, "--student", "")[0] == 0
    assert results()["score"] == 0
    assert "holds no exercise file" in results()["output"]


@pytest.mark.parametrize(
    ("emails", "score", "output"),
    [
        (["a@example.edu", "B@example.edu"], 3, "right"),
        (["a@example.edu"], 0, "wrong"),
        ([None], 0, "without the student's id"),
        ([], 0, "without the student's id"),
    ],
)
def test_the_homework_of_any_member_of_a_group_counts(run_main, emails, score, output):
    write("submission/homework.py", derived_homework("b@example.edu"))
    write("submission_metadata.json", json.dumps({"users": [{"email": e} for e in emails]}))
    assert run_main(check.main, "homework", *FLAGS)[0] == 0
    assert results()["score"] == score and output in results()["tests"][0]["output"]


def test_the_run_ends_in_time_with_the_marks_that_it_has(run_main, monkeypatch):
    monkeypatch.setattr(gradescope, "TOTAL_SECONDS", 3)
    monkeypatch.setattr(gradescope, "SECONDS_TO_RESTART", 1)
    write("submission/e04_anonymization.py")
    write("submission/e09_beyond.py", SOLUTIONS + "while True: pass\n" * 1000)
    run_main(check.main, "renumber", 9, *FLAGS)
    assert results()["score"] == 1 and "ran out" in results()["tests"][-1]["output"]
    assert {part["output_format"] for part in [results(), *results()["tests"]]} == {"text"}


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited only on Linux")
def test_an_answer_cannot_take_the_containers_memory(run_main):
    greedy = f"\ndef {FILES[9].names[0]}(*inputs):\n    return bytearray(700 * 2**20)\n"
    write("submission/e09_beyond.py", SOLUTIONS + greedy)
    run_main(check.main, 9, *FLAGS)
    assert results()["score"] == 2 and "MemoryError" in results()["tests"][0]["output"]


def test_the_limits_of_all_exercises_fit_in_ten_minutes():
    job = gradescope.within_limits(Job({}, check.chosen([], with_homework=True), seed=0), None)
    seconds_to_restart = 2
    assert sum(job.limit(name) + seconds_to_restart for name in job.names) < 600
    assert job.deadline - time.monotonic() < 560


def test_a_student_is_told_when_their_version_is_refused(run_main):
    write("submission/e09_beyond.py", f"# course version 7.0.0\n{SOLUTIONS}")
    assert run_main(check.main, 9, *FLAGS)[0] == 0
    assert "from course version 7.0.0" in results()["output"]
