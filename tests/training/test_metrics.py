import json
from dataclasses import replace
from pathlib import Path

import pytest

from minimemnet import read_questions
from minimemnet.corpus.formats.clicr import to_json
from minimemnet.corpus.untokenized import parse_question
from minimemnet.training.metrics import exact_match, f1, score, score_answer

# Invented answers, with the values that CliCR's scorer gives them.
CASES = json.loads(Path(__file__).with_name("metric_cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES)
def test_the_official_scorers_values(case):
    assert exact_match(case["prediction"], case["golds"]) == case["em"]
    assert f1(case["prediction"], case["golds"]) == pytest.approx(case["f1"])


def test_seen_and_unseen_divide_the_questions():
    blank = parse_question("[[red fox]] [[owl]]", "___")
    questions = [replace(blank, answers=(a,), target=a) for a in ("owl", "red fox", "red fox")]
    assert score(questions, ["Owl", "fox", "owl"], {"owl"}) == {
        "all": {"n": 3, "em": pytest.approx(100 / 3), "f1": pytest.approx(500 / 9)},
        "seen": {"n": 1, "em": 100, "f1": 100},
        "unseen": {"n": 2, "em": 0, "f1": pytest.approx(100 / 3)},
    }


@pytest.mark.parametrize(
    ("prediction", "answer", "expected"),
    [
        ("CD4+", "CD4-", (0, 0)),
        ("F", "F#", (0, 0)),
        ("2.5", "25", (0, 0)),
        ("!", "?", (0, 0)),
        ("a", "the", (0, 0)),
        ("vitamin", "vitamin A", (0, 2 / 3)),
        ("the X-ray.", "x - ray", (1, 1)),
    ],
)
def test_marks_matter_in_our_own_format(prediction, answer, expected):
    question = replace(parse_question("[[owl]]", "___"), answers=(answer,))
    assert score_answer(question, prediction) == pytest.approx(expected)


def test_only_a_file_in_clicrs_format_drops_marks(tmp_path):
    own, clicr = tmp_path / "own.jsonl", tmp_path / "clicr.json"
    own.write_text('{"passage": "[[CD4+]] or [[CD4-]]", "query": "___", "answer": "CD4-"}')
    clicr.write_text(to_json(read_questions(own).questions).replace(', "ignores_marks": false', ""))
    scores = [score(read_questions(path).questions, ["CD4+"], ())["all"] for path in (own, clicr)]
    assert [(own["em"], own["f1"]) for own in scores] == [(0, 0), (100, 100)]
