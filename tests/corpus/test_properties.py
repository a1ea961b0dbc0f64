"""Seeded properties that hold for every reader."""

import gzip
import random
import re
import unicodedata

import pytest

from minimemnet import UserError
from minimemnet.corpus.question import GAP
from tests.corpus.samples import WRITERS, random_file, summary

SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\t\n\n") + "\n\n",
    "padded lines": lambda text: "  " + text.replace("\n", " \t\n  "),
    "no last newline": lambda text: text.rstrip("\n"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "no-break spaces": lambda text: text.replace("Then ", "Then\xa0"),
    "curly quotes": lambda text: re.sub(r'(?<= )\\?"(?= )', "”", text),
    "key case": lambda text: re.sub(r'"\w+":', lambda key: key[0].title(), text),
}
every_format = pytest.mark.parametrize("format", WRITERS)


def everything(split):
    return [(q.id, q.answers, *summary(q)) for q in split.questions], split.skipped


@every_format
def test_what_was_written_is_read(read, format):
    for seed in range(20):
        samples, text = random_file(format, seed)
        found = [summary(question) for question in read(text).questions]
        expected = [sample.expected() for sample in samples]
        if format == "pubtator":  # the recipe also blanks the query's other name
            assert len(found) == 2 * len(expected)
            found = [question for question in found if question in expected]
        assert found == expected


@every_format
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, format, way):
    for seed in range(3):
        _, text = random_file(format, seed)
        assert everything(read(SAVED[way](text))) == everything(read(text))


@every_format
def test_gzip_and_all_ways_of_saving_at_once(read, format):
    _, text = random_file(format, 0)
    saved = text
    for way in "curly quotes", "decomposed accents", "padded lines", "Windows line ends":
        saved = SAVED[way](saved)
    packed = gzip.compress(saved.encode("utf-8-sig"))
    assert everything(read(packed, "questions.GZ")) == everything(read(text))


@every_format
def test_a_damaged_file_gives_sound_questions_or_a_message(read, format):
    rng = random.Random(format)
    pieces = [*'\n\t |[]{}",:\\\0', "[[", "]]", "XXXXX", GAP, "BEG__", "__END", "null", "\\ud800"]
    refused = 0
    for seed in range(200):
        data = random_file(format, seed)[1].encode()
        for _ in range(rng.randint(1, 3)):
            start = rng.randint(0, len(data))
            end = start + rng.choice([0, 1, 5, 40, len(data)])
            data = data[:start] + rng.choice(["", *pieces]).encode() + data[end:]
        try:
            split = read(data)
        except UserError as error:
            assert "questions.txt" in str(error) and "\n" not in str(error)
            refused += 1
            continue
        for question in split.questions:
            assert question.query.tokens.count(GAP) == 1
            assert question.target in question.passage.entities()
            assert question.target in map(str.lower, question.answers)
            for text in question.passage, question.query:
                assert all(text.tokens) and all(text.sentences())
                assert text.sentence_ends[-1] == len(text.tokens)
    assert 0 < refused < 200
