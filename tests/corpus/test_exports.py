"""Files as pandas, Hugging Face's `datasets` and spreadsheets write them."""

import csv
import io
import json

import numpy as np
import pytest

from minimemnet import UserError, load_data, read_questions
from minimemnet.corpus.sources import load_split
from minimemnet.corpus.vectors import read_vectors
from tests.corpus.samples import jsonl, separate_questions

HEADER = "passage,query,answer,candidates"
PASSAGE = "Ada met O'Neil in New York."


def as_csv(*rows):
    """Cells are printed by `str`, as pandas does, so a list column comes out as NumPy prints it."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([list(rows[0]), *(row.values() for row in rows)])
    return buffer.getvalue()


def entities(split):
    return list(split.questions[0].passage.entities().values())


@pytest.mark.parametrize(
    "cell",
    [
        np.array(["Ada", "O'Neil", "New York"], object),
        np.array(["Ada", "O'Neil", *[f"absent {n}" for n in range(20)], "New York"]),
        ["Ada", "O'Neil", "New York"],
        "Ada|O'Neil\nNew York",
    ],
)
def test_a_list_of_candidates(read, cell):
    row = {"": 0, "passage": PASSAGE, "query": "___ came", "answer": "Ada", "candidates": cell}
    assert entities(read(as_csv(row))) == ["Ada", "O'Neil", "New York"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER},,\n{PASSAGE},___ came,Ada,Ada,O'Neil,New York", "a column with no header"),
        (f"{HEADER}\n{PASSAGE},___ came,Ada,Ada|O'Neil;New York", "divide the candidates"),
        (f"{HEADER}\n{PASSAGE},___ came,Ada,['Ada' ... 'New York']", "shortened by ..."),
        (f'{HEADER}\n"Go [[Ada]],___ went,Ada,\nsaid [[Bo]]",___ said,Bo,', "in a later row"),
        ('{"passage": {"0": "[[Ada]] ran"}, "query": {"0": "___ ran"}}', 'orient="records"'),
        ('{"story": {"text": ["Ada left.", "Where is Ada?"]}}', "export of bAbI"),
        ("1 hello\thow can i help\n2 <SILENCE>\twhere to\n", "dialog bAbI"),
        ("1 Ada ran.\n2 Who ran?\tAda\t1\n3 Where is Ada? the far field 1\n", "spaces for tabs"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(refusal, text, cause):
    assert cause in refusal(text)


def test_a_whole_number_that_pandas_wrote_as_a_float(read):
    row = {"passage": "It ran from 1901 to 1950.", "query": "It ended in ___.", "answer": 1950.0}
    for text in (
        as_csv(row | {"candidates": np.array([1901.0, 1950.0])}),
        jsonl(row | {"candidates": [1901, 1950]}),
    ):
        assert read(text).questions[0].target == "1950"
    version = {"passage": "[[2]] and [[2.0]]", "answer": 2.0}
    assert read(jsonl(version)).questions[0].target == "2.0"


def test_a_candidate_with_a_full_stop_or_in_full_width_letters_is_not_lost(read):
    record = {"passage": "Ada, Bo and Cy left.", "candidates": ["Ａｄａ", "Bo", "Cy."]}
    assert entities(read(jsonl(record))) == ["Ada", "Bo", "Cy"]


def test_a_tsv_without_quoting_keeps_its_speech(read):
    rows = ['"Run," said [[Ada]] to [[Bo]].', '"Stay, [[Ada]] and [[Bo]]', '[[Ada]], [[Bo]], go."']
    text = "passage\tquery\tanswer\n" + "".join(f"{row}\t___ ran\tAda\n" for row in rows)
    assert [q.passage.tokens.count('"') for q in read(text).questions] == [2, 1, 1]


def test_a_babi_answer_loses_the_quotes_of_a_spreadsheet(read):
    text = '1 Ada took figs.\t\t\n2 Ada took tea.\t\t\n3 What has Ada?\t"figs,tea"\t1 2\n'
    assert read(text).questions[0].answers == ("figs,tea",)


def test_the_first_vector_may_be_a_phrase_with_a_number(save):
    path = save("apollo 11 0.5 0.25\nmoon 1.0 2.0\nsun 3.0 4.0\n")
    vectors = read_vectors(path, {"apollo 11", "moon"})
    assert {word: list(v) for word, v in vectors.items()} == {
        "apollo 11": [0.5, 0.25],
        "moon": [1, 2],
    }


def printed(value):
    """Return a value with arrays in place of its lists, as `datasets` hands it to pandas."""
    if isinstance(value, dict):
        return {key: printed(inner) for key, inner in value.items()}
    return np.array(value, object) if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("row", "id"),
    [
        (
            {
                "sentences": ["Ada 's dog ran .", "`` Stop , '' said Bo ."],
                "question": "XXXXX ran .",
                "answer": "Ada",
                "options": ["Ada", "Bo"],
            },
            "1",
        ),
        (
            {
                "passage": "Ada met Bo.\n@highlight\nBo left",
                "query": "@placeholder left.",
                "entities": ["Ada", "Bo"],
                "entity_spans": {"text": ["Ada", "Bo"], "start": [0, 8], "end": [3, 10]},
                "answers": ["Bo"],
                "idx": {"passage": 3, "query": 70},
            },
            "70",
        ),
        (
            {
                "abstract": "@entity1 binds @entity2 .",
                "title": "XXXX binds .",
                "entities_list": ["@entity1 :: ('1', 'Gene') :: ['a']"],
                "answer": "@entity1 :: (1,Gene) :: ['a']",
            },
            "1",
        ),
    ],
    ids=["CBT", "ReCoRD", "BioMRC"],
)
def test_hugging_faces_csv_reads_as_its_json_lines_do(read, row, id):
    found = [read(text).questions[0] for text in (json.dumps(row), as_csv(printed(row)))]
    described = [(q.id, q.passage.tokens, q.passage.mentions, q.target) for q in found]
    assert described[0] == described[1] and found[0].id == id


@pytest.fixture
def lines():
    return separate_questions(20).splitlines(keepends=True)


@pytest.mark.parametrize(
    "names",
    [
        "train-00000-of-00002 train-00001-of-00002 validation-00000-of-00001 test-00000-of-00001",
        "train/part-0 train/part-1 validation/0000 test/data",
    ],
)
def test_shards_and_a_folder_for_each_split(save, tmp_path, lines, names):
    for number, name in enumerate(names.split()):
        save("".join(lines[5 * number : 5 * number + 5]), f"set/{name}.jsonl")
    data = load_data(tmp_path / "set")
    assert [len(split.questions) for split in data.splits().values()] == [10, 5, 5]
    assert [question.id for question in data.train.questions] == [*map(str, range(1, 11))]
    assert len(load_split(tmp_path / "set").questions) == 5


def test_a_missing_shard_or_a_mix_of_splits_is_refused(save, tmp_path, lines):
    save("".join(lines[:10]), "set/train-00000-of-00002.jsonl")
    save("".join(lines[10:]), "set/test.jsonl")
    with pytest.raises(UserError, match="1 of the 2 shards"):
        load_data(tmp_path / "set")
    with pytest.raises(UserError, match="several splits"):
        read_questions(tmp_path / "set")


def test_a_repeated_flag_reads_every_file(command, save, lines):
    for number in range(4):
        records = [json.loads(line) | {"id": n} for n, line in enumerate(lines[number::4])]
        save(jsonl(*records), f"{number}.jsonl")
    files = "--train", "0.jsonl", "--train", "1.jsonl", "--test", "2.jsonl", "3.jsonl"
    out = command("train", *files, "--model", "max-freq", "--out", "run")[1]
    assert "8 questions" in out and "test: 2.jsonl and 1 more, 10 questions" in out
    out = command("predict", "run", "--questions", "2.jsonl", "--questions", "3.jsonl")[1]
    assert [*json.loads(out)][4:6] == ["4", "3.jsonl:0"]
    assert "given twice" in command("train", "--data", "0.jsonl", "--data", "1.jsonl")[2]
