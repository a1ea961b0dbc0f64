"""One command leads from exported shards to a table and a plot of any settings."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

from minimemnet import UserError, fit, load_data
from minimemnet.reports.reproduction import study
from minimemnet.reports.reproduction.jobs import run_job

DATA = "toy-clinic:questions=80,candidates=6"
OWN_MODEL = """
from dataclasses import replace
from minimemnet.models.stages import POINTER

MODEL = replace(POINTER, lr_decay=0.5)
"""


@pytest.fixture
def reproduce(command, monkeypatch):
    """Runs the jobs in this process, which is quicker for such small ones."""
    monkeypatch.setattr(
        study, "run_jobs", lambda jobs, data, _: ((job, run_job(job, data)) for job in jobs)
    )
    Path("my_model.py").write_text(OWN_MODEL)
    return lambda *flags: command("reproduce", "--epochs", 1, "--out", "study", *flags)


def sweep():
    with Path("study/sweep.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_from_shards_to_a_table_and_a_plot(command, reproduce):
    pytest.importorskip("matplotlib")
    command("data", "export", DATA, "--out", "shards")
    lines = Path("shards/train.jsonl").read_text().splitlines(keepends=True)
    Path("shards/train.jsonl").unlink()
    for number, part in enumerate([lines[:40], lines[40:]]):
        Path(f"shards/train-0000{number}-of-00002.jsonl").write_text("".join(part))
    flags = "--model", "my_model.py:MODEL", "--rows", "pointer", "--seeds", 2
    grid = "--vary", "window=1,2", "--vary", "lr=0.001,0.05"
    status, page, _ = reproduce("--data", "shards", *flags, *grid)
    assert status == 0

    lines = sweep()
    assert [(line["model"], line["window"], line["lr"]) for line in lines] == [
        (model, window, lr)
        for model in ("pointer", "my_model.py:MODEL")
        for window in "12"
        for lr in ("0.001", "0.05")
    ]
    runs = [fit(DATA, "pointer", epochs=1, window=1, lr=0.05, seed=seed) for seed in (0, 1)]
    for part in "dev", "test":
        expected = np.mean([run.metrics[part]["all"]["em"] for run in runs])
        assert float(lines[1][f"{part}_em"]) == pytest.approx(expected)
    best = max(lines[:4], key=lambda line: float(line["dev_em"]))
    assert [line for line in lines[:4] if line["chosen"] == "yes"] == [best]
    assert f"| `pointer:window={best['window']},lr={best['lr']}` |" in page.split("## Ranking")[1]

    latex = Path("study/sweep.tex").read_text(encoding="utf-8")
    assert r"my\_model.py:MODEL & 2 & 0.05 &" in latex and latex.count("\\\\\n") == 9
    assert not re.search(r"(?<!\\)[_%#]", latex) and latex.isascii()
    assert Path("study/sweep.md").read_text(encoding="utf-8") in page
    assert b"/Type3" not in Path("study/sweep.pdf").read_bytes()
    assert Path("study/sweep.png").read_bytes().startswith(b"\x89PNG")

    assert reproduce("--data", "shards", *flags, "--overwrite")[0] == 0
    assert not list(Path("study").glob("sweep.*"))


def test_tune_gives_an_own_model_the_same_search(reproduce):
    flags = "--rows", "pointer", "--model", "my_model.py:MODEL", "--tune", "--seeds", 1
    assert reproduce("--data", DATA, *flags, "--vary", "dim=4", "--vary", "hops=1")[0] == 0
    assert [line["lr"] for line in sweep()] == ["0.01", "0.005", "0.001", "0.0005"] * 2


def test_every_table_names_what_a_row_changed(reproduce):
    rows = "pointer:window=1", "pointer:window=3", "vanilla:dim=4", "my_model.py:MODEL:window=1"
    page = reproduce("--data", DATA, "--rows", *rows, "max-freq", "--seeds", 1)[1]
    assert all(f"| `{row}` |" in page for row in rows)
    assert "`max-freq` − `vanilla:dim=4`" in page and "`pointer`" not in page
    figures = json.loads(Path("study/results.json").read_text())["rows"]
    assert [figures[row]["settings"]["window"] for row in rows[:2]] == [1, 3]


def test_any_setting_can_vary_and_an_oracle_is_labelled_and_never_chosen(reproduce):
    grid = "--vary", "candidates=none,2", "--vary", "freeze-embeddings=no,yes"
    page = reproduce("--data", DATA, "--rows", "vanilla", "--seeds", 1, *grid)[1]
    assert [line["oracle"] for line in sweep()] == ["no", "no", "yes", "yes"]
    assert "yes" not in [line["chosen"] for line in sweep()[2:]] and "(oracle)" in page


def test_a_report_holds_no_private_path(reproduce, tmp_path_factory):
    private = tmp_path_factory.mktemp("private") / "vectors.txt"
    private.write_text("the 0.1 0.2\nwas 0.3 0.1\n")
    flags = "--rows", "pointer", "--seeds", 1, "--vary", f"embeddings=none,{private}"
    assert reproduce("--data", DATA, *flags)[0] == 0
    assert [line["embeddings"] for line in sweep()] == ["none", "vectors.txt"]
    for name in "results.md", "results.json", "sweep.tex":
        assert "private" not in Path("study", name).read_text(encoding="utf-8")


def test_the_api_takes_numpy_numbers_and_gives_attention_as_arrays(tmp_path):
    data = load_data(DATA)
    run = fit(data, "pointer", epochs=np.int64(1), window=np.int64(1), out=tmp_path)
    assert run.metrics["settings"]["window"] == 1
    question = data.test.questions[0]
    alpha = run.attention(data.test)[question.id]
    assert alpha.shape == (len(question.passage.mentions),) and alpha.sum() == pytest.approx(1)
    strongest = question.passage.tokens[question.passage.mentions[alpha.argmax()]]
    assert run.answer([question])[question.id].lower() == strongest.lower()
    with pytest.raises(UserError, match="has no attention"):
        fit(data, "max-freq").attention(data.test)


def test_curves_need_no_model_and_embed_truetype_fonts(command, reproduce):
    pytest.importorskip("matplotlib")
    fit(DATA, "my_model.py:MODEL", epochs=2, out="mine")
    assert command("curves", "mine", "--out", "curves.pdf")[0] == 0
    pdf = Path("curves.pdf").read_bytes()
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf


def test_predict_writes_csv_in_which_text_stays_text(command):
    fit(DATA, "max-freq", out="run")
    answers = {"7.1": "=1+1", "7.10": "Gödel, K.", "8": "@entity3"}
    passages = {id: f"[[{answer}]] or [[Bo]] or [[{answer}]]" for id, answer in answers.items()}
    records = [{"id": id, "passage": text, "query": "___ won"} for id, text in passages.items()]
    Path("mine.json").write_text(json.dumps(records))
    assert command("predict", "run", "--questions", "mine.json", "--out", "answers.csv")[0] == 0
    assert Path("answers.csv").read_bytes().decode().splitlines() == [
        "\ufeffid,answer,probability",
        "7.1,'=1+1,0.666667",
        '\'7.10,"Gödel, K.",0.666667',
        "8,'@entity3,0.666667",
    ]


def test_a_setting_that_all_rows_share_is_named(reproduce, monkeypatch):
    pytest.importorskip("matplotlib")
    titles = []
    monkeypatch.setattr(
        "minimemnet.reproduce.render", lambda plot, _: titles.append(plot.get_suptitle()) or b""
    )
    reproduce("--data", DATA, "--rows", "pointer", "--seeds", 1, "--vary", "window=1,2")
    assert [row["epochs"] for row in sweep()] == ["1", "1"] and "epochs=1" in titles[0]
    assert all("epochs=1" in Path(f"study/sweep.{kind}").read_text() for kind in ("md", "tex"))


def test_a_second_study_leaves_the_first_ones_tables(reproduce):
    flags = "--data", DATA, "--rows", "pointer", "--seeds", 1
    reproduce(*flags, "--vary", "window=1,2")
    first = sweep()
    status, _, err = reproduce(*flags)
    assert status == 2 and "results of another study" in err and sweep() == first
    assert reproduce(*flags, "--vary", "window=1,2", "--jobs", 1)[0] == 0
    assert reproduce(*flags, "--overwrite")[0] == 0 and not Path("study/sweep.csv").exists()


def test_the_cache_follows_everything_that_a_score_depends_on(reproduce):
    def save(part, numbers, **changes):
        passage = "Case {} had [[HER2+]] and [[HER2+]] and [[HER2-]] ."
        record = {"query": "@placeholder .", "answer": ["HER2-"], "tokenized": True} | changes
        lines = [json.dumps(record | {"passage": passage.format(n)}) + "\n" for n in numbers]
        Path("data").mkdir(exist_ok=True)
        Path(f"data/{part}.jsonl").write_text("".join(lines))

    def test_em():
        assert reproduce("--data", "data", "--rows", "max-freq", "--seeds", 1)[0] == 0
        rows = json.loads(Path("study/results.json").read_text())["rows"]
        return rows["max-freq"]["test"]["all"]["em"]["mean"]

    for part, numbers in {"train": [1], "dev": [2], "test": [3, 4, 5]}.items():
        save(part, numbers)
    assert test_em() == 0
    save("test", [3, 4, 5], ignores_marks=True)
    assert test_em() == 100
    with Path("data/test.jsonl").open("a") as file:
        file.write(json.dumps({"passage": "[[hen]]", "query": "___", "answer": "owl"}))
    assert test_em() == 75


def test_a_report_counts_the_questions_that_were_cut(reproduce):
    page = reproduce("--data", "toy-babi:questions=60", "--rows", "memn2n:memory=1,seeds=1")[1]
    assert re.search(r"test split of .*memn2n.*, \d+ of \d+ questions were cut", page)
