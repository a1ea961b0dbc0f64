"""The built book, in a browser. MINIMEMNET_BOOK names its folder."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from lessons.kit.cells import CAPSTONE, course
from tests.processes import ROOT

BOOK = Path(os.environ.get("MINIMEMNET_BOOK", "")).resolve()
LESSONS = {f"lessons/{script.path.stem}": script for script in (*course(), CAPSTONE)}
MANUAL = [f"docs/{path.stem}" for path in sorted((ROOT / "docs").glob("*.md"))]
PHONE = {"width": 375, "height": 700}

pytestmark = pytest.mark.skipif(
    "MINIMEMNET_BOOK" not in os.environ, reason="needs MINIMEMNET_BOOK, the built book's folder"
)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page on a phone. It must raise no error, and load only files that the book has."""
    page, faults = browser.new_page(viewport=PHONE, color_scheme="dark"), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.route(re.compile("^https?:"), lambda route: route.abort())

    def visit(name, query=""):
        page.goto((BOOK / f"{name}.html").as_uri() + query)
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield visit
    page.close()
    assert faults == []


@pytest.mark.parametrize("name", ["index", "lessons/README", "lessons/memnet", *LESSONS, *MANUAL])
def test_a_page_fits_a_phone_and_its_links_lead_somewhere(name, visit):
    page = visit(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    links = map(urlparse, page.evaluate("[...document.links].map(link => link.href)"))
    files = {url2pathname(link.path) for link in links if link.scheme == "file"}
    assert [file for file in files if not Path(file).is_file()] == []
    if name in LESSONS:
        check_lesson(page, LESSONS[name])


def check_lesson(page, script):
    prose = "\n".join(cell.text for cell in script.cells() if cell.is_prose)
    equations = len(re.findall(r"\$\$.+?\$\$|\$.+?\$", prose, re.DOTALL)) + prose.count(r"\qquad")
    assert page.locator("article mjx-container").count() == equations > 0
    assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0
    hints = page.locator("details:not([open]) > summary", has_text="Hint")
    assert hints.count() == prose.count("**Hint.**")
    assert page.locator(".lesson-output table").count() > 0
    assert page.locator(".cell_input .highlight .kn").count() > 0  # a highlighted `import`
    assert page.locator("a.save").count() == page.locator(".cell_output img").count()
    assert page.locator(f"a[href$='{script.path.stem}.ipynb']").count() == 1
    assert "if __name__" not in page.locator("article").text_content()


def test_search_finds_a_lesson(visit):
    page = visit("search", "?q=anonymize")
    page.locator("#search-results a[href*=l04_anonymization]").first.wait_for()


def test_the_sample_attention_page_shows_both_models(visit):
    assert "anonymized, scaled" in visit("attention").inner_text("body")
