import random

import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus.question import GAP
from minimemnet.corpus.splitting import cut_dataset, cut_dev, groups
from tests.corpus.samples import jsonl, separate_questions

A = "[[Ada]] walked all the way down to the old harbour."
B = "[[Ada]] then sailed across the whole of the grey sea."
C = "[[Ada]] came home again after seven years and a day."


def long_sentences(split):
    found = set()
    for question in split.questions:
        for sentence in question.passage.sentences() + question.query.sentences():
            found.add(" ".join(sentence).replace(GAP, question.answers[0]))
    return {sentence for sentence in found if len(sentence) > 40}


def ids(split):
    return [question.id for question in split.questions]


@pytest.mark.parametrize(
    ("questions", "expected"),
    [
        (
            [{"passage": A}, {"passage": B}, {"passage": C}, {"passage": f"{A} {C}"}],
            [[0, 2, 3], [1]],
        ),
        ([{"passage": A}, {"passage": B, "query": A.replace("[[Ada]]", "___")}], [[0, 1]]),
        ([{"passage": f"{A} It was so."}, {"passage": f"{B} It was so."}], [[0], [1]]),
        ([{}, {"passage": "[[Ada]] met Tom."}, {"passage": "[[Ada]] sat."}], [[0, 1], [2]]),
        ([{"passage": A}, {"passage": A.upper()}], [[0, 1]]),
    ],
    ids=["chain", "filled-in query", "short sentence", "short passage", "case"],
)
def test_what_makes_a_group(read, questions, expected):
    assert groups(read(jsonl(*questions)).questions) == expected


def test_a_news_article_is_one_group_however_its_entities_are_numbered(read):
    block = "@placeholder won\n{0}\n{0} won the cup for the third year running .\n\n"
    assert groups(read(block.format("@entity1") + block.format("@entity22")).questions) == [[0, 1]]


def test_dev_is_a_fifth_whatever_the_order_of_the_file(read, capsys):
    lines = separate_questions(200, passages=50).splitlines(keepends=True)
    chosen = []
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        train, dev = cut_dev(read("".join(lines)))
        assert (len(train.questions), len(dev.questions)) == (160, 40)
        assert not long_sentences(train) & long_sentences(dev)
        chosen.append({question.query.tokens for question in dev.questions})
    assert chosen[0] == chosen[1] == chosen[2]
    assert (train.name, dev.name) == ("questions.txt (train part)", "questions.txt (dev part)")
    assert not capsys.readouterr().err


@pytest.mark.parametrize("passages", range(2, 21))
def test_twenty_questions_about_few_passages(read, passages):
    whole = read(separate_questions(20, passages))
    data = cut_dataset(whole)
    assert (data.test is None) == (passages == 2)
    for parts in cut_dev(whole), [part for part in (data.train, data.dev, data.test) if part]:
        assert all(part.questions for part in parts)
        assert sorted(id for part in parts for id in ids(part)) == sorted(ids(whole))
        assert sum(len(long_sentences(part)) for part in parts) == passages


def test_a_share_far_from_a_fifth_is_reported(read, capsys):
    _, dev = cut_dev(read(separate_questions(50, passages=1) + jsonl({})))
    assert ids(dev) == ["51"]
    assert "dev is 1 of the 51 questions of questions.txt, not about 20%" in capsys.readouterr().err


def test_one_group_cannot_be_cut(read):
    with pytest.raises(UserError, match=r"no dev split can be cut.*--dev FILE"):
        cut_dev(read(separate_questions(20, passages=1)))


def test_the_overlapping_passages_of_cbt_do_not_leak(real_data):
    data = load_data(train=real_data / "cbt" / "cbtest_NE_valid_2000ex.txt")
    assert (len(data.train.questions), len(data.dev.questions)) == (1600, 400)
    assert not long_sentences(data.train) & long_sentences(data.dev)
