"""One student's work: which files are taken, and what a mistake in them costs."""

import inspect
import json
from pathlib import Path

import pytest

from lessons import check
from lessons.grading import VERSION
from lessons.grading.catalog import FILES
from lessons.grading.classes.submissions import Upload, collect
from lessons.grading.credit import homework
from lessons.grading.running.isolation import OWN_ANSWERS
from lessons.grading.running.statements import statements
from tests.lessons import solutions
from tests.lessons.conftest import SOLUTIONS, derived_homework, notebook, write
from tests.processes import python

BLANK = (OWN_ANSWERS / "e09_beyond.py").read_text(encoding="utf-8")
FIRST, SECOND, THIRD = (inspect.getsource(getattr(solutions, name)) for name in FILES[9].names)
NUMPY = "import numpy as np\n"


def marked(run_main, *args):
    result = json.loads(run_main(check.main, *args, "--from", "work", "--json")[1])
    return [mark["status"] for mark in result["exercises"]], result


def test_stray_lines_cost_nothing_and_are_noted(run_main):
    strays = ["import numpi\n", "print((1,\n", "while True: pass\n", "n = input()\nexit()\n"]
    pieces = zip(strays, [NUMPY, FIRST, SECOND, THIRD], strict=True)
    write("work/e09_beyond.py", "".join(stray + code for stray, code in pieces))
    statuses, result = marked(run_main, 9, "--seconds", 2)
    assert statuses == ["right"] * 3
    for note in ("line 1 (ModuleNotFoundError", "line 3 (SyntaxError", "did not finish", "2 more"):
        assert note in result["found"]


@pytest.mark.parametrize("damage", ["(", ' """', "\n  x", " + 1" * 5000])
def test_a_broken_function_costs_only_itself(run_main, damage):
    write("work/e09_beyond.py", f"{NUMPY}{FIRST.rstrip()}{damage}\n\n{SECOND}{THIRD}")
    statuses, _ = marked(run_main, 9)
    assert statuses[0] in ("error", "wrong") and statuses[1:] == ["right", "right"]


def test_a_valid_file_is_cut_only_between_its_statements():
    pieces = [
        '"""One\ndef hidden(): ...\n"""\n',
        "@first\n@second\ndef f(\nx,\n):\n    pass\n# a comment\n\n",
        "try:\n    x = 1 + \\\n2\nexcept E:\n    pass\nelse:\n    pass\n",
        "x = [\n1]",
    ]
    found = [statement for statement in statements("".join(pieces)) if statement.text]
    assert [statement.text for statement in found] == pieces
    assert [(s.line, s.function_name) for s in found] == [(1, ""), (4, "f"), (12, ""), (19, "")]


def test_a_broken_cell_is_an_error_with_its_line(run_main):
    broken = f"def {FILES[9].names[0]}(d_y, x, W):\n    return (x\n"
    cells = [SOLUTIONS, *(f"%%exercise\n{code}" for code in (SECOND, broken, THIRD))]
    write("work/l09_beyond.ipynb", notebook(*cells))
    statuses, result = marked(run_main, 9)
    assert statuses == ["error", "right", "right"]
    assert "l09_beyond.ipynb, cell 3, line 3: SyntaxError" in result["exercises"][0]["message"]


def commented(code):
    return "".join(f"# {line}\n" for line in f"%%exercise\n{code}".splitlines())


@pytest.mark.parametrize(
    "saved",
    [
        lambda code: f"# In[7]:\n\n\nget_ipython().run_cell_magic('exercise', '', {code!r})\n\n",
        lambda code: f"# Commented out IPython magic.\n{commented(code)}\n",
        lambda code: f"# %%\n%%exercise\n{code}\n",
    ],
    ids=["Jupyter", "Colab", "VS Code"],
)
def test_a_notebook_that_was_saved_as_a_script_is_marked_on_its_exercise_cells(run_main, saved):
    write("work/l09_beyond.py", SOLUTIONS + saved(SECOND) + saved(THIRD))
    assert marked(run_main, 9)[0] == ["not attempted", "right", "right"]


def test_homework_in_a_notebook_is_marked(run_main):
    cells = ["!pip install numpy\n%matplotlib inline", *derived_homework("ada").split("\n\n\n")]
    write("work/Untitled.ipynb", notebook(*cells))
    assert marked(run_main, "homework", "--student", "ada")[0] == ["right"] * 3


def test_an_answer_may_print_what_the_terminal_cannot_show(tmp_path):
    talking = FIRST.replace("    return", "    print('α')\n    return")
    write(tmp_path / "e09_beyond.py", NUMPY + talking)
    arguments = "-m", "lessons.check", FILES[9].names[0], "--from", tmp_path
    assert python(*arguments, PYTHONIOENCODING="cp1252").returncode == 0


def test_the_lessons_in_a_whole_copy_are_not_taken_for_answers(tmp_path):
    for file in ("memnet.py", "l01_gradients.py", "grading/a.py", "../.venv/e01_gradients.py"):
        write(tmp_path / "ada/lessons" / file)
    write(tmp_path / "ada/lessons/exercises/e09_beyond.py", BLANK)
    assert list(collect([Upload(tmp_path / "ada")], tmp_path).files) == ["e09_beyond"]


def test_every_file_to_answer_in_names_the_version():
    texts = [(OWN_ANSWERS / f"{f.module}.py").read_text(encoding="utf-8") for f in FILES.values()]
    for text in [*texts, homework.homework_file("ada")]:
        assert f"(course version {VERSION})" in text.splitlines()[0]


def test_a_change_in_the_number_of_exercises_gets_a_new_version():
    """Work of this version is in students' hands. If a lesson's exercises change, raise VERSION."""
    released = {0: 7, 1: 9, 2: 11, 3: 4, 4: 2, 5: 5, 7: 3, 8: 3, 9: 3, 10: 3, 11: 4, 12: 5}
    released |= {13: 4}
    assert (VERSION, {n: len(FILES[n].names) for n in released}) == ("0.2.0", released)


@pytest.mark.parametrize(
    ("content", "refusal"),
    [
        (f"# course version 7.0.0\n{FIRST}".encode(), "from course version 7.0.0"),
        (FIRST.encode("utf-16"), "encoding is not UTF-8"),
    ],
)
def test_work_that_cannot_be_marked_is_refused_with_its_cause(run_main, content, refusal):
    Path("e09_beyond.py").write_bytes(content)
    status, _, err = run_main(check.main, 9, "--from", ".")
    assert status == 2 and refusal in err
