"""With default settings, no command reports a score that flatters the model."""

import json
import zipfile
from pathlib import Path

import pytest

from minimemnet import UserError, compare_runs, fit, load_data, load_run, read_questions


def save(name, records):
    Path(name).parent.mkdir(exist_ok=True)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    Path(name).write_text("".join(lines), encoding="utf-8")
    return name


def ferry(number, answer="Ada", **changes):
    """A question of its own group, which counting answers rightly."""
    passage = f"On crossing {number} of the old ferry [[Ada]] paid [[Tom]]. Then [[Ada]] left."
    return {"passage": passage, "query": f"___ paid for {number}.", "answer": answer, **changes}


def scores(command, *words):
    status, out, err = command(*words, "--json")
    assert status == 0, err
    return json.loads(out)


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


@pytest.fixture
def one_file(command):
    save("all.jsonl", map(ferry, range(40)))
    for model in "max-freq", "random":
        command("train", "--data", "all.jsonl", "--model", model, "--out", model)
    return "all.jsonl"


def test_the_questions_that_a_run_has_used_are_left_out(command, one_file):
    expected = metrics("random")["test"]
    assert expected["all"]["n"] == 8
    assert scores(command, "evaluate", "random", "--test", one_file) == expected | {"left_out": 32}
    rows = scores(command, "compare", "max-freq", "random", "--test", one_file)
    assert (rows[1]["em"], rows[1]["left_out"]) == (expected["all"]["em"], 32)
    out = command("explain", "random", "--test", one_file, "--out", "page.html")[1]
    assert "8 questions; 32 left out" in out
    assert "8 questions, 32 left out" in Path("page.html").read_text(encoding="utf-8")


def test_they_are_recognised_in_another_file_and_format(command, one_file):
    command("data", "export", one_file, "--out", "export")
    for name in "evaluate", "compare", "explain":
        page = ["--out", "page.html"] if name == "explain" else []
        status, _, err = command(name, "random", "max-freq", "--test", "export/dev.jsonl", *page)
        assert status == 2 and "--include-trained" in err
    assert not Path("page.html").exists()


def test_scoring_them_on_purpose_is_labelled(command, one_file):
    words = "random", "max-freq", "--test", one_file, "--include-trained"
    found = scores(command, "evaluate", *words)
    assert (found["all"]["n"], found["trained_on"]) == (40, 32)
    assert "NOT A TEST SCORE" in command("evaluate", *words)[1]
    assert "NOT A TEST SCORE" in command("compare", *words)[1]
    command("explain", *words, "--out", "page.html")
    assert "NOT A TEST SCORE" in Path("page.html").read_text(encoding="utf-8")


def test_the_api_leaves_them_out_too_unless_train_or_dev_is_named(one_file):
    run, data, whole = load_run("random"), load_data(one_file), read_questions(one_file)
    assert run.evaluate(whole)["all"]["n"] == 8
    assert compare_runs([run, run], whole)[0]["left_out"] == 32
    assert run.evaluate(data.dev) == run.metrics["dev"]
    assert run.evaluate(data.test.questions[:3])["all"]["n"] == 3
    with pytest.raises(UserError, match="no test score"):
        run.evaluate(data.train.questions)


def test_a_shared_question_leaves_train_and_dev(command):
    save("set/train.jsonl", (ferry(n, id=f"a{n}") for n in range(16)))
    save("set/test.jsonl", (ferry(n, id=f"b{n}") for n in range(10, 20)))
    out = command("train", "--data", "set", "--model", "max-freq", "--out", "run")[1]
    splits = metrics("run")["splits"]
    assert [splits[part]["questions"] for part in ("train", "dev", "test")] == [8, 2, 10]
    assert "6 left out, because they repeat a dev or test question" in out

    save("set/dev.jsonl", map(ferry, (0, 10, 30)))
    data = load_data("set")
    assert [len(split.questions) for split in data.splits().values()] == [9, 2, 10]
    assert (data.train.left_out, data.dev.left_out) == (7, 1)


@pytest.mark.parametrize("original", ["train.jsonl", "test.jsonl"])
def test_a_dev_that_is_a_copy_is_replaced_by_a_part_of_train(command, original):
    train, test = save("train.jsonl", map(ferry, range(10))), save("test.jsonl", [ferry(50)])
    data = load_data(train=train, dev=original, test=test)
    assert [len(split.questions) for split in data.splits().values()] == [8, 2, 1]
    assert data.dev.left_out == len(read_questions(original).questions)


def test_training_on_the_test_file_is_refused(command):
    path = save("all.jsonl", map(ferry, range(10)))
    status, _, err = command("train", "--train", path, "--test", path)
    assert status == 2 and "every training question is also a test question" in err


def test_every_test_question_is_answered_and_counts(command):
    train = save("train.jsonl", map(ferry, range(10)))
    questions = [ferry(n) for n in range(20, 25)] + [ferry(n, "Cy") for n in range(25, 29)]
    test = save("test.jsonl", [*questions, ferry(29, passage="Nobody is marked.")])
    command("train", "--train", train, "--test", test, "--model", "max-freq", "--out", "run")
    found = metrics("run")["test"]
    assert found["all"] == {"n": 10, "em": 50, "f1": 50}
    assert found["answerable"] == {"n": 5, "em": 100, "f1": 100}
    assert (found["seen"]["n"], found["unseen"]["n"]) == (6, 4)
    answers = json.loads(Path("run/predictions.json").read_text())
    assert answers == {str(n): "Ada" for n in range(1, 10)} | {"10": ""}
    assert json.loads(command("predict", "run", "--questions", test)[1]) == answers
    assert scores(command, "evaluate", "run", "--test", test) == found
    assert scores(command, "compare", "run", "run", "--test", test)[1]["em"] == 50

    command("reproduce", "--train", train, "--test", test, "--rows", "max-freq", "--out", "study")
    row = json.loads(Path("study/results.json").read_text())["rows"]["max-freq"]["test"]
    assert (row["all"]["em"]["mean"], row["answerable"]["em"]["mean"]) == (50, 100)


def test_a_file_that_is_cut_or_exported_keeps_its_unanswerable_questions(command):
    path = save("all.jsonl", (ferry(n, "Cy" if n % 2 else "Ada") for n in range(100)))
    run = fit(path, "max-freq")
    assert run.metrics["test"]["all"] == {"n": 20, "em": 50, "f1": 50}
    assert run.evaluate(read_questions(path))["all"] == run.metrics["test"]["all"]
    command("data", "export", path, "--out", "export")
    assert fit("export", "max-freq").metrics["test"] == run.metrics["test"]


def abstracts(name, frequent, answer):
    """PubTator in which counting answers `frequent`, and the title asks for `answer`."""
    lines = []
    for number in range(100, 120):
        title = f"Cells with {answer} grew in dish {number}."
        body = f"We saw {frequent} {number}. Then {frequent} fell. Some had {answer}. It ended."
        text = f"{title} {body}"
        lines += [f"{number}|t|{title}", f"{number}|a|{body}"]
        for mention in frequent, answer:
            starts = [i for i in range(len(text)) if text.startswith(mention, i)]
            lines += [f"{number}\t{i}\t{i + len(mention)}\t{mention}\tGene\t-" for i in starts]
        lines.append("")
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


@pytest.mark.parametrize("step", ["build", "export"])
def test_what_is_built_of_a_file_scores_as_the_file_does(command, step):
    source = abstracts("genes.txt", "CD4-", "CD4+")
    command("data", step, source, "--out", "built")
    from_source, built = (fit(data, "max-freq").metrics["test"] for data in (source, "built"))
    assert from_source == built and built["all"] == {"n": 4, "em": 0, "f1": built["all"]["f1"]}


def test_answers_are_spelt_as_in_the_file(command):
    run = fit("toy-clinic:questions=40", "max-freq", out="run")
    names = ["Ménière’s disease", "Epstein–Barr virus", "Me\u0301nie\u0300re", "co\xadfactor"]
    records = [ferry(0, name, passage=f"[[{name}]] or [[Tom]], and [[{name}]]") for name in names]
    assert list(run.answer(read_questions(save("q.jsonl", records))).values()) == names
    assert run.evaluate(read_questions("q.jsonl"))["all"]["em"] == 100
    assert run.predict(records[0]["passage"], "___ came")[0][0] == names[0]

    pubtator = abstracts("genes.txt", "K(v)7.1", "Tom")
    assert set(json.loads(command("predict", "run", "--questions", pubtator)[1]).values()) == {
        "K(v)7.1"
    }
    Path("cbt.txt").write_text(
        "1 O’Hara met Tom , O’Hara\n2 XXXXX ran\tTom\t\tO’Hara|Tom\n", "utf-8"
    )
    qa = {"id": "1", "query": "@placeholder ran", "answers": [{"text": "Tom"}]}
    context = "BEG__O’Hara__END met BEG__Tom__END , BEG__O’Hara__END"
    save("clicr.json", [{"data": [{"document": {"context": context, "qas": [qa]}}]}])
    for path in "cbt.txt", "clicr.json":
        assert run.answer(read_questions(path)) == {"1": "O’Hara"}


SYNONYMS = [("ran", "jogged"), ("sang", "chanted"), ("slept", "dozed"), ("wept", "cried")]


def deeds(pairs, count):
    """Only the vectors know that the verb of a query is like one of the passage."""
    for number in range(count):
        (first, _), (second, synonym) = pairs if number % 2 else pairs[::-1]
        passage = f"[[Ada]] {first}. [[Tom]] {second}. It was day {number}."
        yield {"passage": passage, "query": f"___ {synonym}", "answer": "Tom"}


@pytest.fixture
def vectors(command, tmp_path):
    path = tmp_path / "my private folder" / "vectors.txt"
    path.parent.mkdir()
    rows = [
        f"{word} " + " ".join("9" if column == row else "0" for column in range(4))
        for row, pair in enumerate(SYNONYMS)
        for word in pair
    ]
    path.write_text("\n".join(rows))
    save("train.jsonl", deeds(SYNONYMS[:2], 10))
    save("test.jsonl", deeds(SYNONYMS[2:], 6))
    return path


def train_with(command, vectors, *words):
    flags = "--train", "train.jsonl", "--model", "pointer", "--epochs", 1, "--embeddings", vectors
    assert command("train", *flags, *words)[0] == 0


def test_a_score_with_vectors_does_not_depend_on_when_the_test_file_is_named(command, vectors):
    train_with(command, vectors, "--test", "test.jsonl", "--out", "early")
    train_with(command, vectors, "--out", "late")
    expected = metrics("early")["test"]
    assert expected["all"]["em"] == 100
    assert scores(command, "evaluate", "early", "--test", "test.jsonl") == expected
    late = "evaluate", "late", "--test", "test.jsonl"
    status, _, err = command(*late)
    assert status == 2 and "vectors.txt" in err and "--embeddings FILE" in err
    assert scores(command, *late, "--embeddings", vectors) == expected
    in_memory = fit(load_data(train="train.jsonl"), "pointer", epochs=1, embeddings=vectors)
    assert in_memory.evaluate(read_questions("test.jsonl")) == expected

    vectors.write_text(vectors.read_text().replace("9", "8"))
    status, _, err = command(*late, "--embeddings", vectors)
    assert status == 2 and "has other vectors" in err


def test_a_run_holds_no_path_and_resumes_without_the_vectors(command, vectors):
    train_with(command, vectors, "--test", "test.jsonl", "--out", "run")
    train_with(command, vectors, "--test", "test.jsonl", "--out", "whole", "--epochs", 2)
    for name in "model.npz", "checkpoint.npz":
        with zipfile.ZipFile(Path("run", name)) as archive:
            assert b"private" not in archive.read("header.npy")
    assert "private" not in Path("run/metrics.json").read_text()
    vectors.unlink()
    data = "--train", "train.jsonl", "--test", "test.jsonl"
    assert command("train", *data, "--out", "run", "--resume", "--epochs", 2)[0] == 0
    assert metrics("run") | {"resumed_from": None} == metrics("whole")


@pytest.mark.parametrize("model", ["pointer", "sharp-pointer", "self-supervised", "memnet-plus"])
def test_answering_reads_every_window(command, model):
    run = fit("toy-clinic:questions=40", model, epochs=1, memory=5)
    passage = " ".join(f"[[name{number}]] waited." for number in range(301))
    assert len(run.predict(passage, "___ left")) == 301


def test_running_out_of_memory_gives_advice_that_fits_the_command(command, one_file, monkeypatch):
    def fail(*args, **options):
        raise MemoryError

    monkeypatch.setattr("minimemnet.training.inference.encode", fail)
    status, _, err = command("evaluate", "random", "--test", one_file)
    assert status == 2 and "out of memory" in err and "--" not in err
    monkeypatch.setattr("minimemnet.corpus.loading.collect", fail)
    for words in ("train", "--data", one_file), ("data", "stats", one_file):
        status, _, err = command(*words)
        assert status == 2 and err.startswith("error: out of memory")


def chapter(first):
    """A question on five sentences of a book, whose query is the sixth, as in CBT."""
    lines = [f"On day {n} the old ferry took [[Ada]] to [[Tom]]." for n in range(first, first + 6)]
    query = lines[-1].replace("[[Ada]]", "___")
    return {"id": f"{first}", "passage": " ".join(lines[:-1]), "query": query, "answer": "Ada"}


def test_a_passage_that_holds_a_test_query_leaves_train_and_dev():
    train = [chapter(n) for n in range(30) if n not in (10, 12)]
    data = load_data(train=train, dev=[chapter(12), chapter(90)], test=[chapter(10)])
    # The passages from 11 to 15 hold sentence 15, which is the test query.
    assert [int(q.id) for q in data.train.questions] == [*range(10), *range(16, 30)]
    assert (data.train.left_out, data.dev.left_out) == (4, 1)


def test_a_run_leaves_out_a_later_test_question_whose_answer_it_has_read():
    run = fit(load_data(train=[chapter(n) for n in (11, 12)], dev=[chapter(90)]), "max-freq")
    found = run.evaluate(read_questions([chapter(10), chapter(5), chapter(50)]))
    assert (found["all"]["n"], found["left_out"]) == (2, 1)


@pytest.mark.parametrize("name", ["toy-clinic", "toy-stories", "toy-stories:seed=3", "toy-puzzles"])
def test_sentences_that_recur_by_chance_cost_no_question(name):
    data = load_data(name)
    assert (data.train.left_out, data.dev.left_out) == (0, 0)


def test_a_csv_of_answers_keeps_the_order_of_its_questions(command, one_file):
    save("new.jsonl", [ferry(1, passage="Nobody."), ferry(2, passage="[[1/2]] it is."), ferry(3)])
    command("predict", "max-freq", "--questions", "new.jsonl", "--out", "answers.csv")
    rows = [line.split(",")[:2] for line in Path("answers.csv").read_text().splitlines()]
    assert rows[1:] == [["1", ""], ["2", "'1/2"], ["3", "Ada"]]


def test_every_command_counts_the_questions_that_were_cut(command):
    save("all.jsonl", map(ferry, range(40)))
    flags = "--data", "all.jsonl", "--model", "memn2n", "--memory", 1, "--epochs", 1
    assert "28 of 28 questions were cut" in command("train", *flags, "--out", "run")[2]
    assert metrics("run")["test"]["cut"] == 8
    for words in ["evaluate"], ["compare", "run"], ["explain", "--out", "page.html"]:
        assert "8 of 8 questions were cut" in command(*words, "run", "--test", "all.jsonl")[2]
    assert "40 of 40 questions" in command("predict", "run", "--questions", "all.jsonl")[2]


def test_predict_takes_the_candidates_that_its_error_asks_for(one_file):
    ranking = load_run("max-freq").predict("Ada met Tom. Tom left.", "___ left.", ["Ada", "Tom"])
    assert [name for name, _ in ranking] == ["Tom", "Ada"]
