# %% [markdown]
# # Lesson 1: Gradients by hand
#
# **You have derived a gradient, and the loss goes down. Is the gradient right?**
#
# Not necessarily, and this lesson ends with a wrong one being put to work. On the way we derive
# the four parts that every later model shares: a loss, an encoder, a similarity and an optimizer.
# Keep a pen at hand, and try each derivation before you read it.

# %%
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lessons.kit import begin, plots, say, show_checks, show_code, show_table
from minimemnet.backend import Array, Backend, Bags, array_module
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import encode
from minimemnet.data.naming import real_names
from minimemnet.data.windows import windows
from minimemnet.nn import ops
from minimemnet.nn.adam import Adam, adam_update
from minimemnet.nn.cases import operation_cases
from minimemnet.nn.checker import check_gradients
from minimemnet.nn.gradients import RowGradient
from minimemnet.seeding import rng_for
from minimemnet.settings import Settings

# %%
if __name__ == "__main__":
    lesson = begin(1)  # in a notebook, try begin(1, data="toy-stories", seed=1)
    lesson.introduce()

# %% [markdown]
# ## Backpropagation in two rules
#
# A network is a chain of operations that ends in one number, the loss L. For any array x in the
# chain, we write d_x for ∂L/∂x. It always has the shape of x. If an operation turns x into y, and
# we already know d_y, the chain rule gives
#
#     d_x[i] = Σ_j d_y[j] ∂y[j]/∂x[i]
#
# **Rule 1: go backwards.** Start at the loss, and let each operation turn the gradient of its
# output into the gradients of its inputs. No operation needs to know about any other.
#
# **Rule 2: what is used twice gets the sum.** That is the Σ above. Most bugs are a forgotten term.
#
# In our code an operation returns its result and a function, `backward`, which remembers what it
# needs of the forward pass. Shapes are written with these letters throughout:
#
#     B  questions in a batch       M  windows of a question      T  tokens in a window
#     K  candidates of a question   d  width of a word's vector   V  words in the vocabulary
#
# ## The softmax loss
#
# A model gives each candidate a score z_k. The softmax turns scores into probabilities, and the
# loss is minus the logarithm of the probability of the right answer, a:
#
#     y_k = exp z_k / Σ_i exp z_i          L = -log y_a = -z_a + log Σ_i exp z_i
#
# Differentiate the last form. Its first term gives -1 if k is the answer. Its second gives
# exp z_k / Σ_i exp z_i, which is y_k. Writing [...] for 1 if true and 0 if false,
#
#     d_z[k] = y_k - [k = a]               z, d_z: (B, K)
#
# The gradient is what the model believes, less what is true. Three details turn this into code:
#
# - A batch's loss is the mean over its B questions, so the gradient is divided by B.
# - Questions have different numbers of candidates, and a **mask** marks the real ones. The others
#   get the score -inf, so that y_k = 0, and with it d_z[k] = 0.
# - exp overflows in float32 just above 88. Subtracting the largest score first changes no y_k.

# %%
if __name__ == "__main__":
    show_code(ops.softmax_loss)
    z, real = np.array([[2.0, 1.0, 0.0, 9.0]]), np.array([[True, True, True, False]])
    loss, loss_backward = ops.softmax_loss(z, real, answer=np.array([1]))
    columns = {"z": z, "y": ops.softmax(z, real)[0], "d_z": loss_backward()}
    rows = [[name, *(f"{x:.3f}" for x in array[0])] for name, array in columns.items()]
    show_table([[f"L = {loss:.3f}", "wrong", "answer", "wrong", "masked"], *rows])

# %% [markdown]
# ## Bags of embeddings
#
# Each word w has a vector, its **embedding**: row w of a table E, of shape (V, d). The paper's
# Eq. 1 encodes window j as the mean of the rows of its |P_j| real words. Their order is lost,
# which is why this is called a **bag**.
#
#     p_j = Σ_k E[w_jk] / |P_j|            ids w: (B, M, T)   p: (B, M, d)
#
# Move one of those rows a little, and p_j moves by 1/|P_j| as much. So each word of the window
# receives d_p_j / |P_j|. A word may stand in many windows, or twice in one, and Rule 2 applies:
#
#     d_E[w] = Σ d_p_j / |P_j|             over every place (j, k) that holds w
#
# Padding is not a word. It does not count in |P_j|, and row 0 gets no gradient.
#
# NumPy has a trap here. `d_E[ids] += g` reads the rows, adds, and writes them back, so for a
# repeated id only the last write survives. `np.add.at` really adds. In the window "so so good":

# %%
if __name__ == "__main__":
    ids, trap, right = np.array([1, 1, 2]), np.zeros(3), np.zeros(3)
    trap[ids] += 1 / 3
    np.add.at(right, ids, 1 / 3)
    sums = {"d_E[ids] += 1/3": trap, "np.add.at(d_E, ids, 1/3)": right}
    show_table(
        [["", "so", "good"], *([how, f"{g[1]:.2f}", f"{g[2]:.2f}"] for how, g in sums.items())]
    )
    show_code(ops.mean_of_bags, Bags.sum_gradients)

# %% [markdown]
# A batch reads few of the V rows, so the library returns only those U rows, as a `RowGradient`.
# Lesson 7 measures what that saves.
#
# ## The cosine
#
# The query's window is encoded in the same way, as q. To compare it with a window we take the
# cosine of the angle between them: 1 if they point the same way, and 0 at a right angle.
#
#     s = q·p / (‖q‖ ‖p‖)                  q: (B, d)   p: (B, M, d)   s: (B, M)
#
# q occurs twice, above the line and below it, so expect two terms. Above, ∂(q·p)/∂q = p. Below,
# ‖q‖ = √(q·q) gives ∂‖q‖/∂q = q / ‖q‖, and so ∂(1/‖q‖)/∂q = -q / ‖q‖³. By the product rule,
#
#     ∂s/∂q = p / (‖q‖ ‖p‖) - (q·p) q / (‖q‖³ ‖p‖)
#           = p / (‖q‖ ‖p‖) - s q / ‖q‖²
#
# The first term pulls q towards p. The second, the **norm term**, removes the part of that pull
# which lies along q. It must: stretching q changes no angle. That gives you a quick test, since
# q · ∂s/∂q = s - s = 0. For p, exchange the letters. One q meets all M windows, so by Rule 2,
#
#     d_q   = Σ_j d_s[j] (p_j / (‖q‖ ‖p_j‖) - s_j q / ‖q‖²)
#     d_p_j =     d_s[j] (q / (‖q‖ ‖p_j‖) - s_j p_j / ‖p_j‖²)
#
# A window of nothing but padding is the zero vector. To avoid 0/0, the code takes a norm to be
# √(q·q + 1e-8). The formulas hold unchanged, since that norm's derivative is still q / ‖q‖.

# %%
if __name__ == "__main__":
    show_code(ops.cosine)

# %% [markdown]
# ## Adam
#
# Plain descent, w ← w - lr g, suits embeddings badly: "the" collects a gradient from hundreds of
# places in a batch and a rare name from one, so no learning rate fits both. Adam (Kingma and Ba
# 2014) gives every number its own scale. It keeps running means of the gradient and its square:
#
#     m ← β₁ m + (1 - β₁) g                β₁ = 0.9
#     v ← β₂ v + (1 - β₂) g²               β₂ = 0.999
#
# Both start at 0, so at first they are too small. By how much? If g were the same at every step,
# then after t steps m = (1 - β₁)(1 + β₁ + β₁² + ...) g = (1 - β₁ᵗ) g. Divide that factor out:
#
#     m̂ = m / (1 - β₁ᵗ)      v̂ = v / (1 - β₂ᵗ)      w ← w - lr m̂ / (√v̂ + ε)      ε = 1e-8
#
# The size of g cancels in m̂ / √v̂. A steady gradient moves its weight by about lr at each step,
# whether it is large or small, and one that keeps changing its sign hardly moves it at all.

# %%
if __name__ == "__main__":
    show_code(adam_update)
    w, m, v = np.zeros((3, 3))
    for t in range(1, 101):
        adam_update(np.array([100, 0.001, (-1) ** t]), w, m, v, t, lr=0.01)
    show_table(
        [
            ["the gradient at every step", "100", "0.001", "-1, +1, -1, ..."],
            ["w after 100 steps at lr 0.01", *(f"{x:.3f}" for x in w)],
        ]
    )

# %% [markdown]
# ## A first learner, and a planted mistake
#
# These four parts already make a network that can learn. It encodes the query and the windows,
# scores each window by its cosine, and is trained to pick the first window that holds the answer.
# Read down to the loss, and then see `backward` retrace the same steps in reverse.


# %%
def match(E: Array, batch: WindowBatch, wanted: Array, cosine: Any) -> tuple[Array, Any]:
    encoded, encode_backward = ops.mean_of_bags(E, batch.query_and_keys)  # (B, 1 + M, d)
    s, cosine_backward = cosine(encoded[:, 0], encoded[:, 1:])  # (B, M)
    loss, loss_backward = ops.softmax_loss(s, batch.window_mask, wanted)

    def backward() -> RowGradient:
        d_q, d_p = cosine_backward(loss_backward())
        return encode_backward(array_module(E).concatenate([d_q[:, None], d_p], axis=1))

    return loss, backward


def learn(examples: WindowExamples, cosine: Any, how: Settings, backend: Backend) -> list[float]:
    """The mean loss before any update, and then in each epoch (one pass over the questions)."""
    rng, text = rng_for("match", how.seed), examples.text
    E = backend.to_device(rng.normal(0, 0.1, (len(text.words), how.dim)).astype(np.float32))
    adam, usable, means = Adam(backend, {"E": E}, how.lr), np.flatnonzero(examples.answerable()), []
    for epoch in range(how.epochs + 1):
        order, total = rng.permutation(usable), 0.0
        for start in range(0, len(order), how.batch_size):
            indices = order[start : start + how.batch_size]
            batch = examples.batch(indices, backend)
            wanted = (batch.owner_ids == text.answers[indices, None]).argmax(axis=1)
            loss, backward = match(E, batch, backend.to_device(wanted), cosine)
            if epoch > 0:
                adam.step({"E": backward()})
            total += float(loss) * len(indices)
        means.append(total / len(order))
    return means


# %% [markdown]
# Now a mistake that is easy to make: treat the norms as constants, and so lose the norm terms.
# We train twice from the same start, once with each gradient.


# %%
def careless_cosine(q: Array, p: Array) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
    norms = ((q * q).sum(axis=1, keepdims=True) + 1e-8) ** 0.5 * ((p * p).sum(axis=2) + 1e-8) ** 0.5

    def backward(d_s: Array) -> tuple[Array, Array]:
        d_dot = (d_s / norms)[:, :, None]
        return (d_dot * p).sum(axis=1), d_dot * q[:, None, :]  # WRONG: no norm terms

    return ops.cosine(q, p)[0], backward


# %%
if __name__ == "__main__":
    text, settings = encode(lesson.data.train.questions, real_names), lesson.settings
    examples = WindowExamples(text, windows(text, settings.window), settings.memory)
    cosines = {"right gradient": ops.cosine, "wrong gradient": careless_cosine}
    losses = {name: learn(examples, f, settings, lesson.backend) for name, f in cosines.items()}
    rows = [[name, *(f"{x:.3f}" for x in curve)] for name, curve in losses.items()]
    show_table([["loss in epoch", *map(str, range(settings.epochs + 1))], *rows])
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

# %% [markdown]
# To lower the loss, a step need only be within a right angle of the true way down. So a falling
# loss is weak evidence, and we need a real test.
#
# ## Finite differences
#
# A derivative says what happens if we nudge one number. So nudge it, both ways:
#
#     ∂L/∂x ≈ (L(x + h) - L(x - h)) / 2h
#
# In the Taylor series of the two losses the even powers of h cancel, and the error left is of
# order h². Yet h must not be too small, because two nearly equal losses differ mostly by rounding.
# Here is the relative error for exp at x = 1, where we know the truth:

# %%
if __name__ == "__main__":
    steps = [10.0**-power for power in (1, 3, 5, 7, 9, 11)]
    rows = [["h", *(f"{h:.0e}" for h in steps)]]
    for kind in (np.float32, np.float64):
        slopes = [(np.exp(kind(1 + h)) - np.exp(kind(1 - h))) / (2 * h) for h in steps]
        rows.append([kind.__name__, *(f"{abs(slope / np.e - 1):.0e}" for slope in slopes)])
    show_table(rows)

# %% [markdown]
# We train in float32, but check in float64 with h = 1e-5. This costs two forward passes for every
# number, so it is for tiny inputs only. A check is worth having only if it can fail:
#
# - Use the **relative** error. An absolute tolerance passes any gradient that is small enough.
# - To check an operation alone, invent a loss L = Σ r ⊙ output with a **random** r, so that
#   d_output = r. (⊙ multiplies element by element.) A plain sum will not do: a softmax sums to 1
#   whatever goes in, so a `backward` that returned zeros would pass.
# - Use **awkward** inputs: a repeated word, padding, a zero vector.
#
# The library's checker tries every coordinate, and reports the worst. First our three operations,
# then the careless cosine.

# %%
if __name__ == "__main__":
    cases = operation_cases(Backend(), lesson.rng)
    check = partial(check_gradients, rng=lesson.rng)
    show_checks([c for op in ("softmax_loss", "mean_of_bags", "cosine") for c in check(*cases[op])])
    careless = check(careless_cosine, cases["cosine"][1])
    show_checks(careless)
    caught = [comparison.argument for comparison in careless if not comparison.ok]
    say(f"> The check finds a fault in the gradient of {' and of '.join(caught) or 'nothing'}.")

# %% [markdown]
# ## What is still wrong
#
# A check shows that the gradient belongs to the loss. It cannot show that the model is a good one,
# and so far we have watched only the training loss. The next network has every gradient right.
#
# ## Exercises
#
# **Code.** Fill in the four functions of lessons/exercises/e01_gradients.py from the equations,
# with the library closed. Loops are welcome. Mark them, and then train a network on one of yours:
#
#     python -m lessons.check 1
#     python -m lessons.train cosine_backward
#
# **On paper.** Label smoothing trains towards t_k = (1 - λ)[k = a] + λ/K, with the loss
# L = -Σ_k t_k log y_k. Derive d_z. At the minimum, how far is the answer's score above each other
# score? What does the ordinary loss, with λ = 0, ask of the scores, and can a cosine deliver it?
#
# **Experiment.** Plant other mistakes in `careless_cosine`: double both gradients, return zeros
# for d_q, or flip the sign of d_p. Predict each loss curve before you run it. One of these can
# hardly change training at all. Which, and what in Adam hides it?

# %%
if __name__ == "__main__":
    lesson.end()
