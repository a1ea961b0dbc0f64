import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.corpus.samples import book, jsonl, separate_questions
from tests.corpus.test_pubtator import numbered_documents


def test_stats_of_a_file(command, save):
    train = save(jsonl({}), "train.jsonl")
    passage = "[[Ada]], [[Tom]], [[Bo]], [[Bo]]"
    changes = [{"passage": passage, "answer": answer} for answer in ("Tom", "Bo", "Cy")]
    test = save(jsonl({}, *changes), "test.jsonl")
    assert json.loads(command("data", "stats", test, "--train", train, "--json")[1]) == {
        "name": "test.jsonl",
        "questions": 3,
        "skipped": 1,
        "skipped_ids": {"the answer is not among the passage's entities": ["4"]},
        "left_out": 0,
        "passages": 2,
        "answers": 3,
        "candidates": {"mean": 2.67, "min": 2, "max": 3},
        "windows": {"mean": 3.33, "min": 2, "max": 4},
        "tokens": {"mean": 6.0, "min": 4, "max": 7},
        "unseen": 2,
        "never_an_entity": 1,
    }
    out = command("data", "stats", test, "--train", train)[1]
    assert "2 (66.7%)" in out and "1 skipped because the answer is not among" in out
    assert "unseen" not in command("data", "stats", test)[1]


def test_stats_of_a_data_set(command):
    stats = json.loads(command("data", "stats", "toy-stories:questions=40", "--json")[1])
    assert "generated" in stats["name"] and list(stats["splits"]) == ["train", "dev", "test"]
    assert stats["questions"] == sum(split["questions"] for split in stats["splits"].values())
    assert "unseen" in stats["splits"]["test"] and "unseen" not in stats["splits"]["train"]


@pytest.mark.parametrize(
    "text", [" ".join(book()), numbered_documents(range(10, 20))], ids=["book", "abstracts"]
)
def test_what_build_writes_can_be_trained_on_and_is_never_overwritten(command, save, text):
    build = ("data", "build", save(text), "--out", "new/set")
    status, out, _ = command(*build)
    assert status == 0
    assert command("data", "stats", "new/set")[1].splitlines()[2].split() == (
        out.splitlines()[1].split()  # the row of questions
    )
    assert command("train", "--data", "new/set", "--epochs", 1)[0] == 0
    status, _, err = command(*build)
    assert status == 2 and "already holds train1.0.json" in err
    assert command(*build, "--overwrite")[:2] == (0, out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "required: COMMAND"),
        (["get", "cbt"], "invalid choice"),
        (["stats", "absent.jsonl"], "no such file"),
        (["build", "q.jsonl"], "required: --out"),
        (["build", "q.jsonl", "--out", "set"], "holds questions already"),
        (["export", "q.jsonl", "--out", "q.jsonl"], "a folder is needed"),
        (["build", ".", "--out", "set"], "has no .txt or .txt.gz file"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(command, save, arguments, cause):
    save(separate_questions(3), "q.jsonl")
    status, out, err = command("data", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert os.listdir() == ["q.jsonl"]


def test_the_module_runs_on_a_terminal_that_is_not_utf8(save):
    path = save(jsonl({}, {"id": "Иван", "answer": "Bo"}))
    result = subprocess.run(
        [sys.executable, "-m", "minimemnet.data", "stats", path],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert rb"(id \u0418" in result.stdout
