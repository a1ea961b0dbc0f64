"""One very large question costs only what it needs, or is refused at once and by name."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from minimemnet import UserError, fit, load_data
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.nn import selection
from minimemnet.nn.checker import check_gradients
from minimemnet.training.batching import cut_into_batches


def outlier(tokens=20, entities=2, query=5):
    """A question of sentences of ten tokens, whose first tokens are distinct entities."""
    words = [f"e{i}" if i < entities else f"w{i % 500}" for i in range(tokens)]
    passage = Text(tuple(words), tuple(range(10, tokens + 1, 10)), tuple(range(entities)))
    asked = Text((GAP, *(f"w{i}" for i in range(query - 1))), (query,), ())
    return Question("huge", passage, asked, ("e0",), "e0")


@pytest.fixture(scope="module")
def data():
    return load_data("toy-clinic:questions=48,candidates=4")


def with_question(data, split, question):
    old = getattr(data, split)
    return replace(data, **{split: replace(old, questions=(question, *old.questions))})


def megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_a_marked_question_gets_a_batch_of_its_own():
    alone = np.isin(np.arange(7), [1, 6])
    batches = cut_into_batches(np.array([4, 1, 0, 2, 3, 5, 6]), 3, alone)
    assert [batch.tolist() for batch in batches] == [[4, 0], [1], [2, 3, 5], [6]]


@pytest.mark.parametrize(
    ("model", "sizes", "split", "most"),
    [
        ("attention-feat", {"tokens": 2500, "entities": 2500}, "train", 300),
        ("attention-feat", {"tokens": 20_000, "entities": 20_000}, "test", 100),
        ("memnet-plus", {"query": 10_000}, "test", 100),
        ("stanford", {"tokens": 5000}, "train", 80),
        ("qanet", {"tokens": 2010}, "train", 200),
    ],
)
def test_memory_follows_the_need(data, model, sizes, split, most):
    data = with_question(data, split, outlier(**sizes))
    without = {"without": "extra-questions"} if model == "memnet-plus" else {}
    assert megabytes(lambda: fit(data, model, epochs=1, **without)) < most


@pytest.mark.parametrize("name", ["attention-feat", "pointer", "deep-pointer", "attention-sum"])
def test_a_long_question_changes_no_other_answer(data, name):
    run, huge = fit(data, name, epochs=1), outlier(tokens=2500, entities=1500)
    questions = data.test.questions
    together = run.read([*questions[:2], huge, *questions[2:]])
    apart = [*run.read(questions[:2]), *run.read([huge]), *run.read(questions[2:])]
    for one, other in zip(together, apart, strict=True):
        assert one.question.id == other.question.id
        np.testing.assert_allclose(one.probabilities, other.probabilities, atol=1e-5)


@pytest.mark.parametrize("names", ["numbered", "shuffled"])
def test_merging_the_unknown_labels_changes_no_score(data, names, monkeypatch):
    run = fit(data, "attention-feat", epochs=1, names=names, feature="soft")
    questions = [outlier(tokens=60, entities=50), *data.test.questions]
    merged = run.read(questions)
    monkeypatch.setattr("minimemnet.training.inference.merge_unknown_labels", lambda *args: None)
    for one, other in zip(merged, run.read(questions), strict=True):
        np.testing.assert_allclose(one.probabilities, other.probabilities, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "sizes", "split", "message"),
    [
        ("attention-feat", {"tokens": 10_010, "entities": 10_001}, "train", "10,001 entities"),
        ("qanet", {"tokens": 8010}, "test", "8,010 tokens"),
        ("bidaf", {"tokens": 4000, "query": 4000}, "dev", "16,000,000 pairs"),
        ("word-distance", {"tokens": 4000, "query": 4000}, "train", "16,000,000 pairs"),
    ],
)
def test_a_question_past_a_limit_is_refused_before_training(
    data, tmp_path, model, sizes, split, message
):
    with pytest.raises(UserError, match=f"question huge has {message}"):
        fit(with_question(data, split, outlier(**sizes)), model, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_two_ways_to_average_a_group_agree(rng, monkeypatch):
    h, owner = rng.standard_normal((2, 5, 3)), np.array([[2, 0, 2, 1, 0], [0, 0, 0, 0, 0]])
    mask = np.arange(5) < np.array([[4], [2]])
    by_matrix, _ = selection.with_owners_mean(h, owner, mask)
    monkeypatch.setattr(selection, "LARGEST_MATRIX", 0)
    np.testing.assert_allclose(selection.with_owners_mean(h, owner, mask)[0], by_matrix)
    checks = check_gradients(lambda h: selection.with_owners_mean(h, owner, mask), {"h": h}, rng)
    assert all(check.ok for check in checks)
