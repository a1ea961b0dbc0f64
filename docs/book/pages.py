"""The book's table of contents, and how a file of the course becomes a page."""

import re
from pathlib import Path
from typing import Any

import nbformat

from lessons.kit.cells import CAPSTONE, FOLDER, Script, course
from lessons.kit.notebook import to_notebook

WORK = FOLDER.parent / "build" / "book-work"  # the lessons run here, and their output is cached
SCRIPTS = [*course(), CAPSTONE]
COURSE = ["lessons/README", *(f"lessons/{s.path.stem}" for s in SCRIPTS), "lessons/memnet"]
ATTENTION_PAGE = '<a href="../attention.html">Sample attention page</a>'


def contents() -> str:
    """The manual's pages come in the order of the README's table."""
    readme = (FOLDER.parent / "README.md").read_text(encoding="utf-8")
    pages = [f"docs/{path.stem}" for path in sorted((FOLDER.parent / "docs").glob("*.md"))]
    place = {page: readme.rfind(f"({page}.md)") % len(readme) for page in pages}
    parts = {"The course": COURSE, "The manual": sorted(pages, key=lambda page: place[page])}
    return "".join(
        f"\n\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(names) + "\n```"
        for caption, names in parts.items()
    )


def read(source: str) -> Any:
    """MyST-NB gives us a file's text, and takes a notebook."""
    if not source.startswith("# %%"):
        link = '<p class="links"><a href="memnet.py" download>Download memnet.py</a></p>'
        text = f"# The network in one file\n\n{link}\n\n````python\n{source}````"
        return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
    script = next(s for s in SCRIPTS if s.path.read_text(encoding="utf-8-sig") == source)
    notebook = nbformat.from_dict(to_notebook(script, for_reading=True))
    for cell in notebook.cells:
        cell.source = "".join(cell.source)
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(?s)\$\$\n(.*?)\n\$\$", _side_by_side, cell.source)
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n{_links(script)}\n{rest}"
    start = f"import os\nos.chdir({str(WORK)!r})"
    notebook.cells.insert(1, nbformat.v4.new_code_cell(start, metadata={"tags": ["remove-cell"]}))
    return notebook


def _links(script: Script) -> str:
    path = Path("..", "notebooks", f"{script.path.stem}.ipynb").as_posix()
    links = [f'<a href="{path}" download>Notebook</a>', f"<code>{script.command}</code>"]
    if script.number == 5 or script == CAPSTONE:
        links.append(ATTENTION_PAGE)
    return f'<p class="links">{" ".join(links)}</p>'


def _side_by_side(math: re.Match[str]) -> str:
    """Each equation of a line is set alone, so that a phone can put them under each other."""
    equations = "\n\n".join(f"$$\n{part.strip()}\n$$" for part in math[1].split(r"\qquad"))
    return f'<div class="equations">\n\n{equations}\n\n</div>'
