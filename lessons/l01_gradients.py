# %% [markdown]
# # Lesson 1: Gradients by hand
#
# **You have derived a gradient, and the loss goes down. Is the gradient right?**
#
# Not necessarily, and in this lesson we will train with a wrong one. First we write the parts that
# every later model shares: a loss, an encoder, a similarity and an optimizer. Then we write the
# test that catches a wrong gradient. Keep a pen at hand, and try each derivation before you read
# it.

# %%
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_errors, show_network, show_table
from lessons.l00_task import Array, Batch, Question, encode_all, make_batch, parse

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(1, data="toy-clinic:questions=1500", epochs=4)
    lesson.introduce()

# %% [markdown]
# ## Backpropagation in two rules
#
# A network is a chain of operations that ends in one number, the **loss** $L$, which says how wrong
# the network is. To train it we need the **gradient** $∂L/∂x$ of every array $x$ in the chain. In
# code we call it `d_x`, and it always has the shape of `x`. If an operation turns $x$ into $y$, and
# we already know the gradient of $y$, the chain rule gives
#
# $$
# \frac{∂L}{∂x_i} = \sum_j \frac{∂L}{∂y_j} \, \frac{∂y_j}{∂x_i}
# $$
#
# **Rule 1: go backwards.** Start at the loss, and let each operation turn the gradient of its
# output into the gradients of its inputs. No operation needs to know about any other.
#
# **Rule 2: what is used twice gets the sum.** That is the sum above. Most bugs are a forgotten
# term.
#
# So we write each operation as two functions, a **forward** pass and a **backward** pass. These
# letters give the shapes in all the lessons:
#
# | Letter | Counts |
# |---|---|
# | B | the questions in a batch |
# | M, K | the windows and the candidates of a question |
# | T | the tokens in a window |
# | V, C | the words and the labels in the vocabularies |
# | d | the numbers in a word's vector |
#
# Here is the whole network, as a map. This lesson writes the marked parts, and lesson 2 the rest.

# %%
if __name__ == "__main__":
    show_network("vanilla", highlight="q p p' s L")

# %% [markdown]
# ## The softmax loss
#
# A model gives each candidate $k$ a score $z_k$. The **softmax** turns scores into probabilities
# $y_k$. The loss is minus the logarithm of the probability of the right answer, which we call
# $k^*$:
#
# $$
# y_k = \frac{\exp z_k}{\sum_i \exp z_i} \qquad L = -\log y_{k^*}
# $$
#
# **Try it.** Find $∂L/∂z_k$.
#
# **Hint.** The logarithm of a fraction is a difference of two logarithms.

# %% [markdown] tags=["answer"]
# The loss is $L = -z_{k^*} + \log \sum_i \exp z_i$. Its first term gives -1 if $k$ is the answer.
# The second gives $\exp z_k / \sum_i \exp z_i$, which is $y_k$. We write $[\dots]$ for 1 if the
# statement inside is true, and 0 if it is false:
#
# $$
# \frac{∂L}{∂z_k} = y_k - [k = k^*]
# $$

# %% [markdown]
# A vector of zeros with a single 1, such as $[k = k^*]$, is called **one-hot**. Three details turn
# the loss and its gradient into code:
#
# - A batch's loss is the mean over its B questions, so the gradient is divided by B.
# - A candidate that is only padding gets the score $-\infty$. Its probability is then 0, and so is
#   its gradient.
# - In float32, `exp` overflows just above 88. Subtracting each row's largest score prevents that,
#   and changes no probability.


# %%
def softmax(s: Array, mask: Array) -> Array:
    """Turn each row of scores into weights that sum to 1, with 0 at padding. (B, M) → (B, M)"""
    s = np.where(mask, s, -np.inf)
    s = s - s.max(axis=1, keepdims=True)  # this changes no weight, and exp cannot overflow
    exp = np.exp(s)
    return exp / exp.sum(axis=1, keepdims=True)  # α_j = exp s_j / Σ_i exp s_i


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


# %% tags=["show"]
if __name__ == "__main__":
    z = np.array([[2.0, 1, 0, 9]])
    mask = np.array([[True, True, True, False]])
    answer = np.array([1])
    show_arrays(
        {"z": z, "y": softmax(z, mask), "d_z": softmax_loss_backward(z, mask, answer)},
        [f"L = {softmax_loss(z, mask, answer):.3f}", "wrong", "answer", "wrong", "padding"],
    )

# %% [markdown]
# ## Bags of embeddings
#
# Each word has a vector of d numbers, its **embedding**. The embeddings are the rows of a table $E$
# of shape (V, d), so `E[ids]` looks up a whole batch at once. The first of the paper's equations,
# Eq. 1, encodes window $j$ as the mean of the embeddings of its $|P_j|$ real words, $w_{jt}$. Their
# order is lost, which is why this is called a **bag**.
#
# $$
# p_j = \frac{1}{|P_j|} \sum_t E[w_{jt}]
# $$
#
# **Try it.** You know $∂L/∂p_j$ for every window. What is the gradient of one row of $E$?
#
# **Hint.** The word may stand in many windows, or twice in one. Use Rule 2.

# %% [markdown] tags=["answer"]
# If one of those rows moves a little, $p_j$ moves by $1/|P_j|$ as much. So, with a sum over every
# place $(j, t)$ that holds the word $w$,
#
# $$
# \frac{∂L}{∂E[w]} = \sum_{j,t} \frac{1}{|P_j|} \, \frac{∂L}{∂p_j}
# $$

# %% [markdown]
# Padding is not a word. It does not count in $|P_j|$, and row 0 gets no gradient.
#
# NumPy has a trap here. `d_E[ids] += g` reads the rows, adds, and writes them back, so for a
# repeated id only the last write survives. `np.add.at` adds every time. Here is the window "so so
# good":

# %% tags=["show"]
if __name__ == "__main__":
    ids = np.array([0, 0, 1])
    trap = np.zeros(2)
    trap[ids] += 1 / 3
    right = np.zeros(2)
    np.add.at(right, ids, 1 / 3)
    show_arrays({"+=": trap, "np.add.at": right}, ["gradient by", "so", "good"])

# %% [markdown]
# The code uses `np.einsum`, which names each axis with a letter, multiplies its arrays, and sums
# over the letters that are missing after the arrow. So `"bmt,bmtd->bmd"` is a weighted sum over t.
# `np.zeros_like(x, shape=...)` makes zeros with the number type of `x`.


# %%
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


# %% [markdown]
# ## The cosine
#
# The query's window is encoded in the same way, as $q$. To compare it with a window we take the
# cosine of the angle between them: 1 if they point the same way, and 0 at a right angle. With the
# length, or **norm**, $\|q\| = \sqrt{q·q}$,
#
# $$
# s = \frac{q·p}{\|q\| \, \|p\|}
# $$
#
# **Try it.** Find $∂s/∂q$.
#
# **Hint.** $q$ occurs above the line and below it, so expect two terms. Start with
# $∂\|q\|/∂q = q / \|q\|$.

# %% [markdown] tags=["answer"]
# Above the line, $∂(q·p)/∂q = p$. Below it, the derivative of $1/\|q\|$ is $-q / \|q\|^3$. By the
# product rule,
#
# $$
# \frac{∂s}{∂q} = \frac{p}{\|q\| \, \|p\|} - s \, \frac{q}{\|q\|^2}
# $$
#
# The first term pulls $q$ towards $p$. The second, the **norm term**, removes the part of that pull
# which lies along $q$. It must, because stretching $q$ changes no angle. For $p$, exchange the
# letters. One $q$ meets all M windows, so Rule 2 gives it a sum:
#
# $$
# \frac{∂L}{∂q} = \sum_j \frac{∂L}{∂s_j} \, \frac{∂s_j}{∂q} \qquad
# \frac{∂L}{∂p_j} = \frac{∂L}{∂s_j} \, \frac{∂s_j}{∂p_j}
# $$

# %% tags=["answer"]
if __name__ == "__main__":
    lesson.plot("cosine", plots.cosine_gradient(q=[1, 0], p=[0.8, 0.9]), about="the cosine")

# %% [markdown]
# A window of only padding is the zero vector. To avoid 0/0, the code adds 1e-8 under the root of
# the norm. The formulas still hold exactly.


# %%
NORM_EPSILON = 1e-8  # keeps the norm of a zero vector above 0, so that we can divide by it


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


# %% [markdown]
# ## Adam
#
# The simplest way to use a gradient $g$ is to move the weight $w$ a small step against it:
# $w ← w - η g$, where $η$ is the **learning rate**, `lr`. That suits embeddings badly. "The"
# collects a gradient from hundreds of places in a batch and a rare name from one, so no learning
# rate fits both. Adam (Kingma and Ba 2014) gives every number its own step size. It keeps running
# means of the gradient and of its square, called its **moments**. Their decay rates are $β_1 = 0.9$
# and $β_2 = 0.999$:
#
# $$
# m ← 0.9 \, m + 0.1 \, g \qquad v ← 0.999 \, v + 0.001 \, g^2
# $$
#
# Both start at 0, so at first they are too small. If $g$ were the same at every step, then after
# $t$ steps $m$ would be $(1 - 0.9^t) \, g$. Dividing that factor out is called the **bias
# correction**. Then Adam takes its step, in which the tiny $ε = 10^{-8}$ prevents a division by
# zero:
#
# $$
# \hat m = \frac{m}{1 - 0.9^t} \qquad \hat v = \frac{v}{1 - 0.999^t}
# $$
#
# $$
# w ← w - η \, \frac{\hat m}{\sqrt{\hat v} + ε}
# $$
#
# The size of $g$ cancels in the last fraction. A steady gradient moves its weight by about $η$ at
# each step, whether it is large or small. A gradient that keeps changing its sign hardly moves it.


# %%
BETA1 = 0.9  # the decay rate of Adam's running mean of the gradient
BETA2 = 0.999  # the decay rate of its running mean of the squared gradient
ADAM_EPSILON = 1e-8  # prevents a division by zero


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


# %% tags=["show"]
if __name__ == "__main__":
    w, m, v = np.zeros((3, 3))
    for t in range(1, 101):
        w, m, v = adam_step(np.array([100, 0.001, (-1) ** t]), w, m, v, t, lr=0.01)
    show_arrays({"w after 100 steps": w}, ["gradient", "100", "0.001", "-1, +1, ..."])

# %% [markdown]
# ## A first learner, and a planted mistake
#
# These parts already make a network that can learn. It encodes the query and the windows, scores
# each window by its cosine, and is trained to pick the first window that holds the answer. Read
# down to the loss, and then see the same steps taken in reverse. The cosine's backward pass is an
# argument, so that we can exchange it. An **epoch** is one pass over the training questions. The
# next two lessons explain the sizes and the learning rate.


# %%
CosineBackward: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Array]]


def match_windows(
    E: Array, batch: Batch, wanted: Array, backward: CosineBackward
) -> tuple[float, Array]:
    """Return the loss for picking window wanted[b] of each question, and its gradient (V, d)."""
    q = mean_of_bags(E, batch["query"])[:, 0]  # (B, d)
    p = mean_of_bags(E, batch["windows"])  # (B, M, d)
    s = cosine(q, p)  # (B, M)
    loss = softmax_loss(s, batch["window_mask"], wanted)

    d_s = softmax_loss_backward(s, batch["window_mask"], wanted)
    d_q, d_p = backward(d_s, q, p)
    d_E_from_windows = mean_of_bags_backward(d_p, batch["windows"], len(E))
    d_E_from_query = mean_of_bags_backward(d_q[:, None], batch["query"], len(E))
    return loss, d_E_from_windows + d_E_from_query  # E was used twice


def learn_to_match(
    questions: list[Question], backward: CosineBackward, epochs: int, seed: int
) -> Array:
    """Train a table of embeddings, and return the loss at every step. → (epochs, steps)"""
    d, batch_size, learning_rate = 50, 32, 0.005
    examples, words, _ = encode_all({"train": questions})
    answers = np.array([question["target"] for question in questions])
    E = np.random.default_rng(seed).normal(0, 0.1, (len(words), d)).astype(np.float32)
    m = np.zeros_like(E)
    v = np.zeros_like(E)
    step = 0
    losses = []
    for _epoch in range(epochs):
        for start in range(0, len(questions), batch_size):
            batch = make_batch(examples["train"][start : start + batch_size])
            answer = answers[start : start + batch_size]
            wanted = (batch["owners"] == answer[:, None]).argmax(axis=1)  # its first window

            loss, d_E = match_windows(E, batch, wanted, backward)
            losses.append(loss)

            step += 1
            E, m, v = adam_step(d_E, E, m, v, step, learning_rate)
    return np.reshape(losses, (epochs, -1))


# %% [markdown]
# Now a mistake that is easy to make: treat the norms as constants, and so lose the norm terms. We
# train twice from the same start, once with each gradient.


# %%
def careless_cosine_backward(d_s: Array, q: Array, p: Array) -> tuple[Array, Array]:
    """Return wrong gradients of q (B, d) and p (B, M, d), which treat the norms as constants."""
    q = q[:, None, :]
    d_dot = d_s[:, :, None] / (norm(q) * norm(p))
    return (d_dot * p).sum(axis=1), d_dot * q  # WRONG: the norm terms are missing


# %% [markdown]
# **Try it.** Predict what the loss will do under the wrong gradient.

# %% tags=["show", "answer"]
if __name__ == "__main__":
    questions = [parse(record) for record in lesson.records["train"]]
    right = learn_to_match(questions, cosine_backward, lesson.epochs, lesson.seed)
    wrong = learn_to_match(questions, careless_cosine_backward, lesson.epochs, lesson.seed)

# %% tags=["answer"]
if __name__ == "__main__":
    runs = {"right gradient": right, "wrong gradient": wrong}
    losses = {name: [steps[0, 0], *steps.mean(axis=1)] for name, steps in runs.items()}
    show_arrays(losses, ["loss", "first step", *(f"epoch {n + 1}" for n in range(lesson.epochs))])
    before, after = (round(losses["wrong gradient"][epoch], 3) for epoch in (0, -1))
    if after < before:
        say(
            f"> With the wrong gradient the loss fell from {before:.3f} to {after:.3f}. Had you "
            "seen only that row, you would have had no reason to suspect a bug."
        )
    else:
        say("> With the wrong gradient the loss did not fall. That does not say where the bug is.")
    curves = {name: dict(enumerate(curve)) for name, curve in losses.items()}
    lesson.plot("losses", plots.lines(curves, "epoch", "training loss", from_zero=False))

# %% [markdown] tags=["answer"]
# To lower the loss, a step only has to be within a right angle of the true way down. So a falling
# loss is weak evidence, and we need a real test.

# %% [markdown]
# ## Finite differences
#
# A derivative says what happens to the loss when one number changes a little. So change it by a
# small step $h$, in both directions:
#
# $$
# \frac{∂L}{∂x} ≈ \frac{L(x + h) - L(x - h)}{2h}
# $$
#
# To compare this numeric gradient $n$ with our derived gradient $g$, we use the **relative error**:
# their largest difference, divided by their largest entry. An absolute tolerance would pass any
# gradient that is small enough.
#
# $$
# \text{relative error} = \frac{\max |g - n|}{\max(|g|, |n|)}
# $$
#
# The formula's own error shrinks with $h^2$. Yet $h$ must not be too small, because two nearly
# equal losses differ mostly by rounding. Here is the relative error for $\exp x$ at $x = 1$, where
# we know the true derivative:

# %%
if __name__ == "__main__":
    steps = [10.0**-power for power in (1, 3, 5, 7, 9, 11)]
    rows = [["h", *(f"{h:.0e}" for h in steps)]]
    for kind in (np.float32, np.float64):
        slopes = [(np.exp(kind(1 + h)) - np.exp(kind(1 - h))) / (2 * h) for h in steps]
        errors = [abs(slope - np.e) / max(slope, np.e) for slope in slopes]
        rows.append([kind.__name__, *(f"{error:.0e}" for error in errors)])
    show_table(rows)

# %% [markdown]
# So we train in float32, but check in float64 with $h$ = 1e-5. A right gradient then has an error
# below about 1e-5, and a wrong one is usually above 1e-2. The check costs two forward passes for
# every number, so it is for tiny inputs only.


# %%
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


# %% [markdown]
# A check is only useful if it can fail. Two habits make sure of that:
#
# - To check an operation alone, invent a loss: multiply its output by a **random** array `r`, and
#   sum. The output's gradient is then `r`. A plain sum will not do. A softmax sums to 1 whatever
#   goes in, so a backward pass that returned zeros would pass.
# - Use **awkward** inputs: a repeated word, padding, an empty window.

# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    d_z = softmax_loss_backward(z, mask, answer)
    found = {"z, softmax_loss": gradient_error(lambda: softmax_loss(z, mask, answer), z, d_z)}

    E = rng.normal(size=(4, 3))
    ids = np.array([[[1, 1, 3, 0], [0, 0, 0, 0]]])  # a repeated word, padding, an empty window
    r = rng.normal(size=(1, 2, 3))
    d_E = mean_of_bags_backward(r, ids, len(E))
    found["E, mean_of_bags"] = gradient_error(lambda: (r * mean_of_bags(E, ids)).sum(), E, d_E)

    q = rng.normal(size=(1, 3))
    p = rng.normal(size=(1, 2, 3))
    d_s = rng.normal(size=(1, 2))
    for name, backward in ("cosine", cosine_backward), ("careless", careless_cosine_backward):
        d_q, d_p = backward(d_s, q, p)
        found[f"q, {name}"] = gradient_error(lambda: (d_s * cosine(q, p)).sum(), q, d_q)
        found[f"p, {name}"] = gradient_error(lambda: (d_s * cosine(q, p)).sum(), p, d_p)
    show_errors(found)

# %% [markdown]
# ## What is still wrong
#
# A check shows that the backward pass is the derivative of the forward pass. It cannot show that
# the model is a good one, and so far we have watched only the training loss. The next network has
# every gradient right.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e01_gradients.py` from the equations.
# Loops are welcome.
#
#     python -m lessons.check 1
#
# **On paper.** Label smoothing keeps a model from becoming too sure of itself. In place of the
# one-hot answer, it trains towards $t_k = (1 - λ)[k = k^*] + λ/K$, with the loss
# $L = -\sum_k t_k \log y_k$. Derive $∂L/∂z_k$. At the minimum, how far is the answer's score above
# each other score? What does the ordinary loss, with $λ = 0$, ask of the scores, and can a cosine
# deliver it?
#
# **Hint.** The $t_k$ sum to 1, so the logarithm of the softmax's denominator appears exactly once.
#
# **Check.** With K = 5 and $λ = 0.2$, equal scores give the answer the gradient -0.64, and at the
# minimum its score is 3.04 above the others.
#
# **Experiment.** Plant other mistakes in `careless_cosine_backward`: double both gradients, return
# zeros for `d_q`, or flip the sign of `d_p`. Predict each loss curve before you run it. One of
# these hardly changes training at all. Which, and what in Adam hides it?

# %%
if __name__ == "__main__":
    lesson.end()
