"""The same loss, gradients and weights as an independent PyTorch model, over 20 Adam steps."""

import random

import numpy as np
import pytest

from minimemnet import Dataset, Split
from minimemnet.backend import get_backend
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.nn import ops
from minimemnet.nn.gradients import dense
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.start import start_training
from minimemnet.training.trainer import Trainer

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install torch")

from tests.models.twin import Twin  # noqa: E402

STEPS, BATCH, LR = 20, 3, 0.01
MODELS = ["vanilla", "pointer", "anonymized", "attention-feat", "attention-feat-only"]
CASES = [*((name, 1) for name in [*MODELS, "best-window", "query-only"]), ("vanilla", 3)]


def random_question(rng):
    def sentence(centre):
        before, after = (rng.choices("abcdefghijklmnopqrst", k=rng.randint(n, 3)) for n in (0, 1))
        return [*before, centre, *after]

    names = [f"Entity {n}" for n in rng.sample(range(12), 5)]
    tokens, ends = [], []
    for name in [*names[:2], *rng.choices(names[:4], k=rng.randint(0, 3))]:
        tokens += sentence(name)
        ends.append(len(tokens))
    query = [*sentence(GAP), rng.choice(names)]
    passage, query = (
        Text(tuple(words), tuple(ends), tuple(i for i, word in enumerate(words) if word in names))
        for words, ends in ((tokens, ends), (query, [len(query)]))
    )
    answer = rng.choice(names[:2])
    return Question("", passage, query, (answer,), answer.lower())


@pytest.mark.parametrize("optimizer", ["adam", "lazy-adam"])
@pytest.mark.parametrize(("name", "hops"), CASES)
def test_twenty_steps(name, hops, optimizer, monkeypatch):
    monkeypatch.setattr(ops, "NORM_EPSILON", 1e-300)  # PyTorch adds nothing under the root
    rng = random.Random(0)
    questions = tuple(random_question(rng) for _ in range(STEPS * BATCH))
    split, backend = Split("random", questions), get_backend("numpy")
    settings = make_settings(name, dim=4, lr=LR, optimizer=optimizer, hops=hops)
    start = start_training(Dataset("", split, split), build_model(settings), settings, backend)
    run, examples, lazy = start.run, start.examples, optimizer == "lazy-adam"
    run.weights = {key: weight.astype(np.float64) for key, weight in run.weights.items()}
    trainer = Trainer(run, examples)
    twin = Twin(name, run.weights, run.vocabulary.words, run.vocabulary.labels, lazy, hops)
    theirs = (torch.optim.SparseAdam if lazy else torch.optim.Adam)(list(twin.w.values()), LR)

    for step, indices in enumerate(np.arange(len(questions)).reshape(STEPS, BATCH), 1):
        theirs.zero_grad()
        their_loss = sum(twin.loss(questions[i]) for i in indices) / BATCH
        their_loss.backward()
        batch, answers = examples.batch(indices, backend), examples.text.answers[indices]
        gradients = run.model.loss(run.weights, batch, answers)[1]()
        for key, weight in twin.w.items():
            ours = dense(gradients[key], run.weights[key])
            np.testing.assert_allclose(ours, weight.grad.to_dense(), rtol=1e-6, atol=1e-9)
        assert trainer.step(batch, answers) == pytest.approx(their_loss.item(), rel=1e-8)
        if lazy:  # SparseAdam adds ε before it corrects v's bias, and the textbook after
            theirs.param_groups[0]["eps"] = 1e-8 * (1 - 0.999**step) ** 0.5
        theirs.step()
    for key, weight in twin.w.items():
        np.testing.assert_allclose(run.weights[key], weight.detach(), rtol=1e-6, atol=1e-8)
