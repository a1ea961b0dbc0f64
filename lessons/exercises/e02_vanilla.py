"""Exercises for lesson 2 (course version 0.2.0). Mark them with `python -m lessons.check 2`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged,
but for the weights in `train`. Build on your own earlier functions, which are imported here.
"""

from collections.abc import Iterator

import numpy as np

from lessons.exercises.e00_task import make_batch
from lessons.exercises.e01_gradients import (
    adam_step,
    cosine,
    cosine_backward,
    mean_of_bags,
    mean_of_bags_backward,
    softmax,
    softmax_loss,
    softmax_loss_backward,
)

# These are only names for types.
from lessons.memnet import Array, Backward, Batch, Example, Head, HeadBackward, Model, Weights


def softmax_backward(d_alpha: Array, alpha: Array) -> Array:
    """Return the gradient of the scores s, where each row of alpha is the softmax of that row of s.

    A window that is padding has alpha = 0.

    d_alpha (B, M), alpha (B, M) → d_s (B, M)
    """
    raise NotImplementedError


def weighted_sum_backward(d_o: Array, alpha: Array, values: Array) -> tuple[Array, Array]:
    """Return the gradients of o[b] = Σ_j alpha[b, j] values[b, j].

    d_o (B, d), alpha (B, M), values (B, M, d) → d_alpha (B, M), d_values (B, M, d)
    """
    raise NotImplementedError


def interactions_backward(d_h: Array, o: Array, q: Array) -> tuple[Array, Array]:
    """Return the gradients of h = [o; q; o + q; o ⊙ q].

    d_h (B, 4d), o (B, d), q (B, d) → d_o (B, d), d_q (B, d)
    """
    raise NotImplementedError


def label_scores(W: Array, h: Array, labels: Array) -> Array:
    """Return z[b, k] = W[labels[b, k]]·h[b]. Label 0 is padding, and its z is always 0.

    W (C, H), h (B, H), labels (B, K) → z (B, K)
    """
    raise NotImplementedError


def label_scores_backward(d_z: Array, W: Array, h: Array, labels: Array) -> tuple[Array, Array]:
    """Return the gradients of z[b, k] = W[labels[b, k]]·h[b].

    Label 0 is padding: its z is 0 whatever W[0] and h are.

    d_z (B, K), W (C, H), h (B, H), labels (B, K) → d_W (C, H), d_h (B, H)
    """
    raise NotImplementedError


def label_bias_backward(d_z: Array, labels: Array, n_labels: int) -> Array:
    """Return the gradient of b, where z[i, k] = b[labels[i, k]]. Label 0 is padding, and gets none.

    d_z (B, K), labels (B, K) → d_b (n_labels,)
    """
    raise NotImplementedError


def classifier(w: Weights, batch: Batch, q: Array, alpha: Array) -> tuple[Array, HeadBackward]:
    """Compute the vanilla head, Eq. 3 and 4. `w` has the weights; `batch` is from `make_batch`.

        values = mean_of_bags(w["E_prime"], windows)      h = [o; q; o + q; o ⊙ q]
        o[b] = Σ_j alpha[b, j] values[b, j]               z = label_scores(w["W"], h, labels)
                                                              + w["b"][labels]

    Return z and a function `backward(d_z)`. Define that inside this one, so that it sees h and o.
    It returns d_q, d_alpha, and a dictionary with the gradients of "E_prime", "W" and "b".
    d_z is 0 at padding.

    q (B, d), alpha (B, M), w["E_prime"] (V, d), w["W"] (C, 4d), w["b"] (C,) → z (B, K), backward
    """
    raise NotImplementedError


def network(w: Weights, batch: Batch, head: Head) -> tuple[Array, Array, Backward]:
    """Run the whole forward pass, and prepare the backward pass. `head` may be your `classifier`.

        q (B, d) and p (B, M, d) are the means of w["E"] over the query and over the windows
        alpha = softmax(cosine(q, p), window_mask)
        z, head_backward = head(w, batch, q, alpha)

    Return z, alpha and a function `backward(d_z)`. That returns one dictionary, with the gradient
    of "E" and those of the head's weights.

    w["E"] (V, d) → z (B, K), alpha (B, M), backward
    """
    raise NotImplementedError


def initial_weights(V: int, C: int, d: int, rng: np.random.Generator) -> Weights:
    """Draw the weights from which training starts, with `rng` and in any order. All are float32.

    "E" (V, d) and "E_prime" (V, d)  normal, with mean 0 and standard deviation 0.1
    "W" (C, 4d)                      normal, with mean 0 and standard deviation 0.01
    "b" (C,)                         zeros
    """
    raise NotImplementedError


def train(
    model: Model,
    w: Weights,
    examples: list[Example],
    answers: Array,
    epochs: int,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Train the weights in `w`, and after each epoch yield its mean loss for one question.

    `model(w, batch)` returns what `network` does. answers[i] is the place of example i's answer.

    In each epoch, take the examples in the order `rng.permutation(len(examples))`, 32 at a time;
    the last batch may be smaller. For each batch, find `softmax_loss` and its gradients, and store
    in w[name] an `adam_step` with lr = 0.005, for each weight that has a gradient.
    """
    raise NotImplementedError


def predict(
    model: Model, w: Weights, examples: list[Example], point: bool = False
) -> Iterator[int]:
    """For each example in turn, yield the place of the real candidate with the largest score z.

    With `point`, which lesson 3 uses, yield the owner of the window with the largest alpha instead.
    """
    raise NotImplementedError
