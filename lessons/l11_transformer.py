# %% [markdown]
# # Lesson 11: From memory to Transformer
#
# **How far is the network that you built from a Transformer?**
#
# Not far. You have already written one head of attention, a residual connection and a hidden layer.
# This lesson adds the three things that are missing: a scale that suits a dot product, attention
# from every token, and layer normalisation. It ends at the block of QANet (Yu et al. 2018), one of
# the two best readers in the paper's Table 1.

# %%
from functools import partial
from typing import Any

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_errors, show_table, show_values
from lessons.l00_task import Array, Dict, Function, make_batch
from lessons.l01_gradients import cosine, norm, softmax
from lessons.l02_vanilla import check_gradients, softmax_backward, train
from minimemnet.rivals.passage_readers.qanet import QANet

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(11, data="toy-clinic:questions=400,candidates=6", epochs=8)
    lesson.introduce()
    rng = np.random.default_rng(lesson.seed)

# %% [markdown]
# ## You have built a head
#
# Lesson 2's network compares $q$ with each window's $p_j$, and reads a weighted sum of the $p'_j$.
# The Transformer (Vaswani et al. 2017) has other names for the same three things. $q$ is the
# **query**. The $p_j$, by which a window is found, are the **keys**. The $p'_j$, which are read,
# are the **values**. One such look-up is a **head** of attention. (That is a new use of the word.
# Until now, a head was the part that scores the candidates.)
#
# Only the score differs. Lesson 1's cosine is the dot product of two vectors of length 1, and
# lesson 5 showed that it keeps attention flat. Lesson 10's plain dot product has no ceiling, but it
# has the opposite fault.
#
# **Try it.** Let the $D$ numbers in $q$ and in $k$ be independent, with mean 0 and variance 1. What
# is the variance of $q·k$?
#
# **Hint.** Each of the $D$ products has the variance 1, and independent variances add.
#
# It is $D$. So scores grow like $\sqrt{D}$, and in a wide network one key takes nearly all the
# attention before any training. Then $α_j (1 - α_j)$, the slope of the softmax, is nearly 0 for
# every key, and little gradient gets through. The cure is to divide by $\sqrt{D}$. Here is the
# largest weight among 20 random keys, where uniform attention gives 0.05:

# %%
if __name__ == "__main__":
    widths, peaks = (4, 16, 64, 256, 1024), dict[str, list[float]]()
    for D in widths:
        q, k = rng.normal(size=(200, D)), rng.normal(size=(200, 20, D))
        dot = np.einsum("bd,bmd->bm", q, k)
        for name, s in {"cosine": cosine(q, k), "q·k": dot, "q·k / √D": dot / D**0.5}.items():
            peaks.setdefault(name, []).append(softmax(s, True).max(axis=1).mean())
    show_arrays(peaks, ["D", *map(str, widths)], digits=2)

# %% [markdown]
# ## The scaled dot product
#
# Now let $N$ queries ask at once. With a row for each query in $Q$, and for each key and value in
# $K$ and $V$, everything is a matrix product. The softmax runs along each row:
#
# $$
# S = \frac{Q K^\top}{\sqrt{D}} \qquad A = \operatorname{softmax}(S) \qquad O = A V
# $$
#
# **Try it.** You are given $∂L/∂O$. Find the gradients of $V$, $A$, $Q$ and $K$.
#
# **Hint.** For $Y = X W$, the gradient of $X$ is $∂L/∂Y \, W^\top$, and that of $W$ is
# $X^\top ∂L/∂Y$. Use that twice.
#
# Between the two products stands lesson 2's `softmax_backward`, which turns $∂L/∂A$ into $∂L/∂S$.
#
# $$
# \frac{∂L}{∂V} = A^\top \frac{∂L}{∂O} \qquad \frac{∂L}{∂A} = \frac{∂L}{∂O} V^\top
# $$
#
# $$
# \frac{∂L}{∂Q} = \frac{∂L}{∂S} \frac{K}{\sqrt{D}} \qquad
# \frac{∂L}{∂K} = \left( \frac{∂L}{∂S} \right)^\top \frac{Q}{\sqrt{D}}
# $$


# %%
def flip(x: Array) -> Array:
    """Transpose each matrix of a batch."""
    return x.swapaxes(1, 2)


def scaled_attention(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    """q (B, N, D), k and v (B, M, D) → o (B, N, D), alpha (B, N, M)"""
    s = q @ flip(k) / q.shape[2] ** 0.5
    alpha = flip(softmax(flip(s), True))  # our softmax runs along axis 1, and nothing is masked
    return alpha @ v, alpha


def scaled_attention_backward(
    d_o: Array, q: Array, k: Array, v: Array, alpha: Array
) -> tuple[Array, ...]:
    """d_o (B, N, D) → d_q, d_k, d_v"""
    d_s = flip(softmax_backward(v @ flip(d_o), flip(alpha))) / q.shape[2] ** 0.5
    return d_s @ k, flip(d_s) @ q, flip(alpha) @ d_o


# %% [markdown]
# The memory network is the case of one query, with unit vectors for the query and the keys. Only
# the factor $\sqrt{D}$ has to be undone:

# %% tags=["show"]
if __name__ == "__main__":
    q, p, values = (
        rng.normal(size=(1, 16)),
        rng.normal(size=(1, 5, 16)),
        rng.normal(size=(1, 5, 16)),
    )
    _, as_head = scaled_attention(4 * (q / norm(q))[:, None], p / norm(p), values)
    both = {"lesson 2": softmax(cosine(q, p), True), "one head": as_head}
    show_arrays(both, ["window", *"12345"])

# %% [markdown]
# ## Self-attention
#
# In a memory network only the question asks. In **self-attention** every token of a text asks, and
# the same tokens are the memory. Each token's vector $x_j$ gives its query, key and value by one
# matrix $W$ of shape (D, 3D):
#
# $$
# [q_j; k_j; v_j] = x_j W
# $$
#
# From here on, each part takes its input and its weights, and returns its output and a `backward`.
# That is how lesson 2's heads worked.


# %%
def linear(x: Array, W: Array) -> tuple[Array, Function]:
    """x (B, N, D), W (D, H) → (B, N, H)"""
    return x @ W, lambda d_y: (d_y @ W.T, (flip(x) @ d_y).sum(axis=0))


def self_attention(x: Array, W: Array) -> tuple[Array, Function]:
    """x (B, N, D), W (D, 3D) → (B, N, D)"""
    qkv, linear_backward = linear(x, W)
    q, k, v = np.split(qkv, 3, axis=2)
    o, alpha = scaled_attention(q, k, v)

    def backward(d_o: Array) -> Any:
        return linear_backward(np.concatenate(scaled_attention_backward(d_o, q, k, v, alpha), 2))

    return o, backward


# %% [markdown]
# Self-attention treats a text as a bag: shuffle the tokens, and the outputs are shuffled alike. Our
# network had windows to tie a word to its neighbours. QANet has the same thing, and calls it a
# **depthwise convolution**. It is lesson 9's gated window, with one window around every token:
#
# $$
# y_j = \sum_t w_t ⊙ x_{j+t}
# $$
#
# Here $t$ runs from -2 to 2. $x_j$ is in the windows of five tokens: the token on its left sees it
# at place +1, the one on its right at place -1, and so on. So the gradient of $x$ is the same
# convolution of $∂L/∂y$, with the places reversed.


# %%
def neighbours(x: Array, T: int) -> Array:
    """The T tokens around each token, with zeros beyond the ends. (B, N, D) → (T, B, N, D)"""
    padded = np.pad(x, ((0, 0), (T // 2, T // 2), (0, 0)))
    return np.stack([padded[:, t : t + x.shape[1]] for t in range(T)])


def convolve(x: Array, w: Array) -> tuple[Array, Function]:
    """x (B, N, D), w (T, D) → (B, N, D)"""
    around = neighbours(x, len(w))

    def backward(d_y: Array) -> tuple[Array, Array]:
        d_x = np.einsum("tbnd,td->bnd", neighbours(d_y, len(w)), w[::-1])
        return d_x, np.einsum("tbnd,bnd->td", around, d_y)

    return np.einsum("tbnd,td->bnd", around, w), backward


# %% [markdown]
# ## Layer normalisation
#
# Dividing by $\sqrt{D}$ assumed numbers of variance 1. **Layer normalisation** (Ba et al. 2016)
# keeps the input of $W$ at that size, however deep the network, and so keeps queries and keys at a
# steady size too. It takes the mean $μ$ and the standard deviation $σ$ of one token's $D$ numbers.
# Then a learned gain $g$ lets the network choose each column's size:
#
# $$
# z = \frac{x - μ}{σ} \qquad y = g ⊙ z
# $$
#
# **Try it.** Write $δ = g ⊙ ∂L/∂y$ for the gradient of $z$. Find $∂L/∂x$.
#
# **Hint.** $x_i$ reaches $z$ directly, through $μ$, and through $σ$. Show first that
# $∂μ/∂x_i = 1/D$ and $∂σ/∂x_i = z_i/D$.
#
# The direct path gives $δ / σ$. Raising $μ$ by 1 lowers every $z_j$ by $1 / σ$, and raising $σ$ by
# 1 lowers it by $z_j / σ$. Together:
#
# $$
# \frac{∂L}{∂x} = \frac{δ - \operatorname{mean}(δ) - z \, \operatorname{mean}(z ⊙ δ)}{σ}
# $$
#
# You met the last term in the cosine's gradient. Stretching $x$ does not change $z$, so the
# gradient has no part along $z$. The middle term says the same of adding one number to all of $x$.


# %%
def standardise(x: Array) -> tuple[Array, Array]:
    sigma = np.sqrt(x.var(axis=2, keepdims=True) + 1e-5)  # never 0
    return (x - x.mean(axis=2, keepdims=True)) / sigma, sigma


def layer_norm(x: Array, g: Array) -> tuple[Array, Function]:
    """x (B, N, D), g (D,) → (B, N, D)"""
    z, sigma = standardise(x)

    def backward(d_y: Array) -> tuple[Array, Array]:
        delta, mean = d_y * g, partial(np.mean, axis=2, keepdims=True)
        return (delta - mean(delta) - z * mean(z * delta)) / sigma, (d_y * z).sum(axis=(0, 1))

    return g * z, backward


# %% [markdown]
# ## The block
#
# Lesson 10's hop was $u' = u + o$: keep what you have, and add what you have read. That is a
# **residual connection**. QANet's block is four of them in a row, each of the form
#
# $$
# x' = x + f(\operatorname{LayerNorm}(x))
# $$
#
# In the first two, $f$ is a convolution and a relu layer. In the third it is self-attention. In the
# last it is lesson 9's hidden layer, here called **feed-forward**. Below, each part is a list of
# operations with the names of their weights. The backward pass walks the same lists in reverse.


# %%
def biased_relu(z: Array, b: Array) -> tuple[Array, Function]:
    on = z + b > 0
    return (z + b) * on, lambda d_h: (d_h * on, (d_h * on).sum(axis=(0, 1)))


CONVOLUTION = [(layer_norm, "g"), (convolve, "w"), (linear, "W"), (biased_relu, "b")]
BLOCK: Dict = {
    "convolution1": CONVOLUTION,
    "convolution2": CONVOLUTION,
    "attention": [(layer_norm, "g"), (self_attention, "W")],
    "feed-forward": [(layer_norm, "g"), (linear, "W"), (biased_relu, "b"), (linear, "V")],
}


def block(w: Dict, x: Array, parts: Dict) -> tuple[Array, Function]:
    """x (B, N, D) → (B, N, D). `backward` gives d_x and the weights' gradients."""
    steps: Dict = {part: [] for part in parts}
    for part, operations in parts.items():
        f = x
        for operation, letter in operations:
            f, step_backward = operation(f, w[f"{part}.{letter}"])
            steps[part].append((f"{part}.{letter}", step_backward))
        x = x + f

    def backward(d_x: Array) -> tuple[Array, Dict]:
        gradients = {}
        for part in reversed(parts):
            d_f = d_x
            for name, step_backward in reversed(steps[part]):
                d_f, gradients[name] = step_backward(d_f)
            d_x = d_x + d_f  # x was used twice
        return d_x, gradients

    return x, backward


def block_weights(D: int, parts: Dict, rng: np.random.Generator) -> Dict:
    w = {}
    for part, operations in parts.items():
        for operation, letter in operations:
            shape = (5 if letter == "w" else D, 3 * D if operation is self_attention else D)
            start = {"g": np.ones(D), "b": np.zeros(D)}.get(letter)
            w[f"{part}.{letter}"] = rng.normal(0, 0.1, shape) if start is None else start
    return w


# %% [markdown]
# ## Does it need both?
#
# Here is the smallest kind of reading, on generated texts. A text lists eight pairs, each a name
# and a room, and then repeats one name. The answer is that name's room. We look up each token's
# vector, run the block, and classify from the last token.


# %%
NAMES = 12  # the ids below this are names, and as many after them are rooms


def recall_question(rng: np.random.Generator) -> tuple[Dict, int]:
    names, rooms = rng.permutation(NAMES)[:8], NAMES + rng.permutation(NAMES)[:8]
    asked = rng.integers(8)
    text = np.append(np.stack([names, rooms], axis=1), names[asked])
    # `make_batch` expects windows, and takes label 0 for padding. Name 0 is never an answer.
    return {"windows": text[None], "labels": np.arange(2 * NAMES)}, rooms[asked]


def network(w: Dict, batch: Dict, parts: Dict) -> tuple[Any, ...]:
    ids = batch["windows"][:, 0]  # (B, N)
    x, block_backward = block(w, w["E"][ids], parts)

    def backward(d_z: Array) -> Dict:
        d_x, d_E = np.zeros_like(x), np.zeros_like(w["E"])
        d_x[:, -1] = d_z @ w["W"].T
        d_vectors, gradients = block_backward(d_x)
        np.add.at(d_E, ids, d_vectors)
        return {**gradients, "E": d_E, "W": x[:, -1].T @ d_z}

    return x[:, -1] @ w["W"], None, backward


def initial_weights(D: int, parts: Dict, rng: np.random.Generator) -> Dict:
    w = {"E": rng.normal(0, 0.1, (2 * NAMES, D)), "W": rng.normal(0, 0.1, (D, 2 * NAMES))}
    return {name: x.astype(np.float32) for name, x in (w | block_weights(D, parts, rng)).items()}


def learn(parts: Dict, size: int, epochs: int, seed: int) -> dict[int, float]:
    """Train on `size` texts, and give the share of 500 new ones that is right after each epoch."""
    rng = np.random.default_rng(seed)
    examples, answers = zip(*(recall_question(rng) for _ in range(500 + size)), strict=True)
    model, w = partial(network, parts=parts), initial_weights(32, parts, rng)
    held_out, curve = make_batch([*examples[:500]]), dict[int, float]()
    for _ in train(model, w, [*examples[500:]], np.array(answers[500:]), epochs, rng):
        curve[len(curve) + 1] = 100 * (model(w, held_out)[0].argmax(axis=1) == answers[:500]).mean()
    return curve


# %% tags=["show"]
if __name__ == "__main__":
    example, answer = recall_question(rng)
    show_values({"text": example["windows"][0], "answer": answer})
    tiny = initial_weights(4, BLOCK, rng), make_batch([example]), np.array([answer])
    show_errors(check_gradients(partial(network, parts=BLOCK), *tiny))

# %% [markdown]
# **Try it.** Predict three scores: for the whole block, without its convolutions, and without its
# self-attention. Guessing among a text's rooms gets one in eight right.

# %% tags=["show"]
if __name__ == "__main__":
    variants = {
        "whole block": BLOCK,
        "no convolutions": {part: BLOCK[part] for part in ("attention", "feed-forward")},
        "no self-attention": {part: BLOCK[part] for part in BLOCK if part != "attention"},
    }
    size = 6 * len(lesson.data.train.questions)
    curves = {name: learn(p, size, lesson.epochs, lesson.seed) for name, p in variants.items()}

# %%
if __name__ == "__main__":
    last = {name: curve[lesson.epochs] for name, curve in curves.items()}
    show_table([["", "% right"], *([name, f"{score:.1f}"] for name, score in last.items())])
    whole, *lesser = last.values()
    say(
        "> The block needs both parts."
        if whole > max(lesser) + 10
        else "> In this run the whole block is not clearly ahead. It may need more epochs."
    )
    lesson.plot("recall", plots.lines(curves, "epoch", "texts right (%)"), about="generated pairs")

# %% [markdown]
# One solution is for the convolution to write each name into the vector of the room after it, which
# builds a window. The last token then attends to the window that holds its name, and reads the
# room. That would be lesson 2's network, though nobody told the block to use windows. Without
# convolutions, a room cannot know whose it is. Without attention, the last token sees only the
# nearest two pairs, so even perfect training would leave it guessing on three texts in four.
#
# ## QANet
#
# The library's `qanet` runs this block over the passage and over the query, after adding a fixed
# pattern of sines and cosines that tells each token its position. The two texts then attend to each
# other, a second block reads the result, and lesson 3's pointer gives the answer.

# %%
if __name__ == "__main__":
    qanet, pointer = lesson.train("qanet", QANet(), hidden=8), lesson.train("pointer", "pointer")
    lesson.table(pointer, qanet)
    lesson.compare(qanet, pointer, behind="It has to learn from few questions what we built in.")

# %% [markdown]
# A general block needs far more questions than a model with the right structure built in.
# `docs/results.md` has both on real text. A full Transformer has several heads side by side, each
# with a slice of the width. It drops the convolutions, relies on the positions, and stacks many
# blocks. It has no kind of gradient that you have not derived.
#
# ## Exercises
#
# **Code.** Close this lesson, and fill in `lessons/exercises/e11_transformer.py`: the scaled dot
# product and layer normalisation, forward and backward.
#
#     python -m lessons.check 11
#
# **On paper.** Leave out the 1e-5, and show that layer normalisation's $z$ has the length
# $\sqrt{D}$. Suppose that queries and keys are such vectors. Write their scaled dot product as a
# number times their cosine, and compare that number with lesson 5's scale.
#
# **Experiment.** Take the layer normalisation out of every part, and then the division by
# $\sqrt{D}$ as well. Try widths of 16 and 128, with several seeds. When does each matter?

# %%
if __name__ == "__main__":
    lesson.end()
