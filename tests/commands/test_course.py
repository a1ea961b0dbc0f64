import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from lessons.grading.catalog import FILES
from lessons.grading.credit import homework
from minimemnet import __version__, course
from minimemnet.course import listed_files
from tests.course_files import tracked_files
from tests.lessons import solutions
from tests.processes import ROOT, python


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course") / "copy é"
    assert course.main([str(folder), "--student", "ada"]) == 0
    return folder


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def texts(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".png"]
    return {path: path.read_text(encoding="utf-8") for path in paths}


def test_the_copy_has_the_course_and_nothing_meant_for_teachers(original):
    lessons = {path.stem for path in (ROOT / "lessons").glob("l[0-9]*.py")}
    assert lessons <= {path.stem for path in original.glob("notebooks/*.ipynb")}
    assert (original / "LICENSE").is_file() and not (original / "tests").exists()
    private = re.compile(
        r"\]\([./\w]*(teaching|answers)\.md|solutions\.py|# Teaching with|# Answers for teachers",
        re.IGNORECASE,
    )
    assert [p.name for p, text in texts(original).items() if private.search(p.name + text)] == []


def test_every_link_in_the_copy_leads_somewhere(original):
    for page in [*original.rglob("*.md"), *original.rglob("*.ipynb")]:
        targets = re.findall(
            r"\]\((?!http)([\w./-]+[./][\w/]*)[)#]", page.read_text(encoding="utf-8")
        )
        assert [target for target in targets if not (page.parent / target).exists()] == [], page


def test_the_list_of_the_courses_files_is_up_to_date():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git clone")
    assert course.listed_files() == tracked_files(), "run `python -m tests.course_files`"


def test_no_copy_is_written_if_the_library_needs_a_file_that_is_not_listed(copy, tmp_path):
    (copy / "minimemnet/my_reader.py").write_text("")
    with (copy / "minimemnet/gradcheck.py").open("a") as module:
        module.write("import minimemnet.my_reader\n")
    done = python("-m", "minimemnet", "course", tmp_path / "second", cwd=copy, PYTHONPATH="")
    assert done.returncode == 2 and not (tmp_path / "second").exists()
    assert b"minimemnet.my_reader" in done.stderr and b"tests.course_files" in done.stderr


def test_a_teachers_own_files_stay_behind(copy, tmp_path):
    private = ["lessons/my_solutions.py", "lessons/l03_solved.py", "lessons/exercises/key.py"]
    for name in [*private, "docs/exam.md", "minimemnet/mine.py"]:
        (copy / name).write_text("# %% [markdown]\n# top secret")
    done = python("-m", "minimemnet", "course", tmp_path / "second", cwd=copy, PYTHONPATH="")
    assert done.returncode == 0, done.stderr
    assert not any("top secret" in text for text in texts(tmp_path / "second").values())
    assert not (tmp_path / "second/lessons/exercises/homework.py").exists()


@pytest.mark.parametrize("name", ["lessons/capstone.py", "lessons/exercises/e09_beyond.py"])
def test_a_changed_answer_file_is_not_handed_out(name, copy, command, monkeypatch):
    monkeypatch.setattr(course, "SOURCE", copy)
    text = (copy / name).read_text(encoding="utf-8")
    (copy / name).write_text(text, encoding="utf-8", newline="\r\n")  # as git does on Windows
    course.copy_files(Path("unchanged"))
    (copy / name).write_text(text + "# the answer is 7\n", encoding="utf-8")
    status, _, err = command("course", "second")
    assert status == 2 and f"{Path(name)} has been changed" in err and not Path("second").exists()


def test_a_roster_gives_each_student_a_copy_under_their_id(command):
    Path("class.txt").write_text("student01\n\nStudent/02\nSTUDENT01\n")
    assert command("course", "copies", "--roster", "class.txt")[0] == 0
    drawn = {
        folder.name.lower(): homework.declared_id(
            {"homework": folder / "lessons/exercises/homework.py"}
        )
        for folder in Path("copies").iterdir()
    }
    assert drawn == {"student01": "student01", "student_02": "student/02"}
    assert __version__ in Path("copies/Student_02/README.md").read_text(encoding="utf-8")
    Path("class.csv").write_text("Identifier,Grade,Last modified (grade)\nParticipant 1,,-\n")
    status, _, err = command("course", "more", "--roster", "class.csv")
    assert status == 2 and "`Email address`" in err and not Path("more").exists()


def test_of_two_commands_on_one_target_one_is_refused(command, monkeypatch):
    write_copies, second = course.write_copies, []

    def with_a_rival(*args):
        second.append(python("-m", "minimemnet", "course", Path("copy").resolve()))
        return write_copies(*args)

    monkeypatch.setattr(course, "write_copies", with_a_rival)
    assert command("course", "copy")[0] == 0 and Path("copy/notebooks/capstone.ipynb").is_file()
    assert second[0].returncode == 2 and b"Wrote" not in second[0].stdout


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_ctrl_c_leaves_a_linked_folder_empty(command, monkeypatch):
    def interrupted(folder, flags):
        (folder / "README.md").write_text("half a copy")
        raise KeyboardInterrupt

    Path("empty").mkdir()
    Path("link").symlink_to("empty")
    with monkeypatch.context() as patch:
        patch.setattr(course, "write_copies", interrupted)
        assert command("course", "link")[0] == 130 and os.listdir("empty") == []
    assert command("course", "link")[0] == 0 and Path("empty/README.md").is_file()


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_the_workflows_steps_mark_the_copy(copy, tmp_path):
    yaml = pytest.importorskip("yaml")
    workflow = yaml.safe_load((copy / ".github/workflows/marks.yml").read_text())
    assert "push" in workflow[True]  # YAML reads the key `on` as true
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    statuses = [
        subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=copy, env=environment)
        for step in workflow["jobs"]["mark"]["steps"][-2:]
    ]
    assert [done.returncode for done in statuses] == [1, 0]
    assert "    Homework of ada" in (tmp_path / "summary").read_text()


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_the_script_on_the_teachers_page_writes_gradescopes_results(original, tmp_path):
    page = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    script = next(block for block in page.split("```")[1::2] if "results.json" in block)
    script = script.partition("\n")[2].replace("/autograder/venv/bin/python", sys.executable)
    (tmp_path / "source").symlink_to(original)
    for folder in ("submission", "results"):
        (tmp_path / folder).mkdir()
    (tmp_path / "submission/e01_gradients.py").write_text(inspect.getsource(solutions))
    (tmp_path / "submission_metadata.json").write_text('{"users": [{"email": "ada@example.com"}]}')
    script = script.replace("/autograder", str(tmp_path))
    subprocess.run(["bash", "-c", script], env={"PYTHONDONTWRITEBYTECODE": "1"}, check=True)
    results = json.loads((tmp_path / "results/results.json").read_text())
    assert results["score"] == len(FILES[1].names) == sum(t["score"] for t in results["tests"])
    assert "read_backward" in [test["name"] for test in results["tests"]]
    assert all(test["max_score"] == 1 and test["output"] for test in results["tests"])


def test_a_notebook_saves_and_marks_an_exercise_in_place(copy):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(copy / "notebooks/l03_pointer.ipynb", 4)
    load, blank, *_ = [
        cell for cell in notebook.cells if re.search("(?m)^%(%exercise|reload_ext)", cell.source)
    ]
    right = "%%exercise\n" + inspect.getsource(solutions.sum_by_owner)
    wrong = "%%exercise\ndef twice(x): return 2 * x\n" + right[11:].replace(
        "return totals", "return twice(totals)"
    )
    typo = right + "import numpi\n"
    sources = [
        notebook.cells[0].source,
        load.source,
        blank.source,
        wrong,
        right,
        typo,
        blank.source,
    ]
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in sources]
    nbclient.NotebookClient(
        notebook, resources={"metadata": {"path": copy / "notebooks"}}
    ).execute()
    shown = ["".join(output.text for output in cell.outputs) for cell in notebook.cells[2:]]
    for text, expected in zip(
        shown,
        ["not attempted", "2 times", "right  ", "No module named 'numpi'", "right  "],
        strict=True,
    ):
        assert expected in text
    assert "np.add.at" in (copy / "lessons/exercises/e03_pointer.py").read_text(encoding="utf-8")
    assert "twice(totals)" in (copy / "lessons/exercises/replaced_answers.txt").read_text()


def test_a_folder_with_work_in_it_is_left_alone(command):
    Path("mine").mkdir()
    Path("mine/work.py").write_text("x = 1")
    status, _, err = command("course", "mine")
    assert status == 2 and "not an empty folder" in err and os.listdir("mine") == ["work.py"]
    assert command("course", "new", "--student", " ")[0] == 2 and not Path("new").exists()


def test_a_wheel_or_an_archive_from_a_teachers_clone_holds_only_the_projects_files(tmp_path):
    backend = pytest.importorskip("setuptools", minversion="77").__name__ + ".build_meta"
    for name in [*listed_files(), "README.md"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, tmp_path / name)
    private = ["docs/exam.md", "lessons/exam.py", "minimemnet/exam.py", "exam.py"]
    private += ["tests/test_exam.py", "build/lib/minimemnet/exam.py", "lessons/capstone.py"]
    for name in private:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("the solution")
    code = f"import {backend} as b; b.build_sdist('dist'); b.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)

    archive, wheel = (next(tmp_path.glob(f"dist/*.{kind}")) for kind in ("gz", "whl"))
    with tarfile.open(archive) as tar, zipfile.ZipFile(wheel) as zipped:
        in_archive = {name.partition("/")[2] for name in tar.getnames()}
        in_wheel = {name.removeprefix("minimemnet/course_files/") for name in zipped.namelist()}
    for names in in_archive, in_wheel:
        assert not [name for name in names if name in private or "exam." in name]
        assert listed_files().keys() - names == {"lessons/capstone.py"}
