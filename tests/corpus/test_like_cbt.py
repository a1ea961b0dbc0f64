import os
from pathlib import Path

import pytest

from minimemnet.corpus.books import treebank
from minimemnet.corpus.loading import read_questions
from tests.benchmarks.like_cbt import measure, official_questions
from tests.corpus.samples import book

NOUNS = ["mill", "pond", "gate", "barn", "hill", "road", "wood", "shop", "farm"]
STORY = [f"Then Ada King showed Tom the {NOUNS[n % 9]} of plot {n}." for n in range(22)]


def build(command, *books):
    return command("data", "build", *books, "--like-cbt", "--out", "train.txt")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ('"Why?" asked Dan. "I can\'t."', ["`` Why ? ''", "asked Dan .", "`` I ca n't . ''"]),
        ("'Go,' said Mr. Lee's son", ["` Go , ' said Mr. Lee 's son"]),
        ("'Tis (I cannot lie) 3.5", ["'T is -LRB- I can not lie -RRB- 3.5"]),
        ("to-night----at six o'clock...", ["to-night -- at six o'clock ..."]),
        ("the boys' hats; we'll see 'em", ["the boys ' hats ; we 'll see 'em"]),
        ("CHAPTER I. L. M. Lee wrote", ["CHAPTER I .", "L. M. Lee wrote"]),
    ],
)
def test_treebank_tokens_and_sentences(text, sentences):
    assert [" ".join(row) for row in treebank.sentences(treebank.tokenize(text))] == sentences


def test_each_name_is_blanked_by_its_last_word_and_nouns_fill_the_candidates(command, save):
    status, out, _ = build(command, save(" ".join(STORY)))
    assert status == 0 and "4 questions from 1 book\n" in out
    questions = list(official_questions(Path("train.txt")))
    assert sorted((query[-2], query[gap]) for _, query, gap, _ in questions) == [
        (n, name) for n in ("20", "21") for name in ("King", "Tom")
    ]
    for passage, query, _, candidates in questions:
        assert [int(row[-2]) for row in (*passage, query)] in ([*range(21)], [*range(1, 22)])
        assert candidates[:2] == ["King", "Tom"] and len({*candidates[2:]} & {*NOUNS}) == 8
    assert len(read_questions("train.txt").questions) == 4


def test_cbts_own_tokenized_file_gives_the_same_questions_as_the_books(command, save):
    books = [STORY, [sentence.replace("Tom", "Bo") for sentence in STORY]]
    build(command, *(save("\n".join(lines), f"shelf/{n}.txt") for n, lines in enumerate(books)))
    expected = Path("train.txt").read_text()
    text = "".join("_BOOK_TITLE_ : A.txt.out\n" + "\n".join(lines) + "\n" for lines in books)
    assert build(command, save(text.replace(".\n", " .\n")), "--overwrite")[0] == 0
    assert Path("train.txt").read_text() == expected and expected.count("XXXXX") == 8


@pytest.mark.parametrize(
    ("out", "cause"),
    [("old.txt", "add --overwrite"), ("book.txt", "is an input"), (".", "names a file")],
)
def test_no_file_is_lost(command, save, out, cause):
    old, story = save("old", "old.txt"), save(" ".join(STORY), "book.txt")
    status, _, err = command("data", "build", story, "--like-cbt", "--out", out)
    assert status == 2 and cause in err
    assert (old.read_text(), story.read_text()) == ("old", " ".join(STORY))


def test_a_book_without_questions_writes_nothing(command, save):
    status, _, err = build(command, save(" ".join(book(20)), "short.txt"))
    assert status == 2 and "no question" in err and os.listdir() == ["short.txt"]


def test_most_of_the_official_validation_questions_are_recovered(real_data):
    cbt = real_data / "cbt"
    recovery, official, ours = measure(cbt / "cbt_valid.txt", cbt / "cbtest_NE_valid_2000ex.txt")
    assert recovery["official questions that are rebuilt, %"] > 85
    assert recovery["official candidates that we tag at all, %"] > 78
    assert ours["questions"] < 3.2 * official["questions"]  # the official file is a sample
