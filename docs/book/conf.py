"""Sphinx's settings for the book. Its sources are README.md, docs/ and the lessons' own files."""

import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "docs" / "book")]
os.environ["PYTHONPATH"] = str(ROOT)  # for the kernels that run the lessons

import pages  # noqa: E402

from lessons.kit.notebook import write_notebooks  # noqa: E402

project = html_title = "minimemnet"
copyright = "the minimemnet contributors"
extensions = ["myst_nb", "sphinx_copybutton", "sphinx-mathjax-offline"]
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", *(f"{page}.*" for page in pages.COURSE)]
exclude_patterns = [".*", "build", "**.ipynb"]

nb_custom_formats = {".py": ["pages.read", {}]}
nb_execution_mode = "cache"
nb_execution_cache_path = str(pages.WORK / "cache")
nb_execution_timeout = 900
nb_execution_raise_on_error = nb_execution_show_tb = True
nb_output_stderr = "warn"
nb_render_markdown_format = "myst"
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 3
mathjax3_config = {"options": {"enableMenu": False}}  # its menu would fetch code from the network
highlight_language = "text"

html_theme = "furo"
pygments_dark_style = "github-dark"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
html_show_search_summary = False  # a summary would need a web server
html_copy_source = html_show_sourcelink = False


def edit_source(app: Any, name: str, source: list[str]) -> None:
    if name.startswith("docs/"):  # the library's source is not part of the site
        source[0] = re.sub(r"\[([^\]]+)\]\(\.\./(?:minimemnet|tests)/[^)]*\)", r"\1", source[0])
    if name == root_doc:
        source[0] += pages.contents()


def add_files(app: Any, error: Exception | None) -> None:
    if error is None:
        site = Path(app.outdir)
        write_notebooks(site / "notebooks")
        shutil.copy(ROOT / "lessons" / "memnet.py", site / "lessons")
        shutil.copy(pages.WORK / "plots" / "attention.html", site)  # lesson 5 wrote it
        shutil.copy(site / "README.html", site / "index.html")


def setup(app: Any) -> None:
    pages.WORK.mkdir(parents=True, exist_ok=True)
    app.connect("source-read", edit_source)
    app.connect("build-finished", add_files)
