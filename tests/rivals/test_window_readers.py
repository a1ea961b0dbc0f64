"""word-distance, entity-features and self-supervised, against values worked out by hand."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from minimemnet import Split, UserError, fit
from minimemnet.backend import get_backend
from minimemnet.corpus.untokenized import parse_question
from minimemnet.data.encoding import encode
from minimemnet.data.naming import real_names
from minimemnet.models.variants.similarity import Dot
from minimemnet.nn import layers, ops, selection
from minimemnet.nn.checker import check_gradients
from minimemnet.rivals.window_readers.entity_features import FEATURES, WIDTHS, entity_features
from minimemnet.rivals.window_readers.self_supervised import window_scores
from minimemnet.rivals.window_readers.word_distance import by_word_distance
from minimemnet.settings import Settings
from minimemnet.training.gradient_check import check_questions
from minimemnet.training.inference import prepare
from minimemnet.training.registry import build_model, make_settings
from tests.corpus.samples import with_a_dev_of_its_own

BACKEND = get_backend("numpy")


def encoded(passage, query):
    return encode([parse_question(passage, query)], real_names)


@pytest.fixture
def hill(rng):
    """The self-supervised model with random weights, a batch, and its answers."""
    settings = make_settings("self-supervised", dim=4, window=1)
    model = build_model(settings)
    examples = prepare(model, check_questions(), settings)
    shape = len(examples.text.words), 4
    weights = {name: rng.standard_normal(shape) for name in model.weights(settings)}
    return model, weights, examples.batch(np.arange(4), BACKEND), examples.text.answers


def test_the_gradient_of_each_operation(rng, hill):
    batch, random = hill[2], rng.standard_normal

    def summed_attention(s):
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)
        z, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, batch.mask.shape[1])
        return z, lambda d_z: softmax_backward(sum_backward(d_z))

    cases = [
        (layers.linear, {"x": random((2, 3, 4)), "W": random((4, 5))}),
        (layers.relu, {"z": random((2, 3, 4))}),
        (summed_attention, {"s": random(batch.owner_ids.shape)}),
        (partial(lambda batch, **weights: window_scores(Dot(), weights, batch), batch), hill[1]),
    ]
    for operation, inputs in cases:
        assert [str(c) for c in check_gradients(operation, inputs, rng) if not c.ok] == []


def test_word_distance_equals_a_plain_loop(small_data):
    questions = small_data.dev.questions[:10]
    text = encode(questions, real_names)
    for i, question in enumerate(questions):
        passage, best = [token.lower() for token in question.passage.tokens], {}
        for mention in question.passage.mentions:
            total = 0
            for j, word in enumerate(question.query.tokens):
                aligned = mention + j - question.gap
                away = [
                    abs(n - aligned) for n, other in enumerate(passage) if other == word.lower()
                ]
                total += min([8, *away])
            best[passage[mention]] = min(total, best.get(passage[mention], total))
        assert by_word_distance(text, i, Settings()).tolist() == [-d for d in best.values()]


def test_chens_features():
    passage = "[[Ann]] feeds the [[owl]] daily\n\n[[Bob]] sleeps\n\nthen [[Ann]] left"
    found = entity_features(encoded(passage, "___ feeds the [[owl]]"), 0)
    assert tuple(found) == FEATURES
    assert {name: value[0].size for name, value in found.items()} == WIDTHS
    assert found["in-query"].tolist() == [False, True, False]
    assert np.exp(found["frequency"]) == pytest.approx([2, 1, 1])
    assert found["position"] == pytest.approx([0, 0.3, 0.5])
    assert found["co-occurrence"].tolist() == [True, True, False]
    # To "feeds" and "owl". The owl is not near itself.
    assert found["word-distance"] * -10 == pytest.approx([(1 + 3) / 2, (2 + 50) / 2, (4 + 2) / 2])
    assert found["n-gram"].tolist() == [[0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 0, 0]]


def test_a_query_of_only_a_gap_has_finite_features():
    found = entity_features(encoded("[[Ann]] met [[Bob]]", "___"), 0)
    assert all(np.isfinite(value).all() for value in found.values())
    assert not found["n-gram"].any()


def test_a_feature_that_is_left_out_has_no_weight(small_data):
    run = fit(small_data, "entity-features", epochs=1, without="n-gram, position")
    assert run.parameters == 5


@pytest.mark.parametrize(
    ("model", "without", "message"),
    [
        ("entity-features", "ngram", "no 'ngram' to leave out.*n-gram"),
        ("entity-features", ",".join(FEATURES), "keep at least one"),
        ("memnet-plus", "frequency", "no 'frequency' to leave out.*salience"),
        ("self-supervised", "shapes", "no part for --without"),
    ],
)
def test_what_cannot_be_left_out_is_refused(model, without, message):
    with pytest.raises(UserError, match=message):
        make_settings(model, without=without)


def test_self_supervision_trains_the_best_window_and_answers_with_the_sum(hill):
    model, weights, batch, answers = hill
    output, _ = model.forward(weights, batch)
    of_answer = output.attention * (batch.owner_ids == answers[:, None])
    assert np.count_nonzero(of_answer[0]) == 2
    assert model.loss(weights, batch, answers)[0] == pytest.approx(-np.log(of_answer.max(1)).mean())
    assert np.exp(output.scores[np.arange(4), answers]) == pytest.approx(of_answer.sum(axis=1))


def test_self_supervised_tells_left_from_right(hill):
    _, weights, batch, _ = hill
    before = window_scores(Dot(), weights, batch)[0]
    batch.key_ids = batch.key_ids[:, :, ::-1]
    assert window_scores(Dot(), weights, batch)[0][0, 0] != pytest.approx(before[0, 0])


@pytest.mark.parametrize("model", ["word-distance", "entity-features", "self-supervised"])
def test_each_rival_beats_counting(model, small_data):
    counting = fit(small_data, "max-freq").metrics["test"]["all"]["em"]
    assert fit(small_data, model).metrics["test"]["all"]["em"] > counting


@pytest.mark.parametrize("name", ["word-distance", "entity-features", "memnet-plus"])
@pytest.mark.parametrize("distinct", [5, 10**6])
def test_memory_grows_in_step_with_the_passage(name, distinct):
    def peak(mentions):
        passage = " ".join(f"We saw [[gene{j % distinct}]] here." for j in range(mentions))
        question = parse_question(passage, "We saw ___ and [[gene1]] here.")
        split = Split("long", (replace(question, answers=("gene1",), target="gene1"),))
        without = {"without": "extra-questions"} if name == "memnet-plus" else {}
        tracemalloc.start()
        try:
            fit(with_a_dev_of_its_own(split), name, **without)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 5 * peak(1000)
