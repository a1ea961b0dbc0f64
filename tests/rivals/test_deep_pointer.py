"""`deep-pointer`: its batches, and a PyTorch twin. `gradcheck` checks its gradient too."""

import numpy as np
import pytest

from minimemnet import fit
from minimemnet.backend import get_backend
from minimemnet.corpus.untokenized import parse_question
from minimemnet.nn.gradients import dense
from minimemnet.training.inference import prepare
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training

BACKEND = get_backend("numpy")


def tiny_batch(rng=None):
    question = parse_question(
        "[[Ann]] met [[Bob]].\n\nIt rained.\n\n[[Ann]] left.", "___ met [[Bob]]."
    )
    model, settings = configure("deep-pointer", {"window": 2, "dropout": 0.999})
    return prepare(model, [question], settings).batch(np.arange(1), BACKEND, rng)


def test_a_window_is_aged_by_the_sentences_and_windows_after_it():
    assert (tiny_batch().age_ids[0] - [1, 33]).tolist() == [[2, 2], [2, 1], [0, 0]]


def test_a_swapped_name_is_swapped_everywhere_and_nothing_else_is():
    plain, swapped = tiny_batch(), tiny_batch(np.random.default_rng(0))
    before, after = (
        np.hstack([b.key_ids.ravel(), b.query_ids.ravel(), b.whole_query_ids.ravel()])
        for b in (plain, swapped)
    )
    names = set(plain.key_ids[0, :, 2])
    assert set() < set(before[before != after]) <= names
    assert all(len(set(after[before == name])) == 1 for name in names)


def test_it_learns_the_pointers_puzzles_and_to_avoid_a_name_in_the_query():
    scores = fit("toy-puzzles", "deep-pointer", dropout=0.0, batch_size=16).metrics["test"]["tasks"]
    assert min(scores[task]["em"] for task in ("order", "votes", "crowd", "repeat")) > 85


def test_pytorch_gives_the_same_loss_and_gradients(small_data, rng):
    twin = pytest.importorskip("tests.rivals.torch_deep_pointer", reason="needs PyTorch")
    trainer = start_training(small_data, *configure("deep-pointer", {"hidden": 8}), BACKEND)
    batch, answers = trainer.batch(trainer.usable[:16])
    weights = {name: rng.normal(0, 0.2, w.shape) for name, w in trainer.run.weights.items()}
    loss, backward = trainer.run.model.loss(weights, batch, answers)

    reader = twin.DeepPointer(weights, lr=0.1, sparse=False)
    theirs = reader.loss(batch, answers)
    theirs.backward()

    assert loss == pytest.approx(theirs.item(), rel=1e-6)
    for name, gradient in backward().items():
        np.testing.assert_allclose(dense(gradient, weights[name]), reader.w[name].grad, atol=1e-7)
