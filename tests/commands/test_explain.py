"""The command, and its page in a real browser."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from minimemnet import Dataset, fit, load_run, read_questions
from minimemnet.__main__ import main
from minimemnet.corpus.question import Text
from minimemnet.corpus.untokenized import parse_question
from minimemnet.reports.page.content import gather
from minimemnet.reports.page.document import to_html
from minimemnet.reports.page.supporting_window import on_mentions_only
from minimemnet.reports.page.typed_text import typed_tokens
from minimemnet.reports.question_types import question_type
from tests.corpus.samples import jsonl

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


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and load nothing but itself."""
    page, errors, requests = browser.new_page(has_touch=True), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(path, anchor=""):
        page.goto(path.absolute().as_uri() + anchor)
        return page

    yield open_page
    page.close()
    assert errors == []
    assert len({url.partition("#")[0] for url in requests}) == 1


@pytest.fixture
def visit_own(visit, folder, tmp_path):
    """Opens the pointer's page for some questions in our own format."""

    def open_page(*changes):
        (tmp_path / "q.jsonl").write_text(jsonl(*changes), encoding="utf-8")
        content = gather(
            read_questions(tmp_path / "q.jsonl"), [("run", load_run(folder / "windows"))]
        )
        (tmp_path / "page.html").write_bytes(to_html(content).encode())
        return visit(tmp_path / "page.html")

    return open_page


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
    Path("mine.html").write_text("mine")
    for out in "mine.html", "new":
        status, _, err = command(*flags, out)
        assert status == 2
        assert out in err
    assert Path("mine.html").read_text() == "mine"
    assert command(*flags, "mine.html", "--overwrite")[0] == 0
    assert "Where the network looked" in Path("mine.html").read_text(encoding="utf-8")


def test_runs_in_folders_of_one_name_are_told_apart(command, folder, tmp_path):
    runs = [shutil.copytree(folder / "frequent", tmp_path / name / "run") for name in "ab"]
    assert (
        command("explain", runs[0], runs[1] / "model.npz", "--test", DATA, "--out", "p.html")[0]
        == 0
    )
    html = Path("p.html").read_text(encoding="utf-8")
    assert re.findall(r"<label><b>(.*?)</b>", html) == ["a/run", "b/run"]


@pytest.mark.parametrize(
    "typed",
    [
        "[[Ann]] didn’t pay $2.50 (p<0.05) at AT&T — “no”…",
        "[[李明]]去了北京。\n\nSo [[X-ray]] or [[X - ray]], co\xadop.",
    ],
)
def test_tokens_keep_their_typed_spelling_and_spacing(typed):
    passage = parse_question(typed, "___").passage
    pieces = typed_tokens(passage)
    assert "".join(pieces) == re.sub(r"\[\[|\]\]", "", typed).replace("\n\n", "\n")
    assert len(pieces) == len(passage.tokens)


def test_a_tokenised_text_is_spaced_by_rule():
    written = "Tom did n't take ( 2 . 5 mg ) , IL - 6 ."
    tokens = tuple(written.split())
    assert "".join(typed_tokens(Text(tokens, (), ()))) == "Tom didn't take (2 . 5 mg), IL - 6."


def test_each_run_shows_its_own_reading(visit, folder, readings):
    page = visit(folder / "page.html", "#7")
    question = readings["windows"][6].question
    assert f"id {question.id}" in page.inner_text("main")
    assert page.inner_text("#query .gold") == question.answers[0]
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
        reading = on_mentions_only(reading)
        unit = "mentions" if name == "tokens" else name
        assert f"{len(reading.attention)} {unit}" in column.inner_text()
        assert f"an even share is {1 / len(reading.attention):.3f}" in column.inner_text()
        assert ("is summed" in column.inner_text()) == (name == "tokens")
        first, end = reading.spans[reading.attention.argmax()]
        outlined = passage.locator("mark .word").all_text_contents()
        assert outlined == list(question.passage.tokens[first:end])
        assert passage.locator('mark [style*="--tint: 1.000"]').count()


def test_a_reader_of_mentions_tints_nothing_else_and_explains_its_sum(visit, folder, readings):
    number, reading = next(
        (number, reading)
        for number, reading in enumerate(readings["tokens"], 1)
        if reading.owners[reading.attention.argmax()] != reading.probabilities.argmax()
    )
    column = visit(folder / "page.html", f"#{number}").locator(".run").last
    assert column.locator(".tinted").count() == len(reading.question.passage.mentions)
    assert f"So “{reading.answer}” wins, although another mention" in column.inner_text()


def test_a_mention_shows_its_own_window_and_not_its_neighbours(visit_own, folder):
    record = {"passage": "Then [[Ada]] [[Bo]] met Tom today.", "query": "Ada ___ met Tom"}
    page = visit_own(record)
    question = parse_question(*record.values())
    alpha = load_run(folder / "windows").attention([question])["1"]
    assert abs(alpha[0] - alpha[1]) > 0.01
    for mention, weight in zip(page.locator(".passage b").all(), alpha, strict=True):
        mention.click()
        assert float(page.inner_text("#weight").split()[1]) == pytest.approx(weight, abs=0.0015)
    page.click(".passage >> text=Then")
    assert ", around " in page.inner_text("#weight")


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
    page.select_option("#outcome", "")
    page.select_option("#run2", "wrong")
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


def test_one_run_right_and_another_wrong_is_a_view_that_reloads(visit, folder, readings):
    page = visit(folder / "page.html")
    page.select_option("#run1", "right")
    page.select_option("#run2", "wrong")
    pairs = enumerate(zip(readings["windows"], readings["frequent"], strict=True), 1)
    numbers = [n for n, (first, second) in pairs if is_right(first) and not is_right(second)]
    page.focus("#run1")
    page.keyboard.press("ArrowRight")  # it turns the page, and leaves the filter as it is
    for _ in range(2):
        assert page.url.endswith(f"#{numbers[1]}&run1=right&run2=wrong")
        assert (total(page), page.input_value("#place")) == (len(numbers), "2")
        page.reload()


def test_links(visit, folder, small_data):
    page, id = visit(folder / "page.html", "#5"), small_data.test.questions[4].id
    assert page.get_attribute("#query a", "href") == f"#id={id}"
    for anchor, place, notice in [
        (f"#id={id}", "5", ""),
        ("#999", "1", "There is no question “999” on this page."),
        (f"#{id}", "5", ""),
        ("#id=3", "1", "There is no question “3” on this page."),
        ("#2&run9=right", "2", "There is no filter “run9=right” on this page."),
        ("#2&search=zzz", "0", "Question 2 does not pass these filters."),
    ]:
        visit(folder / "page.html", anchor).reload()
        assert (page.input_value("#place"), page.inner_text("#notice")) == (place, notice)


def test_search_finds_text_as_it_was_typed(visit_own):
    page = visit_own(
        {"query": "Long-term IL - 6 didn’t help ___ at AT&T."},
        {"query": "___ took 2.5 mg in an older place.", "answer": ["Ada", "the Countess"]},
        {"query": "___ 去了北京。"},
        {"query": "Iron and RNA raise IL-1 in ___."},
        {"query": "The maternal environment raises IL-10 in ___."},
    )
    assert page.inner_text("h2") == "Long-term IL - 6 didn’t help _____ at AT&T."
    found = {
        1: ["il-6", "IL - 6", "long-term", "didn't", "at&t", "help _____ at", "help long"],
        2: ["place", "older", "countess", "2.5 mg"],
        3: ["北京", "京"],
        4: ["iron", '"iron"', "RNA, iron", "“IL-1”", "rna."],
    }
    for number, searches in found.items():
        for search in searches:
            page.fill("#search", search)
            assert (total(page), page.inner_text("#query a")) == (1, f"id {number}"), search
    page.fill("#search", "il-1 iron")
    assert page.locator("h2 .found").all_inner_texts() == ["Iron", "IL-1"]
    page.fill("#search", "ada")
    page.keyboard.press("ArrowRight")  # moves the cursor
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    assert page.url.endswith("#2&search=ada")


def test_search_finds_only_whole_words_and_whole_ids(visit_own):
    page = visit_own(
        {"id": "trial-2", "query": "In phase 3, ___ won't walk."},
        {"id": "trial-12", "query": "In phase 2, ___ won Tom’s T cells."},
        {"id": "ward 7", "query": "In one phase, ___ didn’t take 2.5 mg."},
    )
    found = {
        "trial-2": ["trial-2", "TRIAL-2 phase", "won't"],
        "trial-12": ["phase 2", "won", "tom", "t", "trial-12"],
        "ward 7": ["ward 7", "2.5"],
    }
    for id, searches in found.items():
        for search in searches:
            page.fill("#search", search)
            assert (total(page), page.inner_text("#query a")) == (1, f"id {id}"), search
    for search in "trial", "12", "7", "didn", "5":
        page.fill("#search", search)
        assert total(page) == 0, search
    page.fill("#search", "trial-12 won")
    assert page.locator(".found").all_inner_texts() == ["won", "trial-12"]


def test_ties_are_marked_and_a_tap_shows_a_weight(visit_own):
    twins = {"passage": "So [[Ada]] met Tom. Rain fell on [[Bo]]. So [[Ada]] met Tom."}
    flat = {"passage": "[[Ada]] met [[Tom]]"}  # both windows hold the same three words
    page = visit_own(twins | {"query": "So ___ met Tom."}, flat)
    assert page.locator(".passage mark.tied").all_inner_texts() == ["So Ada met Tom"] * 2
    assert "2 tie as strongest" in page.inner_text("figure")
    page.click("#next")
    assert "all tie" in page.inner_text("figure") and not page.locator(".passage mark").count()
    assert page.locator(".rank").all_inner_texts() == ["1=", "1="]
    assert not page.is_visible("#weight")
    page.tap(".passage .gold")
    assert page.is_visible("#weight") and page.inner_text("#weight") == "attention 0.500"


def test_most_letters_decide_the_direction(visit_own):
    page = visit_own(
        {"passage": "[[ليلى]] wrote to [[Ada]].", "query": "ليلى wrote to ___."},
        {"passage": "[[Ada]] كتبت إلى [[ليلى]].", "query": "___ كتبت إلى ليلى."},
    )
    for direction in "ltr", "rtl":
        assert page.get_attribute("h2", "dir") == page.get_attribute(".passage", "dir") == direction
        page.keyboard.press("ArrowRight")


def test_a_long_passage_on_a_low_screen_and_on_paper(visit_own):
    page = visit_own({"passage": "[[Bo]] slept on. " * 400 + "[[Ada]] met Tom. " + "Rain. " * 900})
    page.set_viewport_size({"width": 1280, "height": 720})
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.evaluate("scrollY") > 0 <= page.locator("h2").bounding_box()["y"]
    passage = page.locator(".passage")
    assert passage.evaluate("p => [p.scrollTop > 0, p.scrollTop % 26, p.clientHeight % 26]") == [
        True,
        0,
        0,
    ]
    assert 0 < page.locator(".passage mark").first.bounding_box()["y"] < 720
    page.emulate_media(media="print")
    assert passage.evaluate("p => p.scrollHeight <= p.clientHeight")
    assert passage.evaluate("p => getComputedStyle(p).printColorAdjust") == "exact"


def test_a_narrow_screen_needs_no_scrolling_sideways_and_breaks_no_heading(visit, folder):
    page = visit(folder / "page.html")
    page.set_viewport_size({"width": 360, "height": 700})
    for selector in "html", ".summary":
        assert page.locator(selector).evaluate("e => e.scrollWidth <= e.clientWidth")
    lines_of_each_name = """names => names.map((name) => {
        const range = new Range();
        range.selectNode(name.firstChild);
        return range.getClientRects().length;
    })"""
    assert page.locator(".run-name").evaluate_all(lines_of_each_name) == [1] * len(RUNS)


@pytest.fixture
def abstracts(visit_own):
    """A page whose queries run from one line to a long sentence, with many accepted answers."""
    clause = "and in the long-term follow-up of postmenopausal women with hypercholesterolaemia, "
    return visit_own(
        *(
            {
                "passage": "[[Ada]] met [[Tom]] on the ward. " * (1 + 40 * (n % 3)),
                "query": f"In trial {n}, {clause * n}___ met Tom.",
                "answer": ["Ada", *(f"accepted synonym number {k}" for k in range(2 * n))],
            }
            for n in range(9)
        )
    )


@pytest.mark.parametrize("size", [(640, 360), (390, 750), (1280, 720)])
@pytest.mark.parametrize("scrolled", [0, 10_000])
def test_no_query_is_clipped_and_the_next_button_stays_put(abstracts, size, scrolled):
    page = abstracts
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.locator("#next").scroll_into_view_if_needed()
    page.evaluate(f"scrollBy(0, {scrolled})")
    button = page.locator("#next").bounding_box()
    for number in range(2, 10):
        page.mouse.click(button["x"] + 5, button["y"] + 5)
        assert page.input_value("#place") == str(number)
        query = page.locator("#query")
        assert query.evaluate("q => q.scrollHeight <= q.clientHeight")
        assert query.evaluate("q => !q.matches('.pinned') || q.offsetHeight < innerHeight / 3")
        assert page.locator("html").evaluate("e => e.scrollWidth <= e.clientWidth")


@pytest.mark.parametrize("size", [(640, 360), (390, 750)])  # a laptop at 200%, and a phone
@pytest.mark.parametrize("scrolled", [0, 30, 10_000])
def test_next_shows_a_long_query_from_its_first_line(visit_own, size, scrolled):
    passage = "[[Ada]] met [[Tom]] on the ward. " * 80
    queries = ["___ met Tom.", "___ met Tom " + "and the long-term patients of the ward " * 12]
    page = visit_own(*({"passage": passage, "query": query} for query in queries * 2))
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.evaluate(f"document.querySelector('main').scrollIntoView(); scrollBy(0, {scrolled})")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        pager, query = (page.locator(part).bounding_box() for part in (".pager", "h2"))
        assert query["y"] >= pager["y"] + pager["height"] - 1
        assert query["y"] + query["height"] <= size[1]


def test_a_link_opens_on_its_question(abstracts):
    abstracts.set_viewport_size({"width": 390, "height": 400})
    abstracts.goto(abstracts.url.partition("#")[0] + "#id=3")
    abstracts.reload()
    assert 0 < abstracts.locator("h2").bounding_box()["y"] < 100


def test_the_id_and_the_search_keep_filters_and_place(abstracts):
    page = abstracts
    page.select_option("#seen", "unseen")
    for _ in range(3):
        page.click("#next")
    page.click("#link")
    page.focus("#search")
    page.keyboard.type("x")
    assert total(page) == 0
    page.keyboard.press("Backspace")
    assert (page.input_value("#seen"), page.input_value("#place")) == ("unseen", "4")


def test_the_keyboard_reaches_every_weight_and_keeps_its_focus(abstracts):
    page = abstracts
    page.focus("#link")
    page.keyboard.press("Tab")
    reached = []
    for key in ["ArrowUp"] * 5 + ["ArrowDown"] * 4:
        page.keyboard.press(key)
        reached.append(page.inner_text(":focus"))
        assert page.inner_text("#weight") == page.get_attribute(":focus", "title")
    assert reached[-5:] == ["Ada", "met", "Tom", "on", "the"]
    page.keyboard.press("ArrowRight")
    assert page.input_value("#place") == "2" and page.locator(".word:focus").count() == 1
    page.focus("#previous")
    page.keyboard.press("Enter")
    assert page.locator("#previous:focus").count() == 1


def test_the_weight_follows_its_word(visit_own):
    page = visit_own({"passage": "[[Ada]] met [[Tom]] on the ward. " * 400})
    word = page.locator(".passage b").nth(40)
    word.click()
    top = page.locator("#weight").bounding_box()["y"]
    page.locator(".passage").evaluate("p => p.scrollBy(0, 26)")
    page.wait_for_function(f"weight.getBoundingClientRect().y === {top - 26}")
    page.locator(".passage").evaluate("p => p.scrollBy(0, 600)")
    page.wait_for_selector("#weight", state="hidden")


def luminance(colour):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour / 255]
    return np.dot(linear, [0.2126, 0.7152, 0.0722])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_on_the_deepest_tint_has_enough_contrast(visit, folder, scheme):
    page = visit(folder / "page.html")
    page.emulate_media(color_scheme=scheme)

    def colour(selector, style):
        value = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        return np.array(re.findall(r"[\d.]+", value), float)

    *orange, opacity = colour(".key", "backgroundColor")
    behind = opacity * np.array(orange) + (1 - opacity) * colour(".run", "backgroundColor")
    for selector in ".gold", ".mistaken", ".passage":
        dark, light = sorted(map(luminance, (colour(selector, "color"), behind)))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, selector


@pytest.fixture
def stories(visit, tmp_path):
    """The page of memn2n, with a memory of 30, on a short story and on one of 70 sentences."""
    long_story = "".join(f"{n} Ada went to room {n}.\n" for n in range(1, 71))
    text = "1 Ada went home.\n2 Tom went out.\n3 Where is Tom?\tout\t2\n"
    (tmp_path / "qa2_test.txt").write_text(f"{text}{long_story}71 Where was Ada?\troom\t3 70\n")
    split = read_questions(tmp_path / "qa2_test.txt")
    train, dev = (replace(split, questions=(question,)) for question in split.questions)
    run = fit(Dataset("stories", train, dev), "memn2n", epochs=1, memory=30, lr=1e-9, dim=2)
    (tmp_path / "page.html").write_bytes(to_html(gather(split, [("run", run)])).encode())
    return visit(tmp_path / "page.html"), run.read(split.questions)


def test_a_story_shows_every_hop_and_where_its_weight_is(stories):
    page, (prediction, _) = stories
    assert page.inner_text("h2") == "Where is Tom?"
    assert "Task 2: two supporting facts" in page.inner_text(".summary")
    assert page.locator(".story .support").all_inner_texts() == ["Tom went out."]
    empty = 1 - prediction.hops.sum(axis=1)
    shown = list(map(float, page.locator(".story .tinted").all_inner_texts()))
    assert shown == pytest.approx([*prediction.hops.T.ravel(), *empty], abs=0.007)
    assert page.locator("tfoot .strongest").count() == 3
    assert "reads nothing" in page.inner_text(".run")


def test_a_long_story_opens_on_what_was_read_and_keeps_its_headings(stories):
    page, _ = stories
    page.click("#next")
    rows = page.locator(".story tbody tr").all_inner_texts()
    assert len(rows) == 32 and "40 earlier sentences" in rows[0] and "room 3." in rows[1]
    box = page.locator(".scrolls").bounding_box()
    strongest = page.locator("tbody .strongest").first.bounding_box()
    assert box["y"] < strongest["y"] < box["y"] + box["height"]
    page.locator(".scrolls").evaluate("box => box.scrollBy(0, 1000)")
    assert page.locator(".story thead").bounding_box()["y"] == pytest.approx(box["y"], abs=1)


@pytest.mark.parametrize("width", [360, 1280])
def test_a_long_story_counts_what_is_out_of_view(stories, width):
    page, _ = stories
    page.set_viewport_size({"width": width, "height": 700})
    assert page.locator(".out-of-view").all_inner_texts() == ["", ""]  # the short story fits
    page.click("#next")
    # The hops of an untrained model may rest anywhere, so put the second one in the last row.
    page.evaluate("""() => {
        document.querySelectorAll(".strongest").forEach(cell => cell.classList.remove("strongest"));
        document.querySelector(".story tbody tr:last-child").cells[1].classList.add("strongest");
    }""")
    box = page.locator(".scrolls")
    above, below = page.locator(".out-of-view").all()

    box.evaluate("box => box.scrollTo(0, 10_000)")
    above.get_by_text(re.compile(r"^↑ \d+ more rows, with 1 supporting fact$")).wait_for()
    assert below.inner_text() == ""
    distance = box.bounding_box()["y"] - above.bounding_box()["y"]

    box.evaluate("box => box.scrollTo(0, 0)")
    below.get_by_text("with 1 supporting fact and the strongest of hop 2").wait_for()
    assert above.inner_text() == ""
    assert box.bounding_box()["y"] - above.bounding_box()["y"] == pytest.approx(distance)
    edge = page.locator(".story tfoot").bounding_box()["y"]
    rows = [row.bounding_box() for row in page.locator(".story tbody tr").all()]
    hidden = sum(row["y"] + row["height"] / 2 > edge for row in rows)
    assert below.inner_text().startswith(f"↓ {hidden} more rows")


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
        "#filters": [script, image],
        "h2": [image],
        "#query .facts": [script, image],
        ".ranking": MARKUP,
        ".passage": [*MARKUP, "é 猫"],
    }
    for selector, texts in shown.items():
        assert all(text in page.text_content(selector) for text in texts), selector


def test_thousands_of_questions_draw_only_one(visit, folder, small_data, tmp_path):
    split = replace(small_data.test, questions=small_data.test.questions * 100)
    run = load_run(folder / "windows")
    (tmp_path / "page.html").write_bytes(to_html(gather(split, [("run", run)])).encode())
    page = visit(tmp_path / "page.html")
    assert total(page) == 3000
    page.fill("#place", "2975")
    page.keyboard.press("Enter")
    assert page.url.endswith("#2975")
    assert page.locator("*").count() < 500


def test_an_unanswerable_question_is_shown_and_counts(visit_own):
    page = visit_own({"answer": "Cy"}, {}, {"passage": "Nobody is marked."})
    assert "3" in page.locator(".summary tr").last.inner_text().split()
    page.select_option("#kind", "unanswerable")
    assert "not among this run's candidates" in page.inner_text("main")
