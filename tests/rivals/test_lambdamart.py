"""`lambdamart`: its derivatives against finite differences, and its forest against LightGBM's."""

import numpy as np
import pytest

from minimemnet import fit, load_run
from minimemnet.rivals.window_readers import trees
from minimemnet.rivals.window_readers.lambdamart import forest_scores, lambdas
from minimemnet.training.inference import prepare


def test_the_lambdas_are_the_derivatives_of_the_loss(rng):
    question, is_answer = np.array([0, 0, 0, 1, 2, 2]), np.array([0, 1, 0, 1, 1, 0], bool)
    s, step = rng.standard_normal(6), 1e-4
    g, h, loss = lambdas(s, question, is_answer)
    above, below = (
        np.array([lambdas(s + sign * step * one, question, is_answer)[2] for one in np.eye(6)])
        for sign in (1, -1)
    )
    np.testing.assert_allclose(g, (above - below) / (2 * step), atol=1e-7)
    np.testing.assert_allclose(h, (above - 2 * loss + below) / step**2, atol=1e-5)
    assert abs(g).max() > 0.01


def test_a_tree_sends_a_row_to_the_leaf_that_it_was_grown_in(rng):
    x = rng.standard_normal((500, 3)).astype(np.float32)
    x[:, 1], x[:, 2] = x[:, 1] > 0, 7  # a flag and a constant, beside more values than bins
    thresholds = trees.thresholds_of(x)
    target = np.where((x[:, 0] > thresholds[0, 20]) & (x[:, 1] > 0), 3.0, -1.0)
    tree = trees.grow(trees.to_bins(x, thresholds), thresholds, -1e6 * target, np.full(500, 1e6))
    np.testing.assert_allclose(tree(x), target, atol=1e-4)


def test_the_forest_is_lightgbms(small_data, monkeypatch):
    lightgbm = pytest.importorskip("lightgbm", reason="needs the dev extra")
    monkeypatch.setattr(trees, "BINS", 255)  # so that every value has a bin, in both
    # With a large penalty the two part ways: LightGBM tries fewer splits, and grows smaller trees.
    monkeypatch.setattr(trees, "L2", 1e-3)
    run = fit(small_data, "lambdamart", epochs=1, without="position,word-distance")
    examples = prepare(run.model, small_data.train.questions, run.settings)
    x, starts = examples.features.values, examples.allowed.starts
    labels = np.isin(np.arange(len(x)), starts[:-1] + examples.text.answers)
    settings = {"objective": "lambdarank", "lambdarank_norm": False, "learning_rate": 0.1}
    settings |= {
        "max_depth": 5,
        "num_leaves": 32,
        "lambda_l2": 1e-3,
        "lambdarank_truncation_level": 99,
    }
    settings |= {"min_data_in_leaf": 0, "min_data_in_bin": 1, "min_sum_hessian_in_leaf": 1e-9}
    data = lightgbm.Dataset(x, labels, group=np.diff(starts))
    theirs = lightgbm.train(settings | {"verbose": -1, "num_threads": 1}, data, 20).predict(x)
    assert theirs.std() > 0.5
    np.testing.assert_allclose(forest_scores(run.weights, x), theirs, atol=1e-3)


def test_it_learns_to_use_its_features():
    run = fit("toy-puzzles:questions=220", "lambdamart", epochs=1)
    scores = run.metrics["test"]["tasks"]
    assert [scores[task]["em"] for task in ("order", "latest", "repeat")] == [100, 100, 100]


@pytest.mark.parametrize("advice", [{}, {"trees": 400}])
def test_the_forest_grows_when_a_run_is_resumed_past_its_room(small_data, tmp_path, advice):
    fit(small_data, "lambdamart", epochs=1, trees=20, out=tmp_path)
    resumed = fit(small_data, epochs=3, out=tmp_path, resume=True, **advice)
    whole = fit(small_data, "lambdamart", epochs=3)
    assert resumed.metrics["history"] == whole.metrics["history"]
    assert load_run(tmp_path).evaluate(small_data.test) == whole.metrics["test"]
