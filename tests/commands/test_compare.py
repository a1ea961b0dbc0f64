"""`compare` and `curves`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from minimemnet import compare_runs, fit, plot_curves

DATA = "toy-clinic:questions=400,candidates=8"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    guess = fit(DATA, "random", out=folder / "_a $b^$")
    return guess, fit(DATA, "pointer", epochs=3, out=folder / "pointer")


def test_each_run_is_compared_with_the_first(command, runs):
    folders = [run.folder for run in (*runs, runs[0])]
    status, out, _ = command("compare", *folders, "--test", DATA, "--json")
    first, better, same = json.loads(out)
    assert status == 0 and list(first) == ["run", "em", "difference", "low", "high"]
    assert [first["em"], better["em"]] == pytest.approx(
        [r.metrics["test"]["all"]["em"] for r in runs]
    )
    assert better["difference"] == pytest.approx(better["em"] - first["em"])
    assert 0 < better["low"] < better["difference"] < better["high"]
    assert same["low"] == same["high"] == 0  # which only a paired interval can say
    assert "ahead" in command("compare", *folders, "--test", DATA)[1]


def test_too_little_to_compare(command, runs, small_data):
    few = replace(small_data.test, questions=small_data.test.questions[:3])
    assert compare_runs(runs, few)[1]["low"] is None
    assert command("compare", runs[0].folder, "--test", DATA)[0] == 2


def test_the_curves_are_the_history(command, runs):
    pytest.importorskip("matplotlib")
    loss, dev_em = plot_curves(runs).axes
    history = runs[1].metrics["history"]
    assert list(loss.lines[0].get_ydata()) == [entry["loss"] for entry in history]
    assert list(dev_em.lines[1].get_ydata()) == [entry["dev_em"] for entry in history]
    words = "curves", *(run.folder for run in runs), "--out", "a.png"
    assert [command(*words, *more)[0] for more in ([], [], ["--overwrite"])] == [0, 2, 0]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_curves_without_matplotlib(command, runs, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    status, _, err = command("curves", runs[1].folder, "--out", "a.png")
    assert status == 2 and "[plot]" in err
