"""A lesson's notebook: its answers are folded, and its first cell finds the right course."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from lessons.kit.cells import CAPSTONE, Script, course
from lessons.kit.notebook import ARCHIVE, SETUP, to_notebook
from lessons.kit.prose import HINT, blocks
from tests.lessons.conftest import write, zipped
from tests.processes import ROOT

TRY = "**Try it.**"
# A call that shows a result. `show_errors` shows only a gradient check.
SHOWS = re.compile(r"\b(print|say|show_(?!errors)\w+|lesson\.(table|compare|training|plot\w*))\(")
SCRIPTS = pytest.mark.parametrize("script", [*course(), CAPSTONE], ids=lambda s: s.path.stem)


@SCRIPTS
def test_no_answer_stands_open(script):
    """Between a prompt and its folded answer stand only a hint, and code that shows no result."""
    cells = script.cells()
    for place, cell in enumerate(cells):
        if cell.is_prose and TRY in cell.text:
            prompt, *rest = blocks(cell.text[cell.text.index(TRY) :])
            assert all(block.startswith((HINT, "$$", "    ")) for block in rest), prompt
            later = cells[place + 1 :]
            following = next(c for c in later if c.is_answer or c.is_prose or SHOWS.search(c.text))
            assert following.is_answer and not cell.is_answer, prompt
    headings = [c for c in cells if c.is_answer and c.is_prose and "\n## " in f"\n{c.text}"]
    assert headings == []  # a fold cannot reach into the next section


@SCRIPTS
def test_a_notebook_folds_every_answer_and_ends_without_a_terminal_command(script):
    sources = ["".join(cell["source"]) for cell in to_notebook(script)["cells"]]
    folded = [s for s in sources if s.startswith(("%%answer", "<details><summary>Answer"))]
    assert len(folded) == sum(cell.is_answer for cell in script.cells())
    assert not any("lesson.end()" in source for source in sources)


def test_an_answers_output_is_folded_and_its_names_live_on(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    lesson = '# %% tags=["answer"]\nfrom lessons.kit import say\nx = 42\nsay(f"It is {x}.")\n'
    write(tmp_path / "l99_a.py", f'{lesson}print("<b>")\n# %%\nprint(x + 1)\n')
    notebook = nbformat.from_dict(to_notebook(Script(tmp_path / "l99_a.py")))
    for cell in notebook.cells:
        cell.source = "".join(cell.source)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute()
    [folded], [later] = (cell.outputs for cell in notebook.cells[1:])
    html = folded.data["text/html"]
    assert html.startswith("<details>") and "It is 42." in html and "&lt;b&gt;" in html
    assert notebook.cells[1].metadata.jupyter.source_hidden and later.text == "43\n"


@pytest.fixture
def on_colab(tmp_path, monkeypatch):
    """Run the first cell as Colab would, with `tmp_path` in the place of /content."""
    colab = SimpleNamespace(drive=SimpleNamespace(mount=lambda path: None))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    ipython = SimpleNamespace(run_line_magic=lambda *args: None)

    def run(folder=""):
        os.chdir(tmp_path)
        code = SETUP.replace("/content", tmp_path.as_posix())
        exec(code.replace('COURSE = ""', f"COURSE = {folder!r}"), {"get_ipython": lambda: ipython})
        return Path.cwd().relative_to(tmp_path).as_posix()

    return run


def test_the_first_cell_unpacks_the_books_zip_once(on_colab):
    with pytest.raises(FileNotFoundError, match=f"Download {ARCHIVE}.zip"):
        on_colab()
    zipped(f"drive/MyDrive/{ARCHIVE}.zip", {f"{ARCHIVE}/lessons/memnet.py": "blank"})
    assert on_colab() == f"drive/MyDrive/{ARCHIVE}"
    write("lessons/memnet.py", "mine")
    assert on_colab() == f"drive/MyDrive/{ARCHIVE}"
    assert Path("lessons/memnet.py").read_text() == "mine"


@pytest.mark.parametrize("outer", [ARCHIVE, f"{ARCHIVE} (1)", f"drive/MyDrive/{ARCHIVE}"])
def test_the_first_cell_finds_a_zip_that_windows_unpacked(on_colab, outer):
    zipped(f"{ARCHIVE}.zip", {f"{ARCHIVE}/lessons/memnet.py": "blank"})
    write(f"{outer}/{ARCHIVE}/lessons/memnet.py", "mine")
    assert on_colab() == f"{outer}/{ARCHIVE}"


def test_in_a_new_environment_the_first_cell_says_what_to_install(on_colab, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    with pytest.raises(ModuleNotFoundError, match="%pip install numpy tqdm matplotlib"):
        on_colab()


def test_with_two_copies_in_google_drive_the_student_must_choose(on_colab, tmp_path):
    for copy in ("course", "autumn/course (1)"):
        write(f"drive/MyDrive/{copy}/lessons/memnet.py", "")
    with pytest.raises(RuntimeError, match=r"Set COURSE.*course \(1\)"):
        on_colab()
    second = "drive/MyDrive/autumn/course (1)"
    assert on_colab(str(tmp_path / second)) == second
