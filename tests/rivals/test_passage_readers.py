"""The recurrent readers and their parts. `gradcheck` also checks each reader whole."""

import inspect
import runpy
from functools import partial

import numpy as np
import pytest

from minimemnet import fit
from minimemnet.backend import get_backend
from minimemnet.corpus.untokenized import parse_question
from minimemnet.models.variants.similarity import Dot
from minimemnet.nn.checker import check_gradients
from minimemnet.rivals.operations import fast_gru, gru
from minimemnet.rivals.operations.packing import Packing, last_states, pack, pad
from minimemnet.rivals.passage_readers import parts
from minimemnet.rivals.passage_readers.attention_sum import attention_sum
from minimemnet.training.gradient_check import check_model, check_questions
from minimemnet.training.inference import prepare
from minimemnet.training.registry import build_model, make_settings
from tests.rivals import PASSAGE_READERS

BACKEND = get_backend("numpy")
SMALL = {"dim": 8, "hidden": 4}
TEXTS = Packing(BACKEND, np.array([2, 4, 1, 2]))  # unsorted, with a tie and a single token


def tiny_batch(rng=None, **changes):
    settings = make_settings("attention-sum", **changes)
    examples = prepare(build_model(settings), check_questions(), settings)
    return examples.batch(np.arange(4), BACKEND, rng)


def embed(E):
    x, y, backward = parts.embed(E, tiny_batch(np.random.default_rng(0), dim=2, dropout=0.5))
    return np.concatenate([x, y]), lambda d_both: backward(d_both[: len(x)], d_both[len(x) :])


def summed_attention(q, passage):
    output, backward = attention_sum(Dot(), {}, q, passage, BATCH)
    return output.scores * BATCH.mask, lambda d_scores: backward(d_scores * BATCH.mask)[:2]


BATCH = tiny_batch()
ONE_WAY = {"W": (3, 3, 2), "U": (3, 2, 2), "b": (3, 1, 2)}
TWO_WAYS = {"W": (3, 2, 3, 2), "U": (3, 2, 2, 2), "b": (3, 2, 1, 2)}
OPERATIONS = {
    "gru_step": (gru.gru_step, {"x": (4, 3), "h": (4, 2), **ONE_WAY}),
    "gru_step, two ways": (gru.gru_step, {"x": (2, 4, 3), "h": (2, 4, 2), **TWO_WAYS}),
    "through_time": (partial(gru.through_time, steps=TEXTS.steps), {"x": (9, 3), **ONE_WAY}),
    "bi_gru": (partial(gru.bi_gru, texts=TEXTS), {"x": (9, 3), **TWO_WAYS}),
    "pad": (partial(pad, texts=TEXTS), {"rows": (9, 2)}),
    "pack": (partial(pack, texts=TEXTS), {"padded": (4, 4, 2)}),
    "last_states": (partial(last_states, texts=TEXTS), {"states": (9, 4)}),
    "embed": (embed, {"E": (BATCH.words.ids.max() + 1, 2)}),
    "attention_sum": (summed_attention, {"q": (4, 2), "passage": (len(BATCH.passages.places), 2)}),
}


def wrong(comparisons):
    return [str(comparison) for comparison in comparisons if not comparison.ok]


@pytest.mark.parametrize("name", OPERATIONS)
def test_gradient_of_an_operation(name, rng):
    operation, shapes = OPERATIONS[name]
    inputs = {argument: rng.standard_normal(shape) for argument, shape in shapes.items()}
    assert wrong(check_gradients(operation, inputs, rng)) == []


@pytest.mark.parametrize("hops", [1, 3])
def test_gradient_with_other_numbers_of_layers(hops, rng):
    settings = make_settings("gated-attention", hops=hops)
    comparisons = check_model(build_model(settings), settings, BACKEND, rng)
    assert wrong(comparisons) == []
    assert len(comparisons) == 1 + 6 * hops


def test_a_patched_step_is_used_and_its_mistake_is_caught(monkeypatch, rng):
    def truncated_step(x, h, W, U, b, right_step=gru.gru_step):
        h_new, right_backward = right_step(x, h, W, U, b)

        def backward(d_h_new):
            d_x, d_h, *d_weights = right_backward(d_h_new)
            return d_x, 0 * d_h, *d_weights

        return h_new, backward

    monkeypatch.setattr(gru, "gru_step", truncated_step)
    settings = make_settings("attention-sum")
    assert not any(c.ok for c in check_model(build_model(settings), settings, BACKEND, rng))


def test_the_fast_loop_is_used_and_equals_the_plain_one(rng):
    assert gru.fast_loop_agrees(), "bring fast_gru.py up to date"
    *inputs, d_states = map(rng.standard_normal, [(2, 9, 3), *TWO_WAYS.values(), (2, 9, 2)])
    plain, plain_backward = gru.through_time(*inputs, TEXTS.steps)
    fast, fast_backward = fast_gru.through_time(*inputs, TEXTS.starts, BACKEND)
    np.testing.assert_allclose(fast, plain)
    for found, expected in zip(fast_backward(d_states), plain_backward(d_states), strict=True):
        np.testing.assert_allclose(found, expected)


def test_an_edit_of_a_comment_keeps_the_fast_loop(tmp_path, capsys):
    source = inspect.getsource(gru).replace("# (3, n, H) each", "# my own note")
    (tmp_path / "my_gru.py").write_text(source, encoding="utf-8")
    assert runpy.run_path(str(tmp_path / "my_gru.py"))["fast_loop_agrees"]()
    assert not capsys.readouterr().err


def test_an_edit_that_shows_only_on_large_numbers_takes_effect(tmp_path, rng, capsys):
    source = inspect.getsource(gru).replace("x @ W + b,", "xp.clip(x, -50, 50) @ W + b,")
    (tmp_path / "my_gru.py").write_text(source, encoding="utf-8")
    edited = runpy.run_path(str(tmp_path / "my_gru.py"))["bi_gru"]
    x, weights = np.full((9, 3), 100.0), [rng.normal(0, 0.01, s) for s in TWO_WAYS.values()]
    np.testing.assert_allclose(edited(x, *weights, TEXTS)[0], gru.bi_gru(x / 2, *weights, TEXTS)[0])
    assert "yours runs in place of the fast one" in capsys.readouterr().err


def test_packing_goes_by_time_and_then_by_length():
    texts = Packing(BACKEND, np.array([2, 3]))
    rows = texts.pack_ids(np.array([list("ab "), list("ABC")]))
    assert ["".join(rows[step]) for step in texts.steps] == ["Aa", "Bb", "C"]
    assert "".join(rows[texts.mirror]) == "CbBaA"
    assert "".join(rows[texts.rows_at(np.array([1, 2]))]) == "bC"


def test_sigmoid_does_not_overflow():
    with np.errstate(all="raise"):
        assert gru.sigmoid(np.float32([-1e4, 0, 1e4])).tolist() == [0, 0.5, 1]


def test_dropout_drops_its_share_keeps_the_mean_and_is_for_training_only(rng):
    E = np.ones((20, 500), np.float32)
    x, y, _ = parts.embed(E, tiny_batch(rng, dim=500, dropout=0.25))
    for vectors in (x, y):
        assert np.mean(vectors == 0) == pytest.approx(0.25, abs=0.03)
        assert vectors.mean() == pytest.approx(1, abs=0.04)
    assert (parts.embed(E, tiny_batch(dim=500, dropout=0.25))[0] == 1).all()


@pytest.mark.parametrize("name", PASSAGE_READERS)
def test_an_answer_does_not_depend_on_the_rest_of_its_batch(name, small_data):
    run = fit(small_data, name, epochs=0, **SMALL)
    questions = [*check_questions(), *small_data.dev.questions[:2]]
    for question, together in zip(questions, run.read(questions), strict=True):
        [alone] = run.read([question])
        np.testing.assert_allclose(together.attention, alone.attention, rtol=1e-4)
        np.testing.assert_allclose(together.probabilities, alone.probabilities, rtol=1e-4)


@pytest.mark.parametrize("name", PASSAGE_READERS)
def test_attention_lies_on_tokens(name, small_data):
    question = parse_question("the [[fox]] met [[owl]] [[fox]]", "___ met")
    [reading] = fit(small_data, name, epochs=0, **SMALL).read([question])
    assert reading.spans.tolist() == [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]]
    assert reading.owners.tolist() == [-1, 0, -1, 1, 0]
    assert reading.attention.sum() == pytest.approx(1)
    the, fox, met, owl, fox_again = reading.attention
    if name in ("stanford", "attentive", "impatient"):
        assert the > 0 and met > 0
    else:
        assert reading.probabilities == pytest.approx([fox + fox_again, owl])


@pytest.mark.parametrize("name", PASSAGE_READERS)
def test_a_resumed_run_draws_the_same_dropout(name, small_data, tmp_path):
    settings = {"dropout": 0.5, "batch_size": 100, **SMALL}
    whole = fit(small_data, name, epochs=2, **settings)
    fit(small_data, name, epochs=1, out=tmp_path, **settings)
    resumed = fit(small_data, name, epochs=2, out=tmp_path, resume=True)
    assert resumed.metrics["history"] == whole.metrics["history"]


def test_chens_three_changes_make_attentive_into_stanford(small_data):
    changes = {"attention": "bilinear", "without": "output-layer,all-labels", "lr": 0.005}
    stanford = fit(small_data, "stanford", epochs=1, **SMALL).metrics["history"]
    assert fit(small_data, "attentive", epochs=1, **changes, **SMALL).metrics["history"] == stanford
    for one_undone in {"attention": "additive"}, {"without": "all-labels"}:
        run = fit(small_data, "attentive", epochs=1, **(changes | one_undone), **SMALL)
        assert run.metrics["history"] != stanford


def test_all_labels_count_in_training_even_if_they_are_no_candidates(small_data):
    def loss(**changes):
        run = fit(small_data, "attentive", epochs=1, lr=1e-9, names="real", **changes, **SMALL)
        return run.metrics["history"][0]["loss"], len(run.vocabulary.labels) - 1

    (over_all, n_labels), (over_candidates, _) = loss(), loss(without="all-labels")
    assert over_all == pytest.approx(np.log(n_labels), abs=0.01)
    assert over_candidates < over_all - 1


def test_impatients_carry_starts_at_zero_and_learns_slowly(small_data):
    weights = fit(small_data, "impatient", epochs=0, hidden=4).weights
    assert not weights["R"].any() and not weights["A_q"][:8].any() and weights["A_q"][8:].all()
    stepped = fit(small_data, "impatient", epochs=1, hidden=4, batch_size=1000, lr=0.08).weights
    # Adam's first step moves a weight by its learning rate.
    assert abs(stepped["R"]).max() == pytest.approx(0.08 / 8, rel=0.01)
    assert abs(stepped["A_p"] - weights["A_p"]).max() == pytest.approx(0.08, rel=0.01)
