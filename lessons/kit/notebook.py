"""Turn a lesson into a Jupyter notebook. This needs no Jupyter."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

from lessons.grading import notebook as exercises
from lessons.kit import folding
from lessons.kit.cells import CAPSTONE, Cell, Script, course
from lessons.kit.prose import HINT, blocks
from lessons.kit.route import last_words

Json: TypeAlias = dict[str, Any]

ARCHIVE = "minimemnet-course"  # the name of the book's zip, and of the folder inside it
INSTALL = "%pip install numpy tqdm matplotlib"
LAST_CELL = "lesson.end()"  # in a terminal, this prints the command for the next lesson

SETUP = f"""\
# Run this cell first. It finds the course's folder, in which your answers are saved.
# To start, download {ARCHIVE}.zip from the book, and keep it or its folder beside this notebook.
# On Colab, put it in your Google Drive.
# In a new environment, also run this in a cell, once: {INSTALL}
COURSE = ""  # If you have several copies of the course, put the path of the right one here.

import os
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

if not (find_spec("numpy") and find_spec("tqdm")):
    raise ModuleNotFoundError("Run `{INSTALL}` in a new cell, then run this again.")

here = Path(COURSE).expanduser().resolve()
found = [place for place in (here, *here.parents) if (place / "lessons/memnet.py").is_file()][:1]
if not found:
    places = [here]
    if "google.colab" in sys.modules:
        from google.colab import drive

        drive.mount("/content/drive")
        my_drive = Path("/content/drive/MyDrive")
        places = [here] if COURSE else [my_drive, *my_drive.glob("*/"), here]
    # Windows unpacks a zip into a folder of its name, so the course may lie one level deeper.
    patterns = ["*/lessons/memnet.py", "*/{ARCHIVE}/lessons/memnet.py"]
    files = {{path for place in places for pattern in patterns for path in place.glob(pattern)}}
    found = [path.parents[1] for path in files]
    zips = [path for place in places for path in place.glob("{ARCHIVE}.zip")]
    if zips and not found and not zips[0].with_suffix("").exists():
        with zipfile.ZipFile(zips[0]) as archive:
            archive.extractall(zips[0].parent)
        found = [zips[0].with_suffix("")]
if not found:
    raise FileNotFoundError(f"Download {ARCHIVE}.zip from the book, and put it in {{places[0]}}.")
if len(found) > 1:
    raise RuntimeError(f"Set COURSE, above, to one of your copies: {{sorted(map(str, found))}}")
os.chdir(found[0])
sys.path.insert(0, str(found[0]))
get_ipython().run_line_magic("reload_ext", "{folding.__name__}")
print(f"Your answers are saved in {{found[0]}}")"""

NOT_RUN = (
    '<p class="not-run">The next code was not run, because this copy of the book was built '
    "without GPT-2's weights.</p>"
)


def to_notebook(script: Script, for_reading: bool = False, has_gpt2: bool = False) -> Json:
    """Return a lesson's notebook. One `for_reading`, as in the book, has no cells to answer in.

    Unless the book `has_gpt2`, it skips the cells that need the weights, and says so above each.
    """
    cells = _for_reading(script, has_gpt2) if for_reading else map(_relinked, _for_running(script))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {
        "cells": [cell | {"id": f"cell-{i}"} for i, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def write_notebooks(folder: Path) -> list[Path]:
    """Write a notebook for every lesson and for the capstone, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {folder / f"{script.path.stem}.ipynb": script for script in (*course(), CAPSTONE)}
    for path, script in paths.items():
        text = json.dumps(to_notebook(script), indent=1, ensure_ascii=False)
        path.write_text(text + "\n", encoding="utf-8")
    return list(paths)


def _for_running(script: Script) -> Iterator[Json]:
    """Yield the cells of a student's notebook, in which each cell of an answer is folded."""
    yield _code(SETUP)
    for cell in script.cells():
        if cell.is_answer and cell.is_prose:
            yield _markdown(folding.folded("Answer", cell.text))
        elif cell.is_answer:  # Jupyter and Colab each have their own way to hide a cell's code
            hidden = {"jupyter": {"source_hidden": True}, "cellView": "form"}
            yield _code(f"{folding.MAGIC}\n{cell.code}", **hidden)
        else:
            yield _plain(cell, script)
        if cell.is_prose and re.search(r"(?m)^## Exercises$", cell.text):
            yield from map(_code, exercises.cells(script.number))


def _for_reading(script: Script, has_gpt2: bool) -> Iterator[Json]:
    """Yield the cells of a page of the book, in which one fold holds all the cells of an answer."""
    for is_answer, cells in groupby(script.cells(), lambda cell: cell.is_answer):
        if is_answer:
            yield _markdown('<details class="answer"><summary>Answer</summary>')
        for cell in cells:
            shown = _plain(cell, script)
            if "weights" in cell.tags and not cell.is_prose and not has_gpt2:
                yield _markdown(NOT_RUN)
                shown["metadata"]["tags"].append("skip-execution")
            yield shown
        if is_answer:
            yield _markdown("</details>")


def _plain(cell: Cell, script: Script) -> Json:
    """Return a lesson's cell as a notebook's."""
    if cell.is_prose:
        return _markdown("\n\n".join(map(_fold_hint, blocks(cell.text))))
    if cell.code == LAST_CELL:
        return _markdown(last_words(script))
    return _code(cell.code, tags=[] if cell.is_shown else ["hide-input"])


def _relinked(cell: Json) -> Json:
    """Return a cell whose links work from `notebooks/`, where each lesson is a notebook."""
    if cell["cell_type"] != "markdown":
        return cell
    text = re.sub(r"\]\((l\d\d_\w+|capstone)\.py\)", r"](\1.ipynb)", "".join(cell["source"]))
    return _markdown(re.sub(r"\]\((\w+\.(py|md))\)", r"](../lessons/\1)", text))


def _fold_hint(block: str) -> str:
    is_hint = block.startswith(HINT)
    return folding.folded("Hint", block.removeprefix(HINT).strip()) if is_hint else block


def _markdown(text: str) -> Json:
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def _code(text: str, **metadata: Any) -> Json:
    unrun: Json = {"outputs": [], "execution_count": None}
    return _markdown(text) | {"cell_type": "code", "metadata": metadata} | unrun
