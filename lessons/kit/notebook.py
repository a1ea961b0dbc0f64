"""A lesson as a Jupyter notebook. This needs nothing but the standard library."""

import json
import re
from pathlib import Path
from typing import Any

from lessons.grading import notebook as exercises
from lessons.kit.cells import CAPSTONE, Script, course
from lessons.kit.prose import HINT, blocks

SETUP = """\
# Run this cell first: it finds the course's folder. On Colab, put that folder in your Google Drive.
# (This has not been tried on Colab.)
import os
import sys
from pathlib import Path

places = [Path.cwd(), *Path.cwd().parents]
found = [place for place in places if (place / "lessons/memnet.py").is_file()]
if not found and "google.colab" in sys.modules:
    from google.colab import drive

    drive.mount("/content/drive")
    for start in ("*", "drive/MyDrive/*", "drive/MyDrive/*/*"):
        found += [path.parents[1] for path in Path("/content").glob(f"{start}/lessons/memnet.py")]
if not found:
    raise FileNotFoundError("Keep this notebook in the course's folder, which holds lessons/.")
os.chdir(found[0])
sys.path.insert(0, str(found[0]))"""


def to_notebook(script: Script, for_reading: bool = False) -> dict[str, Any]:
    """One that is `for_reading`, as in the book, has no set-up and no cells to write answers in."""
    cells = [] if for_reading else [_cell("code", SETUP)]
    for cell in script.cells():
        if cell.is_prose:
            cells.append(_cell("markdown", "\n\n".join(map(_fold_hint, blocks(cell.text)))))
            if not for_reading and re.search(r"(?m)^## Exercises$", cell.text):
                cells += [_cell("code", code) for code in exercises.cells(script.number)]
        else:
            cells.append(_cell("code", cell.code, *(() if cell.is_shown else ("hide-input",))))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {
        "cells": [cell | {"id": f"cell-{i}"} for i, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def write_notebooks(folder: Path, for_reading: bool = False) -> list[Path]:
    """A notebook for every lesson and for the capstone."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {folder / f"{script.path.stem}.ipynb": script for script in (*course(), CAPSTONE)}
    for path, script in paths.items():
        text = json.dumps(to_notebook(script, for_reading), indent=1, ensure_ascii=False)
        path.write_text(text + "\n", encoding="utf-8")
    return list(paths)


def _cell(kind: str, source: str, *tags: str) -> dict[str, Any]:
    cell = {"cell_type": kind, "metadata": {"tags": list(tags)}, "source": source.splitlines(True)}
    return cell if kind == "markdown" else {**cell, "outputs": [], "execution_count": None}


def _fold_hint(block: str) -> str:
    if not block.startswith(HINT):
        return block
    return f"<details><summary>Hint</summary>\n\n{block.removeprefix(HINT).strip()}\n\n</details>"
