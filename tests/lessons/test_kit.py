import numpy as np
import pytest

from lessons.kit import display, terminal
from lessons.kit.cells import CAPSTONE, course
from lessons.kit.diagram import to_svg
from lessons.kit.results import gap
from lessons.kit.tex import to_text
from minimemnet.corpus.untokenized import parse_question
from minimemnet.training.inference import Prediction
from tests.processes import ROOT


def test_a_gap_and_its_noise():
    first, second = np.arange(100) < 30, np.arange(100) < 5  # 25 more right, and none fewer
    found = gap(first, second, range(100))
    assert (found.points, found.low, found.high) == pytest.approx((25, 16.5, 33.5), abs=1.5)
    assert gap(second, first, range(100)).sign == -1
    assert gap(first, first, range(100)).sign == 0


def test_questions_about_one_passage_count_as_one_piece_of_evidence():
    assert gap(np.ones(100), np.zeros(100), np.arange(100) // 25).sign == 0


def test_equal_models_are_seldom_told_apart(rng):
    questions = np.arange(200) // 4
    marks = np.repeat(rng.random((200, 2, 50)) < 0.4, 4, axis=2)
    assert 0.01 < np.mean([gap(a, b, questions).sign != 0 for a, b in marks]) < 0.09


def test_attention_is_painted_on_its_window_and_the_passage_stays_text(capsys, monkeypatch):
    question = parse_question("So the old [[owl]] sang. Then a [[fox]] ran.", "a ___ ran")
    tokens = tuple(token.replace("old", "\x1b[2J") for token in question.passage.tokens)
    passage = type(question.passage)(tokens, (6, 11), question.passage.mentions)
    question = type(question)("1", passage, question.query, ("fox",), "fox")
    weights, spans = np.array([0.8, 0.2]), np.array([[2, 5], [7, 10]])
    reading = Prediction(question, weights, np.ones(2, bool), weights, spans, np.arange(2))
    display.show_reading(reading)
    out = capsys.readouterr().out
    assert "* 0.200 ##         Then {a fox ran} ." in out and "\x1b" not in out
    shown = []
    monkeypatch.setattr(display, "in_notebook", lambda: True)
    monkeypatch.setattr(display, "publish", shown.append)
    display.show_reading(reading)
    display.say("<b>")
    display.show_table([["<b>"]])
    display.show_values({"<b>": "<b>"})
    assert f'{display.HTML_SHADES[1]}">a fox ran</mark>' in shown[0]["text/html"]
    assert all("&lt;b&gt;" in x["text/html"] and "<b>" not in x["text/html"] for x in shown[1:])


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\frac{∂L}{∂x_i} = \sum_j \frac{∂L}{∂y_j} \, g", "∂L/∂x_i = Σ_j (∂L/∂y_j) g"),
        (r"\frac{e^{2g}}{e^2 + n - 1}", "e^(2g) / (e² + n - 1)"),
        (r"\frac{a + b}{\|q\| \, \|p\|} \qquad y_{k^*}", "(a + b) / (‖q‖ ‖p‖)\ty_k*"),
        (r"α \left( \sqrt{q·q} - \text{noise} \right)", "α (√(q·q) - noise)"),
    ],
)
def test_an_equation_as_text(tex, text):
    assert to_text(tex) == text


def test_a_wide_table_is_cut_into_tables_that_fit(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    display.show_table([["name", "a" * 9, "b" * 9, "c" * 9], ["owl", "1", "2", "3"]])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "owl" in line]
    assert rows == [["owl", "1", "2"], ["owl", "3"]]


def test_the_readmes_diagram_is_the_lessons():
    assert (ROOT / "docs/network.svg").read_text(encoding="utf-8") == to_svg()


def test_importing_a_kernel_does_not_make_a_notebook():
    pytest.importorskip("ipykernel.kernelapp", reason="needs the dev extra")
    assert not terminal.in_notebook()


@pytest.mark.parametrize("script", [*course(), CAPSTONE], ids=lambda script: script.path.stem)
def test_every_sign_in_a_lesson_has_a_spelling(script):
    signs = {sign for sign in script.path.read_text(encoding="utf-8") if not sign.isascii()}
    assert signs <= set(terminal.SPELLINGS)
