import csv
import inspect
import json
import zipfile
from pathlib import Path

import pytest

from lessons import check
from lessons.grading import gradebook, homework
from lessons.grading.catalog import FILES
from lessons.grading.isolation import OWN_ANSWERS
from lessons.grading.submissions import collect
from tests.lessons import solutions
from tests.lessons.conftest import SOLUTIONS

BLANK = (OWN_ANSWERS / "e09_beyond.py").read_text(encoding="utf-8")
HALF = inspect.getsource(solutions.linear_backward).replace("np.", "__import__('numpy').")
NOTEBOOK = {"cells": [{"source": [SOLUTIONS]}, {"source": ["%%exercise\n", HALF]}]}


def write(path, text=SOLUTIONS):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def zipped(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def test_everyone_has_a_row_whatever_they_handed_in(run_main):
    write("class/nested/week 1/final/exercises/e09_beyond.py")
    write("class/renamed/e09_beyond.py", BLANK)
    write("class/renamed/E09_Beyond (1).py.txt")
    write("class/one file/answers.py")
    write("class/loose_e09_beyond (2).py", HALF)
    write("class/Zoë/l09_beyond.ipynb", json.dumps(NOTEBOOK))
    write("class/=1+1/e09_beyond.py", "def oops(:")
    write("class/damaged.zip", "no zip")
    write("class/essay/essay.pdf", "")
    write("class/.DS_Store", "")
    write("class/notes.txt", "")
    Path("class/nothing").mkdir()
    zipped("inner.zip", {"hw\\e09_beyond.py": SOLUTIONS, "__MACOSX/hw/._e09_beyond.py": "\0"})
    zipped("class/zipped.zip", {"inner.zip": Path("inner.zip").read_bytes()})
    before = sorted(Path("class").rglob("*"))
    status, out, err = run_main(check.main, 9, "--class", "class", "--csv", "marks.csv")
    rows = rows_of("marks.csv")
    assert status == 0 and sorted(Path("class").rglob("*")) == before
    assert {student: int(row["score"]) for student, row in rows.items()} == {
        **dict.fromkeys(["nested", "renamed", "one file", "zipped"], 3),
        **dict.fromkeys(["loose", "Zoë"], 1),
        **dict.fromkeys(["'=1+1", "damaged", "essay", "nothing"], 0),
    }
    assert list(rows["loose"]) == ["student", "score", "out_of", *FILES[9].names, "found"]
    assert [rows["loose"][name] for name in ("out_of", *FILES[9].names)] == ["3", "0", "1", "0"]
    for student, found in {
        "renamed": "E09_Beyond (1).py.txt",
        "damaged": "Could not open damaged.zip",
        "essay": "No exercise file among essay.pdf",
        "nothing": "Nothing was handed in",
    }.items():
        assert found in rows[student]["found"] and found in out
    assert "notes.txt is in no student's folder" in err


def test_the_lessons_in_a_whole_copy_are_not_taken_for_answers(tmp_path):
    for file in (
        "memnet.py",
        "l01_gradients.py",
        "grading/lesson1.py",
        "../.venv/e01_gradients.py",
    ):
        write(tmp_path / "ada/lessons" / file)
    write(tmp_path / "ada/lessons/exercises/e09_beyond.py", BLANK)
    assert list(collect([tmp_path / "ada"], tmp_path).files) == ["e09_beyond"]


def test_of_several_versions_the_fullest_and_then_the_latest_is_taken(tmp_path):
    for name, text in {"": SOLUTIONS, " (2)": SOLUTIONS + "# later", " (3)": HALF}.items():
        write(tmp_path / f"ada/e09_beyond{name}.py", text)
    assert (
        "Of 3 versions, took ada/e09_beyond (2).py" in collect([tmp_path / "ada"], tmp_path).found
    )


def test_homework_is_drawn_from_the_folders_name_not_from_a_friends_file(run_main):
    for folder in ("hw1-ada", "hw1-bob"):
        write(f"class/{folder}/homework.py", homework.sheet("ada"))
    lines = run_main(check.main, "--class", "class", "--json")[1].splitlines()
    ada, bob = map(json.loads, lines)
    assert (ada["student"], bob["student"]) == ("ada", "hw1-bob")
    assert "drawn for ada" in bob["found"] and "drawn for" not in ada["found"]
    assert "hop_backward" in [mark["name"] for mark in ada["exercises"]]


@pytest.mark.parametrize(
    ("folder", "declared", "used"),
    [("hw1-ada", "hw1", "hw1-ada"), ("adam", "ada", "adam"), ("Bob Lee_77_file", "77", "77")],
)
def test_a_declared_id_counts_only_if_it_names_one_folder(folder, declared, used):
    assert (
        gradebook.id_for(folder, declared, ["hw1-ada", "hw1-cy", "adam", "Bob Lee_77_file"]) == used
    )


@pytest.mark.parametrize("name", ["=A1", "+1", "-1", "@x", "\t=1", " =1"])
def test_a_name_never_becomes_a_formula(name):
    assert gradebook.as_csv([(name, [], "")]).splitlines()[1].startswith(f"'{name}")


def test_gradescope_gets_a_result_even_for_nothing(run_main):
    Path("empty").mkdir()
    run_main(check.main, 9, "--from", "empty", "--gradescope", "results.json")
    results = json.loads(Path("results.json").read_text())
    assert results["score"] == 0 and len(results["tests"]) == 3
    assert "Nothing was handed in" in results["output"]
