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

# These are only names for types.
from lessons.memnet import Array, Backward, Batch, Head, HeadBackward, Weights


def attention_feature(alpha: Array, window_labels: Array, n_labels: int) -> Array:
    """Return Eq. 5: 1 at the label of the window with most attention, and 0 at the others.

    window_labels[b, j] is the label at the centre of window j. A tie goes to the earliest window.

    alpha (B, M), window_labels (B, M) → phi (B, n_labels)
    """
    raise NotImplementedError


def feature_classifier(
    w: Weights, batch: Batch, q: Array, alpha: Array
) -> tuple[Array, HeadBackward]:
    """Run your `classifier`, and tell it whose window had the most attention.

        window_labels[b, j] = labels[b, owners[b, j]]
        phi = attention_feature(alpha, window_labels, C)
        z = the classifier's z + label_scores(w["W_phi"], phi, labels)

    Return z and `backward(d_z)`, as `classifier` does, with "W_phi" among the gradients.

    q (B, d), alpha (B, M), w["W_phi"] (C, C) → z (B, K), backward
    """
    raise NotImplementedError


def scaled_network(
    w: Weights, batch: Batch, head: Head, scale: float
) -> tuple[Array, Array, Backward]:
    """Run your `network` with sharp attention: alpha = softmax(scale · cosine(q, p), window_mask).

    Start from a copy of your `network`. The scale is a fixed number, and gets no gradient.
    """
    raise NotImplementedError


def best_window(alpha: Array, values: Array) -> Array:
    """Return Eq. 6: the vector of the window with most attention. A tie goes to the earliest.

    alpha (B, M), values (B, M, d) → o (B, d)
    """
    raise NotImplementedError


def best_window_backward(d_o: Array, alpha: Array) -> tuple[Array, Array]:
    """Return the gradients of `best_window`.

    d_o (B, d), alpha (B, M) → d_alpha (B, M), d_values (B, M, d)
    """
    raise NotImplementedError
