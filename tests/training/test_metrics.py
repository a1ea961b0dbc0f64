import json
from dataclasses import replace
from pathlib import Path

import pytest

from minimemnet.corpus.untokenized import parse_question
from minimemnet.training.metrics import exact_match, f1, score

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
