# %% [markdown]
# # Capstone: A remedy of your own
#
# **What would you change, and how would you know that it helped?**
#
# Lessons 3 to 5 all took the same steps: find a failure, explain it, change one thing, check the
# gradient, and run a control. Now you take them. This file is a template. It runs as it stands,
# with a small example remedy. Replace the example with your own, in this file or in its notebook.
# You need only lessons 0 to 5.

# %%
from collections.abc import Callable
from functools import partial

import numpy as np

from lessons.kit import begin, say, show_arrays, show_errors, show_reading, show_values
from lessons.kit.results import Result
from lessons.l00_task import Array, Batch, encode_all, parse
from lessons.l01_gradients import (
    cosine,
    cosine_backward,
    mean_of_bags,
    mean_of_bags_backward,
    softmax,
)
from lessons.l02_vanilla import (
    DIM,
    Backward,
    HeadBackward,
    Model,
    Weights,
    check_gradients,
    fit,
    initial_weights,
    softmax_backward,
    tiny_problem,
)
from lessons.l03_pointer import pointer
from lessons.l05_attention_feature import network

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin("capstone", data="toy-clinic:questions=1500", epochs=3)
    lesson.introduce()

# %% [markdown]
# ## Step 1: find a failure
#
# While you design, use the dev questions only. A test score that has guided a choice is no longer a
# test. Set `FINAL` to True once, when your remedy is finished.

# %%
FINAL = False

# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    data["test"] = data["test" if FINAL else "dev"]
    examples, words, labels = encode_all(data)

    def run(name: str, model: Model, extra: Weights, seed: int, point: bool = False) -> Result:
        """Train from the pointer's initial weights and any `extra` ones, and return the result."""
        E = initial_weights(len(words), 1, DIM, np.random.default_rng(seed))["E"]
        fitted = fit(model, {"E": E} | extra, data, examples, lesson.epochs, seed, point)
        return lesson.result(f"{name}, seed {seed}", fitted)

    seeds = range(lesson.seed, lesson.seed + 3)
    pointers = [run("pointer", partial(network, head=pointer), {}, s, point=True) for s in seeds]
    for i in np.flatnonzero(~pointers[0].right)[:2]:  # read twenty, not two
        show_reading(pointers[0].readings[i])

# %% [markdown]
# ## Step 2: write the remedy
#
# Write down the failure in one sentence, and what your change should do to it. The template has
# three parts, and you may change any of them: the encoder, the attention and the head. Here are
# some ideas. No lesson solves them.
#
# | Part | Idea |
# |---|---|
# | Encoder | Learn how much each word counts in a bag, so that "the" can fade |
# | Encoder | Take the largest value in each column of a window's vectors, in place of their mean |
# | Encoder | Give the query a table of its own, which starts as a copy of $E$ |
# | Attention | Subtract the mean window from every window, so that what they share cancels |
# | Attention | Score by the squared distance between $q$ and $p_j$, in place of the cosine |
# | Attention | Add a learned share of the two neighbouring windows' scores to each window's |
# | Head | Add up $α_j^r$ with a learned power $r$, which leads from the sum to the best window |
# | Head | Mix the pointer's probabilities with the classifier's, by a gate computed from $q$ |
#
# **The example** changes the head. The pointer cannot prefer an entity for coming early, although
# lesson 4 showed that early entities are often the answer. Candidates are in order of first
# mention, so we add one weight, $θ$:
#
# $$
# z_k = \log π_k - θ \log(1 + k) \qquad \frac{∂L}{∂θ} = -\sum_k \frac{∂L}{∂z_k} \log(1 + k)
# $$
#
# It answers with the largest $z_k$, and uses lesson 5's scale so that the totals $π_k$ can differ.
# Its encoder and its attention are lesson 5's.
#
# Each part's `backward` returns a dictionary with the gradients of the weights that the part used.
# `my_model` adds them up, so several parts may use one weight.

# %%
SCALE = 10


def my_weights(V: int, C: int, d: int, rng: np.random.Generator) -> Weights:
    """Return the initial values of the weights that the remedy adds to E (V, d)."""
    return {"theta": np.zeros(1, np.float32)}


def my_encoder(w: Weights, batch: Batch) -> tuple[Array, Array, Callable[[Array, Array], Weights]]:
    """Encode the query and the windows. → q (B, d), p (B, M, d), backward"""
    q = mean_of_bags(w["E"], batch["query"])[:, 0]
    p = mean_of_bags(w["E"], batch["windows"])

    def backward(d_q: Array, d_p: Array) -> Weights:
        """Return the gradients of the encoder's weights."""
        d_E_from_query = mean_of_bags_backward(d_q[:, None], batch["query"], len(w["E"]))
        d_E_from_windows = mean_of_bags_backward(d_p, batch["windows"], len(w["E"]))
        return {"E": d_E_from_query + d_E_from_windows}

    return q, p, backward


def my_attention(
    w: Weights, batch: Batch, q: Array, p: Array
) -> tuple[Array, Callable[[Array], tuple[Array, Array, Weights]]]:
    """Weigh the windows. q (B, d), p (B, M, d) → α (B, M), backward"""
    s = SCALE * cosine(q, p)
    alpha = softmax(s, batch["window_mask"])

    def backward(d_alpha: Array) -> tuple[Array, Array, Weights]:
        """Return d_q, d_p, and the gradients of the attention's weights."""
        d_s = softmax_backward(d_alpha, alpha)
        d_q, d_p = cosine_backward(SCALE * d_s, q, p)
        return d_q, d_p, {}

    return alpha, backward


def my_head(w: Weights, batch: Batch, q: Array, alpha: Array) -> tuple[Array, HeadBackward]:
    """Score the candidates. q (B, d), α (B, M) → z (B, K), backward"""
    z, pointer_backward = pointer(w, batch, q, alpha)
    lateness = np.log1p(np.arange(z.shape[1], dtype=z.dtype))  # (K,)

    def backward(d_z: Array) -> tuple[Array, Array, Weights]:
        """Return d_q, d_alpha, and the gradients of the head's weights."""
        d_q, d_alpha, _ = pointer_backward(d_z)
        d_theta = -(d_z * lateness).sum().reshape(1)
        return d_q, d_alpha, {"theta": d_theta}

    return z - w["theta"] * lateness, backward


def my_model(w: Weights, batch: Batch) -> tuple[Array, Array, Backward]:
    """Join the three parts. → z (B, K), α (B, M), backward"""
    q, p, encoder_backward = my_encoder(w, batch)
    alpha, attention_backward = my_attention(w, batch, q, p)
    z, head_backward = my_head(w, batch, q, alpha)

    def backward(d_z: Array) -> Weights:
        """Return the gradient of every weight, summed over the parts that used it."""
        d_q_from_head, d_alpha, from_head = head_backward(d_z)
        d_q, d_p, from_attention = attention_backward(d_alpha)
        from_encoder = encoder_backward(d_q + d_q_from_head, d_p)
        gradients: Weights = {}
        for part in (from_encoder, from_attention, from_head):
            for name, gradient in part.items():
                gradients[name] = gradients.get(name, 0) + gradient
        return gradients

    return z, alpha, backward


control_model = partial(network, head=pointer, scale=SCALE)  # my_model without the one new idea

# %% [markdown]
# ## Step 3: check the gradient
#
# The check uses random values for the new weights, because a zero can hide a mistake. The run stops
# here unless every row says ok. Then break your backward pass on purpose, to see that the check
# notices.

# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    tiny, batch, answer = tiny_problem(rng)
    added = my_weights(len(tiny["E"]), len(tiny["b"]), 3, rng)
    new = {name: rng.normal(0, 0.5, weight.shape) for name, weight in added.items()}
    errors = check_gradients(my_model, {"E": tiny["E"]} | new, batch, answer)
    show_errors(errors)
    assert errors.keys() == {"E", *new}, "backward must return a gradient for every weight"
    assert all(error <= 1e-5 for error in errors.values()), "mend the gradient before you train"

# %% [markdown]
# ## Step 4: several seeds, and a control
#
# The example differs from the pointer in three ways: the scale, the way that it picks its answer,
# and $θ$. The control has the first two. Only the lead over the control belongs to the new idea.

# %% tags=["show"]
if __name__ == "__main__":
    controls = [run("control", control_model, {}, seed) for seed in seeds]
    remedies = []
    for seed in seeds:
        extra = my_weights(len(words), len(labels), DIM, np.random.default_rng([seed, 1]))
        remedies.append(run("my remedy", my_model, extra, seed))

# %%
if __name__ == "__main__":
    groups = {"pointer": pointers, "control": controls, "my remedy": remedies}
    scores = {name: [r.scores["all"]["em"] for r in group] for name, group in groups.items()}
    heading = [f"{'test' if FINAL else 'dev'} EM", *(f"seed {seed}" for seed in seeds), "mean"]
    show_arrays({name: [*ems, np.mean(ems)] for name, ems in scores.items()}, heading, digits=1)
    for name in ("pointer", "control"):
        signs = [lesson.compare(*pair) for pair in zip(remedies, groups[name], strict=True)]
        say(
            f"> Of {len(signs)} seeds, my remedy is ahead of the {name} in {signs.count(1)}, and "
            f"behind it in {signs.count(-1)}."
        )

# %% [markdown]
# ## Step 5: look at what changed
#
# A score does not say why. Look first at what the new weights learned: if they are still near their
# start, the remedy has hardly been tried. The attention page shows both models on every question.
# Filter for the questions on which they disagree. Are the repaired ones of the kind that you set
# out to repair?

# %% tags=["show"]
if __name__ == "__main__":
    show_values({name: str(remedies[0].run.weights[name]) for name in added})
    lesson.attention_page(pointers[0], remedies[0], file="capstone.html")

# %% [markdown]
# ## Step 6: report
#
# Set `FINAL` to True, and run once more. If you can, also run with `--data medmentions-cloze`,
# since generated text is no evidence about real text. Hand in this file, the attention page and a
# report of two pages. A remedy that fails can earn full marks.
#
# | Part (points) | Full marks need |
# |---|---|
# | Failure (3) | Examples of one kind of mistake, how common it is, and a cause |
# | Derivation (4) | The forward equation and every new gradient, with shapes |
# | Code (4) | A gradient check that passes, and fails on a planted mistake |
# | Experiment (5) | Three seeds, the pointer, a control, choices on dev, and one run on test |
# | Conclusion (4) | No claim beyond the noise, evidence from the page, and what is still wrong |
#
# If you came here from lesson 5, the course goes on with [lesson 6](l06_flattery.py).
