import json
from dataclasses import replace

import numpy as np
import pytest

from minimemnet import Dataset, Split, UserError, fit, load_run
from minimemnet.corpus.untokenized import parse_question
from minimemnet.models.stages import POINTER


@pytest.mark.parametrize("on_disk", [True, False])
def test_the_best_epoch_is_kept(small_data, tmp_path, on_disk):
    run = fit(small_data, "vanilla", epochs=8, lr=0.05, out=tmp_path if on_disk else None)
    by_epoch = [entry["dev_em"] for entry in run.metrics["history"]]
    assert run.epoch == run.metrics["best_epoch"] == 1 + np.argmax(by_epoch) < 8
    assert run.evaluate(small_data.dev) == run.metrics["dev"]
    stopped = fit(small_data, "vanilla", epochs=run.epoch, lr=0.05)
    np.testing.assert_array_equal(run.weights["W"], stopped.weights["W"])


def test_the_test_split_changes_nothing_that_is_learned(small_data):
    with_test, without = (fit(d, epochs=2) for d in (small_data, replace(small_data, test=None)))
    assert with_test.vocabulary == without.vocabulary
    assert with_test.metrics["history"] == without.metrics["history"]
    assert without.metrics["test"] is None


def test_the_last_short_batch_is_used(small_data):
    whole, uneven = (fit(small_data, epochs=1, lr=1e-12, batch_size=n) for n in (120, 100))
    assert uneven.metrics["history"][0]["loss"] == pytest.approx(
        whole.metrics["history"][0]["loss"]
    )
    assert uneven.metrics["test"]["all"]["n"] == 30


def test_memory_loses_answers_in_training_only(small_data):
    splits = fit(small_data, "pointer", epochs=1, memory=1).metrics["splits"]
    assert splits["train"]["answer_lost"] > 0 == splits["test"]["answer_lost"]


def test_a_model_object_trains_like_its_name(small_data, tmp_path):
    by_object, by_name = (fit(small_data, model, epochs=1) for model in (POINTER, "pointer"))
    assert by_object.metrics["history"] == by_name.metrics["history"]
    fit(small_data, POINTER, epochs=1, out=tmp_path)
    assert load_run(tmp_path).evaluate(small_data.test) == by_name.metrics["test"]


def test_metrics_are_the_same_in_memory_and_on_disk(small_data, tmp_path):
    run = fit(small_data, epochs=1, out=tmp_path)
    assert run.metrics == load_run(tmp_path).metrics == fit(small_data, epochs=1).metrics
    assert run.metrics == json.loads((tmp_path / "metrics.json").read_text())


@pytest.fixture
def animals(tmp_path):
    """A tiny data set and vectors. Only the vectors know that "dozed" is like "slept"."""

    def split(passage, query, answer):
        question = replace(parse_question(passage, query), answers=(answer,), target=answer)
        return Split("typed", (question,))

    train = split("[[Red fox]] ran\n\n[[owl]] flew", "___ flew", "owl")
    dev = split("[[Red fox]] ran\n\n[[owl]] flew", "___ ran", "red fox")
    test = split("[[hen]] ate\n\n[[cat]] slept", "___ dozed", "cat")
    path = tmp_path / "vectors.txt"
    path.write_text("red 1 0 0\nfox 0 1 0\nflew 2 2 0\nate 9 0 0\nslept 0 0 9\ndozed 0 1 8\n")
    return Dataset("animals", train, dev, test), path


@pytest.mark.parametrize("frozen", [True, False])
def test_pretrained_vectors(animals, frozen):
    data, path = animals
    run = fit(data, "vanilla", embeddings=path, freeze_embeddings=frozen, epochs=1, lr=0.01)
    row = run.vocabulary.words.index("red fox")
    for table in ("E", "E_prime"):
        assert run.weights[table][row] == pytest.approx([0.5, 0.5, 0], abs=0.02)
        assert (run.weights[table][row].tolist() == [0.5, 0.5, 0]) == frozen
    assert run.metrics["vector_coverage"] == 50  # "red fox" and "flew", but not "ran" or "owl"
    assert run.weights["b"].any()


def test_a_saved_run_keeps_the_vectors_of_words_outside_training(animals, tmp_path):
    data, path = animals
    fit(data, "sim-window", embeddings=path, out=tmp_path / "run")
    path.unlink()
    run = load_run(tmp_path / "run")
    assert "slept" not in run.vocabulary.words
    assert run.read(data.test.questions)[0].probabilities[1] > 0.7


def test_vectors_of_another_width_than_dim_are_refused(animals):
    with pytest.raises(UserError, match="width 3, and --dim is 50"):
        fit(animals[0], embeddings=animals[1], dim=50)


def test_resuming_follows_the_vectors_and_not_their_path(animals, tmp_path):
    data, path = animals
    resume = {"data": data, "out": tmp_path / "run", "resume": True, "epochs": 2}
    fit(data, "vanilla", embeddings=path, epochs=1, out=resume["out"])
    moved = path.rename(tmp_path / "moved.txt")
    assert fit(**resume, embeddings=moved).metrics["resumed_from"] == 1
    moved.write_text("red 5 0 0\n")
    with pytest.raises(UserError, match="--embeddings"):
        fit(**resume, embeddings=moved)
