"""Bytes, line ends, limits, and files that are no format of questions."""

import gzip
import io

import pytest

from minimemnet import UserError
from minimemnet.corpus.files import BLOCK, MAX_LINE, read_lines, read_text
from minimemnet.corpus.loading import read_questions
from minimemnet.corpus.sources import load_split
from minimemnet.corpus.text import MAX_PASSAGE
from tests.corpus.samples import jsonl, pubtator_document


def test_a_passage_file_loses_its_mark_and_windows_line_ends(save):
    assert read_text(save("\ufeffZoë\r\nran.")) == "Zoë\nran."


def test_a_dash_is_standard_input(monkeypatch):
    def pipe(text):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()), "ascii"))

    pipe("\ufeffZoë\r\nran.")
    assert read_text("-") == "Zoë\nran."
    pipe(jsonl({}, {}))
    split = load_split("-")
    assert (split.name, len(split.questions)) == ("standard input", 2)
    pipe(jsonl({}) + "{")
    with pytest.raises(UserError, match="standard input, line 2"):
        read_questions("-")


def test_lines_keep_their_numbers_across_blocks(save):
    lines = list(read_lines(save("a" * (BLOCK - 1) + "\r\n\r\n" + "b" * 2 * BLOCK + "\nc")))
    assert [(n, len(text)) for n, text in lines] == [(1, BLOCK - 1), (3, 2 * BLOCK), (4, 1)]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_named_with_its_line(refusal, encoding, line):
    text = jsonl({}, {"passage": "[[Ada]] met [[Zoë]]."})
    assert refusal(text.encode(encoding)).startswith(f", line {line}: this is not UTF-8")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.jsonl", ": the file is empty"),
        ("\ufeff \n\n", "a.jsonl", ": the file is empty"),
        ("[]", "a.json", ": the file holds no question"),
        ('{"version": "1.0", "data": []}', "a.json", ": the file holds no question"),
        (b"PK\3\4\0", "a.xlsx", 'save its sheet as "CSV UTF-8"'),
        (b"PAR1\0", "a.parquet", "Parquet is not read"),
        ('{"data": [{"title": "A", "paragraphs": []}]}', "a.json", "this is SQuAD's format"),
        ('{"context": "a", "question": "b", "answers": {}}', "a.jsonl", "this is SQuAD's format"),
        ('[{"query": "a", "candidates": [], "supports": []}]', "a.json", "this is WikiHop's"),
        ('{"abstracts": [], "titles": [], "answers": []}', "a.json", "this is BioMRC"),
        ("Once upon a time.\n", "a.txt", "run `minimemnet data build"),
        ("[[Ada]] met [[Tom]].\n", "a.txt", "starts no format of questions"),
        (gzip.compress(jsonl({}).encode(), mtime=0)[:-12], "a.gz", ": this .gz file is cut off"),
        (jsonl({}), "a.gz", ": this .gz file is damaged, or is not gzipped"),
        (gzip.compress(b"{}", mtime=0), "a.jsonl", "must end in .gz"),
    ],
)
def test_a_file_that_is_no_file_of_questions(refusal, content, name, cause):
    assert cause in refusal(content, name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(UserError, match=r"absent\.txt: No such file"):
        read_questions(tmp_path / "absent.txt")
    with pytest.raises(UserError, match="no file of questions"):
        read_questions(tmp_path)
    with pytest.raises(UserError, match="a folder, not a file"):
        read_text(tmp_path)


def test_a_small_gz_that_unpacks_to_something_huge(refusal):
    bomb = gzip.compress(b"\n" * 10_000_000) * 100
    assert "unpacks to over 200 times its size" in refusal(bomb, "a.jsonl.gz")


@pytest.mark.parametrize("start", ["", "1 a\n2 ", "1|t|A\n1|a|"])
@pytest.mark.parametrize("size", [1.1, 3])
def test_the_limit_on_a_line(refusal, start, size):
    message = refusal(start + "a" * int(size * MAX_LINE) + '"}\n')
    assert f"limit of {MAX_LINE:,} characters" in message


def test_the_limit_on_a_passage_file(save):
    with pytest.raises(UserError, match="over the limit"):
        read_text(save("word\n" * (MAX_LINE // 4)))


@pytest.mark.parametrize(
    "layout",
    [
        jsonl({"passage": "LONG"}),
        jsonl({"query": "LONG"}),
        '{"sentences": ["LONG"]}',
        '{"document": {"context": "LONG"}}',
        "1 LONG\n",
        "@placeholder\n@entity1\nLONG",
        pubtator_document(1, "A", "LONG"),
    ],
)
def test_the_limit_on_a_passage(refusal, layout):
    assert f"limit of {MAX_PASSAGE:,}" in refusal(layout.replace("LONG", "a " * MAX_PASSAGE))


def test_the_limit_on_nesting(read, refusal):
    def nested(depth):
        return jsonl({"note": "N"}).replace('"N"', "[" * depth + "]" * depth)

    assert read(nested(50)).questions
    assert refusal(nested(200_000)).startswith(", line 1: the JSON is nested deeper")


def test_a_json_file_may_be_one_line_of_any_length(read, refusal):
    record = jsonl({"note": "n" * (MAX_LINE // 4)}).strip()
    assert len(read(f'{{"data": [{",".join([record] * 12)}]}}').questions) == 12
    assert refusal(f"{record}\n" * 12 + "{").startswith(", line 13: the line is cut off")
