"""However a run is stopped, its last epoch loads, and --resume ends where it would have."""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from minimemnet import UserError, fit, load_data, load_run
from minimemnet.training import fitting
from minimemnet.training.registry import MODELS

ROOT = Path(__file__).parents[2]
SOURCE = "toy-clinic:questions=120,candidates=8"


def assert_same_run(first, second):
    for name in ("model.npz", "checkpoint.npz"):
        with np.load(first / name) as ours, np.load(second / name) as theirs:
            assert ours.files == theirs.files
            for key in set(ours.files) - {"header"}:
                assert ours[key].tobytes() == theirs[key].tobytes()
    ours, theirs = (json.loads((run / "metrics.json").read_text()) for run in (first, second))
    assert ours | {"resumed_from": None} == theirs | {"resumed_from": None}
    assert (first / "predictions.json").read_text() == (second / "predictions.json").read_text()
    assert sorted(os.listdir(first)) == sorted(os.listdir(second))


@pytest.mark.parametrize("name", MODELS)
def test_more_epochs_continue_bit_for_bit(name, small_data, tmp_path):
    fit(small_data, name, epochs=2, dim=4, out=tmp_path / "whole")
    fit(small_data, name, epochs=1, dim=4, out=tmp_path / "parts")
    resumed = fit(small_data, epochs=2, out=tmp_path / "parts", resume=True)
    assert resumed.metrics["resumed_from"] == int(resumed.model.learns)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


def test_resuming_on_a_gpu(cupy_backend, small_data, tmp_path):
    whole = fit(small_data, "vanilla", epochs=2)
    fit(small_data, "vanilla", epochs=1, out=tmp_path)
    resumed = fit(small_data, epochs=2, out=tmp_path, resume=True, backend=cupy_backend)
    ours, theirs = (run.metrics["history"][1]["loss"] for run in (whole, resumed))
    assert theirs == pytest.approx(ours, rel=1e-3)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_at_any_write(failure, small_data, tmp_path, monkeypatch):
    settings = {"model": "vanilla", "epochs": 3, "dim": 4}
    fit(small_data, **settings, out=tmp_path / "whole")
    for doomed in itertools.count():
        out, writes = tmp_path / str(doomed), itertools.count()

        def fsync(descriptor, doomed=doomed, writes=writes):
            if next(writes) == doomed:
                os.ftruncate(descriptor, 10)
                raise failure

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            fit(small_data, **settings, out=out)
            break
        except UserError as error:
            assert "could not be written: No space left" in str(error)
        except KeyboardInterrupt:
            pass
        if doomed >= 3:  # The three files of the first epoch arrive together.
            assert load_run(out).epoch >= 1
        fit(small_data, **settings, out=out, resume=True)
        assert_same_run(tmp_path / "whole", out)
    assert doomed >= 9


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_real_signal(name, command, tmp_path):
    flags = ["--data", SOURCE, "--dim", "4", "--out"]
    starter = (  # a shell may have started the tests with Ctrl-C ignored
        "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "runpy.run_module('minimemnet.train', run_name='__main__')"
    )
    arguments = [sys.executable, "-c", starter, *flags, tmp_path / "stopped", "--epochs", "9999"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, cwd=ROOT, text=True, **pipes) as process:
        next(line for line in process.stdout if line.startswith("epoch  2"))
        process.send_signal(getattr(signal, name))
        errors = process.communicate(timeout=60)[1]
    if name == "SIGINT":
        assert process.returncode == 130
        assert "--resume" in errors
        assert "Traceback" not in errors
    epochs = len(load_run(tmp_path / "stopped").metrics["history"]) + 3
    assert command("train", *flags, "stopped", "--epochs", epochs, "--resume")[0] == 0
    assert command("train", *flags, "whole", "--epochs", epochs)[0] == 0
    assert_same_run(tmp_path / "whole", tmp_path / "stopped")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"lr": 0.1}, "trained with --lr 0.005, not 0.1"),
        ({"model": "pointer"}, "trained with --model attention-feat, not pointer"),
        ({"epochs": 1}, "has trained for 2 epochs"),
        ({"data": SOURCE + ",seed=1"}, "other data"),
        ({"resume": False}, "already holds a run"),
        ({"overwrite": True}, "one or the other"),
        ({"resume": False, "overwrite": True, "data": "no-such-file"}, "no such file"),
        ({"resume": False, "overwrite": True, "embeddings": "no-such-file"}, "no-such-file"),
    ],
)
def test_a_refusal_leaves_the_run_untouched(changes, reason, small_data, tmp_path):
    fit(small_data, epochs=2, out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match=reason):
        fit(**{"data": small_data, "out": tmp_path, "resume": True} | changes)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["model.npz", "checkpoint.npz"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"PK")])
def test_a_lost_or_damaged_file_is_named_before_training(name, harm, small_data, tmp_path, capsys):
    fit(small_data, epochs=1, out=tmp_path)
    harm(tmp_path / name)
    with pytest.raises(UserError, match=name):
        fit(small_data, epochs=2, out=tmp_path, resume=True, verbose=True)
    assert capsys.readouterr().out == ""


def test_overwrite_replaces_the_run_and_nothing_else(small_data, tmp_path):
    fit(small_data, epochs=1, out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    data = load_data(SOURCE)
    fit(type(data)(data.name, data.train, data.dev), "max-freq", out=tmp_path, overwrite=True)
    assert load_run(tmp_path).settings.model == "max-freq"
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not (tmp_path / "predictions.json").exists()


def test_a_resumed_epoch_that_cannot_be_saved_changes_no_file(small_data, tmp_path, monkeypatch):
    fit(small_data, "vanilla", epochs=1, dim=4, out=tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def fail(*args):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr("minimemnet.runs.saving.save_checkpoint", fail)
    monkeypatch.setattr(fitting, "answerable_em", lambda scores: 100.0)  # It is the best epoch.
    with pytest.raises(UserError, match="No space left"):
        fit(small_data, epochs=2, out=tmp_path, resume=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_drive_that_refuses_chmod_is_no_obstacle(small_data, tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    for name in "chmod", "chown":
        monkeypatch.setattr(os, name, refuse, raising=False)
    assert len(fit(small_data, epochs=2, dim=4, out=tmp_path).metrics["history"]) == 2
