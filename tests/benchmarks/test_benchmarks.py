"""The benchmarks still run, at a tiny size. Nothing here judges a time."""

import json
import re

import pytest

from lessons import memnet_gpu
from minimemnet import fit, load_data

pytest.importorskip("torch", reason="needs PyTorch: pip install torch")

import torch

from minimemnet.backend import get_backend
from minimemnet.nn import adam
from minimemnet.support.console import run_command
from tests.benchmarks import epoch, gpu, growth, step, waiting, workload


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    for name, size in {"B": 4, "M": 12, "K": 5, "DIM": 8}.items():
        monkeypatch.setattr(workload, name, size)


def test_step(capsys):
    step.main(["--scale", "0.001", "--rounds", "1", "--steps", "2"])
    assert capsys.readouterr().out.count("PyTorch, dense") == 6


def test_the_compiled_loops_have_a_row(loops, capsys):
    step.main(["--scale", "0.001", "--rounds", "1", "--model", "pointer"])
    assert capsys.readouterr().out.count("minimemnet, compiled loops") == 2


def test_a_side_that_skips_its_update_is_not_timed(monkeypatch):
    monkeypatch.setattr(adam, "adam_update", lambda *args: None)
    with pytest.raises(SystemExit, match="the losses differ"):
        step.main(["--scale", "0.001", "--model", "vanilla"])


def test_epoch_and_growth(capsys):
    epoch.main(["--data", "toy-clinic:questions=64", "--rounds", "1"])
    growth.main(["--scale", "0.001", "--rounds", "1"])
    out = capsys.readouterr().out
    assert out.count("PyTorch, tuned") == 3
    assert "200 words, 567 labels" in out


def test_footprint(capsys, tmp_path):
    footprint = pytest.importorskip("tests.benchmarks.footprint", reason="needs Unix")
    footprint.main(["training", "--scale", "0.001"])
    footprint.main(["cbt", "--scale", "0.001"])
    assert "108 generated questions" in capsys.readouterr().out
    footprint.write_cbt(10, tmp_path / "cbt")
    footprint.main(["cbt", "--scale", "0.001", "--file", str(tmp_path / "cbt")])
    assert "108 copied questions" in capsys.readouterr().out
    qa = {"id": "1", "query": "@placeholder ran", "answers": [{"text": "fox", "origin": "dataset"}]}
    document = {"title": "", "context": "BEG__fox__END ran", "qas": [qa]}
    (tmp_path / "one").write_text(json.dumps({"data": [{"source": "a", "document": document}]}))
    footprint.write_copies(tmp_path / "one", 10, tmp_path / "ten")
    assert footprint.read_and_encode(tmp_path / "ten")[0] == 10


@pytest.fixture
def short_rounds(monkeypatch):
    monkeypatch.setattr(gpu, "SECONDS", 0)
    monkeypatch.setattr(gpu, "ROUNDS", 1)
    return load_data("toy-clinic:questions=16,candidates=4")


def test_the_gpu_table_has_every_model(cupy_backend, short_rounds):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    header, *rows = gpu.report(short_rounds, gpu.MODELS, cupy_backend, device).splitlines()
    assert header.endswith("PyTorch / cupy")
    assert [(row.split()[0], len(row.split())) for row in rows] == [(m, 6) for m in gpu.MODELS]


def test_a_gpu_that_skips_its_update_is_not_timed(stand_in, short_rounds, monkeypatch):
    backend = get_backend("cupy")
    monkeypatch.setattr(backend, "update_rows", lambda *args: None)
    with pytest.raises(SystemExit, match="the losses differ"):
        gpu.report(short_rounds, ["vanilla"], backend, "cpu")


@pytest.mark.parametrize("where", ["simulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_kernels_are_timed_beside_pytorch(where, short_rounds):
    kernels = memnet_gpu.gpu() if where == "gpu" else memnet_gpu.SIMULATOR
    data = load_data("toy-clinic:questions=4,candidates=4")
    rows = gpu.kernel_report(data, gpu.PAPERS_MODELS, kernels, "cpu", dim=2).splitlines()[1:]
    assert [(row.split()[0], len(row.split())) for row in rows] == [
        (name, 4) for name in gpu.PAPERS_MODELS
    ]


def test_kernels_that_skip_their_update_are_not_timed(short_rounds, monkeypatch):
    monkeypatch.setattr(memnet_gpu, "adam_step", lambda g, w, m, v, t, lr: None)
    data = load_data("toy-clinic:questions=4,candidates=4")
    with pytest.raises(SystemExit, match="the losses differ"):
        gpu.kernel_report(data, ["vanilla"], memnet_gpu.SIMULATOR, "cpu", dim=2, lr=0.1)


def test_the_gpu_command_refuses_to_pass_without_one(stand_in, monkeypatch, capsys):
    monkeypatch.setattr(stand_in.cuda.runtime, "getDeviceCount", lambda: 0)
    assert run_command(gpu.main, []) == 2
    assert "no NVIDIA GPU" in capsys.readouterr().err


@pytest.mark.parametrize("work", waiting.WORK)
def test_waiting(capsys, tmp_path, work):
    footprint = pytest.importorskip("tests.benchmarks.footprint", reason="needs Unix")
    footprint.write_cbt(100, tmp_path / "cbt")
    file = str(tmp_path / "cbt")
    waiting.main([work, "--train", file, "--dev", file, "--epochs", "1"])
    row = capsys.readouterr().out.splitlines()[1]
    data = load_data(train=file, dev=file)
    trained = fit(data, epochs=0 if work == "scoring" else 1).metrics
    if work == "first-step":
        assert re.search(r"data [0-9a-f]{8}$", row)
    elif work == "epoch":
        assert row.endswith(f"loss {trained['history'][0]['loss']:.3f}")
    else:
        assert row.endswith(f"EM {trained['dev']['all']['em']:.1f}")
