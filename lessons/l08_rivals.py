# %% [markdown]
# # Lesson 8: The rivals, by recurrence and by features
#
# **What does a reader know that a bag of five words does not?**
#
# The paper ends with its best memory network still well behind other readers. There are two ways to
# get ahead of it. You can think hard about what gives an answer away, and hand the model those
# clues. Or you can build a model that reads every word in order, and let it find its own. Chen,
# Bolton and Manning (2016) tried both, and so will we.
#
# This lesson writes the second kind: we replace the bag in our pointer with a recurrent network,
# and train it. The library then runs the full-size rivals for comparison. Reading every word is
# slow, so this lesson uses shorter passages, and fewer of them.

# %%
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from lessons.kit import begin, say, show_errors, show_reading, show_table
from lessons.l00_task import Array, Batch, encode_all, make_batch, parse
from lessons.l01_gradients import cosine, cosine_backward, softmax
from lessons.l02_vanilla import (
    DIM,
    Backward,
    Weights,
    check_gradients,
    fit,
    initial_weights,
    softmax_backward,
    tiny_problem,
)
from lessons.l03_pointer import pointer_backward, pointer_model, pointer_scores

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(8, data="toy-clinic:questions=2000,candidates=6", epochs=3)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# In "fox chased hen", both entities have a window that holds all three words. The two bags are the
# same, so no embeddings, however well trained, could tell the pointer who did the chasing.

# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    chase = parse({"passage": "[[fox]] chased [[hen]]", "query": "@placeholder chased [[hen]]"})
    examples, words, labels = encode_all(data | {"chase": [chase]})
    w = {"E": initial_weights(len(words), 1, DIM, rng)["E"]}
    bags = fit(pointer_model, w, data, examples, lesson.epochs, lesson.seed, point=True)
    pointer = lesson.result("pointer", bags)

    alpha = pointer_model(bags["w"], make_batch(examples["chase"]))[1]
    say(f"In '___ chased hen', fox has the attention {alpha[0, 0]:.3f} and hen {alpha[0, 1]:.3f}.")

# %% [markdown]
# ## The gradient of a matrix product
#
# A recurrent network is made of matrix products, so we begin with that operation. Each row of $x$,
# of shape (B, D), is multiplied by one matrix $W$, of shape (D, H):
#
# $$
# y_{bk} = \sum_i x_{bi} \, W_{ik}
# $$
#
# **Try it.** You are given $δ = ∂L/∂y$, of shape (B, H). Find the gradients of $x$ and $W$, first
# with indices and then as matrix products.
#
# **Hint.** In which entries of $y$ is $x_{bi}$ used, and in which is $W_{ik}$? Use Rule 2.

# %% [markdown] tags=["answer"]
# $x_{bi}$ is used in every column $k$ of its own row, with the factor $W_{ik}$. $W_{ik}$ is used in
# every row $b$ of its own column, with the factor $x_{bi}$:
#
# $$
# \frac{∂L}{∂x_{bi}} = \sum_k δ_{bk} \, W_{ik} \qquad \frac{∂L}{∂W_{ik}} = \sum_b x_{bi} \, δ_{bk}
# $$
#
# Both sums are matrix products, with one factor transposed:
#
# $$
# \frac{∂L}{∂x} = δ \, W^\top \qquad \frac{∂L}{∂W} = x^\top δ
# $$
#
# If you forget them, the shapes will remind you. There is only one way to make a (B, D) array from
# $δ$ and $W$, and only one to make a (D, H) array from $x$ and $δ$.


# %%
def matmul_backward(d_y: Array, x: Array, W: Array) -> tuple[Array, Array]:
    """Return the gradients of y = x W. d_y (B, H) → d_x (B, D), d_W (D, H)"""
    return d_y @ W.T, x.T @ d_y


# %% [markdown]
# ## Reading in order
#
# A **recurrent** network carries a **state** $h$ of H numbers along the text, and updates it at
# each token from that token's vector $x$. The **gated recurrent unit** (GRU; Cho et al. 2014) does
# so with two gates. The sigmoid, $σ(u) = 1 / (1 + e^{-u})$, keeps each gate between 0 and 1. The
# gate $r$ says how much of the past to consult, and the gate $z$ how much of it to keep. $c$ is
# what may be written, and $h'$ is the new state:
#
# $$
# \begin{aligned}
# r &= σ(x W_r + b_r + h U_r) \\
# z &= σ(x W_z + b_z + h U_z) \\
# c &= \tanh(x W_c + b_c + r ⊙ (h U_c)) \\
# h' &= z ⊙ h + (1 - z) ⊙ c
# \end{aligned}
# $$
#
# As is usual for the GRU, $z$ is here a gate, and no longer a score. Each $W$ has the shape (D, H),
# where D is the size of $x$, and each $U$ is (H, H). In code we stack them, in the order $r$, $z$,
# $c$.
#
# **Try it.** Lesson 1's two rules are all that you need, with $σ' = σ (1 - σ)$ and
# $\tanh' = 1 - \tanh^2$. Given $g = ∂L/∂h'$, find the gradients of $x$ and $h$.
#
# **Hint.** Count the uses first: $x$ has three, and $h$ has four.

# %% [markdown] tags=["answer"]
# Write $δ$ for the gradient of what goes into a sigmoid or the tanh. Starting from the last line
# and working up,
#
# $$
# \begin{aligned}
# δ_c &= g ⊙ (1 - z) ⊙ (1 - c^2) \\
# δ_z &= g ⊙ (h - c) ⊙ z ⊙ (1 - z) \\
# δ_r &= δ_c ⊙ (h U_c) ⊙ r ⊙ (1 - r)
# \end{aligned}
# $$
#
# The rest is six matrix products:
#
# $$
# \begin{aligned}
# \frac{∂L}{∂x} &= δ_r W_r^\top + δ_z W_z^\top + δ_c W_c^\top \\
# \frac{∂L}{∂h} &= δ_r U_r^\top + δ_z U_z^\top + (δ_c ⊙ r) U_c^\top + g ⊙ z
# \end{aligned}
# $$
#
# $$
# \frac{∂L}{∂W_c} = x^\top δ_c \qquad \frac{∂L}{∂U_c} = h^\top (δ_c ⊙ r) \qquad
# \frac{∂L}{∂b_c} = \sum δ_c
# $$
#
# The last sum is over the batch. The weights of $r$ and $z$ follow the same three formulas, without
# the factor $r$.


# %%
def sigmoid(u: Array) -> Array:
    """Return 1 / (1 + exp(-u)), in a form that cannot overflow."""
    return (1 + np.tanh(u / 2)) / 2


def gru_gates(x: Array, h: Array, W: Array, U: Array, b: Array) -> tuple[Array, Array, Array]:
    """Return r, z and c, each (B, H). x (B, D), h (B, H), W (3, D, H), U (3, H, H), b (3, H)"""
    r = sigmoid(x @ W[0] + b[0] + h @ U[0])
    z = sigmoid(x @ W[1] + b[1] + h @ U[1])
    c = np.tanh(x @ W[2] + b[2] + r * (h @ U[2]))
    return r, z, c


def gru_step(x: Array, h: Array, W: Array, U: Array, b: Array) -> Array:
    """Return the state after one more token. x (B, D), h (B, H) → (B, H)"""
    _, z, c = gru_gates(x, h, W, U, b)
    return z * h + (1 - z) * c


def gru_step_backward(
    d_h_new: Array, x: Array, h: Array, W: Array, U: Array, b: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return d_x, d_h, d_W, d_U and d_b, each in the shape of its input. d_h_new is (B, H)."""
    r, z, c = gru_gates(x, h, W, U, b)
    delta_c = d_h_new * (1 - z) * (1 - c**2)
    delta_z = d_h_new * (h - c) * z * (1 - z)
    delta_r = delta_c * (h @ U[2]) * r * (1 - r)

    d_x_r, d_W_r = matmul_backward(delta_r, x, W[0])
    d_x_z, d_W_z = matmul_backward(delta_z, x, W[1])
    d_x_c, d_W_c = matmul_backward(delta_c, x, W[2])
    d_h_r, d_U_r = matmul_backward(delta_r, h, U[0])
    d_h_z, d_U_z = matmul_backward(delta_z, h, U[1])
    d_h_c, d_U_c = matmul_backward(delta_c * r, h, U[2])

    d_x = d_x_r + d_x_z + d_x_c
    d_h = d_h_r + d_h_z + d_h_c + d_h_new * z
    d_W = np.stack([d_W_r, d_W_z, d_W_c])
    d_U = np.stack([d_U_r, d_U_z, d_U_c])
    d_b = np.stack([delta_r, delta_z, delta_c]).sum(axis=1)
    return d_x, d_h, d_W, d_U, d_b


# %% [markdown]
# ## Backpropagation through time
#
# Write out the loop over a text of 300 tokens, and you have an ordinary network of 300 layers. So
# there is no new rule, only Rule 2 in two places:
#
# - Each state is used twice, by the reader and by the next step. Going backwards, its gradient is
#   what the reader sends plus what the next step sends.
# - All the layers share their weights, so a weight's gradient is the sum over all the steps.

# %%
# This takes a step's number and the gradient of its new state, and returns that step's gradients.
StepBackward: TypeAlias = Callable[[int, Array], tuple[Array, Array, Array, Array, Array]]


def through_time(x: Array, W: Array, U: Array, b: Array) -> tuple[Array, StepBackward]:
    """Read T tokens in order, and return the state after each. x (T, B, D) → (T, B, H)"""
    states = [np.zeros((x.shape[1], b.shape[1]), x.dtype)]  # states[t] is the state before token t
    for t in range(len(x)):
        states.append(gru_step(x[t], states[t], W, U, b))

    def step_backward(t: int, d_h_new: Array) -> tuple[Array, Array, Array, Array, Array]:
        """Return the gradients of step t."""
        return gru_step_backward(d_h_new, x[t], states[t], W, U, b)

    return np.stack(states[1:]), step_backward


def through_time_backward(
    d_states: Array, step_backward: StepBackward
) -> tuple[Array, Array, Array, Array]:
    """Go back from the last token to the first. d_states (T, B, H) → d_x, d_W, d_U, d_b"""
    d_h = np.zeros_like(d_states[0])  # what the next step sends; the last step has no next
    steps = []
    for t in reversed(range(len(d_states))):
        d_x, d_h, d_W, d_U, d_b = step_backward(t, d_states[t] + d_h)
        steps.append((d_x, d_W, d_U, d_b))

    d_xs, d_Ws, d_Us, d_bs = zip(*reversed(steps), strict=True)  # each in the order of the tokens
    return np.stack(d_xs), np.sum(d_Ws, axis=0), np.sum(d_Us, axis=0), np.sum(d_bs, axis=0)


# %% [markdown]
# What survives such a journey? At each step the gradient is multiplied by a matrix. If those shrink
# it, it **vanishes** exponentially, and the network cannot learn from distant words. If they
# stretch it, it **explodes**, and so readers of long texts clip the gradient's norm. Now look at
# the last term of `d_h`. It passes through no matrix and no tanh: where $z$ is near 1, the gradient
# goes back almost untouched. That is what the gate is for. We can watch it, by setting the bias of
# $z$.


# %%
def reach(z_bias: float, rng: np.random.Generator, T: int = 41, H: int = 16) -> Array:
    """Return the gradient's size at each token, counted back from the last, which has size 1."""
    W, U = rng.normal(0, H**-0.5, (2, 3, H, H))
    b = np.zeros((3, H))
    b[1] = z_bias
    states, step_backward = through_time(rng.normal(0, 0.1, (T, 1, H)), W, U, b)
    d_states = np.zeros_like(states)
    d_states[-1] = 1  # the loss reads only the last state
    d_x, _, _, _ = through_time_backward(d_states, step_backward)
    sizes = np.linalg.norm(d_x[::-1, 0], axis=1)
    return sizes / sizes[0]


# %%
if __name__ == "__main__":
    back, rows = [0, 5, 10, 20, 40], []
    for bias in (-4.0, 0.0, 4.0):
        name = f"bias {bias:+.0f}, so z ≈ {sigmoid(np.array(bias)):.2f}"
        rows.append([name, *(f"{size:.0e}" for size in reach(bias, rng)[back])])
    show_table([["gradient, this many tokens back", *map(str, back)], *rows])

# %% [markdown]
# ## A pointer that reads in order
#
# We change one thing in lesson 3's pointer: its **encoder**, the part that turns a window into a
# vector. The GRU reads the window's five tokens from left to right, and its last state takes the
# place of the bag. Padding is read too, as a word with a row of its own.
#
# The query and the windows have the same encoder, so we stack them and encode them in one call. $W$
# and $U$ start with the standard deviation $1/\sqrt{d}$, so that a product with either keeps the
# size of its input. The bias of $z$ starts at 1, so that the first word is not forgotten by the
# time of the fifth.

# %%
# An encoder takes (w, ids), and returns a vector for each window and its backward function.
Encoder: TypeAlias = Callable[[Weights, Array], tuple[Array, Backward]]


def gru_encoder(w: Weights, ids: Array) -> tuple[Array, Backward]:
    """Encode each window as the GRU's last state. ids (B, N, T) → (B, N, d), backward"""
    B, N, T = ids.shape
    by_time = ids.reshape(B * N, T).T  # (T, B N): every window is a text of its own
    states, step_backward = through_time(w["E"][by_time], w["W"], w["U"], w["b"])

    def backward(d_vectors: Array) -> Weights:
        """Return the gradients of E and of the GRU's weights."""
        d_states = np.zeros_like(states)
        d_states[-1] = d_vectors.reshape(B * N, -1)
        d_x, d_W, d_U, d_b = through_time_backward(d_states, step_backward)
        d_E = np.zeros_like(w["E"])
        np.add.at(d_E, by_time, d_x)
        return {"E": d_E, "W": d_W, "U": d_U, "b": d_b}

    return states[-1].reshape(B, N, -1), backward


def pointer_network(w: Weights, batch: Batch, encoder: Encoder) -> tuple[Array, Array, Backward]:
    """Run lesson 3's pointer with any encoder. → z (B, K), α (B, M), backward"""
    ids = np.concatenate([batch["query"], batch["windows"]], axis=1)  # (B, 1 + M, T)
    vectors, encoder_backward = encoder(w, ids)
    q = vectors[:, 0]  # (B, d)
    p = vectors[:, 1:]  # (B, M, d)
    alpha = softmax(cosine(q, p), batch["window_mask"])
    z = pointer_scores(alpha, batch["owners"], batch["labels"].shape[1])

    def backward(d_z: Array) -> Weights:
        """Return the gradients of the encoder's weights."""
        d_alpha = pointer_backward(d_z, alpha, batch["owners"])
        d_q, d_p = cosine_backward(softmax_backward(d_alpha, alpha), q, p)
        return encoder_backward(np.concatenate([d_q[:, None], d_p], axis=1))

    return z, alpha, backward


def gru_weights(V: int, d: int, rng: np.random.Generator) -> Weights:
    """Draw the initial weights of the GRU pointer, whose state has d numbers."""
    b = np.zeros((3, d), np.float32)
    b[1] = 1
    return {
        "E": initial_weights(V, 1, d, rng)["E"],
        "W": rng.normal(0, d**-0.5, (3, d, d)).astype(np.float32),
        "U": rng.normal(0, d**-0.5, (3, d, d)).astype(np.float32),
        "b": b,
    }


gru_pointer = partial(pointer_network, encoder=gru_encoder)

# %% tags=["show"]
if __name__ == "__main__":
    tiny, batch, answer = tiny_problem(rng)
    show_errors(check_gradients(gru_pointer, gru_weights(len(tiny["E"]), 3, rng), batch, answer))

    w = gru_weights(len(words), DIM, rng)
    fitted = fit(gru_pointer, w, data, examples, lesson.epochs, lesson.seed, point=True)
    recurrent = lesson.result("GRU pointer", fitted)

    alpha = gru_pointer(fitted["w"], make_batch(examples["chase"]))[1]
    say(f"In '___ chased hen', fox has the attention {alpha[0, 0]:.3f} and hen {alpha[0, 1]:.3f}.")

# %%
if __name__ == "__main__":
    lesson.table(pointer, recurrent)
    lesson.compare(
        recurrent,
        pointer,
        ahead="Reading in order has paid off.",
        behind="It can tell the two windows apart, but here that is not worth its extra weights.",
        level="It can tell the two windows apart, but this data does not show a gain from that.",
    )

# %% [markdown]
# ## Three readers of whole passages
#
# The published readers do not stop at five tokens. They run one GRU over the whole passage from the
# left and another from the right, and set their states side by side. Each token then has a vector
# $p_j$ that can depend on all the others: a window with no edges. Another pair of GRUs gives $q$.
# From there on, you have met every part before.
#
# - **stanford** (Chen et al. 2016) attends with $s_j = q^\top A \, p_j$ for a learned matrix $A$,
#   blends, and classifies numbered entities. It is lesson 4's design, but with a score that has no
#   ceiling.
# - **attention-sum** (Kadlec et al. 2016) attends with $s_j = q·p_j$, and adds up the attention on
#   each candidate's mentions. It is lesson 3's design.
# - **gated-attention** (Dhingra et al. 2017) reads the passage more than once. Between readings it
#   multiplies each token's vector by the part of the query that the token attends to.
#
# ## The other rival: features chosen by a person
#
# The **entity-features** model describes each candidate by a vector of F numbers, $f_k$:
#
# | Feature | Says |
# |---|---|
# | in-passage | whether the candidate occurs in the passage |
# | in-query | whether it occurs in the query, which seldom names its own answer |
# | frequency | how often it is mentioned, as in lesson 0's max-freq |
# | position | where it first occurs, as in lesson 4's leak |
# | co-occurrence | whether it shares a sentence with another word of the query |
# | word-distance | how near the query's words are to one of its mentions |
# | n-gram | whether the one or two words to its left, or right, are those beside the gap |
#
# The last knows left from right. None knows any name, so there is nothing to memorise. Chen et al.
# also use a parser, and rank with boosted trees. The library has no parser, and ranks with one
# weight for each number, and lesson 1's loss:
#
# $$
# z_k = w·f_k \qquad \frac{∂L}{∂w} = \sum_k y_k \, f_k - f_{k^*}
# $$
#
# That is the features that the model expects, minus those that the answer has. Training ends when
# the two agree on average. The next lesson writes a model of this kind.

# %% [markdown]
# ## The contest
#
# We add **word-distance** (Hermann et al. 2015), which learns nothing. It lays the query over the
# passage with its gap on a mention, and adds up how far each word is from its like. Every rival
# trains with its own default settings, but for this lesson's number of epochs.

# %%
if __name__ == "__main__":
    features = lesson.train("entity-features", "entity-features")
    results, seconds = {}, {}
    for name in ("word-distance", "stanford", "attention-sum", "gated-attention"):
        started = time.perf_counter()
        results[name] = lesson.train(name, name)
        seconds[name] = time.perf_counter() - started
    distance, stanford, summing, gated = results.values()
    lesson.table(pointer, recurrent, distance, features, stanford, summing, gated)
    say("Seconds taken: " + ", ".join(f"{name} {t:.1f}" for name, t in seconds.items()) + ".")
    lesson.compare(
        features,
        pointer,
        ahead="A handful of weights on good features has beaten a table of embeddings.",
        behind="What the pointer learns about words is worth more here than these features.",
    )
    lesson.compare(summing, stanford, ahead="As in lesson 4, pointing beats classifying.")
    lesson.compare(gated, summing, ahead="The deeper reader has earned its cost.")
    best = max(stanford, summing, gated, key=lambda r: r.run.metrics["dev"]["all"]["em"])
    say(f"Of the recurrent readers, {best.name} did best on dev. It meets the features:")
    lesson.compare(
        best,
        features,
        ahead="Here the learned features are better than the chosen ones.",
        behind="With this much data and training, the chosen features win.",
        level="For all its extra work, recurrence has not shown a gain.",
    )
    lesson.plot_training(pointer, features, stanford, summing, gated)
    lesson.plot_scores(pointer, recurrent, distance, features, stanford, summing, gated)

# %% [markdown]
# ## What is still wrong
#
# The features know from the start that a word matches itself, but can never learn that two words
# mean the same. A GRU could learn either, but must learn both from examples, and the published
# readers had hundreds of thousands. So this contest says which is better on this much data, and no
# more. `docs/results.md` has it on the Children's Book Test at full size, with five more readers.
# Here is a question that the features answer and attention-sum does not:

# %%
if __name__ == "__main__":
    show_reading(summing.readings[lesson.example(features.right & ~summing.right)])

# %% [markdown]
# The next lesson takes something from each side.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e08_rivals.py`.
#
#     python -m lessons.check 8
#
# **On paper.** Let every $U$ be 0, and let $z$ be the same number at every step. By what factor is
# the gradient of the state multiplied on its way back over $n$ tokens? With $W_z = 0$, what bias
# $b_z$ lets half of it survive 100 tokens? What does such a gate cost the network in the forward
# pass?
#
# **Check.** With $b_z = 3$, the share 0.615 of the gradient survives 10 tokens. For half of it to
# survive 20 tokens, the bias must be 3.34.
#
# **Experiment.** Start the bias of $z$ at -2 and at 4 in `gru_weights`, and explain the scores with
# the table of gradients above. Then ask which feature matters most: train entity-features seven
# times, passing `without="n-gram"` and so on to `lesson.train`. Why can a useful feature be left
# out and not be missed? Last, raise `questions=` in `--data`, and `--epochs`, and see whether the
# recurrent readers pass the features.

# %%
if __name__ == "__main__":
    lesson.end()
