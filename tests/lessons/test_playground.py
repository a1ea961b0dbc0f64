"""The playground, in a browser."""

import json
import re

import numpy as np
import pytest

from lessons import memnet
from lessons.playground.__main__ import main
from lessons.playground.tables import as_weights, model_at
from minimemnet.support.console import run_command


@pytest.fixture(scope="module")
def file(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("playground") / "Vorlesung 3 – Demo.html"
    assert run_command(main, ["--out", str(path)]) == 0
    return path


@pytest.fixture
def page(browser, file):
    """The page on a phone. It must raise no error, and load nothing but itself."""
    page, faults = browser.new_page(viewport={"width": 320, "height": 640}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(file.as_uri()) or faults.append(r.url))
    page.goto(file.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.close()
    assert faults == []


def ask(page, passage, query):
    page.fill("#passage", passage)
    page.fill("#query", query)


def is_right(page, model):
    return {"✓": True, "✗": False}[page.inner_text(f"#answer-{model}")[-1]]


def test_the_file_is_small_and_is_not_replaced_unasked(file, capsys):
    assert file.stat().st_size < 3_000_000
    assert run_command(main, ["--out", str(file)]) == 2
    assert "--overwrite" in capsys.readouterr().err


RECORDS = [
    {"passage": "[[a]]", "query": "@placeholder"},
    {
        "passage": "the wind carried [[Mossinfluff]] that night .\n\n[[crème 🦊]] met [[red hen]] "
        "[[Mossinfluff]]\n\nconstructor __proto__ [[toString]] at dawn",
        "query": "[[owl]] saw [[red hen]] @placeholder that night",
    },
    {"passage": " and ".join(f"[[n{i}]]" for i in range(12)), "query": "[[n3]] and @placeholder"},
]


@pytest.mark.parametrize("name", memnet.MODELS)
def test_the_pages_forward_pass_is_that_of_memnet(name, page):
    content = json.loads(page.text_content("#content"))
    stories = [
        {
            "passage": e["passage"].replace("\n", "\n\n"),
            "query": e["query"].replace("___", memnet.GAP),
        }
        for e in content["examples"]
    ]
    for record in RECORDS + stories:
        question = memnet.parse(record)
        examples, words, labels = memnet.encode_for(name, {"test": [question]})
        w = as_weights(content["models"][name]["tables"], words, labels)
        batch = memnet.make_batch(examples["test"])
        for scale in 1, 10:
            model = model_at(name, scale)
            z, alpha, _ = model(w, batch)
            found = page.evaluate(
                "([name, ...rest]) => network(models[name], ...rest)",
                [name, question["passage"], question["query"], scale],
            )
            np.testing.assert_allclose(found["alpha"], alpha[0], atol=1e-9)
            np.testing.assert_allclose(found["y"], memnet.softmax(z, batch["mask"])[0], atol=1e-9)
            point = memnet.MODELS[name].point
            assert [found["pick"]] == list(memnet.predict(model, w, examples["test"], point))


def test_the_examples_show_what_their_captions_say_by_keyboard_alone(page):
    def press(selector, key):
        page.focus(selector)
        page.keyboard.press(key)

    press("#steps button:nth-child(2)", "Enter")
    assert is_right(page, "vanilla")
    press("#renamed", "Space")
    assert not is_right(page, "vanilla") and is_right(page, "pointer")
    assert page.locator("#painted-passage .entity .unknown").count() == 9

    press("#steps button:nth-child(4)", "Enter")
    assert not is_right(page, "anonymized") and is_right(page, "attention-feat")
    flat, ceiling = map(int, re.findall(r"(\d+)%", page.inner_text("#sharpness")))
    assert flat < ceiling == round(100 * np.e**2 / (np.e**2 + 8))
    for _ in range(9):
        press("#scale", "ArrowRight")
    assert is_right(page, "anonymized")
    assert int(re.search(r"(\d+)%", page.inner_text("#sharpness"))[1]) > ceiling

    press("#steps button:nth-child(6)", "Enter")
    assert is_right(page, "pointer")


def test_a_click_marks_an_entity_and_a_link_restores_everything(page, browser):
    ask(page, "We sold the boat on Monday. They kept the car, sadly.", "They kept the ___, sadly")
    assert "no name to answer with" in page.inner_text("#hint")
    for word in "boat", "car":
        page.click(f"#painted-passage .word:text-is('{word}')")
    assert "[[boat]] on Monday" in page.input_value("#passage")
    assert page.inner_text("#answer-pointer") == "car"
    page.check("#model-anonymized")
    page.fill("#scale", "7")
    other = browser.new_page()
    other.goto(page.url)
    assert other.inner_text("body") == page.inner_text("body")
    assert other.input_value("#passage") == page.input_value("#passage")
    other.close()


@pytest.mark.parametrize(
    ("passage", "query", "hint"),
    [
        ("[[fox]] ran", "it ran", "needs one gap, and has 0"),
        ("[[fox]] ran", "___ ran to ___", "has 2"),
        ("", "___", "no name"),
        ("[[fox]] ran to [[the hen", "___ ran", "not closed"),
        ("[[fox]] " * 1000, "___ ran", "up to 5000 characters"),
    ],
    ids=["no gap", "two gaps", "empty", "open bracket", "too long"],
)
def test_a_question_that_cannot_be_answered_gets_a_hint(passage, query, hint, page):
    ask(page, passage, query)
    assert hint in page.inner_text("#hint") and page.inner_text("#answer-pointer") == "–"


def test_typed_text_stays_text(page):
    name = "<img src=x onerror=alert(1)>" + "long" * 40
    ask(page, f"<b>see</b> [[{name}]] </script> $& now", "___ now")
    assert page.inner_text("#answer-pointer") == name and page.locator("img").count() == 0
