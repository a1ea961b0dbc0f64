"""`sharp-pointer` against a PyTorch twin. `gradcheck` checks its gradient too."""

import numpy as np
import pytest

from minimemnet import fit
from minimemnet.backend import get_backend
from minimemnet.nn.gradients import dense
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training


def test_the_name_at_the_centre_plays_no_part(small_data):
    run = fit(small_data, "sharp-pointer", epochs=1)
    first, second = (
        run.predict(f"We saw [[{name}]] today. They left [[Bob]] there.", "We saw ___ today.")
        for name in ("Ann", "today")
    )
    assert first[0] == ("Ann", pytest.approx(second[0][1]))


def test_pytorch_gives_the_same_loss_and_gradients(small_data):
    torch = pytest.importorskip("torch", reason="needs PyTorch: pip install torch")
    trainer = start_training(small_data, *configure("sharp-pointer", {}), get_backend("numpy"))
    (batch, answers), weights = trainer.batch(trainer.usable[:16]), trainer.run.weights
    loss, backward = trainer.run.model.loss(weights, batch, answers)

    w = {name: torch.tensor(weight, requires_grad=True) for name, weight in weights.items()}
    ids = torch.tensor(np.concatenate([batch.query_ids, batch.key_ids], axis=1)[..., [0, 1, 3, 4]])
    encoded = (w["E"][ids] * (ids != 0)[..., None] * w["gates"]).sum(dim=2)
    s = w["scale"] * torch.cosine_similarity(encoded[:, :1], encoded[:, 1:], dim=2)
    alpha = s.masked_fill(~torch.tensor(batch.window_mask), -torch.inf).softmax(dim=1)
    theirs = -(alpha * torch.tensor(batch.owners == answers[:, None])).sum(dim=1).log().mean()
    theirs.backward()

    assert loss == pytest.approx(theirs.item(), rel=1e-5)
    for name, gradient in backward().items():
        np.testing.assert_allclose(dense(gradient, weights[name]), w[name].grad, atol=1e-5)


@pytest.mark.parametrize(
    ("task", "undone"),
    [
        ("centre", {"without": "centre-removal,gates"}),
        ("order", {"without": "gates"}),
        ("votes", {"without": "summed-attention"}),
        ("crowd", {"attention": "cosine"}),
    ],
)
def test_each_change_solves_its_puzzle(task, undone):
    data = "toy-puzzles:questions=1760"
    whole, lesser = (
        fit(data, "sharp-pointer", epochs=0, dim=200, **changes).metrics["test"]["tasks"][task][
            "em"
        ]
        for changes in ({}, undone)
    )
    assert whole > lesser + 15
