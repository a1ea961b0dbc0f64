"""Every command that writes passes the same cases: no file is lost, mixed or left half done."""

import errno
import os
import shutil
import stat
import sys
from functools import partial
from pathlib import Path

import pytest

from lessons import check
from minimemnet import UserError, fit
from minimemnet.__main__ import main as library_main
from minimemnet.support import atomic
from minimemnet.support.console import run_command
from tests.corpus.samples import book, separate_questions

DATA = "questions.jsonl"
# Each command without its target, and a name for the target.
COMMANDS = {
    "train": (["train", "--data", DATA, "--model", "pointer", "--epochs", "1", "--out"], "out"),
    "export": (["data", "export", DATA, "--out"], "out"),
    "build": (["data", "build", "book.txt", "--out"], "out"),
    "like-cbt": (["data", "build", "book.txt", "--like-cbt", "--out"], "out.txt"),
    "predict": (["predict", "run", "--questions", DATA, "--out"], "out.json"),
    "explain": (["explain", "run", "--test", DATA, "--out"], "out.html"),
    "curves": (["curves", "run", "--out"], "out.svg"),
    "reproduce": (["reproduce", "--data", DATA, "--rows", "max-freq", "--out"], "out"),
    "gradebook": (["3", "--class", "class", "--csv"], "out.csv"),
}
FAILURES = [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]


def main(words):
    """Run a command of the library, or the grader, whose first word is a lesson's number."""
    return run_command(check.main, words) if words[0].isdecimal() else library_main(words)


@pytest.fixture
def command(run_main):
    return partial(run_main, main)


@pytest.fixture
def inputs(command):
    Path("class/student01").mkdir(parents=True)
    Path(DATA).write_text(separate_questions(20))
    names = "Ada, Tom, Bo, Cy, Di, Ed, Flo, Gus, Hal, Ivy"
    Path("book.txt").write_text(" ".join([*book(), *[f"So we met {names} and Jo."] * 25]))
    fit(DATA, "max-freq", out="run")


@pytest.fixture(params=COMMANDS)
def writer(request, inputs):
    if request.param == "curves":
        pytest.importorskip("matplotlib")
    words, target = COMMANDS[request.param]
    return [*words, target], Path(target)


def files():
    """Return everything in the working folder, with the content of each file."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def fail_at_write(monkeypatch, failure, number=0):
    writes = iter(range(100))

    def fsync(descriptor):
        if next(writes) == number:
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("failure", FAILURES, ids=["full disk", "Ctrl-C"])
def test_a_failure_leaves_the_old_files(command, writer, failure, monkeypatch):
    words, target = writer
    assert command(*words)[0] == 0
    before = files()
    for number in 0, 1, 2:
        fail_at_write(monkeypatch, failure, number)
        status, _, err = command(*words, "--overwrite")
        if status == 0:  # It writes fewer files than that.
            assert number > 0
            break
        assert files() == before and atomic.PARTIAL not in err
        assert status == 130 or f"{target} could not be written: No space" in err


def test_a_failure_leaves_nothing_that_blocks_the_next_try(command, writer, monkeypatch):
    words, _ = writer
    before = {path for path, content in files().items() if content}
    fail_at_write(monkeypatch, KeyboardInterrupt())
    assert command(*words)[0] == 130
    assert {path for path, content in files().items() if content} == before
    assert command(*words)[0] == 0


def test_a_second_command_on_the_same_target_is_refused(command, writer, monkeypatch, capsys):
    words, target = writer
    second = []

    def fsync(descriptor):
        if not second:
            second.append(None)
            second[0] = main([*words, "--overwrite"]), capsys.readouterr().err

    monkeypatch.setattr(os, "fsync", fsync)
    assert command(*words)[0] == 0
    assert second[0][0] == 2 and "another command is writing" in second[0][1]
    assert target.exists() and not list(Path().rglob(".*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and Unix permissions")
def test_a_link_stays_a_link_and_a_private_file_stays_private(command, writer):
    words, target = writer
    assert command(*words)[0] == 0
    real = target.rename(f"real{target.suffix}")
    target.symlink_to(real)
    written = [path for path in (real, *real.glob("*")) if path.is_file()]
    written = [path for path in written if path.name != "predictions.json"]  # It is made anew.
    for path in written:
        path.chmod(0o600)
    assert command(*words, "--overwrite")[0] == 0
    assert target.is_symlink()
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o600}


@pytest.mark.parametrize(
    "line",
    [
        "data export own --out own",
        "data export own/train.jsonl --out ./own/",
        "data build book.txt --like-cbt --out book.txt",
        f"predict run --questions {DATA} --out {DATA}",
        f"predict run --questions {DATA} --out own/../{DATA}",
        f"predict run --questions {DATA} --out run/model.npz",
        "predict run --questions own --out own/test.jsonl",
        f"explain run --test {DATA} --out {DATA}",
        f"explain run --test {DATA} --out run/metrics.json",
        "train --train copy/predictions.json --out copy",
        "reproduce --data copy/results.json --out copy",
    ],
)
def test_an_input_is_never_replaced(command, inputs, line):
    command("data", "export", DATA, "--out", "own")
    Path("copy").mkdir()
    for name in "predictions.json", "results.json":
        shutil.copyfile(DATA, Path("copy", name))
    before = files()
    status, _, err = command(*line.split(), "--overwrite")
    assert status == 2 and "is an input of this command" in err and files() == before


def test_a_move_that_fails_is_taken_back(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_text("old")
    replace, calls = os.replace, iter(range(100))

    def fail_once(source, destination):
        if next(calls) == 3:
            raise PermissionError(errno.EACCES, "Permission denied")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", fail_once)
    with pytest.raises(Exception, match="Permission"), atomic.atomic_entries(tmp_path) as new:
        for name in "ab":
            (new / name).write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.skipif(getattr(os, "geteuid", lambda: 1)() != 0, reason="needs the superuser")
def test_a_replaced_file_keeps_its_readers_or_stays(tmp_path, monkeypatch):
    path = tmp_path / "marks.csv"
    path.write_text("old")
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    atomic.write_text(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode) == (1234, 5678, 0o100640)

    def refuse(*args):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chown", refuse)
    with pytest.raises(UserError, match="not in the group of the old file"):
        atomic.write_text(path, "newer")
    assert path.read_text() == "new"
