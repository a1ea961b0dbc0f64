import importlib
import io
import json
import re
import shutil
import sys
from dataclasses import fields, replace
from functools import partial
from itertools import pairwise

import pytest

from lessons import __main__ as listing
from lessons.grading.catalog import LESSON_OF
from lessons.grading.running.marking import BLANK, RIGHT, WRONG, Mark
from lessons.kit import plots, route
from lessons.kit.cells import CAPSTONE, course
from lessons.kit.notebook import to_notebook, write_notebooks
from lessons.kit.player import play
from minimemnet.models import stages
from tests.processes import ROOT, python

# Lessons 10 and 12 have tests of their own.
SCRIPTS = [*course()[:10], course()[11], course()[13], CAPSTONE]
SMALL = "toy-clinic:questions=60,candidates=12"
COMPARISON = re.compile(r"points \(([+-][\d.]+) to ([+-][\d.]+)\)\. (Ahead|Behind|Too close)")
every_lesson = pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.path.stem)


def stage(number):
    return importlib.import_module(f"lessons.{SCRIPTS[number].path.stem}").STAGE


@pytest.fixture
def lesson(run_main):
    """Plays a lesson, checks what holds of every run, and gives its output on one line."""

    def lesson(script, *args):
        status, out, err = run_main(partial(play, script, data="toy-clinic"), *args)
        text = " ".join(out.split())
        assert status == 0, err
        assert not re.search(r"(?<!np\.)\bnan\b", text)
        assert re.search(r"(Next: (python -m|read) \S+|end of the course\.|lesson 6\.)$", text)
        assert len(re.findall(r"e[-+]\d\d WRONG", text)) == (2 if script.number == 1 else 0)
        for low, high, verdict in COMPARISON.findall(text):
            sign = (float(low) > 0) - (float(high) < 0)
            assert verdict == ["Too close", "Ahead", "Behind"][sign]
        return text

    return lesson


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda *args: None)


@every_lesson
def test_a_lesson_runs_and_draws(script, lesson, tmp_path):
    pytest.importorskip("matplotlib", reason="needs the plot extra")
    text = lesson(script, "--data", SMALL, "--epochs", 2, "--seed", 3)
    assert "(generated)" in text and "with seed 3" in text
    assert list(tmp_path.glob(f"plots/{script.path.stem}*"))


@every_lesson
def test_a_lesson_runs_on_cupy(script, lesson, stand_in, no_plots):
    if script.number == 13:
        pytest.skip("the stand-in has no compiler; test_kernels.py runs this lesson on a GPU")
    text = lesson(script, "--data", "toy-clinic:questions=8", "--epochs", 1, "--backend", "cupy")
    is_all_plain = script in (SCRIPTS[1], CAPSTONE)
    assert "on cupy" in text and (stand_in.counts["to_device"] or is_all_plain)


@every_lesson
@pytest.mark.parametrize("answer", ["owl", "bird {}"], ids=["all seen", "none seen"])
def test_a_lesson_runs_on_a_handful_of_questions_with_no_test_split(
    script, answer, lesson, tmp_path, no_plots
):
    folder = tmp_path / "mine"
    folder.mkdir()
    for part, numbers in {"train": range(6), "dev": range(6, 9)}.items():
        names = map(answer.format, numbers)
        records = [
            {"passage": f"[[{name}]] sang." + " A [[fox]] ran." * (i % 2), "answer": name}
            for i, name in enumerate(names)
        ]
        lines = [json.dumps(record | {"query": "___ sang."}) for record in records]
        (folder / f"{part}.jsonl").write_text("\n".join(lines))
    text = lesson(script, "--data", folder, "--epochs", 1)
    assert "There is no test split" in text
    assert all(verdict == "Too close" for *_, verdict in COMPARISON.findall(text))


@pytest.mark.parametrize(
    ("number", "findings"),
    [
        (2, ["vanilla against max-freq, on unseen answers:[^>]*Behind", "query-only:[^>]*Too cl"]),
        (5, ["scaled against anonymized:[^>]*Ahead", "feat against anonymized:[^>]*Ahead"]),
        (3, ["pointer against vanilla:[^>]*Ahead", "against untrained pointer:[^>]*Ahead"]),
    ],
)
def test_the_generated_data_tells_the_papers_story(number, findings, lesson, no_plots):
    text = lesson(SCRIPTS[number], "--data", "toy-clinic:questions=1500", "--epochs", 2)
    for finding in findings:
        assert re.search(finding, text)


def test_a_lesson_runs_on_real_data(real_data, lesson, no_plots):
    text = lesson(SCRIPTS[0], "--data", real_data / "medmentions-cloze")
    assert re.search("max-freq against random:[^>]*Ahead", text) and "Generated" not in text


def test_the_stages_are_the_librarys_models():
    expected = stages.VANILLA, stages.POINTER, stages.ANONYMIZED, stages.ATTENTION_FEAT
    assert tuple(map(stage, (2, 3, 4, 5))) == expected


def test_each_stage_changes_one_part_of_the_last():
    renamed = replace(stage(3), naming=stage(4).naming)
    path = [stage(2), stage(3), renamed, stage(4), stage(5)]
    for before, after in pairwise(path):
        assert sum(getattr(before, f.name) != getattr(after, f.name) for f in fields(after)) == 1


def test_importing_the_lessons_runs_nothing():
    imports = "; ".join(f"import lessons.{script.path.stem}" for script in SCRIPTS)
    disarm = "import minimemnet; minimemnet.fit = minimemnet.load_data = None"
    result = python("-c", f"{disarm}; {imports}")
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_the_package_never_imports_the_lessons():
    for path in (ROOT / "minimemnet").rglob("*.py"):
        assert not re.search(r"(from|import) lessons", path.read_text(encoding="utf-8")), path


def test_the_course_is_listed_in_order(run_main):
    status, out, _ = run_main(listing.main)
    assert status == 0
    assert re.findall(r"  python -m lessons\.l(\d\d)_", out) == [f"{s.number:02}" for s in course()]
    assert CAPSTONE.command in out and out.endswith(f"Next: {course()[0].command}\n")


@pytest.mark.parametrize(
    ("finished", "changes", "advice"),
    [
        ([0], {}, "python -m lessons.l01_gradients"),
        ([0], {"softmax": RIGHT}, "write mean_of_bags in lessons/exercises/e01_gradients.py"),
        ([0, 1, 2], {"cosine": WRONG}, "mend cosine in"),
        (range(6), {}, "read lessons/scratch.md"),
        (range(8), {}, "python -m lessons.l08_rivals"),
    ],
)
def test_the_list_names_one_next_step(finished, changes, advice):
    statuses = {name: RIGHT if n in finished else BLANK for name, n in LESSON_OF.items()}
    marks = [Mark(name, status) for name, status in (statuses | changes).items()]
    assert listing.advice(route.steps(), marks).startswith(advice)


def test_the_lists_times_are_those_of_the_teachers_page():
    page = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (\d+) \w.*?\| (\d+) min \|(?: (\d+) min)? \|", page)
    assert {int(n): (int(read), int(write or 0)) for n, read, write in rows} == route.MINUTES


def test_lesson_5_leads_to_the_assignment_and_only_the_last_lesson_ends_the_course():
    endings = ["".join(to_notebook(script)["cells"][-1]["source"]) for script in course()]
    assert endings[5] == "Next is [From an empty file](../lessons/scratch.md)."
    assert all(ending.startswith("Next is") for ending in endings[:-1])
    assert "What to read and build next" in endings[-1]


def test_a_lesson_runs_as_a_file_on_an_ascii_terminal(tmp_path):
    arguments = SCRIPTS[3].path, "--data", SMALL, "--epochs", "1"
    result = python(*arguments, cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert result.returncode == 0, result.stderr
    assert b"dL/ds_j = alpha_j - [j in A] (alpha_j / pi)" in result.stdout
    assert b"\\u" not in result.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [(["--data", "nowhere"], "no such file"), (["--epochs", 0], "at least 1"), (["-x"], "--help")],
)
def test_a_mistake_is_one_message_before_any_text(run_main, args, message):
    status, out, err = run_main(partial(play, SCRIPTS[2], data=SMALL), *args)
    assert (status, out) == (2, "") and message in err


def test_a_lesson_runs_without_matplotlib(lesson, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert ".[plot]" in lesson(SCRIPTS[0], "--data", SMALL)
    assert not list(tmp_path.iterdir())


def test_begin_returns_in_a_script_of_ones_own(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        "from lessons.kit import begin\n"
        "from lessons.l03_pointer import STAGE\n"
        f"lesson = begin(3, {SMALL!r}, epochs=1)\n"
        "print(lesson.train('mine', STAGE, dim=20).run.weights['E'].shape[1])"
    )
    result = python(script, "--a-flag-of-my-own", PYTHONPATH=str(ROOT))  # as if saved there
    assert (result.returncode, result.stdout.strip(), result.stderr) == (0, b"20", b"")


@every_lesson
def test_a_lesson_fits_a_narrow_terminal_and_shows_no_latex(
    script, run_main, monkeypatch, no_plots
):
    monkeypatch.setenv("COLUMNS", "72")
    _, out, _ = run_main(partial(play, script), "--data", "toy-clinic:questions=8", "--epochs", 1)
    assert [line for line in out.splitlines() if len(line) > 72] == []
    prose = [line for line in out.splitlines() if not line.startswith("  |")]
    assert [line for line in prose if re.search(r"[$\\]|\*\*", line)] == []


@pytest.mark.parametrize(("flags", "pauses"), [((), True), (("--no-pause",), False)])
def test_a_terminal_waits_before_it_gives_a_derivation_away(flags, pauses, monkeypatch, no_plots):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    monkeypatch.setattr(sys, "stdin", Terminal("\n" * 5))  # and then the input ends
    assert play(SCRIPTS[1], ["--data", SMALL, "--epochs", "1", *flags]) == 0
    text = screen.getvalue()
    assert ("Find ∂L/∂z_k.\n\n[Enter for a hint]" in text) == pauses
    assert ("two logarithms.\n\n[Enter for the answer]" in text) == pauses
    assert text.count("[Enter") == (6 if pauses else 0)


def test_a_notebook_runs_what_its_cells_say(tmp_path):
    nbclient = pytest.importorskip("nbclient", reason="needs the dev extra")
    nbformat = pytest.importorskip("nbformat", reason="needs the dev extra")
    shutil.copytree(ROOT / "lessons", tmp_path / "lessons")
    paths = write_notebooks(tmp_path / "notebooks")
    for path in paths:
        nbformat.validate(nbformat.read(path, 4))
        assert "if __name__" not in path.read_text(encoding="utf-8")
    source = paths[3].read_text(encoding="utf-8")
    source = source.replace("begin(3, epochs=4)", f"begin(3, {SMALL!r}, epochs=1)")
    # An edit to the page's own head: with no gradient, training can change nothing.
    source = source.replace("d_totals = d_z /", "d_totals = 0 * d_z /")
    notebook = nbformat.reads(source, 4)
    start = {"metadata": {"path": tmp_path / "notebooks"}}
    nbclient.NotebookClient(notebook, kernel_name="python3", resources=start).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    text = " ".join(" ".join(data.get("text/plain", "") for data in shown).split())
    assert "pointer against untrained pointer: +0.0 points" in text
    assert {"image/png", "image/svg+xml", "text/html"} <= {kind for data in shown for kind in data}
    assert "execute_result" not in nbformat.writes(notebook)  # no stray return value
    assert (tmp_path / "plots").is_dir() and "\x1b" not in text


def test_jupytexts_notebook_runs_in_the_lessons_folder(tmp_path):
    jupytext = pytest.importorskip("jupytext", reason="needs the dev extra")
    nbclient = pytest.importorskip("nbclient", reason="needs the dev extra")
    start = f"__import__('os').chdir({str(tmp_path)!r}); lesson = begin(0, {SMALL!r})"
    source = SCRIPTS[0].path.read_text(encoding="utf-8").replace("lesson = begin(0)", start)
    notebook, where = jupytext.reads(source, "py:percent"), {"metadata": {"path": ROOT / "lessons"}}
    nbclient.NotebookClient(notebook, kernel_name="python3", resources=where).execute()
    assert "max-freq against random" in str([cell.get("outputs") for cell in notebook.cells])


def test_the_script_in_the_courses_readme_runs(capsys):
    page = (ROOT / "lessons" / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "mine against library" in capsys.readouterr().out


def test_the_capstone_stops_at_a_wrong_gradient(tmp_path):
    source = CAPSTONE.path.read_text(encoding="utf-8").replace("questions=1500", "questions=8")
    (tmp_path / "mine.py").write_text(source.replace("-(d_z *", "(d_z *"), encoding="utf-8")
    result = python(tmp_path / "mine.py", cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert b"WRONG" in result.stdout and b"my remedy" not in result.stdout
    assert result.returncode == 1 and b"mend the gradient" in result.stderr
