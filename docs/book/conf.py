"""Configure Sphinx for the book, whose sources are README.md, docs/ and the lessons' own files."""

import os
import posixpath
import re
import sys
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.errors import ConfigError

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "docs" / "book")]
os.environ["PYTHONPATH"] = str(ROOT)  # for the kernels that run the lessons
# The hub's client warns that a notebook has no progress bars, and any warning would fail the build.
os.environ["PYTHONWARNINGS"] = "ignore:IProgress not found"

import pages  # noqa: E402
import site_files  # noqa: E402

from lessons.playground.page import write_playground  # noqa: E402
from minimemnet import UserError  # noqa: E402
from minimemnet.course import LINK  # noqa: E402

WITH_ANSWERS = tags.has("answers")  # noqa: F821 (Sphinx defines `tags`, from its option -t)
PARTS = pages.contents(WITH_ANSWERS)

project = html_title = "minimemnet"
copyright = "the minimemnet contributors"
extensions = ["myst_nb", "sphinx_copybutton", "sphinx-mathjax-offline"]
root_doc = "README"
include_patterns = ["README.md", *(name for names in PARTS.values() for name in names)]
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
has_gpt2 = pages.has_gpt2()  # when this changes, Sphinx reads the pages again

html_theme = "furo"
pygments_dark_style = "github-dark"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
html_show_search_summary = False  # a summary would need a web server
html_copy_source = html_show_sourcelink = False


def add_course(app: Any) -> None:
    """Do this first, since it refuses a clone in which someone has written answers."""
    Path(app.outdir).mkdir(parents=True, exist_ok=True)
    try:
        site_files.add_course(Path(app.outdir))
    except UserError as error:
        raise ConfigError(str(error)) from None


def edit_source(app: Any, name: str, source: list[str]) -> None:
    """Adapt a Markdown page. A link to a file that the book lacks becomes plain text."""

    def if_present(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link[2]))
        return link[0] if target in include_patterns or link[0].startswith("!") else link[1]

    if f"{name}.md" in include_patterns:
        source[0] = pages.for_the_book(LINK.sub(if_present, source[0]), f"./{name}")
    if name == root_doc:
        source[0] = pages.front_page(source[0], PARTS)
    if f"{name}.md" == pages.SCRATCH:
        source[0] = pages.scratch_page(source[0])


def describe_figures(app: Any, page: nodes.document) -> None:
    """Use the plain text that came with each figure as its alternative text."""
    for output in page.findall(lambda node: isinstance(node, nodes.container)):
        if output.get("nb_element") == "mime_bundle":
            texts = [form.astext() for form in output if form["mime_type"] == "text/plain"]
            for image in output.findall(nodes.image):
                image["alt"] = " ".join(texts)


def link_attention_pages(app: Any, name: str, template: str, context: Any, page: Any) -> None:
    if "body" in context:
        link = r'Open <a href="../\1">the attention page</a>'
        context["body"] = re.sub(
            r"Open plots[/\\](\w+\.html)( in a browser)?", link, context["body"]
        )


def finish(app: Any, error: Exception | None) -> None:
    if not WITH_ANSWERS:  # an earlier build into the same folder may have had them
        Path(app.outdir, pages.ANSWERS).with_suffix(".html").unlink(missing_ok=True)
        Path(app.doctreedir, pages.ANSWERS).with_suffix(".doctree").unlink(missing_ok=True)
    if error is None:
        site_files.add_results(Path(app.outdir))
        write_playground(Path(app.outdir, pages.PLAYGROUND))


def setup(app: Any) -> None:
    pages.WORK.mkdir(parents=True, exist_ok=True)
    app.add_config_value("has_gpt2", False, "env")
    app.connect("builder-inited", add_course)
    app.connect("source-read", edit_source)
    app.connect("doctree-read", describe_figures)
    app.connect("html-page-context", link_attention_pages)
    app.connect("build-finished", finish)
