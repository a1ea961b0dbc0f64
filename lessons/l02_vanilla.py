# %% [markdown]
# # Lesson 2: The vanilla memory network, and how it fails
#
# **Can a network with every gradient right lose to counting?**
#
# In the paper it did. On medical reports the memory network scored 12.8 in exact match, and
# max-freq 14.6. In this lesson we build that network, which is called **vanilla** because nothing
# has been added to it. We train it, and then find out what it has learned.

# %%
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from lessons.kit import begin, say, show_arrays, show_errors, show_network, show_reading, show_table
from lessons.l00_task import (
    SAMPLES,
    Array,
    Batch,
    Example,
    Question,
    encode_all,
    make_batch,
    parse,
    score,
)
from lessons.l01_gradients import (
    adam_step,
    cosine,
    cosine_backward,
    gradient_error,
    mean_of_bags,
    mean_of_bags_backward,
    softmax,
    softmax_loss,
    softmax_loss_backward,
)
from minimemnet.models import stages

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(2, epochs=4)
    lesson.introduce()

# %% [markdown]
# ## The network in four equations
#
# **Eq. 1, encode.** The query $q$ and each window $p_j$ are means of rows of $E$, as in lesson 1.
#
# **Eq. 2, attend.** A softmax turns the cosines into **attention**: weights that are positive and
# sum to 1.
#
# $$
# s_j = \cos(q, p_j) \qquad α = \operatorname{softmax}(s)
# $$
#
# **Eq. 3, read.** The windows are blended with those weights. They are encoded a second time for
# this, as $p'_j$, from another table $E'$. What makes a window easy to find need not be what is
# worth reading in it.
#
# $$
# o = \sum_j α_j \, p'_j
# $$
#
# **Eq. 4, classify.** A linear classifier scores each candidate $k$, whose label is $c_k$. The sign
# ";" sets vectors side by side, and $⊙$ multiplies them element by element.
#
# $$
# h = [o; \, q; \, o + q; \, o ⊙ q] \qquad z_k = W[c_k]·h + b[c_k]
# $$
#
# Why four parts? From $o$ and $q$ alone, a linear layer scores each separately, and cannot tell
# whether they agree. With $o ⊙ q$ it can, since those numbers add up to $o·q$. The sum $o + q$ is
# what earlier memory networks classified. Here it adds nothing that $W$ could not compute already.
#
# The vector $h$ has H = 4d numbers. $W$ has the shape (C, H) and $b$ has C numbers: **one row for
# every name** in the data. A question uses only the rows of its K candidates, and their scores go
# into lesson 1's loss.

# %%
if __name__ == "__main__":
    show_network("vanilla", highlight="α o h z")

# %% [markdown]
# ## One question by hand
#
# Take the passage "[fox] ran. [owl] flew." and the query "___ flew", whose answer is owl. With d =
# 2, let the weights be these:
#
# | Word | Its rows |
# |---|---|
# | flew, id 1 | $E$ = (1, 0) and $E'$ = (0, 0) |
# | [fox], id 2 | $E$ = (0, 1) and $E'$ = (2, 0) |
# | ran, id 3 | $E$ = (0, 1) and $E'$ = (0, 0) |
# | [owl], id 4 | $E$ = (1, 0) and $E'$ = (0, 2) |
#
# Fox's row of $W$ is (1, 0, 0, ...), owl's is (0, 1, 0, ...), and $b$ is 0.
#
# **Try it.** Work from the ids to the loss. You need only $e$ = 2.718 and a calculator.

# %% [markdown] tags=["answer"]
# 1. The query's ids are [0, 0, 0, 1, 0]. The windows are [0, 0, 2, 3, 0] and [0, 0, 4, 1, 0].
# 2. The means of their rows of $E$ are $q$ = (1, 0), $p_1$ = (0, 1) and $p_2$ = (1, 0).
# 3. The cosines are $s$ = (0, 1), so $α = (1, e) / (1 + e)$ = (0.269, 0.731).
# 4. From $E'$, $p'_1$ = (1, 0) and $p'_2$ = (0, 1), so $o$ = (0.269, 0.731).
# 5. $h$ = (0.269, 0.731, 1, 0, 1.269, 0.731, 0.269, 0). Fox's row picks its first number and owl's
#   row its second, so $z$ = (0.269, 0.731).
# 6. The softmax of $z$ is $y$ = (0.386, 0.614), and $L = -\log 0.614$ = 0.489.

# %% [markdown]
# ## Backwards through the classifier
#
# **The output layer.** The gradient of a dot product with respect to one side is the other side.
# $h$ is used by all K candidates, so it gets a sum. A label $c$ may be a candidate in several
# questions of the batch, so its row gets a sum too, over all those candidates:
#
# $$
# \frac{∂L}{∂h} = \sum_k \frac{∂L}{∂z_k} W[c_k] \qquad
# \frac{∂L}{∂W[c]} = \sum \frac{∂L}{∂z_k} \, h \qquad
# \frac{∂L}{∂b[c]} = \sum \frac{∂L}{∂z_k}
# $$


# %%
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


# %% [markdown]
# Two steps lie between the attention and $h$: the weighted sum of Eq. 3, and the **interactions**.


# %%
def weighted_sum(alpha: Array, values: Array) -> Array:
    """Blend the windows' vectors by their attention. (B, M), (B, M, d) → o (B, d)"""
    return np.einsum("bm,bmd->bd", alpha, values)  # Eq. 3: o = Σ_j α_j p'_j


def interactions(o: Array, q: Array) -> Array:
    """Join what was read and the query into one vector. (B, d), (B, d) → h (B, 4d)"""
    return np.concatenate([o, q, o + q, o * q], axis=1)  # h = [o; q; o + q; o ⊙ q]


# %% [markdown]
# **Try it.** Given the gradient of $h$, find those of $o$, $q$, $α_j$ and $p'_j$.
#
# **Hint.** Count the parts of $h$ in which $o$ is used, and use Rule 2.

# %% [markdown] tags=["answer"]
# Cut the gradient of $h$ into four pieces of size d, $g_1$ to $g_4$. $o$ is used in three of them,
# and so is $q$:
#
# $$
# \frac{∂L}{∂o} = g_1 + g_3 + g_4 ⊙ q \qquad \frac{∂L}{∂q} = g_2 + g_3 + g_4 ⊙ o
# $$
#
# The weighted sum is linear in each of its inputs:
#
# $$
# \frac{∂L}{∂α_j} = p'_j · \frac{∂L}{∂o} \qquad \frac{∂L}{∂p'_j} = α_j \, \frac{∂L}{∂o}
# $$
#
# So training gives a window more attention when its content points the way that $o$ should move.


# %% tags=["answer"]
def interactions_backward(d_h: Array, o: Array, q: Array) -> tuple[Array, Array]:
    """Return the gradients of o and q, which are each used three times. (B, 4d) → (B, d), (B, d)"""
    d_o_alone, d_q_alone, d_sum, d_product = np.split(d_h, 4, axis=1)
    d_o = d_o_alone + d_sum + d_product * q
    d_q = d_q_alone + d_sum + d_product * o
    return d_o, d_q


def weighted_sum_backward(d_o: Array, alpha: Array, values: Array) -> tuple[Array, Array]:
    """Return the gradients of the weights and the vectors. d_o (B, d) → (B, M), (B, M, d)"""
    d_alpha = np.einsum("bd,bmd->bm", d_o, values)  # ∂L/∂α_j = p'_j · ∂L/∂o
    d_values = np.einsum("bd,bm->bmd", d_o, alpha)  # ∂L/∂p'_j = α_j ∂L/∂o
    return d_alpha, d_values


# %% [markdown]
# Eq. 3 and 4 together are the network's **head**: the part that turns attention into scores. The
# weights are a dictionary `w`. The head returns its scores and a function, `backward`, which is
# defined inside it and so can still use `o`, `h` and `values` later. `backward` takes the forward
# steps in reverse order, one line for each.


# %%
Weights: TypeAlias = dict[str, Array]  # the weights by name, or their gradients by the same names

# A head takes (w, batch, q, alpha), and returns the scores z and its backward function.
# That takes d_z, and returns d_q, d_alpha and the gradients of the head's own weights.
HeadBackward: TypeAlias = Callable[[Array], tuple[Array, Array, Weights]]
Head: TypeAlias = Callable[[Weights, Batch, Array, Array], tuple[Array, HeadBackward]]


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


# %% [markdown]
# ## Backwards through the attention
#
# One operation is left: the softmax, this time with no loss attached. Every $α_i$ depends on every
# $s_j$, through the denominator.
#
# **Try it.** Find $∂α_i/∂s_j$, and then $∂L/∂s_j$.
#
# **Hint.** Take the logarithm of $α_i$ first, as in lesson 1.

# %% [markdown] tags=["answer"]
# Differentiating $\log α_i = s_i - \log \sum_k \exp s_k$ gives
# $∂α_i/∂s_j = α_i \, ([i = j] - α_j)$. This is an (M, M) matrix, but we never build it. We put it
# into the chain rule:
#
# $$
# \frac{∂L}{∂s_j} = α_j \left( \frac{∂L}{∂α_j} - \sum_i α_i \, \frac{∂L}{∂α_i} \right)
# $$
#
# The bracket compares window $j$ with the weighted average. Attention always sums to 1, so a window
# gains only by being more useful than the others.


# %% tags=["answer"]
def softmax_backward(d_alpha: Array, alpha: Array) -> Array:
    """Return the gradient of the scores. d_alpha (B, M), alpha (B, M) → d_s (B, M)"""
    average = (alpha * d_alpha).sum(axis=1, keepdims=True)  # (B, 1)
    return alpha * (d_alpha - average)  # ∂L/∂s_j = α_j (∂L/∂α_j - Σ_i α_i ∂L/∂α_i)


# %% [markdown]
# Now we can write the network: Eq. 1 and 2, and then any head. Watch $q$. It goes into the cosine
# and into the head, so its two gradients are added. `partial` fixes one argument of a function, so
# a **model** is a function of the weights and a batch.


# %%
# A model takes (w, batch), and returns the scores z, the attention and its backward function.
# That takes d_z, and returns the gradient of every weight.
Backward: TypeAlias = Callable[[Array], Weights]
Model: TypeAlias = Callable[[Weights, Batch], tuple[Array, Array, Backward]]


def network(w: Weights, batch: Batch, head: Head) -> tuple[Array, Array, Backward]:
    """Attend to the windows, and let `head` score the candidates. → z (B, K), α (B, M), backward"""
    q = mean_of_bags(w["E"], batch["query"])[:, 0]  # Eq. 1, (B, d)
    p = mean_of_bags(w["E"], batch["windows"])  # Eq. 1, (B, M, d)
    s = cosine(q, p)  # (B, M)
    alpha = softmax(s, batch["window_mask"])  # Eq. 2, (B, M)
    z, head_backward = head(w, batch, q, alpha)

    def backward(d_z: Array) -> Weights:
        """Take the same steps in reverse, and return the gradient of every weight."""
        d_q_from_head, d_alpha, gradients = head_backward(d_z)
        d_s = softmax_backward(d_alpha, alpha)
        d_q_from_cosine, d_p = cosine_backward(d_s, q, p)
        d_q = d_q_from_head + d_q_from_cosine  # q was used twice
        d_E_from_windows = mean_of_bags_backward(d_p, batch["windows"], len(w["E"]))
        d_E_from_query = mean_of_bags_backward(d_q[:, None], batch["query"], len(w["E"]))
        return {"E": d_E_from_windows + d_E_from_query, **gradients}  # and so was E

    return z, alpha, backward


vanilla_model = partial(network, head=classifier)
STAGE = stages.VANILLA  # the library's version

# %% [markdown]
# ## The same question, backwards
#
# **Try it.** For the fox and the owl we found $α$ = (0.269, 0.731) and $y$ = (0.386, 0.614). Carry
# the gradient back by hand, from $z$ to the rows of $E$. Which way will "flew" move?

# %% [markdown] tags=["answer"]
# 1. $∂L/∂z = y - (0, 1)$ = (0.386, -0.386). That is also the gradient of the two biases, and each
#   row of $W$ gets its number times $h$.
# 2. The rows of $W$ read only $o$, so $∂L/∂o$ = (0.386, -0.386), and the head sends nothing to $q$.
# 3. $∂L/∂α_j = p'_j·∂L/∂o$ gives (0.386, -0.386) again. Each of a window's two words gets half of
#   $α_j \, ∂L/∂o$ in $E'$.
# 4. Under $α$, the average of $∂L/∂α$ is -0.179. So $∂L/∂s$ = (0.152, -0.152).
# 5. The second cosine is at its peak, and passes nothing on. The first gives $∂L/∂q$ = (0, 0.152)
#   and $∂L/∂p_1$ = (0.152, 0).
# 6. In $E$, "flew" is the whole query, and gets (0, 0.152). "[fox]" and "ran" get (0.076, 0) each.
#
# A step goes against the gradient, so "flew" turns away from the fox's window. The code agrees:

# %% tags=["show", "answer"]
if __name__ == "__main__":
    record = {"passage": "[[fox]] ran\n\n[[owl]] flew", "query": "@placeholder flew"}
    examples, words, _ = encode_all({"train": [parse(record)]})
    batch = make_batch(examples["train"])
    answer = np.array([1])
    w = {
        "E": np.array([[0.0, 0], [1, 0], [0, 1], [0, 1], [1, 0]]),
        "E_prime": np.array([[0.0, 0], [0, 0], [2, 0], [0, 0], [0, 2]]),
        "W": np.eye(3, 8, -1),
        "b": np.zeros(3),
    }
    z, alpha, backward = vanilla_model(w, batch)
    loss = softmax_loss(z, batch["mask"], answer)
    d_z = softmax_loss_backward(z, batch["mask"], answer)
    show_arrays({"α": alpha, "z": z, "d_z": d_z}, [f"L = {loss:.3f}", "fox", "owl"])
    d_E = backward(d_z)["E"]
    show_arrays({"d_E[:, 0]": d_E[1:, 0], "d_E[:, 1]": d_E[1:, 1]}, ["", *list(words)[1:]])

# %% [markdown]
# Those weights have many zeros, behind which a mistake can hide. So we also check every gradient by
# finite differences, with random weights. Lesson 0's samples have padding and repeated words.


# %%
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


def tiny_problem(rng: np.random.Generator) -> tuple[Weights, Batch, Array]:
    """Return weights with d = 3, a batch and its answers (B,), all small enough to check."""
    questions = [parse(record) for record in SAMPLES]
    examples, words, labels = encode_all({"train": questions})
    V, C = len(words), len(labels)
    shapes = {"E": (V, 3), "E_prime": (V, 3), "W": (C, 12), "b": (C,)}
    w = {name: rng.normal(0, 0.5, shape) for name, shape in shapes.items()}
    answers = np.array([question["target"] for question in questions])
    return w, make_batch(examples["train"]), answers


# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    show_errors(check_gradients(vanilla_model, *tiny_problem(rng)))

# %% [markdown]
# ## The training loop
#
# One step of training is: make a batch, go forward, go backward, and let Adam update every weight.
# Each epoch takes the questions in a new random order, so that no two batches are alike. `train` is
# a generator. It pauses at `yield` after each epoch, so that its caller can look at the weights.
#
# The batch size and the learning rate are **hyperparameters**: numbers that we choose, and that
# training does not change. So is the size d. Lesson 3 tests all three, once we have a network
# whose dev score is worth improving.

# %%
DIM = 50  # d
BATCH_SIZE = 32  # B
LEARNING_RATE = 0.005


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


# %% [markdown]
# ## Initial weights
#
# Training has to start somewhere, and the start matters.
#
# - **The embeddings are random.** Zero vectors have no direction, so every cosine would be 0, $h$
#   would be 0, and only $b$ would get a gradient. Their size decides how fast they can turn. Adam
#   moves a number by about the learning rate at each step, so numbers of about 0.1 can be rewritten
#   in some twenty steps. Numbers of about 1 would need ten times as many.
# - **The output weights are small.** Then all scores start near 0, and the first loss is that of an
#   even guess, $\log K$. With large weights the network starts out sure of wrong answers, and must
#   first unlearn them.
# - **The bias is zero.** No name should start ahead of another.

# %%
EMBEDDING_STD = 0.1  # the standard deviation of the initial E and E'
OUTPUT_STD = 0.01  # the standard deviation of the initial W


def initial_weights(V: int, C: int, d: int, rng: np.random.Generator) -> Weights:
    """Draw the weights from which the vanilla network starts, in float32."""
    return {
        "E": rng.normal(0, EMBEDDING_STD, (V, d)).astype(np.float32),
        "E_prime": rng.normal(0, EMBEDDING_STD, (V, d)).astype(np.float32),
        "W": rng.normal(0, OUTPUT_STD, (C, 4 * d)).astype(np.float32),
        "b": np.zeros(C, np.float32),
    }


# %% [markdown]
# ## Overfit one batch
#
# Before any long run, train on a single small batch, over and over. A network can learn eight
# questions by heart in a second. If yours cannot, it has a bug, and more data will not cure it.
#
# **Try it.** We do so from three starts: ours, all zeros, and weights that are 30 times as large as
# ours. Predict the first and the last loss of each.

# %% tags=["show", "answer"]
if __name__ == "__main__":
    eight = [parse(record) for record in lesson.records["train"][:8]]
    few, words, labels = encode_all({"train": eight})
    targets = np.array([question["target"] for question in eight])
    ours = initial_weights(len(words), len(labels), DIM, rng)
    curves = {}
    for start, factor in {"ours": 1, "all zeros": 0, "30 times as large": 30}.items():
        w = {name: factor * weight for name, weight in ours.items()}
        curves[start] = list(train(vanilla_model, w, few["train"], targets, 60, rng))

# %% tags=["answer"]
if __name__ == "__main__":
    steps = [1, 10, 30, 60]
    sampled = {start: [curve[step - 1] for step in steps] for start, curve in curves.items()}
    show_arrays(sampled, ["loss at step", *map(str, steps)], digits=2)
    even = np.mean([np.log(len(example["labels"])) for example in few["train"]])
    say(f"An even guess among these questions' candidates has the loss {even:.2f}.")

# %% [markdown] tags=["answer"]
# A healthy loss falls from about $\log K$ to nearly 0. From zeros only the bias learns, and slowly.
# The large start does learn in the end, but it begins far worse than a guess. So print the first
# loss of every new model, and compare it with $\log K$.

# %% [markdown]
# ## Keep the best epoch
#
# `predict` picks the candidate with the best score. Its option `point` picks the owner of the best
# window, which the next lesson needs.
#
# The training loss keeps falling while a network learns its questions by heart, so it cannot tell
# us when to stop. We score the dev questions after each epoch, and keep the weights that did best
# there. This is called **early stopping**. The test questions are used once, at the end.


# %%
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


# %% [markdown]
# For our experiments, `fit` trains a copy of the weights, answers the test questions, and collects
# what the tables need.


# %%
def fit(
    model: Model,
    w: Weights,
    data: dict[str, list[Question]],
    examples: dict[str, list[Example]],
    epochs: int,
    seed: int,
    point: bool = False,
) -> dict[str, Any]:
    """Train a copy of w, keep its best epoch, and return the test picks with all that made them."""
    history = []

    def remember(epoch: int, loss: float, dev_score: float) -> None:
        """Keep one epoch's figures for the tables and plots."""
        history.append({"epoch": epoch, "loss": loss, "dev_em": dev_score})

    best_w = train_keeping_best(model, dict(w), data, examples, epochs, seed, point, remember)
    return {
        "model": model,
        "point": point,
        "w": best_w,
        "history": history,
        "questions": data["test"],
        "examples": examples["test"],
        "picks": list(predict(model, best_w, examples["test"], point)),
    }


# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    examples, words, labels = encode_all(data)
    w = initial_weights(len(words), len(labels), DIM, rng)
    fitted = fit(vanilla_model, w, data, examples, lesson.epochs, lesson.seed)
    vanilla = lesson.result("vanilla", fitted)

# %%
if __name__ == "__main__":
    counting = lesson.train("max-freq", "max-freq")
    lesson.training(vanilla)
    sample = slice(None, None, 1 + len(data["train"]) // 1000)
    guess = np.mean([np.log(len(question["candidates"])) for question in data["train"]])
    picks = list(predict(vanilla_model, fitted["w"], examples["train"][sample]))
    say(
        f"An even guess among K candidates has the loss log K, here {guess:.2f}. We keep epoch "
        f"{vanilla.run.epoch}, which answers {score(data['train'][sample], picks):.1f}% of "
        f"a sample of {len(picks):,} training questions. On the held-out ones:"
    )
    lesson.table(counting, vanilla)
    lesson.compare(
        vanilla,
        counting,
        ahead="Unlike in the paper, the network beats counting here. But is it by reading?",
        behind="As in the paper, the network loses to a rule that never sees the query.",
        level="With all its parameters, the network has not shown that it beats counting.",
    )

# %% [markdown]
# ## First diagnosis: split the questions
#
# An average can hide a lot. Look again at the seen and unseen columns, and then at one question
# with an unseen answer that the network got wrong. Compare where it looked with what it answered.

# %%
if __name__ == "__main__":
    show_reading(vanilla.readings[lesson.example(~vanilla.seen & ~vanilla.right)])
    lesson.compare(vanilla, counting, "seen", ahead="It does well on names it was trained to give.")
    lesson.compare(vanilla, counting, "unseen", behind="New answers are where it fails.")

# %% [markdown]
# The gradient explains this. Take a label $c$ that is a candidate in training, but never the
# answer. Then $[k = k^*]$ is always 0, and what is left of the gradient is
#
# $$
# \frac{∂L}{∂b[c]} = \sum y_k > 0 \qquad \frac{∂L}{∂W[c]} = \sum y_k \, h
# $$
#
# Every step that meets this label lowers its score, and none ever raises it. The network is being
# taught that this name is wrong, whatever a passage says about it. A name that training never met
# keeps its first, random row, and scores about 0 whatever the passage says. And nothing that is
# learned about one name carries over to another, because each has its own row of $W$. The trained
# biases show it:

# %%
if __name__ == "__main__":
    answers = {question["candidates"][question["target"]] for question in data["train"]}
    met = {name for question in data["train"] for name in question["candidates"]}
    groups = {"an answer at least once": answers, "a candidate, never an answer": met - answers}
    rows = [["in training", "labels", "with b > 0"]]
    for group, names in groups.items():
        b = fitted["w"]["b"][[labels[name] for name in names]]
        rows.append([group, f"{len(b):,}", f"{(b > 0).sum():,}"])
    show_table(rows)
    familiar = np.mean([f"[[{r.answer.lower()}]]" in answers for r in vanilla.readings])
    say(
        f"> Of the held-out questions, {vanilla.seen.mean():.0%} have a seen answer. The network "
        f"gives a seen answer to {familiar:.0%}."
    )

# %% [markdown]
# ## Second diagnosis: take the passage away
#
# If you think that a model uses something, remove that thing and train again. Such an experiment is
# called a **control**. The **query-only** model is $z_k = W[c_k]·q + b[c_k]$. It is told the
# candidates, but it sees no window and has no attention. Whatever it scores is possible without
# reading. We take it from the library, and write it in lesson 6.

# %%
if __name__ == "__main__":
    blind = lesson.train("query-only", "query-only")
    lesson.table(counting, vanilla, blind)
    lesson.compare(
        vanilla,
        blind,
        ahead="That lead is all that the memory is worth here.",
        behind="The network does better without its memory.",
        level="We have no evidence that the network gets anything from its memory.",
    )
    lesson.plot_training(vanilla, blind)
    lesson.plot_scores(counting, vanilla, blind)

# %% [markdown]
# ## What is still wrong
#
# The network has two ways to lower its training loss. It can learn to read, or it can learn which
# names go with which queries. With a private row of $W$ for every name, the second is far easier,
# and it is of no use when the answer is new. In the paper's data, about 60% of the answers were
# new.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e02_vanilla.py`. With your answers to
# lessons 0 and 1, that is a whole memory network.
#
#     python -m lessons.check 2
#
# **On paper.** Give the attention a temperature $τ$, so that $α = \operatorname{softmax}(s / τ)$.
# Derive the gradients of $s$ and $τ$ from that of $α$. Show that the gradient of $τ$ is 0 when all
# the $s_j$ are equal, and say in words when training would lower $τ$.
#
# **Hint.** Let $u = s / τ$. You already know the gradient of $u$.
#
# **Check.** With $s$ = (1, 0), $τ$ = 0.5 and $∂L/∂α$ = (-1, 0), the gradient of $s$ is (-0.210,
# 0.210), and that of $τ$ is 0.420.
#
# **Experiment.** The generated data has a setting, `unseen`, for the share of answers that are new.
# Run this lesson with `--data toy-clinic:questions=3000,unseen=0`, then with 0.3 and 0.9. Predict
# the network's exact match first, from the seen and unseen columns above. Does it ever overtake
# max-freq? Does it read any better there? Use query-only to decide.

# %%
if __name__ == "__main__":
    lesson.end()
