"""Read the answers in a notebook that was handed in, or in a script that was saved from one.

Nothing here parses a student's Python. Only the worker does that, where a failure costs one mark.
"""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from lessons.grading.catalog import HOMEWORK

MAGIC = "%%exercise"  # starts a cell that holds an answer
TITLE = "# This is "  # starts the comment that stands above each cell in a joined file
HOMEWORK_LINE = re.compile(rf"(?m)^(STUDENT\b|def ({'|'.join(HOMEWORK.names)}))")

# The three ways in which an `%%exercise` cell is written when its notebook is saved as a script.
AS_CALL = re.compile(  # by Jupyter
    r"""(?m)^get_ipython\(\)\.run_cell_magic\('exercise', '[^'\n]*', """
    r"""('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")\)"""
)
AS_COMMENT = re.compile(rf"(?m)^# {MAGIC}.*\n((?:#.*\n?)*)")  # by Colab and Jupytext
AS_IT_IS = re.compile(rf"(?ms)^{MAGIC}[^\n]*\n(.*?)(?=^# %%|^{MAGIC}|\Z)")  # by VS Code


@dataclass(frozen=True)
class Cell:
    title: str  # such as "cell 12"
    code: str


def cells_of_notebook(text: str) -> list[Cell]:
    """Return the cells that can hold answers. Raise ValueError if `text` is not a notebook."""
    try:
        sources = {
            f"cell {number}": "".join(cell["source"])
            for number, cell in enumerate(json.loads(text)["cells"], 1)
            if cell.get("cell_type", "code") == "code"
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is not a notebook, or it is damaged") from None
    # The ordinary cells of a lesson hold the course's own versions of the exercises.
    is_lesson = any(MAGIC in code or "from lessons.kit" in code for code in sources.values())
    cells = []
    for title, code in sources.items():
        if code.lstrip().startswith(MAGIC) or not is_lesson or HOMEWORK_LINE.search(code):
            cells.append(Cell(title, re.sub(r"(?m)^[%!].*", "", code)))  # without IPython's lines
    return cells


def cells_of_script(text: str) -> list[Cell]:
    """Return the `%%exercise` cells of a script, if it was saved from a notebook."""
    codes = enumerate(_exercise_cells(text), 1)
    return [Cell(f"exercise cell {number}", f"\n{code}") for number, code in codes]


def _exercise_cells(script: str) -> Iterator[str]:
    yield from map(ast.literal_eval, AS_CALL.findall(script))
    yield from (re.sub(r"(?m)^# ?", "", lines) for lines in AS_COMMENT.findall(script))
    yield from AS_IT_IS.findall(script)


def joined(opening: str, cells: list[Cell], file_name: str) -> str:
    """Return the text of one Python file that has the imports in `opening`, and then the cells."""
    return opening + "".join(f"\n{TITLE}{file_name}, {c.title}\n{c.code}\n" for c in cells)


def place_of(file_name: str, source: str, line: int) -> str:
    """Return where a line is, as its author knows it: in a file, or in a cell that was joined."""
    for distance, above in enumerate(reversed(source.split("\n")[:line])):
        if re.fullmatch(rf"{TITLE}.*cell \d+", above):
            return f"{above.removeprefix(TITLE)}, line {distance}"
    return f"{file_name}, line {line}"
