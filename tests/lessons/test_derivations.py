"""The formulas that the lessons and the teachers' page state, against numbers."""

import re

import numpy as np
import pytest

from lessons import l02_vanilla, l10_hops, l11_transformer, memnet
from lessons.kit.cells import course
from lessons.l05_attention_feature import ceiling
from lessons.l06_flattery import chance_with_ten
from lessons.l07_gpu import distance_travelled
from minimemnet.corpus.untokenized import parse_question
from minimemnet.nn.checker import check_gradients
from minimemnet.rivals.operations.gru import through_time
from minimemnet.training.inference import Prediction


def softmax(s):
    return np.exp(s) / np.exp(s).sum()


def agrees(operation, rng, **inputs):
    return all(comparison.ok for comparison in check_gradients(operation, inputs, rng))


def test_lesson_2s_backward_pass_by_hand_has_the_codes_numbers():
    cells = course()[2].cells()
    place = next(i for i, cell in enumerate(cells) if "The code agrees" in cell.text)
    names = vars(l02_vanilla).copy()
    exec(cells[place + 1].code, names)
    d_z, alpha = names["d_z"], names["alpha"]
    d_s = memnet.softmax_backward(d_z, alpha)  # here the gradient of α equals that of z
    computed = [*d_z[0], (alpha * d_z).sum(), *d_s[0], names["d_E"][1, 1], names["d_E"][2, 0]]
    stated = set(re.findall(r"-?\d\.\d+", cells[place].text))
    assert stated == {f"{number:.3f}" for number in computed}


def test_label_smoothing(rng):
    K, smoothing = 5, 0.2
    t = (1 - smoothing) * (np.arange(K) == 0) + smoothing / K

    def loss(z):
        return -t @ np.log(softmax(z)), lambda d_loss: d_loss * (softmax(z) - t)

    assert agrees(loss, rng, z=rng.normal(size=K))
    lead = np.log(1 + K * (1 - smoothing) / smoothing)
    assert softmax(lead * (np.arange(K) == 0)) == pytest.approx(t)


def test_temperature(rng):
    def attend(s, tau):
        alpha = softmax(s / tau)

        def backward(d_alpha):
            d_u = alpha * (d_alpha - alpha @ d_alpha)
            return d_u / tau, -(d_u @ s) / tau**2

        return alpha, backward

    assert agrees(attend, rng, s=rng.normal(size=4), tau=np.array([0.7]))


def test_training_every_mention(rng):
    A = np.array([1, 0, 1, 1, 0])

    def loss(s):
        return -A @ np.log(softmax(s)) / A.sum(), lambda d_loss: d_loss * (softmax(s) - A / A.sum())

    assert agrees(loss, rng, s=rng.normal(size=5))


def test_a_bias_alone_learns_the_log_shares():
    shares, b = np.array([0.6, 0.3, 0.1]), np.zeros(3)
    for _ in range(500):
        b -= softmax(b) - shares
    assert np.ptp(b - np.log(shares)) < 1e-6


def test_the_ceiling_and_the_scale_that_lifts_it():
    best = np.arange(300) == 0
    assert softmax(2.0 * best - 1)[0] == pytest.approx(ceiling(np.array(300)))
    assert round(float(ceiling(np.array(300))), 3) == 0.024
    assert softmax(3.95 * (2.0 * best - 1))[0] == pytest.approx(0.9, abs=1e-3)
    assert softmax(7.90 * best)[0] == pytest.approx(0.9, abs=1e-3)


def test_sixth_of_112_comes_first_in_65_percent_of_lists():
    asked = parse_question(" ".join(f"[[e{k}]]" for k in range(112)), "___")
    question = type(asked)("1", asked.passage, asked.query, ("e5",), "e5")
    reading = Prediction(
        question, softmax(-np.arange(112) / 9), np.ones(112, bool), *np.empty((3, 0))
    )
    assert round(chance_with_ten(reading), 2) == 0.65


def test_a_textbook_row_coasts_ten_times_as_far_as_a_lazy_one():
    ratio = distance_travelled(lazy=False) / distance_travelled(lazy=True)
    assert ratio == pytest.approx(1 / (1 - 0.9 / np.sqrt(0.999)), rel=1e-3)


def test_a_gate_with_bias_4_97_keeps_half_the_gradient_for_100_tokens():
    W, b = np.reshape([0.0, 0, 1], (3, 1, 1)), np.reshape([0, 4.97, 0], (3, 1, 1))
    steps = [slice(t, t + 1) for t in range(101)]
    _, backward = through_time(np.zeros((101, 1)), W, 0 * W, b, steps)
    d_x = backward((np.arange(101) == 100)[:, None] * 1.0)[0]
    assert d_x[0, 0] / d_x[100, 0] == pytest.approx(0.5, abs=0.002)


def numbers_to_check_by():
    """For each lesson, what its derivation on paper gives for the inputs that its check names."""
    smoothed = 0.8 * (np.arange(5) == 0) + 0.2 / 5
    alpha = softmax(np.array([1, 0]) / 0.5)
    d_u = memnet.softmax_backward(np.array([[-1.0, 0]]), alpha[None])[0]
    attention, holds = np.array([0.5, 0.3, 0.2]), np.array([1, 1, 0])
    f, z, half = np.array([0.6, 0.3, 0.1]), 1 / (1 + np.exp(-3)), 0.5 ** (1 / 20)
    u, m, c = np.array([[1.0, 0]]), np.array([[[2.0, 0]] * 2]), np.array([[[0.0, 1]] * 2])
    normalised = l11_transformer.layer_norm(np.array([[[1.0, 2, 3, 6]]]), np.ones(4))
    return {
        1: [0.2 - smoothed[0], np.log(smoothed[0] / smoothed[1])],
        2: [*d_u / 0.5, -d_u[0] / 0.5**2],
        3: [*attention - holds / 2, *attention - holds * attention / 0.8],
        4: [np.log(f[0] / f[2]), -f @ np.log(f), np.log(3)],
        5: [np.log(9 * 29) / 2, np.log(9 * 29)],
        8: [z**10, np.log(half / (1 - half))],
        9: [softmax(np.array([0, 0]))[0], softmax(np.array([1, 0]))[0]],
        10: [*l10_hops.memory_hop(u, m, c, True)[0][0], *u[0] + (m[0] @ u[0]) @ c[0]],
        11: [normalised[0, 0, -1], np.sqrt(64) * 0.5],
        12: [10 * (450 + 15) / (450 + 10 * 15), 2 * 12 * 450 * 768 / 1e6],
        13: [len(range(0, 300, 128)) + np.log2(128), np.log2(128) + 2],
    }


def test_every_derivation_on_paper_has_the_right_numbers_to_check_it_by():
    expected = numbers_to_check_by()
    for script in course():
        text = "\n\n".join(cell.text for cell in script.cells()).partition("**On paper.**")[2]
        if text:
            check = re.search(r"(?s)\*\*Check\.\*\*(.*?)\n\n", text)[1]
            stated = re.findall(r"-?\d+(?:\.\d+)?", check)
            for number in expected.get(script.number, []):
                assert any(float(x) == pytest.approx(number, 2e-3, 5e-4) for x in stated), check
