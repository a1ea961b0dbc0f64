import textwrap

import pytest

from minimemnet import UserError
from minimemnet.corpus.books import book_dataset
from minimemnet.corpus.question import GAP
from tests.corpus.samples import book, summary
from tests.corpus.test_splitting import long_sentences


def summaries(path):
    data, _ = book_dataset(path)
    return [summary(q) for split in (data.train, data.dev, data.test) for q in split.questions]


def assert_apart(data):
    train, dev, test = map(long_sentences, (data.train, data.dev, data.test))
    assert not (train & dev or train & test or dev & test)


def test_twenty_sentences_and_a_name_from_the_next(save):
    data, _ = book_dataset(save(" ".join(book())))
    assert_apart(data)
    for question in data.train.questions:
        days = [int(sentence[2]) for sentence in question.passage.sentences()]
        assert [*days, int(question.query.tokens[2])] == list(range(days[0], days[0] + 21))
        assert question.query.tokens.count(GAP) == 1
        assert question.answers[0] not in question.query.tokens
        candidates = question.passage.entities()
        assert question.target in candidates and len(candidates) == 10
        assert not {"i", "on"} & candidates.keys()
    assert len(data.train.questions) > 180


def test_a_book_as_gutenberg_sets_it_gives_the_same_questions(save):
    sentences = book()
    paragraphs = [" ".join(sentences[start : start + 7]) for start in range(0, 300, 7)]
    text = "\n\n".join(textwrap.fill(paragraph, 60) for paragraph in paragraphs)
    text = text.replace('"I', "“I").replace('"', "”").replace("'", "’").replace("long", "_long_")
    mark = "\n*** {} OF THE PROJECT GUTENBERG EBOOK A WALK ***\n"
    text = f"\ufeffBy Ada. For Tom.{mark.format('START')}{text}{mark.format('END')}Ask Ada or Tom."
    assert summaries(save(text.replace("\n", "\r\n"))) == summaries(save(" ".join(sentences)))


def test_tokenised_lines_keep_their_tokens_and_no_passage_spans_two_books(save):
    lines = [f"So Ada met Tom on well-worn path {n} ." for n in range(400)]
    lines.insert(100, "_BOOK_TITLE_ : Two")
    questions = book_dataset(save("\n".join(lines)))[0].train.questions
    assert [int(q.query.tokens[-2]) for q in questions] == [*range(20, 100), *range(120, 280)]
    assert "well-worn" in questions[0].passage.tokens


def test_a_repeated_stretch_is_left_out_of_the_later_split(save):
    data, repeated = book_dataset(save(" ".join(book() + book()[:25])))
    assert repeated == 25
    assert_apart(data)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        (" ".join(book(100)), "the dev part gives no question"),
        (" ".join(book()).lower(), "with 0 names"),
    ],
    ids=["empty", "short", "no names"],
)
def test_a_text_that_gives_no_questions(save, text, cause):
    with pytest.raises(UserError, match=cause):
        book_dataset(save(text))


def test_real_books(real_data):
    data, _ = book_dataset(real_data / "cbt" / "cbt_valid.txt")
    assert_apart(data)
    assert len(data.train.questions) > 2000 and len(data.dev.questions) > 300
