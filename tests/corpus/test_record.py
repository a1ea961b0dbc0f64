"""ReCoRD in its four layouts."""

import json

import pytest

from minimemnet.corpus.question import GAP
from tests.corpus.samples import summary

TEXT = "“Yes…” said [Ida Marsh] in Leeds\n@highlight\nMarsh won"
NAMES = ["Ida Marsh", "Leeds", "Marsh"]
STARTS = [TEXT.rindex(name) for name in NAMES]
SPANS = [{"start": s, "end": s + len(name) - 1} for s, name in zip(STARTS, NAMES, strict=True)]
QUERY = "@placeholder left Leeds."
ANSWERS = ["Ida Marsh", "Marsh", "Marsh"]


def article(spans=SPANS, query=QUERY):
    qa = {"query": query, "answers": [{"text": text} for text in ANSWERS]}
    return {"passage": {"text": TEXT, "entities": spans}, "qas": [qa]}


ROW = {"passage": TEXT, "query": QUERY, "entities": NAMES, "answers": ANSWERS}


@pytest.mark.parametrize(
    "value",
    [
        article(),
        {"version": "1.0", "data": [article([*SPANS[::-1], {"start": 13, "end": 15}])]},
        ROW,
        ROW | {"entity_spans": {"text": NAMES, "start": STARTS}},
    ],
)
def test_every_layout_gives_the_same_question(read, value):
    (question,) = read(json.dumps(value)).questions
    assert summary(question) == (
        [['"', "Yes", "...", '"', "said", "[", "Ida Marsh", "]", "in", "Leeds"], ["Marsh", "won"]],
        NAMES,
        [GAP, "left", "Leeds", "."],
        ["Leeds"],
        "ida marsh",
    )
    assert question.answers == ("Ida Marsh", "Marsh")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (article([{"start": 50, "end": 90}]), "outside the passage"),
        (article([{"start": -1, "end": 3}]), "must be a whole number"),
        (article(query="Who left?"), "the query has no gap"),
    ],
)
def test_an_odd_record_is_an_error_alone_and_is_skipped_among_many(read, refusal, value, cause):
    assert cause in refusal(json.dumps(value))
    split = read(json.dumps([value, *[article()] * 100]))
    assert (len(split.questions), len(split.skipped)) == (100, 1)
