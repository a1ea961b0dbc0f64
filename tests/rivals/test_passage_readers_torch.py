"""The GRU and the readers against PyTorch's, and the benchmark that times them."""

import numpy as np
import pytest

from minimemnet.backend import get_backend
from minimemnet.rivals.operations.gru import bi_gru
from minimemnet.rivals.operations.packing import Packing, pack, pad
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.start import start_training
from tests.rivals import PASSAGE_READERS

torch = pytest.importorskip("torch", reason="compares with PyTorch, which is not installed")

from tests.benchmarks import recurrent as benchmark  # noqa: E402
from tests.rivals import torch_readers as twin  # noqa: E402

BACKEND = get_backend("numpy")


def test_gru_equals_torch_in_both_directions_with_padding(rng):
    lengths, D, H = np.array([3, 7, 1, 3, 5]), 4, 3
    texts = Packing(BACKEND, lengths)
    padded, upstream = (rng.standard_normal((5, 7, width)) for width in (D, 2 * H))
    W, U, b = (rng.standard_normal((3, 2, rows, H)) for rows in (D, H, 1))

    x, pack_backward = pack(padded, texts)
    states, gru_backward = bi_gru(x, W, U, b, texts)
    ours, pad_backward = pad(states, texts)
    d_x, *d_weights = gru_backward(pad_backward(upstream))

    module, leaf = twin.PackedGRU(W, U, b), torch.tensor(padded, requires_grad=True)
    theirs = module(leaf, torch.tensor(lengths))
    theirs.backward(torch.tensor(upstream))
    np.testing.assert_allclose(ours, theirs.detach(), rtol=1e-10)
    np.testing.assert_allclose(pack_backward(d_x), leaf.grad, rtol=1e-9)
    in_torch_layout = twin.PackedGRU(*d_weights).parameters()
    for weight, gradient in zip(module.parameters(), in_torch_layout, strict=True):
        if weight.requires_grad:
            np.testing.assert_allclose(gradient.detach(), weight.grad, rtol=1e-9)


@pytest.mark.parametrize("way", [twin.PackedGRU, twin.PaddedGRU])
@pytest.mark.parametrize("name", PASSAGE_READERS)
def test_training_follows_torch(name, way, small_data):
    settings = make_settings(name, dim=6, hidden=5, lr=0.02, clip=0.01)
    trainer = start_training(small_data, build_model(settings), settings, BACKEND)
    reader, losses = twin.TorchReader(trainer.run.weights, settings, way), []
    indices = trainer.usable[:8]
    batch, answers = (
        trainer.examples.batch(indices, BACKEND),
        trainer.examples.text.answers[indices],
    )
    for _ in range(4):
        losses.append(float(trainer.step(batch, answers)))
        assert losses[-1] == pytest.approx(float(reader.step(batch, answers)), rel=1e-4)
    assert losses[-1] < 0.99 * losses[0]


def test_the_benchmark_runs(capsys):
    assert benchmark.main(["--data", "toy-clinic:questions=120,candidates=4", "--steps", "1"]) == 0
    assert "times the faster PyTorch's" in capsys.readouterr().out
