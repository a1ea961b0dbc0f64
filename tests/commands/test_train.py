import json
from pathlib import Path

import numpy as np
import pytest

from minimemnet import load_run
from minimemnet.__main__ import COMMANDS
from minimemnet.nn import ops
from tests.processes import python

SOURCE = "toy-clinic:questions=120,candidates=8"
TRAIN = ("train", "--data", SOURCE, "--epochs", 2)


def test_train_writes_a_numbered_run_and_evaluate_agrees(command, tmp_path, small_data):
    status, out, err = command(*TRAIN)
    assert (status, err) == (0, "")
    assert "attention-feat on " + SOURCE + " (generated)" in out
    assert [line.split()[1] for line in out.splitlines() if line.startswith("epoch")] == ["1", "2"]
    run = tmp_path / "runs" / "1"
    metrics = json.loads((run / "metrics.json").read_text())
    assert [list(entry) for entry in metrics["history"]] == [["epoch", "loss", "dev_em"]] * 2
    assert metrics["resumed_from"] is None

    predictions = json.loads((run / "predictions.json").read_text())
    right = [predictions[question.id] in question.answers for question in small_data.test.questions]
    assert metrics["test"]["all"]["em"] == pytest.approx(100 * np.mean(right))
    status, out, err = command("evaluate", run, "--test", SOURCE, "--json")
    assert (status, json.loads(out)) == (0, metrics["test"])
    assert "generated" in err
    assert command(*TRAIN)[1].endswith(f"saved in {Path('runs', '2')}\n")


def test_one_seed_gives_the_same_files_in_any_process(tmp_path):
    for name, seed, threads in (("a", 3, "1"), ("b", 3, "2"), ("c", 4, "1")):
        flags = *TRAIN[1:], "--candidates", 4, "--seed", seed, "--out", tmp_path / name
        done = python(
            "-m", "minimemnet.train", *flags, PYTHONHASHSEED=threads, OMP_NUM_THREADS=threads
        )
        assert done.returncode == 0
    a, b, c = ({p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in "abc")
    assert a == b
    assert a["metrics.json"] != c["metrics.json"]


def test_every_result_of_a_shortlist_says_oracle(command):
    assert "ORACLE" in command(*TRAIN, "--candidates", 3, "--out", "run")[1].split("EM    F1")[1]
    assert "ORACLE" in load_run("run").metrics["oracle"]
    assert "ORACLE" in command("evaluate", "run", "--test", SOURCE)[1]
    assert (
        "ORACLE" in json.loads(command("evaluate", "run", "--test", SOURCE, "--json")[1])["oracle"]
    )


def test_an_ensemble_averages_probabilities(command, small_data):
    names, questions = ("vanilla", "pointer", "max-freq"), small_data.test.questions
    for name in names:
        command(*TRAIN, "--model", name, "--out", name)
    total = sum(np.array([r.probabilities for r in load_run(n).read(questions)]) for n in names)
    chosen = [
        list(q.passage.entities())[k] for q, k in zip(questions, total.argmax(1), strict=True)
    ]
    right = [name == question.target for name, question in zip(chosen, questions, strict=True)]
    scores = json.loads(command("evaluate", *names, "--test", SOURCE, "--json")[1])
    assert scores["all"]["em"] == pytest.approx(100 * np.mean(right))


def test_sim_window_says_where_its_vectors_come_from(command):
    assert "derived from its spelling" in command(*TRAIN, "--model", "sim-window")[1]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--epochs -1", "--epochs must be at least 0"),
        ("--dim 0", "--dim must be at least 1"),
        ("--dim x", "invalid int value"),
        ("--lr nan", "--lr must be a finite number"),
        ("--lr 0", "--lr must be above 0"),
        ("--batch-size 0", "--batch-size must be at least 1"),
        ("--hops 4", "--hops must be at most 3"),
        ("--candidates 1", "--candidates must be at least 2"),
        ("--model vanila", "there is no model 'vanila'"),
        ("--backend torch", "there is no backend"),
        ("--epoch 3", "unrecognized arguments"),
        ("--resume", "--resume needs --out"),
        ("--resume --out nowhere", "no run to resume"),
        ("--out empty.jsonl", "must be a folder"),
        ("--data nowhere", "no such file"),
        ("--train empty.jsonl", "empty.jsonl"),
        ("--embeddings nowhere.txt", "nowhere.txt"),
    ],
)
def test_a_mistake_is_one_message_before_any_training(command, tmp_path, flags, reason):
    (tmp_path / "empty.jsonl").touch()
    status, out, err = command("train", *flags.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert reason in err
    assert not list(tmp_path.glob("runs/*"))


@pytest.mark.filterwarnings("error")
def test_a_loss_that_is_not_finite_stops_the_run(command):
    status, _, err = command(*TRAIN, "--model", "vanilla", "--lr", "1e30")
    assert status == 2
    assert "the loss is nan" in err
    assert "lower --lr" in err


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_a_module_with_an_example(name):
    done = python("-m", f"minimemnet.{name}", "--help", PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert f"example:\n  minimemnet {name}" in done.stdout.decode().replace("\r", "")


def test_a_terminal_that_is_not_utf8(tmp_path):
    flags = *TRAIN[1:], "--out", tmp_path / "表"
    done = python("-m", "minimemnet.train", *flags, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0
    assert done.stdout.rstrip().endswith(rb"\u8868")


def test_gradcheck_passes_and_can_fail(command, monkeypatch):
    assert command("gradcheck")[0] == 0
    right = ops.cosine

    def wrong(*arguments):
        s, backward = right(*arguments)
        return s, lambda d_s: backward(1.01 * d_s)

    monkeypatch.setattr(ops, "cosine", wrong)
    status, out, _ = command("gradcheck", "--model", "pointer")
    assert status == 1
    assert "WRONG" in out
    assert "E[" in out
