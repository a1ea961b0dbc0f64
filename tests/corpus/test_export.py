import json
from operator import attrgetter
from pathlib import Path

import pytest

from minimemnet import load_data
from minimemnet.corpus.formats.tokenized import to_jsonl
from minimemnet.corpus.loading import read_questions
from tests.corpus.samples import book, jsonl, separate_questions
from tests.corpus.test_pubtator import numbered_documents

parts = attrgetter("tokens", "sentence_ends", "mentions")


def contents(split):
    return [
        (q.id, q.answers, q.target, q.ignores_marks, parts(q.passage), parts(q.query))
        for q in split.questions
    ]


def assert_round_trip(command, source):
    assert command("data", "export", source, "--out", "out")[0] == 0
    before, after = load_data(source), load_data("out")
    for part in "train", "dev", "test":
        assert contents(getattr(after, part)) == contents(getattr(before, part))


def test_a_generated_set_reads_back_the_same(command):
    assert_round_trip(command, "toy-clinic:questions=40")


def test_abstracts_read_back_the_same(command, save):
    assert_round_trip(command, save(numbered_documents(range(10, 20))))


def test_tokens_that_our_tokenizer_would_cut_are_kept(command, save):
    lines = [f"So Ada met Tom at 3.5 o'clock , e.g. on well-worn path {n} ." for n in range(300)]
    command("data", "build", save("\n".join(lines)), "--out", "built")
    assert_round_trip(command, "built")


@pytest.mark.parametrize("name", ["medmentions-cloze", "cbt/cbtest_NE_valid_2000ex.txt"])
def test_real_data_reads_back_the_same(real_data, save, name):
    path = real_data / name
    split = read_questions(path / "dev1.0.json" if path.is_dir() else path)
    assert contents(read_questions(save(to_jsonl(split.questions)))) == contents(split)


def test_the_layout(command, save):
    passage = "[[Ada King]] wrote. [[a[1] ]] didn't."
    for part, query in ("train", "___ wrote"), ("dev", "___ read"):
        save(jsonl({"passage": passage, "query": query, "answer": "Ada King"}), f"in/{part}")
    out = command("data", "export", "in", "--out", "out")[1]
    assert out == "Wrote out: 1 train, 1 dev questions of in\n"
    assert json.loads(Path("out/train.jsonl").read_text()) == {
        "id": "1",
        "passage": "[[Ada King]] wrote .\n\n[[a[1]]] did n't .",
        "query": "@placeholder wrote",
        "answer": ["Ada King"],
        "tokenized": True,
    }
    assert load_data("out").train.questions[0].passage.mention_names() == ["ada king", "a[1]"]


def test_double_brackets_in_the_source_make_no_entity(command, save):
    for part in "train", "dev":
        save(f"1 [[Bo]] met Ada and Tom\n2 XXXXX {part}\tAda\t\tAda|Tom\n", f"in/{part}.txt")
    command("data", "export", "in", "--out", "out")
    assert load_data("out").train.questions[0].passage.mention_names() == ["ada", "tom"]


def test_only_overwrite_replaces_an_export_and_it_leaves_no_old_split(command, save):
    command("data", "export", "toy-clinic:questions=40", "--out", "out")
    two_groups = save(separate_questions(2))
    status, _, err = command("data", "export", two_groups, "--out", "out")
    assert status == 2 and "--overwrite" in err and load_data("out").test
    assert command("data", "export", two_groups, "--out", "out", "--overwrite")[0] == 0
    assert load_data("out").test is None


def test_overwrite_never_mixes_two_data_sets_in_a_folder(command, save):
    command("data", "build", save(" ".join(book())), "--out", "out")
    status, _, err = command("data", "export", "out", "--out", "out", "--overwrite")
    assert status == 2 and "already holds dev1.0.json" in err


def test_babi_is_refused_and_not_written_as_something_else(command, save):
    for part in "train", "valid":
        save(f"1 Ada went home to {part}.\n2 Where is Ada?\thome\t1\n", f"in/qa1_{part}.txt")
    status, _, err = command("data", "export", "in", "--out", "out")
    assert status == 2 and "no gap" in err and not Path("out").exists()
