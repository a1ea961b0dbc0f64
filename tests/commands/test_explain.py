"""The command, and its page in a real browser."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from minimemnet import fit, load_run, read_questions
from minimemnet.__main__ import main
from minimemnet.corpus.untokenized import parse_question
from minimemnet.reports.page.content import gather
from minimemnet.reports.page.document import to_html
from minimemnet.reports.page.question_types import question_type

DATA = "toy-clinic:questions=120,candidates=8"
RUNS = {
    "windows": {"model": "pointer"},
    "frequent": {"model": "max-freq"},
    "sentences": {"model": "vanilla", "memories": "sentence", "candidates": 3},
    "tokens": {"model": "attention-sum"},
}
MARKUP = ["</script><script>window.ran=1</script>", "<img src=x onerror='window.ran=1'>", "<!--{x}"]


@pytest.fixture(scope="module")
def folder(small_data, tmp_path_factory):
    """The runs, and their page."""
    folder = tmp_path_factory.mktemp("explain")
    for name, changes in RUNS.items():
        fit(small_data, out=folder / name, epochs=1, **changes)
    runs = [str(folder / name) for name in RUNS]
    assert main(["explain", *runs, "--test", DATA, "--out", str(folder / "page.html")]) == 0
    return folder


@pytest.fixture(scope="module")
def readings(folder, small_data):
    return {name: load_run(folder / name).read(small_data.test.questions) for name in RUNS}


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("the browser tests need chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and load nothing but itself."""
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(path, anchor=""):
        page.goto(path.absolute().as_uri() + anchor)
        return page

    yield open_page
    page.close()
    assert errors == []
    assert len(requests) == 1


def is_right(reading):
    return reading.answer.lower() == reading.question.target


def total(page):
    return int(page.inner_text("#total").removeprefix("of ").replace(",", ""))


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("Then she GAVE the ___ to him again.", "verbatim"),
        ("___ to him", "verbatim"),  # all the context that there is
        ("Of all ___ slept.", "partly"),
        ("gave the ___ to her", "partly"),
        ("to him ___ gave the", "partly"),  # the right words in the wrong places
        ("Tom met ___ at home.", "not at all"),  # the context of another entity
        ("___.", "not at all"),  # punctuation is no clue
        ("home ___", "not at all"),  # across the end of a sentence
    ],
)
def test_kinds_of_question(query, kind):
    passage = "Tom met [[Ann]] at home. [[Cats]] slept. She gave the [[cats]] to him. Oh [[cats]]."
    assert question_type(replace(parse_question(passage, query), answers=("cats",))) == kind


def test_the_summary_agrees_with_evaluate(folder, small_data):
    html = (folder / "page.html").read_text(encoding="utf-8")
    rows = {
        label: [int(count), *re.findall(r">([\d.]+)</span>", cells)]
        for label, count, cells in re.findall(r'"row">(.+?) <.*?"count">(\d+)(.*?)</tr>', html)
    }
    scores = [load_run(folder / name).evaluate(small_data.test) for name in RUNS]
    for group in "all", "seen", "unseen":
        expected = [scores[0][group]["n"], *(f"{own[group]['em']:.1f}" for own in scores)]
        assert rows[group.capitalize()] == expected
    assert sum(rows[kind][0] for kind in ("Verbatim", "Partly", "Not at all")) == rows["All"][0]
    assert str(folder.parent) not in html


def test_it_replaces_a_page_and_nothing_else(command, folder):
    flags = "explain", folder / "frequent", "--test", DATA, "--out"
    assert command(*flags, "new/page.html")[0] == command(*flags, "new/page.html")[0] == 0
    Path("questions.jsonl").write_text("mine")
    for out in "questions.jsonl", "new":
        status, _, err = command(*flags, out)
        assert status == 2
        assert "is not a page" in err
    assert Path("questions.jsonl").read_text() == "mine"


def test_each_run_shows_its_own_reading(visit, folder, readings):
    page = visit(folder / "page.html", "#7")
    question = readings["windows"][6].question
    assert f"id {question.id}" in page.inner_text("main")
    assert page.inner_text(".facts .gold") == question.answers[0]
    assert "generated text" in page.inner_text("header")
    for name, column in zip(RUNS, page.locator(".run").all(), strict=True):
        reading, passage = readings[name][6], column.locator(".passage")
        assert "".join(passage.text_content().split()) == "".join(question.passage.tokens).replace(
            " ", ""
        )
        listed = column.locator(".ranking bdi").all_inner_texts()
        assert listed[:3] == [answer for answer, _ in reading.ranking[:3]]
        assert question.answers[0] in listed
        assert column.locator(".badge.right").count() == is_right(reading)
        assert ("ORACLE" in column.inner_text()) == (name == "sentences")
        if name == "frequent":
            assert "no attention" in column.inner_text()
            assert passage.locator(".tinted, mark").count() == 0
            continue
        assert f"{len(reading.attention)} {name};" in column.inner_text()
        assert reading.answer in passage.locator("mark").inner_text()
        first, end = reading.spans[reading.attention.argmax()]
        deepest = passage.locator('[style*="--tint: 1.000"]').all_text_contents()
        assert [text for text in deepest if text.strip()] == list(
            question.passage.tokens[first:end]
        )


def test_filters_and_paging(visit, folder, readings, small_data):
    page, questions = visit(folder / "page.html"), small_data.test.questions
    training = {question.target for question in small_data.train.questions}
    assert total(page) == len(questions)
    page.keyboard.press("ArrowRight")
    page.click("#next")
    assert page.url.endswith("#3")

    page.select_option("#outcome", "wrong")
    assert total(page) == sum(
        not all(map(is_right, own)) for own in zip(*readings.values(), strict=True)
    )
    page.select_option("#outcome", "wrong-2")
    wrong = [reading.question for reading in readings["frequent"] if not is_right(reading)]
    assert total(page) == len(wrong)
    page.select_option("#seen", "seen")
    assert total(page) == sum(question.target in training for question in wrong)
    page.select_option("#seen", "unseen")
    page.select_option("#kind", "partly")
    left = [q for q in wrong if q.target not in training and question_type(q) == "partly"]
    assert total(page) == len(left) > 0
    page.fill("#search", left[-1].id.upper())
    assert f"id {left[-1].id}" in page.inner_text("main")
    page.fill("#search", "no such text")
    assert "No question" in page.inner_text("main")


def test_a_narrow_screen_needs_no_scrolling_sideways(visit, folder):
    page = visit(folder / "page.html", "#nonsense")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.input_value("#place") == "1"


def test_text_from_a_file_stays_text(visit, folder, tmp_path):
    script, image, comment = MARKUP
    record = {
        "id": image,
        "passage": f"He saw [[{script}]] and [[{image}]] and [[{comment}]] \u2028 é 猫.",
        "query": f"[[{image}]] saw ___",
        "answer": script,
    }
    (tmp_path / "q.jsonl").write_text(json.dumps(record), encoding="utf-8")
    split = replace(read_questions(tmp_path / "q.jsonl"), name=image + "\udcff")
    run = load_run(folder / "windows")
    run.origin = replace(run.origin, name=script)
    html = to_html(gather(split, [(script, run), (image, run)]))
    (tmp_path / "page.html").write_bytes(html.encode())

    page = visit(tmp_path / "page.html")
    assert page.evaluate("window.ran") is None
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    shown = {
        "header": [image],
        "thead": [script, image],
        "#outcome": [script, image],
        "h2": [image],
        ".facts": [script, image],
        ".ranking": MARKUP,
        ".passage": [*MARKUP, "é 猫"],
    }
    for selector, texts in shown.items():
        assert all(text in page.text_content(selector) for text in texts), selector


def test_thousands_of_questions_draw_only_one(visit, folder, small_data, tmp_path):
    split = replace(small_data.test, questions=small_data.test.questions * 100)
    run = load_run(folder / "windows")
    run.settings = replace(run.settings, memory=1)
    (tmp_path / "page.html").write_bytes(to_html(gather(split, [("run", run)])).encode())
    lost = next(n for n, r in enumerate(run.read(split.questions[:30]), 1) if not is_right(r))
    page = visit(tmp_path / "page.html")
    assert total(page) == 3000
    page.fill("#place", str(2970 + lost))
    page.keyboard.press("Enter")
    assert page.url.endswith(f"#{2970 + lost}")
    assert "did not fit in --memory" in page.inner_text("main")
    assert page.locator("*").count() < 500
