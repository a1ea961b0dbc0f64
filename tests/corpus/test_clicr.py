import json

import pytest

from minimemnet.corpus.formats.clicr import to_json
from minimemnet.corpus.question import GAP
from tests.corpus.samples import as_bracketed, random_samples, summary


def clicr(context, *queries, title="", answers=(("fever", "dataset"),), ids="abc"):
    answers = [{"text": text, "origin": origin, "cui": "C1"} for text, origin in answers]
    qas = [{"id": id, "query": q, "answers": answers} for id, q in zip(ids, queries, strict=False)]
    document = {"title": title, "context": context, "qas": qas}
    return json.dumps({"version": "1.0", "data": [{"source": "case-1", "document": document}]})


def test_the_title_belongs_to_the_passage_and_a_query_may_span_lines(read):
    query = "BEG__Dry cough__END first .\nThen (@placeholder)."
    text = clicr("Summary\n\nShe had BEG__fever__END.", query, GAP, title="A BEG__dry cough__END")
    first, second = read(text).questions
    assert summary(first) == (
        [["A", "dry cough"], ["Summary"], ["She", "had", "fever", "."]],
        ["dry cough", "fever"],
        ["Dry cough", "first", ".", "Then", "(", GAP, ")."],
        ["Dry cough"],
        "fever",
    )
    assert first.query.sentence_ends == (3, 7) and first.passage is second.passage


def test_a_mark_without_a_partner_is_dropped_and_its_words_stay(read):
    context = "BEG__high BEG__fever__END and rash__END BEG____END BEG__at\nnight__END"
    (question,) = read(clicr(context, "BEG__bad @placeholder__END")).questions
    assert summary(question)[:4] == (
        [["high", "fever", "and", "rash", "at"], ["night"]],
        ["fever"],
        ["bad", GAP],
        [],
    )


def test_a_synonym_stands_in_for_an_answer_that_the_passage_lacks(read):
    answers = [("heat", "UMLS"), ("Fever", "UMLS"), ("pyrexia", "dataset")]
    (question,) = read(clicr("BEG__fever__END", GAP, answers=answers)).questions
    assert (question.answers, question.target) == (("pyrexia", "heat", "Fever"), "fever")


def test_a_query_without_one_gap_is_skipped_so_that_a_published_file_still_reads(read):
    split = read(clicr("BEG__fever__END", GAP, "no gap", f"{GAP} {GAP}"))
    assert [(skipped.id, skipped.reason[:20]) for skipped in split.skipped] == [
        ("b", "the query has no gap"),
        ("c", "the query has 2 gaps"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (clicr("BEG__fever__END", GAP, GAP, ids="aa"), "the id 'a' is repeated"),
        (clicr(None, GAP), "\"context\" is null, in document 'case-1'"),
        (clicr("a", GAP)[:-30], "cut off"),
        (clicr("BEG__rash__END", GAP), "no usable question; skipped 1 because the answer"),
        ('{"data": [{"document": {"context": "a", "qas": {}}}]}', '"qas" must be a list'),
    ],
)
def test_a_wrong_file(refusal, text, cause):
    assert cause in refusal(text)


def test_written_questions_read_back_the_same(read):
    questions = read(as_bracketed(random_samples(0, 30))).questions
    again = read(to_json(questions)).questions
    assert [(q.id, q.answers, summary(q)) for q in again] == [
        (q.id, q.answers, summary(q)) for q in questions
    ]
