import textwrap

import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus.books.names import Names
from minimemnet.corpus.books.questions import book_dataset
from minimemnet.corpus.question import GAP
from tests.corpus.samples import book, summary
from tests.corpus.test_splitting import long_sentences


def summaries(*paths):
    data, _ = book_dataset(*paths)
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


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("The Trustee asks the Archive.\n*END*THE SMALL PRINT! FOR ETEXTS*Ver.04.29.93*END*", ""),
        ("***START**THE SMALL PRINT!**\nAsk Tom.\n*END THE SMALL PRINT! Ver.02/11/02*END*", ""),
        ("***START OF THIS PROJECT GUTENBERG EBOOK***\n\nProduced by Ada Lee\nand Tom Fry", ""),
        ("", "End of the Project Gutenberg EBook of Tom, by Ada\n\n*** END OF THIS PROJECT ***"),
        ("", "End of Project Gutenberg's Tom, by Ada"),
        ("", "End of this Project Gutenberg Etext of Tom\n\nAsk Ada or Tom."),
    ],
)
def test_no_licence_or_credit_becomes_a_question(save, before, after):
    text = " ".join(book())
    assert summaries(save(f"{before}\n\n{text}\n\n{after}")) == summaries(save(text))


def test_a_name_of_several_words_is_one_entity(save):
    text = " ".join(book()).replace("Ada", "Ada King").replace("Tom", "Mr. Tom Old")
    questions = book_dataset(save(text))[0].train.questions
    names = {name for question in questions for name in question.passage.entities().values()}
    assert {"Ada King", "Mr. Tom Old", "Bo"} <= names and len(names) == 12
    assert not any({"Ada", "King", "Old"} & {*question.query.tokens} for question in questions)


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("Then Ada left", ["Ada"]),
        ("Ada left", ["Ada"]),
        ("Old Tom left", ["Old Tom"]),
        ("Miss Ada and I left", ["Miss Ada"]),
        ("HOW ADA LEFT", ["ADA"]),
        ("he met J. Tom and the Old man", ["J. Tom"]),
    ],
)
def test_which_capitals_belong_to_a_name(sentence, names):
    text = ["so Ada met Old Tom", "the old , old , old man", sentence]
    tokens = sentence.split()
    spans = Names(map(str.split, text)).spans(tokens)
    assert [" ".join(tokens[start:end]) for start, end in spans] == names


def walks(save, lengths):
    """Books that share no sentence. Each has its own word for the walk."""
    return [
        save(" ".join(book(length, seed)).replace("walk", f"walk{seed}"), f"shelf/{seed}.txt")
        for seed, length in enumerate(lengths)
    ]


def books_in(data):
    splits = (data.train, data.dev, data.test)
    return [{int(q.query.tokens[6][4:]) for q in split.questions} for split in splits]


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([100] * 10, [{0, 1, 2, 3, 4, 5, 7}, {8}, {6, 9}]),
        ([100, 101, 102], [{2}, {0}, {1}]),
        ([150, 200], [{1}, {0}, {0}]),
    ],
)
def test_several_books_are_split_by_book_in_any_order(save, lengths, expected):
    paths = walks(save, lengths)
    data, _ = book_dataset(*paths)
    assert books_in(data) == expected
    assert_apart(data)
    assert summaries(*paths[::-1]) == summaries(*paths)


def test_a_folder_leaves_out_what_is_no_new_book(command, save):
    paths = walks(save, [100, 90, 80])
    save(paths[0].read_bytes(), "shelf/more/copy.txt")
    save("Buy milk.", "shelf/notes.txt")
    save(" ".join(book()), "shelf/LICENSE.txt")
    save(b"\xff\xd8", "shelf/cover.jpg")
    status, _, err = command("data", "build", "shelf", paths[1], "--out", "set")
    assert status == 0 and err.count("left out") == 2 and "copy.txt" in err and "notes.txt" in err
    assert books_in(load_data("set")) == [{0}, {2}, {1}]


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
