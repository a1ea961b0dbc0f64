"""Exercises for lesson 5 (course version 0.2.0). Mark them with `python -m lessons.check 5`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

from lessons.exercises.e01_gradients import (
    cosine,
    cosine_backward,
    mean_of_bags,
    mean_of_bags_backward,
    softmax,
)
from lessons.exercises.e02_vanilla import (
    classifier,
    label_scores,
    label_scores_backward,
    softmax_backward,
)
from lessons.memnet import Array, Dict, Function  # only names for types


def attention_feature(alpha: Array, window_labels: Array, n_labels: int) -> Array:
    """Eq. 5: for each question, 1 at the label of the window with most attention, and else 0.

    window_labels[b, j] is the label at the centre of window j. A tie goes to the earliest window.

    alpha (B, M), window_labels (B, M) → phi (B, n_labels)
    """
    raise NotImplementedError


def feature_classifier(w: Dict, batch: Dict, q: Array, alpha: Array) -> tuple[Array, Function]:
    """Your `classifier`, told whose window had the most attention.

        window_labels[b, j] = labels[b, owners[b, j]]
        phi = attention_feature(alpha, window_labels, C)
        z = the classifier's z + label_scores(w["W_phi"], phi, labels)

    Return z and `backward(d_z)`, as `classifier` does, with "W_phi" among the gradients.

    q (B, d), alpha (B, M), w["W_phi"] (C, C) → z (B, K), backward
    """
    raise NotImplementedError


def scaled_network(
    w: Dict, batch: Dict, head: Function, scale: float
) -> tuple[Array, Array, Function]:
    """Your `network` with sharp attention: alpha = softmax(scale · cosine(q, p), window_mask).

    Start from a copy of your `network`. The scale is a fixed number, and gets no gradient.
    """
    raise NotImplementedError


def best_window(alpha: Array, values: Array) -> Array:
    """Eq. 6: the vector of the window with most attention. A tie goes to the earliest.

    alpha (B, M), values (B, M, d) → o (B, d)
    """
    raise NotImplementedError


def best_window_backward(d_o: Array, alpha: Array) -> tuple[Array, Array]:
    """The gradients of `best_window`.

    d_o (B, d), alpha (B, M) → d_alpha (B, M), d_values (B, M, d)
    """
    raise NotImplementedError
