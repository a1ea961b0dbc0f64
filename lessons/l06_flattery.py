# %% [markdown]
# # Lesson 6: When a benchmark flatters
#
# **The network that failed in lesson 2 was known as a good reader. How?**
#
# It had done well on the Children's Book Test (CBT; Hill et al. 2016), whose questions are cut from
# stories. The paper's vanilla network, unchanged, scores 44.5 on CBT's named entities, against 12.8
# on the medical reports. A model that does not change cannot have become a better reader, so the
# difference must lie in the test. We will find three things that raise a score for free.
#
# This lesson starts from generated stories in the manner of CBT, but with thirty characters in
# each, so that we can cut the list down ourselves. It trains many models, so it uses the library's.

# %%
from dataclasses import replace
from math import comb

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_errors, show_reading, show_table
from lessons.kit.results import Result
from lessons.l00_task import Array, Batch
from lessons.l01_gradients import mean_of_bags, mean_of_bags_backward, softmax_loss_backward
from lessons.l02_vanilla import (
    Backward,
    Weights,
    check_gradients,
    label_bias,
    label_bias_backward,
    label_scores,
    label_scores_backward,
    tiny_problem,
)
from minimemnet import load_data
from minimemnet.training.inference import Prediction

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(6, data="toy-stories:questions=3000,candidates=30", epochs=3)
    lesson.introduce()

# %% [markdown]
# ## First: ten candidates
#
# CBT hands over ten candidates with each question, and promises that the answer is among them. Only
# someone who knows the answer can make such a list, so it is an **oracle**: help that no real user
# could give. Let us play the oracle. We keep the answer and nine others drawn at random, and mask
# the rest. The weights stay exactly as they are.


# %% tags=["hide"]
def with_ten(result: Result) -> Result:
    """Score the same trained model again, choosing only from the list of the oracle."""
    run = replace(result.run, settings=replace(result.run.settings, candidates=10))
    questions = [reading.question for reading in result.readings]
    return Result(f"{result.name}, ten (ORACLE)", run, run.read(questions))


# %%
if __name__ == "__main__":
    chance = lesson.train("random", "random")
    vanilla = lesson.train("vanilla", "vanilla")
    helped = with_ten(vanilla)
    lesson.table(chance, with_ten(chance), vanilla, helped)
    if all(reading.allowed.sum() <= 10 for reading in vanilla.readings):
        say("> No question here has more than ten candidates, so the oracle has nothing to remove.")
    else:
        lesson.compare(helped, vanilla, ahead="Not one weight has changed.")
        say("Here is one question, without the oracle and with it.")
        example = lesson.example(helped.right & ~vanilla.right)
        show_reading(vanilla.readings[example], top=0)
        show_reading(helped.readings[example], top=0)

# %% [markdown]
# We can work out the size of this help beforehand.
#
# **Try it.** A model ranks $r$ wrong candidates above the answer, out of $K$ in all. What is its
# chance of being right with the list?

# %% [markdown] tags=["answer"]
# It is right exactly when none of those $r$ is drawn. The nine are drawn from $K - 1$, and
# $K - 1 - r$ of these are harmless:
#
# $$
# P(\text{right}) = \frac{\binom{K - 1 - r}{9}}{\binom{K - 1}{9}}
# $$
#
# The paper's passages have 112 candidates on average. A model that puts the answer only in sixth
# place there is never right without the list, and right 65% of the time with it.


# %% tags=["hide"]
def chance_with_ten(reading: Prediction) -> float:
    """Return the chance that the answer comes first among itself and nine others."""
    names = [name.lower() for name, _ in reading.ranking]
    if reading.question.target not in names:
        return 0.0  # its windows did not fit in the memory
    others, r = len(names) - 1, names.index(reading.question.target)
    return comb(others - r, min(9, others)) / comb(others, min(9, others))


# %%
if __name__ == "__main__":
    P = np.array([chance_with_ten(reading) for reading in vanilla.readings])
    hits = np.mean([r.answer.lower() == r.question.target for r in helped.readings])
    say(
        f"> From the ranks alone we expect the answer to come first in {100 * P.mean():.1f}% of "
        f"the lists (noise {200 * np.sqrt((P * (1 - P)).sum()) / len(P):.1f}). It did in "
        f"{100 * hits:.1f}%. This counts the answer itself, and no synonym."
    )

# %% [markdown]
# On CBT the lists are used in training too, and that needs no new gradient. A candidate off the
# list is masked, so its probability and its gradient are 0, and the network is never taught to
# reject it. Here the last two of five candidates are masked.

# %% tags=["show"]
if __name__ == "__main__":
    on_list = np.array([[True, True, True, False, False]])
    z = lesson.rng.normal(size=(1, 5))
    d_z = softmax_loss_backward(z, on_list, np.array([0]))
    show_arrays({"z": z, "d_z": d_z}, ["", "answer", "listed", "listed", "off", "off"])

# %% [markdown]
# ## Second: answers that were seen
#
# Lesson 2 showed that the classifier can hardly give an answer that it was not trained to give. A
# score is a mixture of two, weighted by the share $u$ of unseen answers:
#
# $$
# \text{EM} = (1 - u) \, \text{EM}_{\text{seen}} + u \, \text{EM}_{\text{unseen}}
# $$
#
# The model decides the two scores, but whoever built the benchmark decided $u$. In CBT's
# prepositions every answer has been seen. Holding our model's two scores fixed, we could report:

# %%
if __name__ == "__main__":
    seen, unseen = vanilla.scores["seen"], vanilla.scores["unseen"]
    if seen["n"] and unseen["n"]:
        shares = sorted({0.0, 0.3, 0.6, 0.9, float(1 - vanilla.seen.mean())})
        scores = [f"{(1 - u) * seen['em'] + u * unseen['em']:.1f}" for u in shares]
        show_table([["unseen answers", *(f"{u:.0%}" for u in shares)], ["vanilla EM", *scores]])
    say(f"> In this data {unseen['n']:,} of {len(lesson.questions):,} answers are unseen.")

# %% [markdown]
# ## Third: queries that give the answer away
#
# "The big bad ___ knocked at the door." You need no passage for that. A query cut from a story is a
# sentence of ordinary language, and often predicts its own missing word. Lesson 2's query-only
# model measures how often. It is Eq. 1 and an output layer, so we can build it from parts that we
# have:
#
# $$
# z_k = W[c_k]·q + b[c_k]
# $$


# %%
def query_only(w: Weights, batch: Batch) -> tuple[Array, Array, Backward]:
    """Score the candidates without looking at the windows. Here W is (C, d). → z (B, K)"""
    labels = batch["labels"]
    q = mean_of_bags(w["E"], batch["query"])[:, 0]  # (B, d)
    z = label_scores(w["W"], q, labels) + label_bias(w["b"], labels)
    no_attention = np.zeros(batch["owners"].shape)

    def backward(d_z: Array) -> Weights:
        """Return the gradients of E, W and b."""
        d_b = label_bias_backward(d_z, labels, len(w["b"]))
        d_W, d_q = label_scores_backward(d_z, w["W"], q, labels)
        d_E = mean_of_bags_backward(d_q[:, None], batch["query"], len(w["E"]))
        return {"E": d_E, "W": d_W, "b": d_b}

    return z, no_attention, backward


# %% tags=["show"]
if __name__ == "__main__":
    w, batch, answer = tiny_problem(lesson.rng)
    show_errors(check_gradients(query_only, w | {"W": w["W"][:, :3]}, batch, answer))

# %% [markdown]
# The paper has it at 43.1 on CBT's named entities, where the whole network has 44.5. On questions
# rebuilt from the same books, our two models score 44.3 and 45.0. Both get about 58 on seen answers
# and about 10, which is chance, on the rest (`docs/results.md`). Below is a run of the library's
# version, with a question that the model answers without having seen the passage.

# %%
if __name__ == "__main__":
    blind = lesson.train("query-only", "query-only")
    pointer = lesson.train("pointer", "pointer")
    show_reading(blind.readings[lesson.example(blind.right)])
    lesson.table(chance, blind, vanilla, pointer)
    lesson.compare(blind, chance, ahead="That much of this test can be passed without reading.")
    lesson.compare(
        vanilla,
        blind,
        ahead="Only this lead, not the whole score, is owed to the passage.",
        behind="The passage does the network more harm than good.",
        level="The network's score is no evidence that it reads.",
    )
    lesson.plot_scores(chance, blind, vanilla, helped, pointer)

# %% [markdown]
# With real text we can only observe such a bias. With generated text we can cause it, which is
# better evidence. So, whatever `--data` is, this last experiment uses generated stories. Their
# setting `bias` is the chance that the word before the gap is one that goes with the answer's name,
# as "bad" goes with "wolf". The passages have no more to tell as it rises. Even at 0, a model can
# bet on the names that were popular in training.

# %%
if __name__ == "__main__":
    size, biases = min(1500, max(40, len(lesson.data.train.questions))), (0.0, 0.5, 1.0)
    stories = {bias: load_data(f"toy-stories:bias={bias},questions={size}") for bias in biases}
    curves = {
        name: {x: lesson.train(name, name, stories[x]).scores["all"]["em"] for x in biases}
        for name in ("vanilla", "query-only")
    }
    rows = [[name, *(f"{em:.1f}" for em in curve.values())] for name, curve in curves.items()]
    show_table([["EM on toy-stories (generated), bias", *map(str, biases)], *rows])
    lesson.plot(
        "bias", plots.lines(curves, "bias", "exact match (%)"), about="toy-stories (generated)"
    )

# %% [markdown]
# ## What is still wrong
#
# A control can show that a test has a shortcut. It can never show that there is none, since the
# next shortcut may be one that nobody has thought of. Still, before you believe a reader's score,
# your own above all, ask:
#
# 1. What do random, max-freq and the untrained model score?
# 2. What does a model score that never sees the passage?
# 3. How many answers are unseen, and what is the score on those?
# 4. Who chose the candidates, and did they know the answer?
# 5. Is the lead larger than the noise, and does it survive another seed?
#
# Try them on this lesson with `--data toy-clinic:questions=3000`, or on the real benchmark with
# `--data cbt-ne`, which is a large download and a long run.

# %%
if __name__ == "__main__":
    lesson.end()
