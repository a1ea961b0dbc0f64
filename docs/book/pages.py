"""Say which pages the book has, and turn a file of the course into a page."""

import posixpath
import re
from importlib.util import find_spec
from typing import Any

import nbformat

from lessons import gpt2
from lessons.grading.catalog import FILES
from lessons.kit.cells import CAPSTONE, FOLDER, Script, course
from lessons.kit.notebook import ARCHIVE, to_notebook
from minimemnet.course import listed_files

ROOT = FOLDER.parent
WORK = ROOT / "build" / "book-work"  # the lessons run here, and their output is cached
ANSWERS = "docs/answers.md"
SCRATCH = "lessons/scratch.md"
PLAYGROUND = "playground.html"
LISTED = [name for name in listed_files() if (ROOT / name).is_file()]

SCRIPTS = {f"lessons/{script.path.name}": script for script in (*course(), CAPSTONE)}
SCRIPTS = {name: script for name, script in SCRIPTS.items() if name in LISTED}
# These are shown as they are, under these titles.
PROGRAMS = {
    "lessons/memnet.py": "The network in one file",
    "lessons/loops.py": "The compiled loops",
    "lessons/gpt2.py": "GPT-2 in one file",
    "lessons/memnet_gpu.py": "The network as GPU kernels",
    "lessons/simulator.py": "The GPU simulator",
}
EXERCISES = {
    f"lessons/exercises/{file.module}.py": f"Exercises for lesson {number}"
    for number, file in FILES.items()
}
EXAMPLES = {0: 1, 2: 2, 3: 3, 4: 4, 5: 5}  # for a lesson, the playground's example that shows it
EXTRAS = {7: "plot,loops", 12: "plot,gpt2"}  # the other lessons need only `plot`

HOW_TO_START = """\
<details class="start"><summary>How to run this on your computer</summary>

You need Python 3.10 or later. Download the course and unpack it. Find the folder that holds
`lessons` and `pyproject.toml`; on Windows it lies inside another folder of the same name.
{also} Open a terminal in that folder, and run:

```sh
python3 -m venv .venv
source .venv/bin/activate
pip install -e {packages}
{command}
```

On Windows, the first two lines are `py -m venv .venv` and `.venv\\Scripts\\activate`. In a new
terminal, run the second line again.

</details>
"""


def has_gpt2() -> bool:
    """Say whether GPT-2's extra and weights are here. A build never downloads the weights."""
    if not all(map(find_spec, gpt2.EXTRA)):
        return False
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(gpt2.REPOSITORY, name) for name in gpt2.FILES]
    return all(isinstance(path, str) for path in paths)


def contents(with_answers: bool) -> dict[str, list[str]]:
    """Return the files of each part of the book, in their order."""
    lessons = list(SCRIPTS)
    lessons[6:6] = [name for name in LISTED if name == SCRATCH]  # after lesson 5
    parts = {"The course": ["lessons/README.md", *lessons, *PROGRAMS], "Exercises": list(EXERCISES)}

    # Each row of the README's table is a part. Pages that no row names come last.
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
    unplaced = [name for name in LISTED if re.fullmatch(r"docs/.*\.md", name) and name != ANSWERS]
    for reader, links in re.findall(r"(?m)^\| \*\*(.*?)\*\* \|(.*)", table):
        parts[reader] = [name for name in re.findall(r"\((.*?)\)", links) if name in unplaced]
        unplaced = [name for name in unplaced if name not in parts[reader]]
    parts["More"] = [*unplaced, ANSWERS] if with_answers else unplaced
    return {caption: names for caption, names in parts.items() if names}


def front_page(readme: str, parts: dict[str, list[str]]) -> str:
    """Return the README with links for a new student, and with the table of contents."""
    title, _, rest = readme.partition("\n")
    first = next(iter(SCRIPTS)).replace(".py", ".html")
    links = _links(
        f'<a class="play" href="{PLAYGROUND}">Play with the network, and see why it fails</a>',
        f'<a href="{first}">Start with lesson 0</a>',
        _download(f"{ARCHIVE}.zip"),
    )
    tables = [
        f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(names) + "\n```"
        for caption, names in parts.items()
    ]
    return "\n\n".join([title, links, _how_to_start("python -m lessons"), rest, *tables])


def scratch_page(markdown: str) -> str:
    """Add a link to the course to "From an empty file", whose own text says how to start."""
    title, _, rest = markdown.partition("\n")
    links = _links(_download(f"../{ARCHIVE}.zip", "Download the course, which marks your program"))
    return "\n\n".join([title, links, rest])


def read(source: str) -> Any:
    """Return the notebook for a Python file's text. MyST-NB calls this, without the file's name."""
    names = [*SCRIPTS, *PROGRAMS, *EXERCISES]
    name = next(name for name in names if (ROOT / name).read_text(encoding="utf-8-sig") == source)
    if name in SCRIPTS:
        return _lesson(name, SCRIPTS[name])
    archive = posixpath.relpath(f"{ARCHIVE}.zip", posixpath.dirname(name))
    links = _links(_download(posixpath.basename(name)), _download(archive))
    title = f"# {(PROGRAMS | EXERCISES)[name]}"
    start = _how_to_start("python -m lessons", also=f"This file is there as `{name}`.")
    text = "\n\n".join([title, links, start, f"````python\n{source}````"])
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])


def _lesson(name: str, script: Script) -> Any:
    notebook = nbformat.from_dict(to_notebook(script, for_reading=True, has_gpt2=has_gpt2()))
    for cell in notebook.cells:
        cell.source = "".join(cell.source)
        if cell.cell_type == "markdown":
            cell.source = for_the_book(cell.source, name)
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = "\n\n".join([title, _top_of_lesson(script), rest])
    start = f"import os\nos.chdir({str(WORK)!r})"
    notebook.cells.insert(1, nbformat.v4.new_code_cell(start, metadata={"tags": ["remove-cell"]}))
    return notebook


def _top_of_lesson(script: Script) -> str:
    """Return a lesson's links, and the steps that open its notebook."""
    notebook = f"{script.path.stem}.ipynb"
    links = [
        _download(f"../notebooks/{notebook}", "Download the notebook"),
        _download(f"../{ARCHIVE}.zip", "Download the course, which the notebook needs"),
    ]
    if script.number in EXAMPLES:
        example = f"../{PLAYGROUND}#example={EXAMPLES[script.number]}"
        links.insert(0, f'<a class="play" href="{example}">See it in the playground</a>')
    packages = f'".[{EXTRAS.get(script.number, "plot")}]" jupyterlab'
    start = _how_to_start(f"jupyter lab {notebook}", packages, also="Put the notebook there.")
    return f"{_links(*links)}\n\n{start}"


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


def _how_to_start(command: str, packages: str = '".[plot]"', also: str = "") -> str:
    """Return a fold with the steps from the downloads to `command`, in a new environment."""
    return HOW_TO_START.format(command=command, packages=packages, also=also)


def _download(path: str, text: str = "") -> str:
    usual = "the course" if path.endswith(".zip") else posixpath.basename(path)
    return f'<a href="{path}" download>{text or f"Download {usual}"}</a>'


def _links(*links: str) -> str:
    return f'<p class="links">{" ".join(links)}</p>'
