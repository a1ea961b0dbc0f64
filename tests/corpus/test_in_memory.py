"""Records in memory read as the same records in a file do."""

import json

import pytest

from minimemnet import UserError, fit, load_data, read_questions

RECORDS = [
    {
        "id": n,
        "Passage": f"In {1900 + n} Ada paid Tom at the ferry, and then Ada went home to rest.",
        "query": f"In {1900 + n}, ___ paid.",
        "answer": "Ada" if n else None,
        "candidates": ["Ada", "Tom", str(1900 + n)],
    }
    for n in range(20)
]


def summary(split):
    return [(q.id, q.passage.tokens, q.candidates(), q.answers) for q in split.all_questions]


@pytest.fixture(params=["list", "DataFrame", "Dataset", "Parquet", "CSV"])
def table(request, tmp_path):
    if request.param == "list":
        return list
    if request.param == "Dataset":
        return pytest.importorskip("datasets").Dataset.from_list
    pandas = pytest.importorskip("pandas")
    if request.param == "DataFrame":
        return pandas.DataFrame

    def through_a_file(records):
        frame, path = pandas.DataFrame(records), tmp_path / "table"
        if request.param == "CSV":  # Its lists come back as text.
            frame.to_csv(path)
            return pandas.read_csv(path)
        pytest.importorskip("pyarrow")
        frame.to_parquet(path)  # Its lists come back as NumPy arrays.
        return pandas.read_parquet(path)

    return through_a_file


def test_a_table_reads_as_its_file_does(table, tmp_path):
    (tmp_path / "same.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    expected = read_questions(tmp_path / "same.jsonl", need_answers=False)
    assert summary(read_questions(table(RECORDS), need_answers=False)) == summary(expected)
    with pytest.raises(UserError, match='records in memory, item 1: "answer" is null'):
        read_questions(table(RECORDS))


def test_load_data_and_fit_take_a_table(table):
    data = load_data(train=table(RECORDS[1:15]), test=table(RECORDS[12:]))
    assert (data.train.left_out, len(data.test.questions)) == (3, 8)
    assert fit(table(RECORDS[1:]), "max-freq").metrics["test"]["all"]["em"] == 100


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"train": RECORDS}, "one split of a data set"),
        (7, "int is not a list of records"),
        ([], "holds no question"),
        ([RECORDS[1], ["a"]], "item 2: each record must be an object"),
    ],
)
def test_what_is_no_table_is_refused(given, cause):
    with pytest.raises(UserError, match=cause):
        load_data(train=given)
