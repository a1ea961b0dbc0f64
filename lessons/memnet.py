"""This is the whole memory network of Šuster et al. 2019, with every gradient derived by hand.

The network fills the gap in a query with one of a passage's entities. It keeps a window of words
around each mention of an entity, attends to the windows that resemble the words around the gap,
and turns that attention into a score for each candidate. To see the whole, read `network` first.

    minimemnet data export toy-clinic --out clinic
    python lessons/memnet.py clinic --model pointer

`d_x` is the gradient ∂L/∂x, and has the shape of x. The letters in the shapes count these things:

    B  questions in a batch      T  tokens in a window     V  words in the vocabulary
    M  windows of a question     d  numbers in a vector    C  labels, which are all the entities
    K  candidates of a question  H  numbers in the classifier's input h, which is 4d

A bag is a window's words without their order: its vector is the mean of their embeddings. An
entity's label is its row of the classifier. The functions that encode take `labels` as the
vocabulary of all labels, and the operations take it as the candidates' ids in that vocabulary.
The variable `answer` always holds the place of each right answer among the candidates.
"""

import argparse
import json
import re
import string
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

# ------------------------------------ From a file to batches ------------------------------------

PAD = ""  # the token that means "no word here"; it has id 0 among words and among labels
GAP = "@placeholder"
NO_TARGET = -1  # the target of a question whose answer is not among its candidates

Array: TypeAlias = NDArray[Any]
Text: TypeAlias = list[list[str]]  # a list of sentences, each a list of tokens
Vocabulary: TypeAlias = dict[str, int]  # the id of each token


class Question(TypedDict):
    """A question is a record of the file, with its texts cut into tokens."""

    id: str
    passage: Text
    query: Text
    answer: list[str]  # every accepted spelling
    candidates: list[str]  # the K distinct entities of the passage, in order of first mention
    target: int  # the place of the answer among the candidates
    ignores_marks: bool  # true if the file is scored by the paper's rule, which drops punctuation


class Example(TypedDict):
    """An example is a question as arrays of ids. It does not hold the answer."""

    query: Array  # (1, T) the word ids around the gap
    windows: Array  # (M, T) the word ids around each mention of an entity
    owners: Array  # (M,) for each window, the place of its entity among the candidates
    labels: Array  # (K,) the label id of each candidate


class Batch(TypedDict):
    """A batch is B examples, filled up with zeros to the same M and K."""

    query: Array  # (B, 1, T)
    windows: Array  # (B, M, T)
    owners: Array  # (B, M)
    labels: Array  # (B, K)
    window_mask: Array  # (B, M) true where a window is real
    mask: Array  # (B, K) true where a candidate is real


def tokenize(text: str) -> Text:
    """Cut a text into sentences of lower-case tokens. An entity is one token, with its brackets."""
    entity_or_word = r"\[\[.+?\]\]+|\S+"
    sentences = text.lower().split("\n\n")
    return [re.findall(entity_or_word, sentence) for sentence in sentences]


def mentions(text: Text) -> list[str]:
    """Return the tokens that are entities, in order and with their repeats."""
    return [token for sentence in text for token in sentence if token.startswith("[[")]


def answers_of(record: dict[str, Any]) -> list[str]:
    """Return every accepted spelling of a record's answer."""
    spellings = record.get("answer", [])
    if not isinstance(spellings, list):
        raise ValueError('the answer must be a list, such as ["hen"]')
    return spellings


def parse(record: dict[str, Any]) -> Question:
    r"""Turn one record of a file into a question. For example, the record

        {"id": "7", "passage": "The [[red fox]] chased the [[hen]] .\n\nThe [[hen]] hid .",
         "query": "Then the @placeholder hid .", "answer": ["hen"]}

    has the candidates ["[[red fox]]", "[[hen]]"], and so the target 1.
    """
    passage = tokenize(record["passage"])
    query = tokenize(record["query"])
    candidates = list(dict.fromkeys(mentions(passage)))  # drops the repeats, and keeps the order

    spellings = answers_of(record)
    accepted = [f"[[{spelling.lower()}]]" for spelling in spellings]
    places = [candidates.index(name) for name in accepted if name in candidates]
    return Question(
        id=record.get("id", ""),
        passage=passage,
        query=query,
        answer=spellings,
        candidates=candidates,
        target=places[0] if places else NO_TARGET,
        ignores_marks=record.get("ignores_marks", False),
    )


def read_questions(path: Path) -> list[Question]:
    """Read a file that has one JSON record on each line."""
    questions = []
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                questions.append(parse(json.loads(line)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path}, line {number}: {type(error).__name__}: {error}") from None
    return questions


def windows(text: Text, centre: str, width: int = 2) -> list[list[str]]:
    """Return the window around each token that starts with `centre`, which is "[[" or GAP.

    A window has `width` tokens to each side, and is filled with padding where its sentence ends.
    """
    found = []
    for sentence in text:
        padded = [PAD] * width + sentence + [PAD] * width
        for i, token in enumerate(padded):
            if token.startswith(centre):
                found.append(padded[i - width : i + width + 1])
    return found


def to_ids(tokens: list[str], vocabulary: Vocabulary) -> list[int]:
    """Return the id of each token. A new token joins the vocabulary, with the next free id."""
    return [vocabulary.setdefault(token, len(vocabulary)) for token in tokens]


def encode(question: Question, words: Vocabulary, labels: Vocabulary) -> Example:
    """Turn a question into arrays of ids. This adds what is new to `words` and `labels`."""
    gap_window = windows(question["query"], GAP)[0]
    query = [PAD if token == GAP else token for token in gap_window]
    memory = windows(question["passage"], "[[")
    candidates = question["candidates"]
    return Example(
        query=np.array([to_ids(query, words)]),
        windows=np.array([to_ids(window, words) for window in memory]),
        owners=np.array([candidates.index(name) for name in mentions(question["passage"])]),
        labels=np.array(to_ids(candidates, labels)),
    )


def encode_all(
    data: dict[str, list[Question]],
) -> tuple[dict[str, list[Example]], Vocabulary, Vocabulary]:
    """Return the examples of every split, and the words and labels that the splits share."""
    words = {PAD: 0}
    labels = {PAD: 0}
    examples = {}
    for split, questions in data.items():
        examples[split] = [encode(question, words, labels) for question in questions]
    return examples, words, labels


def stack_padded(arrays: list[Array]) -> Array:
    """Stack B arrays, and fill the short ones with zeros at their end. (n, ...) → (B, n, ...)"""
    longest = max(arrays, key=len)
    stacked = np.zeros_like(longest, shape=(len(arrays), *longest.shape))
    for b, array in enumerate(arrays):
        stacked[b, : len(array)] = array
    return stacked


def make_batch(examples: list[Example]) -> Batch:
    """Stack examples into a batch, with masks that tell what is real from what is padding."""
    window_ids = stack_padded([example["windows"] for example in examples])  # (B, M, T)
    label_ids = stack_padded([example["labels"] for example in examples])  # (B, K)
    return Batch(
        query=stack_padded([example["query"] for example in examples]),
        windows=window_ids,
        owners=stack_padded([example["owners"] for example in examples]),
        labels=label_ids,
        window_mask=window_ids.max(axis=2) != 0,
        mask=label_ids != 0,
    )


# ------------------------------- Operations, forward and backward -------------------------------

NORM_EPSILON = 1e-8  # keeps the norm of a zero vector above 0, so that we can divide by it


def mean_of_bags(table: Array, ids: Array) -> Array:
    """Average the embeddings of each window's real words. (V, d), (B, M, T) → (B, M, d)"""
    is_word = (ids != 0).astype(table.dtype)  # (B, M, T)
    sizes = np.maximum(is_word.sum(axis=2, keepdims=True), 1)  # (B, M, 1), 1 if it is all padding
    sums = np.einsum("bmt,bmtd->bmd", is_word, table[ids])
    return sums / sizes  # Eq. 1: p_j = Σ_t E[w_jt] / |P_j|


def mean_of_bags_backward(d_means: Array, ids: Array, n_words: int) -> Array:
    """Return the gradient of the table. d_means (B, M, d), ids (B, M, T) → (V, d)"""
    is_word = (ids != 0).astype(d_means.dtype)
    sizes = np.maximum(is_word.sum(axis=2, keepdims=True), 1)
    d_sums = d_means / sizes  # (B, M, d), which every word of the window gets
    d_table = np.zeros_like(d_means, shape=(n_words, d_means.shape[2]))
    np.add.at(d_table, ids, d_sums[:, :, None])  # `+=` would count a repeated word only once
    d_table[0] = 0  # padding is no word
    return d_table


def norm(x: Array) -> Array:
    """Return the length ‖x‖ of each vector. (..., d) → (..., 1)"""
    return np.sqrt((x * x).sum(axis=-1, keepdims=True) + NORM_EPSILON)


def cosine(q: Array, p: Array) -> Array:
    """Return the cosine of the query with each window. q (B, d), p (B, M, d) → s (B, M)"""
    return np.einsum("bd,bmd->bm", q / norm(q), p / norm(p))  # s_j = q·p_j / (‖q‖ ‖p_j‖)


def cosine_backward(d_s: Array, q: Array, p: Array) -> tuple[Array, Array]:
    """Return the gradients of q and p. d_s (B, M) → d_q (B, d), d_p (B, M, d)"""
    s = cosine(q, p)[:, :, None]  # (B, M, 1)
    d_s = d_s[:, :, None]  # (B, M, 1)
    q = q[:, None, :]  # (B, 1, d)
    q_norm = norm(q)
    p_norm = norm(p)

    d_q = d_s * (p / (q_norm * p_norm) - s * q / q_norm**2)  # ∂s/∂q = p / (‖q‖ ‖p‖) - s q / ‖q‖²
    d_p = d_s * (q / (q_norm * p_norm) - s * p / p_norm**2)  # the same, with q and p exchanged
    return d_q.sum(axis=1), d_p  # one q meets all M windows, so its gradients add up


def softmax(s: Array, mask: Array) -> Array:
    """Turn each row of scores into weights that sum to 1, with 0 at padding. (B, M) → (B, M)"""
    s = np.where(mask, s, -np.inf)
    s = s - s.max(axis=1, keepdims=True)  # this changes no weight, and exp cannot overflow
    exp = np.exp(s)
    return exp / exp.sum(axis=1, keepdims=True)  # α_j = exp s_j / Σ_i exp s_i


def softmax_backward(d_alpha: Array, alpha: Array) -> Array:
    """Return the gradient of the scores. d_alpha (B, M), alpha (B, M) → d_s (B, M)"""
    average = (alpha * d_alpha).sum(axis=1, keepdims=True)  # (B, 1)
    return alpha * (d_alpha - average)  # ∂L/∂s_j = α_j (∂L/∂α_j - Σ_i α_i ∂L/∂α_i)


def weighted_sum(alpha: Array, values: Array) -> Array:
    """Blend the windows' vectors by their attention. (B, M), (B, M, d) → o (B, d)"""
    return np.einsum("bm,bmd->bd", alpha, values)  # Eq. 3: o = Σ_j α_j p'_j


def weighted_sum_backward(d_o: Array, alpha: Array, values: Array) -> tuple[Array, Array]:
    """Return the gradients of the weights and the vectors. d_o (B, d) → (B, M), (B, M, d)"""
    d_alpha = np.einsum("bd,bmd->bm", d_o, values)  # ∂L/∂α_j = p'_j · ∂L/∂o
    d_values = np.einsum("bd,bm->bmd", d_o, alpha)  # ∂L/∂p'_j = α_j ∂L/∂o
    return d_alpha, d_values


def interactions(o: Array, q: Array) -> Array:
    """Join what was read and the query into one vector. (B, d), (B, d) → h (B, 4d)"""
    return np.concatenate([o, q, o + q, o * q], axis=1)  # h = [o; q; o + q; o ⊙ q]


def interactions_backward(d_h: Array, o: Array, q: Array) -> tuple[Array, Array]:
    """Return the gradients of o and q, which are each used three times. (B, 4d) → (B, d), (B, d)"""
    d_o_alone, d_q_alone, d_sum, d_product = np.split(d_h, 4, axis=1)
    d_o = d_o_alone + d_sum + d_product * q
    d_q = d_q_alone + d_sum + d_product * o
    return d_o, d_q


def label_scores(W: Array, h: Array, labels: Array) -> Array:
    """Score each candidate with its label's row of W. (C, H), (B, H), (B, K) → z (B, K)"""
    z = np.einsum("bkh,bh->bk", W[labels], h)  # z_k = W[c_k]·h
    return z * (labels != 0)  # padding scores 0


def label_scores_backward(d_z: Array, W: Array, h: Array, labels: Array) -> tuple[Array, Array]:
    """Return the gradients of W and h. d_z (B, K) → d_W (C, H), d_h (B, H)"""
    d_z = d_z * (labels != 0)
    d_rows = np.einsum("bk,bh->bkh", d_z, h)  # the gradient of W[labels], (B, K, H)
    d_W = np.zeros_like(W)
    np.add.at(d_W, labels, d_rows)  # a label can be a candidate in several questions
    d_h = np.einsum("bk,bkh->bh", d_z, W[labels])
    return d_W, d_h


def label_bias(b: Array, labels: Array) -> Array:
    """Look up each candidate's bias. b (C,), labels (B, K) → (B, K)"""
    return b[labels]


def label_bias_backward(d_z: Array, labels: Array, n_labels: int) -> Array:
    """Return the gradient of b. d_z (B, K), labels (B, K) → d_b (C,)"""
    d_b = np.zeros_like(d_z, shape=n_labels)
    np.add.at(d_b, labels, d_z * (labels != 0))  # the loss never reads the score of padding
    return d_b


def softmax_loss(z: Array, mask: Array, answer: Array) -> float:
    """Return the batch's mean loss. z (B, K), mask (B, K), answer (B,) → a number"""
    z = np.where(mask, z, -np.inf)
    z = z - z.max(axis=1, keepdims=True)
    log_y = z - np.log(np.exp(z).sum(axis=1, keepdims=True))  # finite even if y rounds to 0
    losses = -log_y[np.arange(len(z)), answer]  # L = -log y_answer, (B,)
    return float(losses.mean())


def softmax_loss_backward(z: Array, mask: Array, answer: Array) -> Array:
    """Return the gradient of the scores. z (B, K), mask (B, K), answer (B,) → d_z (B, K)"""
    d_z = softmax(z, mask)
    d_z[np.arange(len(z)), answer] -= 1  # ∂L/∂z_k = y_k - [k is the answer]
    return d_z / len(z)  # the loss is a mean over B questions


# ----------------------------------------- The network ------------------------------------------

Weights: TypeAlias = dict[str, Array]  # the weights by name, or their gradients by the same names

# A head takes (w, batch, q, alpha), and returns the scores z and its backward function.
# That takes d_z, and returns d_q, d_alpha and the gradients of the head's own weights.
HeadBackward: TypeAlias = Callable[[Array], tuple[Array, Array, Weights]]
Head: TypeAlias = Callable[[Weights, Batch, Array, Array], tuple[Array, HeadBackward]]

# A model takes (w, batch), and returns the scores z, the attention and its backward function.
# That takes d_z, and returns the gradient of every weight.
Backward: TypeAlias = Callable[[Array], Weights]
Model: TypeAlias = Callable[[Weights, Batch], tuple[Array, Array, Backward]]


def network(
    w: Weights, batch: Batch, head: Head, scale: float = 1.0
) -> tuple[Array, Array, Backward]:
    """Attend to the windows, and let `head` score the candidates. → z (B, K), α (B, M), backward"""
    q = mean_of_bags(w["E"], batch["query"])[:, 0]  # Eq. 1, (B, d)
    p = mean_of_bags(w["E"], batch["windows"])  # Eq. 1, (B, M, d)
    s = scale * cosine(q, p)  # (B, M); in the paper the scale is 1
    alpha = softmax(s, batch["window_mask"])  # Eq. 2, (B, M)
    z, head_backward = head(w, batch, q, alpha)

    def backward(d_z: Array) -> Weights:
        """Take the same steps in reverse, and return the gradient of every weight."""
        d_q_from_head, d_alpha, gradients = head_backward(d_z)
        d_s = softmax_backward(d_alpha, alpha)
        d_q_from_cosine, d_p = cosine_backward(scale * d_s, q, p)
        d_q = d_q_from_head + d_q_from_cosine  # q was used twice
        d_E_from_windows = mean_of_bags_backward(d_p, batch["windows"], len(w["E"]))
        d_E_from_query = mean_of_bags_backward(d_q[:, None], batch["query"], len(w["E"]))
        return {"E": d_E_from_windows + d_E_from_query, **gradients}  # and so was E

    return z, alpha, backward


def classifier(w: Weights, batch: Batch, q: Array, alpha: Array) -> tuple[Array, HeadBackward]:
    """Read the memory, and classify what was read. q (B, d), α (B, M) → z (B, K), backward"""
    label_ids = batch["labels"]
    values = mean_of_bags(w["E_prime"], batch["windows"])  # p', (B, M, d)
    o = weighted_sum(alpha, values)  # Eq. 3, (B, d)
    h = interactions(o, q)  # (B, 4d)
    z = label_scores(w["W"], h, label_ids) + label_bias(w["b"], label_ids)  # Eq. 4: z = W h + b

    def backward(d_z: Array) -> tuple[Array, Array, Weights]:
        """Return d_q (B, d), d_alpha (B, M), and the gradients of E', W and b."""
        d_b = label_bias_backward(d_z, label_ids, len(w["b"]))
        d_W, d_h = label_scores_backward(d_z, w["W"], h, label_ids)
        d_o, d_q = interactions_backward(d_h, o, q)
        d_alpha, d_values = weighted_sum_backward(d_o, alpha, values)
        d_E_prime = mean_of_bags_backward(d_values, batch["windows"], len(w["E_prime"]))
        return d_q, d_alpha, {"E_prime": d_E_prime, "W": d_W, "b": d_b}

    return z, backward


# ------------------------------------ Remedy 1: the pointer -------------------------------------

LOG_EPSILON = 1e-30  # a candidate that is only padding has no attention, and log 0 is not finite


def sum_by_owner(alpha: Array, owners: Array, n: int) -> Array:
    """Add up the attention on the windows of each of n candidates. (B, M), (B, M) → (B, n)"""
    totals = np.zeros_like(alpha, shape=(len(alpha), n))
    for b in range(len(alpha)):
        np.add.at(totals[b], owners[b], alpha[b])
    return totals


def pointer_scores(alpha: Array, owners: Array, n: int) -> Array:
    """Score each of n candidates by its total attention. (B, M), (B, M) → z (B, n)"""
    return np.log(sum_by_owner(alpha, owners, n) + LOG_EPSILON)  # z_k = log π_k


def pointer_backward(d_z: Array, alpha: Array, owners: Array) -> Array:
    """Return the gradient of the attention in `pointer_scores`. d_z (B, K) → d_alpha (B, M)"""
    totals = sum_by_owner(alpha, owners, d_z.shape[1])  # π, (B, K)
    d_totals = d_z / (totals + LOG_EPSILON)
    return np.take_along_axis(d_totals, owners, axis=1)  # each window gets its owner's gradient


def pointer(w: Weights, batch: Batch, q: Array, alpha: Array) -> tuple[Array, HeadBackward]:
    """Score the candidates by attention alone, with no weights. α (B, M) → z (B, K), backward"""
    z = pointer_scores(alpha, batch["owners"], batch["labels"].shape[1])

    def backward(d_z: Array) -> tuple[Array, Array, Weights]:
        """Return d_q, which is zero because this head does not use q, and d_alpha (B, M)."""
        d_alpha = pointer_backward(d_z, alpha, batch["owners"])
        return np.zeros_like(q), d_alpha, {}

    return z, backward


# ----------------------------------- Remedy 2: anonymization ------------------------------------


def rename(question: Question, new_names: dict[str, str]) -> Question:
    """Return a copy of the question in which the entities have their new names."""

    def renamed(tokens: list[str]) -> list[str]:
        """Replace each token that has a new name, and keep the others."""
        return [new_names.get(token, token) for token in tokens]

    copy = question.copy()
    copy["passage"] = [renamed(sentence) for sentence in question["passage"]]
    copy["query"] = [renamed(sentence) for sentence in question["query"]]
    copy["candidates"] = renamed(question["candidates"])
    return copy


def anonymize(question: Question) -> Question:
    """Number a question's entities in order of first mention, so that no label is ever new."""
    names = dict.fromkeys(mentions(question["passage"]) + mentions(question["query"]))
    new_names = {name: f"[[@entity{number}]]" for number, name in enumerate(names)}
    return rename(question, new_names)


# ------------------------------- Remedy 3: the attention feature --------------------------------


def attention_feature(alpha: Array, window_labels: Array, n_labels: int) -> Array:
    """Put a 1 at the label of the window with most attention. (B, M), (B, M) → φ (B, C)"""
    rows = np.arange(len(alpha))
    best_labels = window_labels[rows, alpha.argmax(axis=1)]  # (B,)
    phi = np.zeros_like(alpha, shape=(len(alpha), n_labels))
    phi[rows, best_labels] = 1  # Eq. 5
    return phi


def feature_classifier(
    w: Weights, batch: Batch, q: Array, alpha: Array
) -> tuple[Array, HeadBackward]:
    """Classify, knowing whose window had most attention. q (B, d), α (B, M) → z (B, K), backward"""
    label_ids = batch["labels"]
    z, classifier_backward = classifier(w, batch, q, alpha)
    window_labels = np.take_along_axis(label_ids, batch["owners"], axis=1)  # (B, M)
    phi = attention_feature(alpha, window_labels, len(w["W_phi"]))  # (B, C)
    z = z + label_scores(w["W_phi"], phi, label_ids)  # z = W h + b + W_φ φ

    def backward(d_z: Array) -> tuple[Array, Array, Weights]:
        """Add W_φ's gradient to the classifier's. No gradient passes through the argmax."""
        d_W_phi, _ = label_scores_backward(d_z, w["W_phi"], phi, label_ids)
        d_q, d_alpha, gradients = classifier_backward(d_z)
        return d_q, d_alpha, {"W_phi": d_W_phi, **gradients}

    return z, backward


# ------------------------------------ Checking the gradients ------------------------------------


def gradient_error(loss: Callable[[], float], x: Array, d_x: Array, h: float = 1e-5) -> float:
    """Return the relative error of d_x against finite differences. `loss` reads x, in float64."""
    numeric = np.zeros_like(x)
    for i in np.ndindex(x.shape):
        value = x[i]
        x[i] = value + h
        above = loss()
        x[i] = value - h
        below = loss()
        x[i] = value
        numeric[i] = (above - below) / (2 * h)

    largest = max(abs(d_x).max(), abs(numeric).max(), 1e-12)  # above 0, even if both are zero
    return float(abs(d_x - numeric).max() / largest)


def check_gradients(model: Model, w: Weights, batch: Batch, answer: Array) -> dict[str, float]:
    """Return the relative error of each weight's gradient. This is slow, so keep w tiny."""
    w = {name: weight.astype(np.float64) for name, weight in w.items()}

    def loss() -> float:
        """Return the loss at the present values of w."""
        z, _, _ = model(w, batch)
        return softmax_loss(z, batch["mask"], answer)

    z, _, backward = model(w, batch)
    gradients = backward(softmax_loss_backward(z, batch["mask"], answer))
    return {name: gradient_error(loss, w[name], gradients[name]) for name in gradients}


# ------------------------------------- Training and scoring -------------------------------------

BETA1 = 0.9  # the decay rate of Adam's running mean of the gradient
BETA2 = 0.999  # the decay rate of its running mean of the squared gradient
ADAM_EPSILON = 1e-8  # prevents a division by zero

# Lesson 2 gives the reasons for the initial weights, and lesson 3 for the other three values.
EMBEDDING_STD = 0.1  # the standard deviation of the initial E and E'
OUTPUT_STD = 0.01  # the standard deviation of the initial W
DIM = 50  # d
BATCH_SIZE = 32  # B
LEARNING_RATE = 0.005


def initial_weights(V: int, C: int, d: int, rng: np.random.Generator) -> Weights:
    """Draw the weights from which the vanilla network starts, in float32."""
    return {
        "E": rng.normal(0, EMBEDDING_STD, (V, d)).astype(np.float32),
        "E_prime": rng.normal(0, EMBEDDING_STD, (V, d)).astype(np.float32),
        "W": rng.normal(0, OUTPUT_STD, (C, 4 * d)).astype(np.float32),
        "b": np.zeros(C, np.float32),
    }


def adam_step(
    g: Array, w: Array, m: Array, v: Array, t: int, lr: float
) -> tuple[Array, Array, Array]:
    """Take step number t, counting from 1, and return the new w, m and v. All have g's shape."""
    m = BETA1 * m + (1 - BETA1) * g
    v = BETA2 * v + (1 - BETA2) * g * g
    m_hat = m / (1 - BETA1**t)  # the bias correction: m and v started at 0, so they are too small
    v_hat = v / (1 - BETA2**t)
    w = w - lr * m_hat / (np.sqrt(v_hat) + ADAM_EPSILON)
    return w, m, v


def train(
    model: Model,
    w: Weights,
    examples: list[Example],
    answers: Array,
    epochs: int,
    rng: np.random.Generator,
    batch_size: int = BATCH_SIZE,
    lr: float = LEARNING_RATE,
) -> Iterator[float]:
    """Update the weights in w, and yield each epoch's mean loss. answers (N,) holds the targets."""
    m = {name: np.zeros_like(weight) for name, weight in w.items()}
    v = {name: np.zeros_like(weight) for name, weight in w.items()}
    step = 0
    for _ in range(epochs):
        order = rng.permutation(len(examples))
        total_loss = 0.0
        for start in range(0, len(order), batch_size):
            chosen = order[start : start + batch_size]
            batch = make_batch([examples[i] for i in chosen])
            answer = answers[chosen]

            z, _, backward = model(w, batch)
            total_loss += softmax_loss(z, batch["mask"], answer) * len(chosen)

            d_z = softmax_loss_backward(z, batch["mask"], answer)
            gradients = backward(d_z)

            step += 1
            for name, g in gradients.items():
                w[name], m[name], v[name] = adam_step(g, w[name], m[name], v[name], step, lr)
        yield total_loss / len(examples)


def predict(
    model: Model, w: Weights, examples: list[Example], point: bool = False
) -> Iterator[int]:
    """Yield each example's pick: the best candidate, or with `point` the best window's owner."""
    for start in range(0, len(examples), BATCH_SIZE):
        batch = make_batch(examples[start : start + BATCH_SIZE])
        z, alpha, _ = model(w, batch)
        if point:
            best_windows = alpha.argmax(axis=1)  # (B,)
            picks = batch["owners"][np.arange(len(z)), best_windows]
        else:
            picks = softmax(z, batch["mask"]).argmax(axis=1)
        yield from picks.tolist()


def normalize(text: str) -> list[str]:
    """Return the words of a text in lower case, without punctuation and without articles."""
    kept = "".join(character for character in text.lower() if character not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", kept).split()


def exact_match(prediction: str, accepted: list[str]) -> bool:
    """Say whether the prediction equals an accepted answer, by the rules of the paper's scorer."""
    return any(normalize(prediction) == normalize(spelling) for spelling in accepted)


def with_marks(text: str) -> list[str]:
    """Return the words and marks of a text, without a leading article or a final full stop."""
    kept = re.sub(r"^(a|an|the)\s+(?=\w)|(?<=[^.\s])\s*\.$", "", text.lower().strip())
    return re.findall(r"\w+|\S", kept)


def score(questions: list[Question], picks: list[int]) -> float:
    """Return exact match in percent, where question i was answered with its candidate picks[i]."""
    right = 0
    for question, pick in zip(questions, picks, strict=True):
        name = question["candidates"][pick]
        if question.get("ignores_marks"):
            right += exact_match(name, question["answer"])
        else:
            right += with_marks(name[2:-2]) in map(with_marks, question["answer"])
    return 100 * right / len(questions)


def train_keeping_best(
    model: Model,
    w: Weights,
    data: dict[str, list[Question]],
    examples: dict[str, list[Example]],
    epochs: int,
    seed: int,
    point: bool,
    report: Callable[[int, float, float], None],
    train: Callable[..., Iterator[float]] = train,
) -> Weights:
    """Train w, and return a copy of it from the epoch that scored best on dev.

    After each epoch, this calls `report` with the epoch's number, its loss and its dev score.
    Leave `train` as it is, unless you have another loop, such as one for a GPU.
    """
    answers = np.array([question["target"] for question in data["train"]])
    losses = train(model, w, examples["train"], answers, epochs, np.random.default_rng(seed))
    best_w = w
    best_score = -1.0
    for epoch, loss in enumerate(losses, start=1):
        dev_score = score(data["dev"], list(predict(model, w, examples["dev"], point)))
        report(epoch, loss, dev_score)
        if dev_score > best_score:
            best_w = {name: weight.copy() for name, weight in w.items()}
            best_score = dev_score
    return best_w


# ----------------------------------------- The program ------------------------------------------


class Design(NamedTuple):
    """A design holds all that sets one of the paper's four models apart from the others."""

    head: Head
    weights: list[str]
    anonymized: bool = False  # true if the model sees numbers in place of names
    point: bool = False  # true if it answers with the owner of the best window


MODELS = {
    "vanilla": Design(classifier, ["E", "E_prime", "W", "b"]),
    "pointer": Design(pointer, ["E"], point=True),
    "anonymized": Design(classifier, ["E", "E_prime", "W", "b"], anonymized=True),
    "attention-feat": Design(
        feature_classifier, ["E", "E_prime", "W", "b", "W_phi"], anonymized=True
    ),
}


def read_data(folder: Path) -> dict[str, list[Question]]:
    """Read the three splits. Training keeps only the questions that have a target.

    A question with no entity or no gap cannot be encoded. It is replaced by one that has no right
    answer, so that it still counts in the score.
    """
    always_wrong = parse({"passage": "[[nothing]]", "query": GAP, "answer": []})
    split_of: dict[str, str] = {}  # the first split that has each question
    data = {}
    for split in ("train", "dev", "test"):
        questions = read_questions(folder / f"{split}.jsonl")
        for i, question in enumerate(questions):
            if not question["candidates"] or not windows(question["query"], GAP):
                print(f"{split} question {i + 1} has no [[entity]] or no {GAP}", file=sys.stderr)
                questions[i] = always_wrong
            elif split_of.setdefault(str([question["passage"], question["query"]]), split) != split:
                raise ValueError(f"{split} question {i + 1} is in an earlier split too")
        if split == "train":
            questions = [question for question in questions if question["target"] != NO_TARGET]
        if not questions:
            raise ValueError(f"{split}.jsonl has no question with a {GAP} and an [[answer]]")
        data[split] = questions
    return data


def encode_for(
    name: str, data: dict[str, list[Question]]
) -> tuple[dict[str, list[Example]], Vocabulary, Vocabulary]:
    """Encode the data as the model called `name` sees it. Return the examples, words and labels."""
    if MODELS[name].anonymized:
        data = {split: list(map(anonymize, questions)) for split, questions in data.items()}
    return encode_all(data)


def weights_for(name: str, V: int, C: int, d: int, rng: np.random.Generator) -> Weights:
    """Return the initial weights of the model called `name`."""
    w = initial_weights(V, C, d, rng)
    if "W_phi" in MODELS[name].weights:
        w["W_phi"] = np.zeros((C, C), np.float32)
    return {key: w[key] for key in MODELS[name].weights}


def check_model(name: str, model: Model, question: Question) -> float:
    """Return the largest error of any gradient, on one question and with vectors of 3 numbers."""
    examples, words, labels = encode_for(name, {"train": [question]})
    w = weights_for(name, len(words), len(labels), 3, np.random.default_rng(0))
    batch = make_batch(examples["train"])
    errors = check_gradients(model, w, batch, np.array([question["target"]]))
    return max(errors.values())


def move_to_gpu(arrays: Any) -> None:
    """Replace each array of a dictionary with CuPy's. NumPy's functions hand those on to CuPy."""
    import cupy

    for key in arrays:
        arrays[key] = cupy.asarray(arrays[key])


def print_epoch(epoch: int, loss: float, dev_score: float) -> None:
    """Print one line of progress."""
    print(f"epoch {epoch}  loss {loss:.3f}  dev EM {dev_score:.1f}", flush=True)


def run(
    data: dict[str, list[Question]],
    name: str,
    scale: float,
    epochs: int,
    seed: int,
    gpu: bool,
    train: Callable[..., Iterator[float]] = train,
) -> None:
    """Check, train and score the model called `name`. `train` is the training loop to use."""
    model = partial(network, head=MODELS[name].head, scale=scale)
    point = MODELS[name].point
    print(f"gradient error {check_model(name, model, data['train'][0]):.0e}")

    examples, words, labels = encode_for(name, data)
    w = weights_for(name, len(words), len(labels), DIM, np.random.default_rng(seed))
    if gpu:
        for arrays in [w, *examples["train"], *examples["dev"], *examples["test"]]:
            move_to_gpu(arrays)

    best_w = train_keeping_best(model, w, data, examples, epochs, seed, point, print_epoch, train)
    picks = list(predict(model, best_w, examples["test"], point))
    print(f"test EM {score(data['test'], picks):.1f}")


def main(run: Callable[..., None] = run) -> None:
    """Read the command line and the data, and run. `memnet_gpu.py` brings its own `run`."""
    parser = argparse.ArgumentParser(description="Train a memory network, and score it.")
    parser.add_argument("folder", type=Path, help="a folder that `minimemnet data export` wrote")
    parser.add_argument("--model", choices=list(MODELS), default="attention-feat")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the cosine; try 10")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0, help="for the weights and the shuffling")
    parser.add_argument("--gpu", action="store_true", help="needs CuPy")
    args = parser.parse_args()
    if args.seed < 0 or args.epochs < 0:
        parser.error("--seed and --epochs cannot be negative")
    if args.gpu and not find_spec("cupy"):
        parser.error("--gpu needs CuPy, which is not installed")

    try:
        data = read_data(args.folder)
    except (OSError, ValueError) as error:
        parser.error(f"{args.folder} is not as `minimemnet data export` writes it: {error}")
    run(data, args.model, args.scale, args.epochs, args.seed, args.gpu)


if __name__ == "__main__":
    main()
