"""Every model, and every variant, on both backends."""

import numpy as np
import pytest

from minimemnet import fit, load_data, load_run
from minimemnet.backend import get_backend
from minimemnet.gradcheck import VARIANTS
from minimemnet.training.registry import MODELS, build_model, make_settings
from minimemnet.training.start import start_training

EVERY_MODEL = [*((name, {}) for name in MODELS), *VARIANTS]
EVERY_MODEL += [("vanilla", {"optimizer": "adam", "clip": 0.1}), ("pointer", {"candidates": 3})]
LEARNERS = [case for case in EVERY_MODEL if MODELS[case[0]].model.has_gradient]
SMALL = {"dim": 8, "batch_size": 20}


@pytest.fixture(scope="module")
def small_data():
    """Short passages, since the stand-in is slow at each step of a GRU."""
    return load_data("toy-clinic:questions=48,candidates=4")


@pytest.mark.parametrize(("name", "changes"), EVERY_MODEL, ids=str)
def test_cupy_gives_what_numpy_gives(name, changes, cupy_backend, small_data, tmp_path):
    on_host = fit(small_data, name, epochs=1, **SMALL, **changes)
    on_device = fit(
        small_data, name, epochs=1, backend=cupy_backend, out=tmp_path, **SMALL, **changes
    )
    for ours, theirs in zip(on_host.metrics["history"], on_device.metrics["history"], strict=True):
        assert theirs["loss"] == pytest.approx(ours["loss"], rel=1e-3)
    assert all(isinstance(w, cupy_backend.xp.ndarray) for w in on_device.weights.values())

    questions = small_data.test.questions
    moved = load_run(tmp_path, "numpy")  # saved on one backend, opened on the other
    close = [
        np.allclose(ours.probabilities, theirs.probabilities, atol=1e-4)
        for ours, theirs in zip(moved.read(questions), on_device.read(questions), strict=True)
    ]
    assert np.mean(close) > 0.9  # rounding may break a tie between two windows the other way


@pytest.mark.parametrize(("name", "changes"), LEARNERS, ids=str)
def test_a_step_never_waits_and_stays_float32(name, changes, stand_in, small_data):
    settings, backend = make_settings(name, **SMALL, **changes), get_backend("cupy")
    trainer = start_training(small_data, build_model(settings), settings, backend)
    indices = trainer.usable[:8]
    stand_in.counts.clear()
    batch = trainer.examples.batch(indices, backend, trainer.rng)
    loss = trainer.step(batch, backend.to_device(trainer.examples.text.answers[indices]))
    assert stand_in.counts["to_host"] == 0, "the step copies an array from the GPU"
    assert stand_in.counts["waits"] == 0, "the step waits for the GPU, as xp.unique does"
    assert stand_in.counts["float64"] == 0, "the step computes in float64"
    assert float(loss) > 0
    assert stand_in.counts["to_host"] == 1
