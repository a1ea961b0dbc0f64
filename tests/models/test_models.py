from dataclasses import replace

import numpy as np
import pytest

from minimemnet import UserError, fit
from minimemnet.backend import Backend, get_backend
from minimemnet.corpus.untokenized import parse_question
from minimemnet.data.encoding import encode
from minimemnet.models import stages
from minimemnet.training.gradient_check import check_model
from minimemnet.training.registry import MODELS, build_model, make_settings
from tests.models.test_backends import EVERY_MODEL, LEARNERS, SMALL

PASSAGE = "[[Cat]] sat down. The [[dog]] ate fish. A [[hen]] ran. One [[Hen]] hid. The [[dog]] lay."


@pytest.mark.parametrize(("name", "changes"), LEARNERS, ids=str)
def test_whole_model_gradient(name, changes, rng):
    settings = make_settings(name, **changes)
    comparisons = check_model(build_model(settings), settings, Backend(), rng)
    assert comparisons
    assert [str(comparison) for comparison in comparisons if not comparison.ok] == []


@pytest.mark.parametrize(("name", "changes"), [c for c in EVERY_MODEL if "candidates" not in c[1]])
def test_a_reading_depends_on_neither_the_answer_nor_the_batch(name, changes, small_data):
    run = fit(small_data, name, epochs=1, **SMALL, **changes)
    other = parse_question(PASSAGE, "Then a long while later the [[owl]] and the ___ ate")
    questions = [*small_data.test.questions[:4], other]
    together = run.read(questions)
    blind = run.read([replace(question, answers=(), target=None) for question in questions])
    for reading, unaided in zip(together, blind, strict=True):
        np.testing.assert_array_equal(reading.probabilities, unaided.probabilities)
        assert reading.probabilities.sum() == pytest.approx(1, rel=1e-4)
        if name != "random":
            alone = run.read([reading.question])[0]
            np.testing.assert_allclose(reading.probabilities, alone.probabilities, atol=1e-4)


def test_max_freq_counts_the_passage_only_and_gives_a_tie_to_the_first(small_data):
    ranking = fit(small_data, "max-freq").predict(PASSAGE, "[[hen]] [[hen]] ___")
    assert [answer for answer, _ in ranking] == ["dog", "hen", "Cat"]
    assert [share for _, share in ranking] == pytest.approx([0.4, 0.4, 0.2])


def test_random_picks_every_candidate_about_equally(small_data):
    questions = [parse_question(PASSAGE, f"___ ran {miles} miles") for miles in range(600)]
    readings = fit(small_data, "random").read(questions)
    counts = np.bincount([reading.probabilities.argmax() for reading in readings])
    assert counts == pytest.approx([200, 200, 200], abs=45)


def test_the_pointer_trains_on_summed_attention_and_predicts_by_the_best_window():
    model = stages.POINTER
    text = encode([parse_question("[[a]] x. [[b]] y. [[b]] z.", "___ x")], model.naming)
    batch = model.examples(text, make_settings()).batch(np.array([0]), get_backend("numpy"))
    alpha = np.array([[0.4, 0.3, 0.3]])
    scores, _ = model.head.forward({}, np.ones((1, 2)), alpha, batch)
    assert np.exp(scores[0]) == pytest.approx([0.4, 0.6])
    batch.is_answering = True
    scores, _ = model.head.forward({}, np.ones((1, 2)), alpha, batch)
    assert np.exp(scores[0]) == pytest.approx([0.4, 0.3])


@pytest.mark.parametrize("name", ["pointer", "sim-window"])
def test_unknown_words_still_match_themselves(name, small_data):
    passage = "Zib zab [[one]] zob. Quib quab [[two]] quob. Flib flab [[three]] flob."
    assert fit(small_data, name, epochs=1).predict(passage, "quib quab ___ quob")[0][0] == "two"


def test_unknown_labels_score_zero(small_data):
    ranking = fit(small_data, "vanilla", epochs=1).predict(PASSAGE, "the ___ ate")
    assert [share for _, share in ranking] == pytest.approx([1 / 3] * 3)


def test_numbers_beyond_training_have_no_weights_and_no_feature(small_data):
    run = fit(small_data, "attention-feat-only", epochs=1)  # trained with eight candidates
    passage = " ".join(f"Word{n} [[thing {n}]] end{n}." for n in range(11))
    reading = run.read([parse_question(passage, "word9 ___ end9.")])[0]
    assert reading.attention.argmax() == 9
    scores = np.log(reading.probabilities / reading.probabilities[-1])
    np.testing.assert_allclose(scores, [*run.weights["b"][1:, 0], 0, 0, 0], atol=1e-5)


def test_no_gradient_reaches_E_in_the_feature_only_model(small_data):
    before, after = (fit(small_data, "attention-feat-only", epochs=n).weights for n in (0, 2))
    np.testing.assert_array_equal(before["E"], after["E"])
    assert after["W_phi"].any()


def test_attention_stays_under_the_cosines_bound(small_data):
    for reading in fit(small_data, "pointer", lr=0.1).read(small_data.train.questions):
        assert reading.attention.max() <= np.e**2 / (np.e**2 + len(reading.attention) - 1)


@pytest.mark.parametrize(("name", "changes"), [case for case in LEARNERS if case[1]], ids=str)
def test_a_variant_changes_the_model(name, changes, small_data):
    plain, varied = (fit(small_data, name, epochs=1, **SMALL, **c) for c in ({}, changes))
    assert plain.metrics["history"][0]["loss"] != varied.metrics["history"][0]["loss"]


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("attention-feat", {"names": "real"}, "every pair of labels"),
        ("pointer", {"memories": "sentence"}, "a sentence has none"),
        ("pointer", {"output": "sum"}, "no part for --output"),
        ("vanilla", {"feature": "soft"}, "it is for attention-feat"),
        ("max-freq", {"hops": 2}, "no part for --hops"),
        ("vanilla", {"learning_rate": 1}, "no setting 'learning_rate'"),
        ("vanilla", {"epochs": "3"}, "--epochs must be a whole number"),
        ("pointer", {"freeze_embeddings": True}, "nothing to train"),
        ("max-freq", {"freeze_embeddings": True}, "no word vectors"),
    ],
)
def test_what_makes_no_sense_is_refused(name, changes, reason, small_data):
    with pytest.raises(UserError, match=reason):
        fit(small_data, name, **changes)


def test_the_promised_names_exist():
    promised = (
        "vanilla pointer anonymized attention-feat attention-feat-only best-window query-only "
        "random max-freq sim-window word-distance entity-features self-supervised stanford "
        "attention-sum gated-attention memnet-plus"
    )
    assert set(promised.split()) <= set(MODELS)
