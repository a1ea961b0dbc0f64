"""The end-to-end memory network: against PyTorch, through the commands, and on real bAbI."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from minimemnet import fit, load_data, load_run
from minimemnet.backend import get_backend
from minimemnet.nn.checker import check_gradients
from minimemnet.nn.gradients import dense
from minimemnet.reports.reproduction import babi as report
from minimemnet.rivals.sentence_reader.stories import LINEAR_SENTENCES
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training

BACKEND = get_backend("numpy")
SHORT = {"epochs": 3, "linear_start": 1, "dim": 8}


@pytest.fixture(scope="module")
def stories():
    return load_data("toy-babi:questions=64")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    fit("toy-babi", "memn2n", epochs=16, linear_start=6, out=folder)
    return folder


def started(data, **changes):
    return start_training(data, *configure("memn2n", changes), BACKEND)


def twin_loss(torch, w, question, words, settings, share):
    """One question by the paper's equations, from its tokens, with every memory built."""
    d, M, H = settings.dim, settings.memory, settings.hops

    def encode(tokens, E):
        ids = [words.index(token.lower()) for token in tokens if token.isalnum()]
        J, j, k = len(ids), np.arange(1, len(ids) + 1)[:, None], np.arange(1, d + 1)
        weights = 1 + 4 * (k - (d + 1) / 2) * (j - (J + 1) / 2) / (d * J)
        return (torch.tensor(weights) * E[ids]).sum(0)

    latest_first = question.passage.sentences()[::-1][:M]
    memories = []
    for k in range(H + 1):
        rows = [encode(s, w[f"E{k}"]) + w[f"T{k}"][age] for age, s in enumerate(latest_first)]
        memories.append(torch.stack(rows + [0 * rows[0]] * (M - len(rows))))
    u = encode(question.query.tokens, w["E0"])
    for k in range(H):
        s = memories[k] @ u
        linear = 0.5 * s * min(1, LINEAR_SENTENCES / len(latest_first))
        u = u + (share * linear + (1 - share) * s.softmax(0)) @ memories[k + 1]
    z = w[f"E{H}"][[words.index(option) for option in question.options]] @ u
    return -z.log_softmax(0)[question.options.index(question.target)]


@pytest.mark.parametrize(("epoch", "share"), [(15, 1), (27, 0.25), (31, 0)])
@pytest.mark.parametrize("hops", [1, 3])
def test_loss_and_gradients_equal_pytorchs(hops, epoch, share, stories):
    torch = pytest.importorskip("torch", reason="compares with PyTorch, which is not installed")
    trainer = started(stories, hops=hops, dim=6, memory=10)
    run, examples, indices = trainer.run, trainer.examples, np.arange(16)
    questions = stories.train.questions[:16]
    assert {len(q.passage.sentence_ends) > 10 for q in questions} == {True, False}
    examples.start_epoch(epoch)
    weights = {name: weight.astype(np.float64) for name, weight in run.weights.items()}
    batch, answers = examples.batch(indices, BACKEND), examples.text.answers[indices]
    loss, backward = run.model.loss(weights, batch, answers)

    leaves = {name: torch.tensor(weight, requires_grad=True) for name, weight in weights.items()}
    how = run.vocabulary.words, run.settings, share
    theirs = torch.stack([twin_loss(torch, leaves, q, *how) for q in questions]).mean()
    theirs.backward()
    assert loss == pytest.approx(theirs.item(), rel=1e-6)
    for name, gradient in backward().items():
        ours = dense(gradient, weights[name])
        np.testing.assert_allclose(ours, leaves[name].grad, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("without", ["", "position", "temporal"])
def test_the_gradient_in_the_linear_start_with_empty_memories(without, stories, rng):
    trainer = started(stories, dim=2, memory=9, hops=2, without=without)
    trainer.examples.start_epoch(23)
    batch = trainer.examples.batch(np.arange(6), BACKEND, rng)
    answers, model = trainer.examples.text.answers[:6], trainer.run.model
    checks = check_gradients(lambda **w: model.loss(w, batch, answers), trainer.run.weights, rng)
    assert all(check.ok for check in checks)


def test_empty_memories_only_make_sentences_older_and_keep_their_order(stories, rng):
    examples, indices = started(stories).examples, np.arange(64)
    plain, noisy = (examples.batch(indices, BACKEND, r).memory for r in (None, rng))
    counts = examples.stories.counts[examples.text.passage_of]
    assert (plain.slots == noisy.slots).all() and (noisy.rows >= plain.rows).all()
    added = np.split((noisy.rows - plain.rows)[-counts.sum() :], np.cumsum(counts)[:-1])
    assert all((np.diff(story) <= 0).all() for story in added)
    assert 0.05 < sum(story[0] for story in added) / counts.sum() < 0.25


def test_stories_train_alike_on_cupy(cupy_backend, stories):
    on_host, on_device = (
        fit(stories, "memn2n", backend=b, **SHORT) for b in (BACKEND, cupy_backend)
    )
    ours, theirs = (run.read(stories.test.questions)[0] for run in (on_host, on_device))
    np.testing.assert_allclose(theirs.probabilities, ours.probabilities, atol=1e-3)
    np.testing.assert_allclose(theirs.hops, ours.hops, atol=1e-3)


def test_resuming_across_the_end_of_the_linear_start(stories, tmp_path, capsys):
    fit(stories, "memn2n", out=tmp_path, **SHORT | {"epochs": 1})
    assert "never trains the final model" in capsys.readouterr().err
    resumed = fit(stories, out=tmp_path, resume=True, epochs=3)
    assert resumed.metrics["history"] == fit(stories, "memn2n", **SHORT).metrics["history"]


@pytest.mark.parametrize(("epochs", "linear_start"), [(1, 0), (25, 10), (70, 30), (200, 30)])
def test_the_linear_start_fits_the_epochs(stories, epochs, linear_start):
    trainer = started(stories, epochs=epochs)
    assert trainer.run.settings.linear_start == linear_start
    trainer.examples.start_epoch(epochs)
    assert trainer.examples.linear_share == 0


def test_a_resumed_run_keeps_its_linear_start(stories, tmp_path):
    fit(stories, "memn2n", epochs=3, dim=4, out=tmp_path)
    assert fit(stories, epochs=5, out=tmp_path, resume=True).settings.linear_start == 1


def test_a_files_answers_and_support_never_reach_the_model(trained, stories):
    run, question = load_run(trained), stories.test.questions[1]
    hinted = replace(question, options=("attic",), answers=("attic",), target="attic")
    assert run.read([hinted])[0].ranking == run.read([question])[0].ranking
    assert run.predictor([question]).examples.text.questions[0].support == ()


def test_scores_come_by_task(trained, command):
    scores = json.loads(command("evaluate", trained, "--test", "toy-babi", "--json")[1])
    assert {task: own["n"] for task, own in scores["tasks"].items()} == {"1": 250, "2": 250}
    assert scores["all"]["em"] == pytest.approx(sum(s["em"] for s in scores["tasks"].values()) / 2)
    assert "task 2" in command("evaluate", trained, "--test", "toy-babi")[1]


def test_predict_takes_a_story_in_plain_words(trained, command):
    story = "Oona ran to the shed. Piet ran to the attic.\nOona walked to the yard\nZed ran."
    Path("story.txt").write_text(story)
    flags = "predict", trained, "--passage", "story.txt", "--query", "where is Oona"
    status, out, err = command(*flags)
    assert status == 0 and out.startswith("answer: yard") and "hop 3" in out
    assert "never saw 'zed'" in err
    (window,) = json.loads(command(*flags, "--json")[1])["windows"]
    assert max(window["sentences"], key=lambda s: sum(s["hops"]))["text"].endswith("yard")
    narrowed = json.loads(
        command(*flags, "--json", "--candidate", "shed", "--candidate", "Yard")[1]
    )
    assert [entry["answer"] for entry in narrowed["ranking"]] == ["yard", "shed"]
    assert load_run(trained).predict(story, "Where is Piet?")[0][0] == "attic"


@pytest.mark.parametrize(("model", "need"), [("vanilla", "a gap"), ("max-freq", "marked entities")])
def test_a_cloze_model_says_what_it_needs(model, need, command):
    status, _, err = command("train", "--data", "toy-babi:questions=8", "--model", model)
    assert status == 2 and need in err and "--model memn2n" in err


def test_reproduce_takes_the_run_with_the_least_training_error(command):
    flags = "--data", "toy-babi:questions=16", "--epochs", 2, "--jobs", 1, "--out", "results"
    status, out, err = command("reproduce", *flags, "--rows", "memn2n", "memn2n-1-hop")
    assert status == 0 and "| Task | 1 hop | 3 hops |" in out, err
    for column in json.loads(Path("results/results.json").read_text())["columns"]:
        errors = [run["train_error"] for run in column["runs"]]
        assert len(errors) == 3 and errors[column["chosen_seed"]] == min(errors)
    assert "--rows takes memn2n" in command("reproduce", *flags, "--rows", "paper")[2]


def test_the_published_columns_have_the_published_means():
    means = np.mean([*report.PUBLISHED.values()], axis=0)
    np.testing.assert_allclose(means, [25.8, 15.6, 13.3, 12.4, 13.9], atol=0.05)


def test_a_real_task_is_solved(real_data):
    scores = fit(f"{real_data / 'babi'}:task=1", "memn2n").metrics["test"]
    assert scores["tasks"]["1"]["n"] == 1000 and scores["tasks"]["1"]["em"] > 95
