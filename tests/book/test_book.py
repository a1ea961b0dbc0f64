"""Open the built book in a browser. MINIMEMNET_BOOK names its folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from itertools import groupby
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from lessons.grading.catalog import FILES
from lessons.kit.cells import CAPSTONE, course
from tests.processes import ROOT, python

BOOK = Path(os.environ.get("MINIMEMNET_BOOK", "")).resolve()
LESSONS = {f"lessons/{script.path.stem}": script for script in (*course(), CAPSTONE)}
MANUAL = [f"docs/{path.stem}" for path in sorted((ROOT / "docs").glob("*.md"))]
MANUAL.remove("docs/answers")
PROGRAMS = ["lessons/memnet", "lessons/gpt2"]
SCRATCH = "lessons/scratch"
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
    """Open a page on a phone. It must raise no error, and load only files that the book has."""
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
    assert [fault for fault in faults if not str(fault).endswith(".zip")] == []  # a download


@pytest.mark.parametrize("name", ["index", "lessons/README", SCRATCH, *PROGRAMS, *LESSONS, *MANUAL])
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
    assert page.locator("article mjx-container").count() == equations
    assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0
    hints = page.locator("details:not([open]) > summary", has_text="Hint")
    assert hints.count() == prose.count("**Hint.**")
    assert page.locator(".lesson-output table").count() > 0
    assert page.locator(".cell_input .highlight .kn").count() > 0  # a highlighted `import`
    assert page.locator("a.save").count() == page.locator(".cell_output img").count()
    assert page.locator(f"a[href$='{script.path.stem}.ipynb']").count() == 1
    assert f"jupyter lab {script.path.stem}.ipynb" in page.locator("details.start").text_content()
    assert "if __name__" not in page.locator("article").text_content()
    assert "Next: python -m" not in page.locator("article").text_content()
    for alt in page.evaluate("[...document.querySelectorAll('article img')].map(i => i.alt)"):
        assert len(alt.split()) >= 3
    check_answers(page, script)
    if script.number in FILES:
        page.locator(f"article a[href$='{FILES[script.number].module}.html']").first.click()
        assert f"def {FILES[script.number].names[0]}(" in page.inner_text("article")


def check_answers(page, script):
    """Each answer is one closed fold, which holds all of its cells and nothing after them."""
    runs = groupby(script.cells(), lambda cell: cell.is_answer)
    answers = [list(cells) for is_answer, cells in runs if is_answer]
    folds = page.locator("details.answer:not([open])").all()
    assert len(folds) == len(answers)
    for fold, cells in zip(folds, answers, strict=True):
        assert fold.inner_text().strip() == "Answer"
        assert fold.locator("div.cell").count() == sum(not cell.is_prose for cell in cells)


def test_search_finds_a_lesson(visit):
    page = visit("search", "?q=anonymize")
    page.locator("#search-results a[href*=l04_anonymization]").first.wait_for()


def test_the_teachers_answers_are_not_in_the_site(visit):
    page = visit("search", "?q=label+smoothing")
    page.locator("#search-results a[href*=l01_gradients]").first.wait_for()
    assert (
        page.locator("#search-results a[href*=answers], #search-results a[href*=teach]").all() == []
    )
    answer = b"a larger difference always lowers the loss"
    assert answer in (ROOT / "docs/answers.md").read_bytes()
    assert [p for p in BOOK.rglob("*") if p.is_file() and answer in p.read_bytes()] == []


@pytest.mark.parametrize(
    ("lesson", "shown"), [("l05_attention_feature", "anonymized, scaled"), ("capstone", "pointer")]
)
def test_a_lessons_attention_page_opens(lesson, shown, visit):
    page = visit(f"lessons/{lesson}")
    page.goto(page.locator("a", has_text="the attention page").first.evaluate("link => link.href"))
    assert shown in page.inner_text("body")


def test_the_front_page_leads_to_lesson_0_and_lists_the_manual_in_order(visit):
    page = visit("index")
    listed = page.locator(".sidebar-tree a[href^='docs/']").evaluate_all("a => a.map(x => x.href)")
    pages = [Path(address).stem for address in listed]
    assert pages.index("model") < pages.index("teaching") < pages.index("data")
    assert pages.index("data") < pages.index("results") < pages.index("extending")
    page.get_by_text("Start with lesson 0").click()
    assert page.url.endswith("l00_task.html")


def test_the_front_pages_first_link_opens_the_playground(visit):
    page = visit("index")
    link = page.locator("article a:not(.headerlink)").first
    assert link.inner_text() == "Play with the network, and see why it fails"
    assert link.bounding_box()["y"] < PHONE["height"] / 2
    link.click()
    page.wait_for_url((BOOK / "playground.html").as_uri() + "*")
    assert "vanilla" in page.inner_text("body")
    assert (BOOK / "playground.html").stat().st_size < 3_000_000


def test_five_lessons_each_open_their_own_example_in_the_playground(visit):
    names = {script.number: name for name, script in LESSONS.items()}
    shown = set()
    for lesson, example in {0: 1, 2: 2, 3: 3, 4: 4, 5: 5}.items():
        page = visit(names[lesson])
        link = page.locator("a.play")
        assert link.get_attribute("href") == f"../playground.html#example={example}"
        link.click()
        page.wait_for_url(re.compile(r"playground\.html"))
        shown.add(page.inner_text("body"))
    assert len(shown) == 5


def test_lesson_12_shows_its_results_or_says_that_it_was_not_run(visit):
    page = visit("lessons/l12_gpt2")
    needing = sum("weights" in cell.tags for cell in LESSONS["lessons/l12_gpt2"].cells())
    outputs = " ".join(page.locator(".cell_output").all_text_contents())
    has_results = "the query alone" in outputs
    assert page.locator(".not-run").count() == (0 if has_results else needing)
    probe = python("-c", "import pages; print(pages.has_gpt2())", PYTHONPATH="docs/book")
    assert probe.stdout.decode().strip() == str(has_results), probe.stderr


def test_the_gradients_are_typeset(visit):
    page = visit("docs/gradients")
    assert page.locator("article mjx-container[display]").count() > 50
    assert page.locator("article pre, mjx-merror, mjx-mtext[style*=red]").count() == 0
    assert "$" not in page.inner_text("article")


def download(page, link, folder):
    with page.expect_download() as started:
        page.locator(link).first.click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


@pytest.mark.parametrize(
    ("name", "link", "original"),
    [
        ("docs/model", "a.save", "docs/network.svg"),
        ("lessons/memnet", "a[download][href$='.py']", "lessons/memnet.py"),
        ("lessons/exercises/e03_pointer", "a[download]", "lessons/exercises/e03_pointer.py"),
    ],
)
def test_a_download_saves_its_file_from_a_site_on_disk(name, link, original, visit, tmp_path):
    assert download(visit(name), link, tmp_path).read_bytes() == (ROOT / original).read_bytes()


@pytest.mark.parametrize("name", ["index", "lessons/exercises/e03_pointer", *PROGRAMS])
def test_a_page_that_offers_the_course_says_how_to_start(name, visit):
    page = visit(name)
    assert page.locator("article a[download][href$='.zip']").count() == 1
    page.locator("details.start > summary").click()
    assert 'pip install -e ".[plot]"' in page.inner_text("details.start")


def test_the_empty_file_assignment_offers_the_course_and_says_what_to_install(visit):
    page = visit(SCRATCH)
    assert page.locator("article a[download][href$='.zip']").count() == 1
    assert "pip install -e" in page.inner_text("article")


def test_a_pages_own_steps_work_in_a_new_environment(visit, tmp_path):
    """The zip is unpacked as on Windows, into a folder of its own name."""
    page = visit("lessons/l00_task")
    archive = download(page, "a[href$='.zip']", tmp_path)
    shutil.unpack_archive(archive, tmp_path / archive.stem)
    folder = tmp_path / archive.stem / archive.stem
    notebook = download(page, "a[href$='.ipynb']", folder)
    steps = page.locator("details.start pre").text_content()
    # Two parts of JupyterLab run the notebook without a browser, and install much faster.
    steps = steps.replace("jupyterlab", "--no-compile ipykernel nbclient")
    steps = steps.replace("jupyter lab", "jupyter execute --inplace")
    steps = steps.replace("python3", f'"{sys.executable}"')
    steps += "minimemnet data export toy-clinic:questions=50 --out clinic"
    done = subprocess.run(
        ["bash", "-ec", steps], cwd=folder, env=os.environ | {"PYTHONPATH": ""}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert "not attempted" in notebook.read_text(encoding="utf-8")
    assert (folder / "clinic/train.jsonl").is_file()


def test_a_downloaded_notebook_runs_beside_the_downloaded_course(visit, tmp_path):
    page = visit("lessons/l00_task")
    archive = download(page, "a[href$='.zip']", tmp_path)
    assert not any("answers.md" in name for name in zipfile.ZipFile(archive).namelist())
    path = download(page, "a[href$='.ipynb']", tmp_path)
    # It runs in a process of its own, because the browser's event loop occupies this one.
    execute = "from nbclient.cli import main; main()"
    done = python("-c", execute, "--inplace", path, cwd=tmp_path, PYTHONPATH="")
    assert done.returncode == 0, done.stderr
    outputs = [json.dumps(cell.get("outputs")) for cell in json.loads(path.read_bytes())["cells"]]
    assert f"{tmp_path.name}/{archive.stem}" in outputs[0]
    assert any("not attempted" in output for output in outputs)
