from types import SimpleNamespace

import numpy as np
import pytest

from lessons.kit import display
from lessons.kit.cells import course
from lessons.kit.results import Gap, gap
from minimemnet.corpus.untokenized import parse_question
from minimemnet.training.inference import Prediction


def about(passages):
    return [SimpleNamespace(passage=passage) for passage in passages]


def test_a_gap_and_its_noise():
    first, second = np.arange(100) < 30, np.arange(100) < 5  # 25 more right, and none fewer
    assert gap(first, second, about(range(100))) == Gap(25.0, 10.0)
    assert gap(second, first, about(range(100))).sign == -1
    assert gap(first, first, about(range(100))).sign == 0


def test_questions_about_one_passage_count_as_one_piece_of_evidence():
    assert gap(np.ones(100), np.zeros(100), about(np.arange(100) // 25)).sign == 0


def test_equal_models_are_seldom_told_apart(rng):
    questions = about(np.arange(200) // 4)
    marks = np.repeat(rng.random((400, 2, 50)) < 0.4, 4, axis=2)
    assert 0.01 < np.mean([gap(a, b, questions).sign != 0 for a, b in marks]) < 0.07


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
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(display, "in_notebook", lambda: True)
    display.show_reading(reading)
    assert f"\x1b[{display.SHADES[1]}m{{a fox ran}}" in capsys.readouterr().out


def test_importing_a_kernel_does_not_make_a_notebook():
    pytest.importorskip("ipykernel.kernelapp", reason="needs the dev extra")
    assert not display.in_notebook()


@pytest.mark.parametrize("script", course(), ids=lambda script: script.path.stem)
def test_every_sign_in_a_lesson_has_a_spelling(script):
    signs = {sign for sign in script.path.read_text(encoding="utf-8") if not sign.isascii()}
    assert signs <= set(display.SPELLINGS)
