"""Runs cannot be mixed up, results are not lost, and a failure never looks like success."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from minimemnet import fit
from minimemnet.reports.reproduction import workers
from minimemnet.support import atomic
from tests.processes import ROOT

DATA = "toy-clinic:questions=120,candidates=8"
unix = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix signals and devices")


def start(name, *args, **how):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    words = [sys.executable, "-m", f"minimemnet.{name}", "--data", DATA, *map(str, args)]
    return subprocess.Popen(words, cwd=ROOT, text=True, **how)


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_second_run_is_refused_and_a_killed_one_leaves_no_lock(command, tmp_path):
    out = tmp_path / "run"
    with start("train", "--out", out, "--epochs", 10**6, stdout=subprocess.DEVNULL) as first:
        try:
            wait_for(out / "metrics.json")
            for flag in "--resume", "--overwrite":
                status, _, err = command("train", "--data", DATA, "--out", out, flag)
                assert status == 2 and "another command is writing" in err
        finally:
            first.kill()
    epochs = len(json.loads((out / "metrics.json").read_text())["history"]) + 2
    assert command("train", "--data", DATA, "--out", out, "--resume", "--epochs", epochs)[0] == 0
    assert not (out / ".lock").exists()


def test_a_closed_pipe_is_an_error_without_a_traceback(tmp_path):
    with start("train", "--out", tmp_path, "--epochs", 2) as process:
        process.stdout.close()
        err = process.stderr.read()
    assert process.returncode == 2 and err.startswith("error: ") and err.count("\n") == 1


@unix
@pytest.mark.parametrize("words", ["--help", "train --help", f"data stats {DATA}"])
def test_a_full_output_fails(words):
    line = f'"{sys.executable}" -m minimemnet {words} > /dev/full'
    ended = subprocess.run(line, shell=True, cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "No space left" in ended.stderr and ended.stderr.count("\n") == 1


@pytest.mark.parametrize("only", ["model.npz", "checkpoint.npz", "predictions.json"])
def test_resuming_never_replaces_what_is_left_of_a_run(command, only):
    assert fit(DATA, "pointer", epochs=4, out="run").epoch > 1
    for path in Path("run").iterdir():
        if path.name != only:
            path.unlink()
    before = Path("run", only).read_bytes()
    status, _, err = command("train", "--data", DATA, "--out", "run", "--resume")
    assert status == 2 and "cannot be resumed" in err
    assert [path.read_bytes() for path in Path("run").iterdir()] == [before]


def test_reproduce_replaces_only_its_own_results(command):
    command("data", "export", DATA, "--out", "sets/mine")
    flags = "reproduce", "--data", Path.cwd() / "sets/mine", "--rows", "max-freq", "--out", "study"
    assert command(*flags)[0] == command(*flags)[0] == 0
    assert f"--data {Path('sets/mine')}" in Path("study/results.md").read_text(encoding="utf-8")
    for path in Path("study/results.md"), Path("study/results.json"):
        mine = path.read_bytes() + b"My own notes"
        path.write_bytes(mine)
        status, _, err = command(*flags)
        assert status == 2 and "--overwrite" in err and path.read_bytes() == mine
        assert command(*flags, "--overwrite")[0] == 0


@unix
@pytest.mark.parametrize("delay", [0, 0.05, 0.2])
def test_ctrl_c_as_the_workers_start(tmp_path, delay):
    flags = "--data", DATA, "--out", tmp_path, "--jobs", 2
    with start("reproduce", *flags, start_new_session=True) as process:
        assert "already finished" in process.stderr.readline()
        time.sleep(delay)
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate()
    assert process.returncode == 130 and "Traceback" not in err


def test_windows_gets_at_most_61_workers(monkeypatch):
    def pool(count, *_):
        raise LookupError(count)

    monkeypatch.setattr(workers, "ProcessPoolExecutor", pool)
    monkeypatch.setattr(workers, "sys", type("System", (), {"platform": "win32"}))
    with pytest.raises(LookupError, match="61"):
        next(workers.run_jobs([None] * 100, None, 64))


def test_windows_waits_for_a_reader_before_it_renames(monkeypatch, tmp_path):
    rename, refusals = os.replace, [PermissionError()] * 2

    def busy(*paths):
        if refusals:
            raise refusals.pop()
        rename(*paths)

    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(atomic, "sys", type("System", (), {"platform": "win32"}))
    atomic.write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").read_text() == "new"


@pytest.mark.parametrize("changes", [{"model": "random"}, {"model": "max-freq", "candidates": 2}])
def test_an_answer_depends_on_the_question_and_the_seed_alone(small_data, changes):
    run, test = fit(small_data, **changes), small_data.test
    backwards = replace(test, questions=test.questions[:0:-1])
    assert run.answer(backwards).items() < run.answer(test).items()
    assert fit(small_data, **changes, seed=1).answer(test) != run.answer(test)
