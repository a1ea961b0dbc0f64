import pickle
from dataclasses import replace

import pytest

from minimemnet.corpus.loading import read_questions
from minimemnet.corpus.question import GAP
from tests.corpus.samples import summary

SENTENCES = "1 The KING met Tom .\n2 `` A king ! ''\n"
GOOD = SENTENCES + "3 Tom met the XXXXX .\tKing\t\tTom|King\n\n"


def test_the_quirks_of_the_official_candidate_lists(read):
    (question,) = read(SENTENCES + "3 Tom met XXXXX.\tKing\t\tking|Tom|King|!|Absent||\n").questions
    assert summary(question)[1:] == (
        ["KING", "Tom", "king", "!"],
        ["Tom", "met", GAP, "."],
        ["Tom"],
        "king",
    )
    assert list(question.passage.entities()) == ["king", "tom", "!"]


def test_a_sentence_may_hold_a_bar_or_a_tab(read):
    (question,) = read(GOOD.replace("met Tom", "| Tom").replace("A king", "A\tking")).questions
    assert len(question.passage.sentences()) == 2


def test_a_skipped_question_keeps_its_number(read):
    split = read(GOOD + GOOD.replace("\tKing", "\tBo") + GOOD)
    assert [q.id for q in split.questions] == ["1", "3"] and split.skipped[0].id == "2"
    assert split.questions[0].passage is split.questions[1].passage


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (GOOD.replace("\t", "    "), "line 7: the query line has spaces for tabs"),
        (GOOD.replace("XXXXX", "man"), "line 7: the query has no gap"),
        (GOOD.replace("the XXXXX", "XXXXX XXXXX"), "line 7: the query has 2 gaps"),
        (SENTENCES + "3 Tom met XXXXX .\tKi", "line 7: the query line is cut off"),
        (SENTENCES + "3 Tom met", "line 7: the file is cut off"),
        (SENTENCES + GOOD, "line 7: a new question starts, but the one before lacks its last"),
        (GOOD.replace("2 ``", "``"), "line 6: expected a line that starts with 2"),
    ],
)
def test_a_wrong_question_is_named_with_its_line(refusal, second, cause):
    assert cause in refusal(GOOD + second)


def test_every_official_test_question_is_usable(real_data):
    split = read_questions(real_data / "cbt" / "cbtest_NE_test_2500ex.txt")
    assert (len(split.questions), split.skipped) == (2500, ())
    assert len({question.target for question in split.questions}) == 422  # the paper's Table 3


def test_overlapping_passages_share_their_sentences_and_behave_as_any_text(read):
    later = "1 `` A king ! ''\n2\n3 Tom bowed .\n4 XXXXX left .\tTom\t\tTom|King\n"
    first, second = (question.passage for question in read(GOOD + later).questions)
    assert first.sentences()[1] is second.sentences()[0]
    for text in second, pickle.loads(pickle.dumps(second)):
        assert text.tokens == ("``", "A", "king", "!", "''", "Tom", "bowed", ".")
        assert (text.sentence_ends, text.mentions) == ((5, 8), (2, 5))
        assert text.entities() == {"king": "king", "tom": "Tom"}
    assert replace(second, mentions=(5,)).mention_names() == ["tom"]


def test_a_passage_of_many_thousand_tokens(read):
    (question,) = read(GOOD.replace("The KING", "so " * 5000 + "KING")).questions
    assert question.passage.mentions == (5000, 5002, 5006)
