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
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_errors, show_table, show_values
from lessons.l00_task import Array, Batch, Example, make_batch
from lessons.l01_gradients import cosine, norm, softmax
from lessons.l02_vanilla import Backward, Weights, check_gradients, predict, softmax_backward, train
from lessons.l08_rivals import matmul_backward
from lessons.l09_beyond import linear_backward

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

# %% [markdown] tags=["answer"]
# It is $D$. So scores grow like $\sqrt{D}$, and in a wide network one key takes nearly all the
# attention before any training. Then $α_j (1 - α_j)$, the slope of the softmax, is nearly 0 for
# every key, and little gradient gets through. The cure is to divide by $\sqrt{D}$. Here is the
# largest weight among 20 random keys, where uniform attention gives 0.05:

# %% tags=["answer"]
if __name__ == "__main__":
    widths, peaks = (4, 16, 64, 256, 1024), dict[str, list[float]]()
    for D in widths:
        q, k = rng.normal(size=(200, D)), rng.normal(size=(200, 20, D))
        dot = np.einsum("bd,bmd->bm", q, k)
        for name, s in {"cosine": cosine(q, k), "q·k": dot, "q·k / √D": dot / D**0.5}.items():
            peaks.setdefault(name, []).append(softmax(s, np.isfinite(s)).max(axis=1).mean())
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

# %% [markdown] tags=["answer"]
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
    """Transpose each matrix of a batch. (B, N, M) → (B, M, N)"""
    return x.swapaxes(1, 2)


def scaled_attention(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    """Let N queries read M values. q (B, N, D), k and v (B, M, D) → o (B, N, D), α (B, N, M)"""
    s = q @ flip(k) / q.shape[2] ** 0.5  # (B, N, M)
    no_padding = np.array(True)
    alpha = flip(softmax(flip(s), no_padding))  # our softmax runs along axis 1
    return alpha @ v, alpha


def scaled_attention_backward(
    d_o: Array, q: Array, k: Array, v: Array, alpha: Array
) -> tuple[Array, Array, Array]:
    """Return the gradients of q, k and v, each in the shape of its input. d_o is (B, N, D)."""
    d_v = flip(alpha) @ d_o
    d_alpha = d_o @ flip(v)
    d_s = flip(softmax_backward(flip(d_alpha), flip(alpha)))
    d_products = d_s / q.shape[2] ** 0.5
    return d_products @ k, flip(d_products) @ q, d_v


# %% [markdown]
# The memory network is the case of one query, with unit vectors for the query and the keys. Only
# the factor $\sqrt{D}$ has to be undone:

# %% tags=["show"]
if __name__ == "__main__":
    q = rng.normal(size=(1, 16))
    p = rng.normal(size=(1, 5, 16))
    values = rng.normal(size=(1, 5, 16))
    _, as_head = scaled_attention(4 * (q / norm(q))[:, None], p / norm(p), values)
    both = {"lesson 2": softmax(cosine(q, p), np.ones((1, 5), bool)), "one head": as_head}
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
# From here on, each **layer** takes its input and one weight, and returns its output and a
# `backward`. That is how lesson 2's heads worked.


# %%
# A layer's backward function takes the gradient of its output, and returns those of its input
# and its weight.
LayerBackward: TypeAlias = Callable[[Array], tuple[Array, Array]]
Layer: TypeAlias = Callable[[Array, Array], tuple[Array, LayerBackward]]


def linear(x: Array, W: Array) -> tuple[Array, LayerBackward]:
    """Multiply each token's vector by W. x (B, N, D), W (D, H) → (B, N, H)"""
    return x @ W, partial(linear_backward, x=x, W=W)


def self_attention(x: Array, W: Array) -> tuple[Array, LayerBackward]:
    """Let every token attend to all the tokens. x (B, N, D), W (D, 3D) → (B, N, D)"""
    q, k, v = np.split(x @ W, 3, axis=2)
    o, alpha = scaled_attention(q, k, v)

    def backward(d_o: Array) -> tuple[Array, Array]:
        """Return d_x and d_W."""
        d_q, d_k, d_v = scaled_attention_backward(d_o, q, k, v, alpha)
        return linear_backward(np.concatenate([d_q, d_k, d_v], axis=2), x, W)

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
    """Gather the T tokens around each token, with zeros at the ends. (B, N, D) → (T, B, N, D)"""
    padded = np.pad(x, ((0, 0), (T // 2, T // 2), (0, 0)))
    return np.stack([padded[:, t : t + x.shape[1]] for t in range(T)])


def convolve(x: Array, w: Array) -> tuple[Array, LayerBackward]:
    """Take a gated sum of the window around each token. x (B, N, D), w (T, D) → (B, N, D)"""
    around = neighbours(x, len(w))

    def backward(d_y: Array) -> tuple[Array, Array]:
        """Return d_x and d_w."""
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

# %% [markdown] tags=["answer"]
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
    """Give each token's numbers mean 0 and variance 1. x (B, N, D) → z (B, N, D), σ (B, N, 1)"""
    sigma = np.sqrt(x.var(axis=2, keepdims=True) + 1e-5)  # never 0
    return (x - x.mean(axis=2, keepdims=True)) / sigma, sigma


def layer_norm(x: Array, g: Array) -> Array:
    """Standardise each token, and multiply by the gain. x (B, N, D), g (D,) → (B, N, D)"""
    z, _ = standardise(x)
    return g * z


def layer_norm_backward(d_y: Array, x: Array, g: Array) -> tuple[Array, Array]:
    """Return the gradients of x and g. d_y (B, N, D) → d_x (B, N, D), d_g (D,)"""
    z, sigma = standardise(x)
    delta = d_y * g
    through_mean = delta.mean(axis=2, keepdims=True)
    through_sigma = z * (z * delta).mean(axis=2, keepdims=True)
    d_x = (delta - through_mean - through_sigma) / sigma
    d_g = (d_y * z).sum(axis=(0, 1))
    return d_x, d_g


def normalise(x: Array, g: Array) -> tuple[Array, LayerBackward]:
    """Apply `layer_norm` as a layer, which also returns its backward function."""
    return layer_norm(x, g), lambda d_y: layer_norm_backward(d_y, x, g)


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
# layers with the names of their weights. The backward pass walks the same lists in reverse.


# %%
def biased_relu(z: Array, b: Array) -> tuple[Array, LayerBackward]:
    """Add a bias, and set the negative numbers to 0. z (B, N, D), b (D,) → (B, N, D)"""
    h = np.maximum(z + b, 0)

    def backward(d_h: Array) -> tuple[Array, Array]:
        """Return d_z and d_b."""
        d_z = d_h * (h > 0)
        return d_z, d_z.sum(axis=(0, 1))

    return h, backward


Part: TypeAlias = list[tuple[Layer, str]]  # each layer, with the letter of its weight

CONVOLUTION: Part = [(normalise, "g"), (convolve, "w"), (linear, "W"), (biased_relu, "b")]
BLOCK: dict[str, Part] = {
    "convolution1": CONVOLUTION,
    "convolution2": CONVOLUTION,
    "attention": [(normalise, "g"), (self_attention, "W")],
    "feed-forward": [(normalise, "g"), (linear, "W"), (biased_relu, "b"), (linear, "V")],
}


def block(
    w: Weights, x: Array, parts: dict[str, Part]
) -> tuple[Array, Callable[[Array], tuple[Array, Weights]]]:
    """Add the output of each part to x in turn. x (B, N, D) → (B, N, D), backward"""
    backwards = {}  # each layer's backward function, by the name of its weight
    for part, layers in parts.items():
        f = x
        for layer, letter in layers:
            name = f"{part}.{letter}"
            f, backwards[name] = layer(f, w[name])
        x = x + f

    def backward(d_x: Array) -> tuple[Array, Weights]:
        """Return the gradient of the block's input, and those of its weights."""
        gradients = {}
        for part, layers in reversed(parts.items()):
            d_f = d_x
            for _, letter in reversed(layers):
                name = f"{part}.{letter}"
                d_f, gradients[name] = backwards[name](d_f)
            d_x = d_x + d_f  # x was used twice
        return d_x, gradients

    return x, backward


def layer_weight(layer: Layer, D: int, rng: np.random.Generator) -> Array:
    """Return a layer's initial weight. Gains start at 1, biases at 0, and the rest at random."""
    if layer is normalise:
        return np.ones(D)
    if layer is biased_relu:
        return np.zeros(D)
    shapes: dict[Layer, tuple[int, int]] = {
        convolve: (5, D),
        linear: (D, D),
        self_attention: (D, 3 * D),
    }
    return rng.normal(0, 0.1, shapes[layer])


def block_weights(D: int, parts: dict[str, Part], rng: np.random.Generator) -> Weights:
    """Return the initial weights of a block of width D."""
    w = {}
    for part, layers in parts.items():
        for layer, letter in layers:
            w[f"{part}.{letter}"] = layer_weight(layer, D, rng)
    return w


# %% [markdown]
# ## Does it need both?
#
# Here is the smallest kind of reading, on generated texts. A text lists eight pairs, each a name
# and a room, and then repeats one name. The answer is that name's room. We look up each token's
# vector, run the block, and classify from the last token.


# %%
NAMES = 12  # the ids below this are names, and as many after them are rooms
PAIRS = 8
HELD_OUT = 500


def recall_question(rng: np.random.Generator) -> tuple[Example, int]:
    """Draw a text of N = 17 ids, and return it as an example of one window, with its answer."""
    names = rng.permutation(NAMES)[:PAIRS]
    rooms = NAMES + rng.permutation(NAMES)[:PAIRS]
    asked = rng.integers(PAIRS)
    text = np.append(np.stack([names, rooms], axis=1), names[asked])
    unused = np.zeros(1, int)
    labels = np.arange(2 * NAMES)  # `make_batch` takes label 0 for padding; it is never an answer
    return Example(query=unused, windows=text[None], owners=unused, labels=labels), rooms[asked]


def network(w: Weights, batch: Batch, parts: dict[str, Part]) -> tuple[Array, Array, Backward]:
    """Run the block, and classify from the last token. → z (B, 24), no attention, backward"""
    ids = batch["windows"][:, 0]  # (B, N)
    x, block_backward = block(w, w["E"][ids], parts)
    last = x[:, -1]  # (B, D)

    def backward(d_z: Array) -> Weights:
        """Return the gradient of every weight."""
        d_x = np.zeros_like(x)
        d_x[:, -1], d_W = matmul_backward(d_z, last, w["W"])
        d_vectors, gradients = block_backward(d_x)
        d_E = np.zeros_like(w["E"])
        np.add.at(d_E, ids, d_vectors)
        return {"E": d_E, "W": d_W, **gradients}

    return last @ w["W"], np.empty(0), backward


def initial_weights(D: int, parts: dict[str, Part], rng: np.random.Generator) -> Weights:
    """Draw the embeddings, the classifier and the block's weights, in float32."""
    w = {"E": rng.normal(0, 0.1, (2 * NAMES, D)), "W": rng.normal(0, 0.1, (D, 2 * NAMES))}
    w |= block_weights(D, parts, rng)
    return {name: weight.astype(np.float32) for name, weight in w.items()}


def learn(parts: dict[str, Part], size: int, epochs: int, seed: int) -> dict[int, float]:
    """Train on `size` texts, and return each epoch's percentage of new texts that are right."""
    rng = np.random.default_rng(seed)
    questions = [recall_question(rng) for _ in range(HELD_OUT + size)]
    examples = [example for example, _ in questions]
    answers = np.array([answer for _, answer in questions])
    model = partial(network, parts=parts)
    w = initial_weights(32, parts, rng)
    losses = train(model, w, examples[HELD_OUT:], answers[HELD_OUT:], epochs, rng)
    curve = {}
    for epoch, _ in enumerate(losses, start=1):
        picks = np.array(list(predict(model, w, examples[:HELD_OUT])))
        curve[epoch] = 100 * (picks == answers[:HELD_OUT]).mean()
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

# %% tags=["show", "answer"]
if __name__ == "__main__":
    variants = {
        "whole block": BLOCK,
        "no convolutions": {part: BLOCK[part] for part in ("attention", "feed-forward")},
        "no self-attention": {part: BLOCK[part] for part in BLOCK if part != "attention"},
    }
    size = 6 * len(lesson.data.train.questions)
    curves = {name: learn(p, size, lesson.epochs, lesson.seed) for name, p in variants.items()}

# %% tags=["answer"]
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

# %% [markdown] tags=["answer"]
# One solution is for the convolution to write each name into the vector of the room after it, which
# builds a window. The last token then attends to the window that holds its name, and reads the
# room. That would be lesson 2's network, though nobody told the block to use windows. Without
# convolutions, a room cannot know whose it is. Without attention, the last token sees only the
# nearest two pairs, so even perfect training would leave it guessing on three texts in four.

# %% [markdown]
# ## QANet
#
# The library's `qanet` runs this block over the passage and over the query, after adding a fixed
# pattern of sines and cosines that tells each token its position. The two texts then attend to each
# other, a second block reads the result, and lesson 3's pointer gives the answer.

# %%
if __name__ == "__main__":
    qanet, pointer = lesson.train("qanet", "qanet", hidden=8), lesson.train("pointer", "pointer")
    lesson.table(pointer, qanet)
    lesson.compare(qanet, pointer, behind="It has to learn from few questions what we built in.")

# %% [markdown]
# A general block needs far more questions than a model with the right structure built in.
# `docs/results.md` has both on real text. A full Transformer has several heads side by side, each
# with a slice of the width. It drops the convolutions, relies on the positions, and stacks many
# blocks. It has no kind of gradient that you have not derived. Lesson 12 builds one.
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
# **Check.** For $x$ = (1, 2, 3, 6), $z$ ends in 1.604. At D = 64, a cosine of 0.5 gives the score
# 4.
#
# **Experiment.** Take the layer normalisation out of every part, and then the division by
# $\sqrt{D}$ as well. Try widths of 16 and 128, with several seeds. When does each matter?

# %%
if __name__ == "__main__":
    lesson.end()
