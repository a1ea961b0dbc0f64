"""Say which pages the book has, and turn a file of the course into a page."""

import posixpath
import re
from typing import Any

import nbformat

from lessons.grading.catalog import FILES
from lessons.kit.cells import CAPSTONE, FOLDER, Script, course
from lessons.kit.notebook import ARCHIVE, to_notebook
from minimemnet.course import listed_files

ROOT = FOLDER.parent
WORK = ROOT / "build" / "book-work"  # the lessons run here, and their output is cached
ANSWERS = "docs/answers.md"
LISTED = [name for name in listed_files() if (ROOT / name).is_file()]

SCRIPTS = {f"lessons/{script.path.name}": script for script in (*course(), CAPSTONE)}
SCRIPTS = {name: script for name, script in SCRIPTS.items() if name in LISTED}
# These are shown as they are, under these titles.
PROGRAMS = {
    "lessons/memnet.py": "The network in one file",
    "lessons/loops.py": "The compiled loops",
    "lessons/gpt2.py": "GPT-2 in one file",
}
EXERCISES = {
    f"lessons/exercises/{file.module}.py": f"Exercises for lesson {number}"
    for number, file in FILES.items()
}


def contents(with_answers: bool) -> dict[str, list[str]]:
    """Return the files of each part of the book, in their order."""
    lessons = list(SCRIPTS)
    lessons[6:6] = [name for name in LISTED if name == "lessons/scratch.md"]  # after lesson 5
    # The manual's pages come in the order of the README's table.
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
    manual = [name for name in LISTED if re.fullmatch(r"docs/.*\.md", name) and name != ANSWERS]
    manual.sort(key=lambda name: len(table.partition(f"({name})")[0]))
    return {
        "The course": ["lessons/README.md", *lessons, *PROGRAMS],
        "Exercises": list(EXERCISES),
        "The manual": [*manual, ANSWERS] if with_answers else manual,
    }


def front_page(readme: str, parts: dict[str, list[str]]) -> str:
    """Return the README with links for a new student, and with the table of contents."""
    title, _, rest = readme.partition("\n")
    first = next(iter(SCRIPTS)).replace(".py", ".html")
    links = _links(f'<a href="{first}">Start with lesson 0</a>', _download(f"{ARCHIVE}.zip"))
    tables = [
        f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(names) + "\n```"
        for caption, names in parts.items()
    ]
    return "\n\n".join([title, links, rest, *tables])


def read(source: str) -> Any:
    """Return the notebook for a Python file's text. MyST-NB calls this, without the file's name."""
    names = [*SCRIPTS, *PROGRAMS, *EXERCISES]
    name = next(name for name in names if (ROOT / name).read_text(encoding="utf-8-sig") == source)
    if name in SCRIPTS:
        return _lesson(name, SCRIPTS[name])
    archive = posixpath.relpath(f"{ARCHIVE}.zip", posixpath.dirname(name))
    links = _links(_download(posixpath.basename(name)), _download(archive))
    text = f"# {(PROGRAMS | EXERCISES)[name]}\n\n{links}\n\n````python\n{source}````"
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])


def _lesson(name: str, script: Script) -> Any:
    notebook = nbformat.from_dict(to_notebook(script, for_reading=True))
    for cell in notebook.cells:
        cell.source = "".join(cell.source)
        if cell.cell_type == "markdown":
            cell.source = for_the_book(cell.source, name)
    links = _links(
        f'<a href="../notebooks/{script.path.stem}.ipynb" download>Download the notebook</a>',
        _download(f"../{ARCHIVE}.zip", "Download the course, which the notebook needs"),
    )
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n{links}\n{rest}"
    start = f"import os\nos.chdir({str(WORK)!r})"
    notebook.cells.insert(1, nbformat.v4.new_code_cell(start, metadata={"tags": ["remove-cell"]}))
    return notebook


def for_the_book(markdown: str, name: str) -> str:
    """Link each path that has a page, and let the equations of a line wrap on a phone."""

    def link(path: re.Match[str]) -> str:
        if path[1] not in PROGRAMS | EXERCISES:
            return path[0]
        return f"[{path[0]}]({posixpath.relpath(path[1], posixpath.dirname(name))})"

    markdown = re.sub(r"(?<!\[)`(lessons/[\w/]+\.py)`", link, markdown)
    return re.sub(r"(?s)\$\$\n(.*?)\n\$\$", _side_by_side, markdown)


def _side_by_side(math: re.Match[str]) -> str:
    equations = "\n\n".join(f"$$\n{part.strip()}\n$$" for part in math[1].split(r"\qquad"))
    return f'<div class="equations">\n\n{equations}\n\n</div>'


def _download(path: str, text: str = "") -> str:
    usual = "the course" if path.endswith(".zip") else posixpath.basename(path)
    return f'<a href="{path}" download>{text or f"Download {usual}"}</a>'


def _links(*links: str) -> str:
    return f'<p class="links">{" ".join(links)}</p>'
