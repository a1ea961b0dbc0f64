# %% [markdown]
# # Lesson 3: The pointer
#
# **If the weights that belong to single answers are the trouble, can we do without them?**
#
# The vanilla network can give a name only through that name's row of $W$. You need no such thing.
# Asked about a drug that you have never heard of, you find the right sentence and point at it. This
# lesson lets the network do the same. It keeps lesson 2's `network` and `fit`, and writes a new
# head.

# %%
import time
from functools import partial
from typing import Any

import numpy as np

from lessons.kit import (
    begin,
    plots,
    say,
    show_arrays,
    show_errors,
    show_network,
    show_reading,
    show_table,
)
from lessons.l00_task import Array, Batch, Example, Question, encode_all, parse, score
from lessons.l01_gradients import norm, softmax, softmax_loss_backward
from lessons.l02_vanilla import (
    BATCH_SIZE,
    DIM,
    LEARNING_RATE,
    HeadBackward,
    Weights,
    check_gradients,
    fit,
    initial_weights,
    network,
    predict,
    softmax_backward,
    tiny_problem,
    train,
)
from minimemnet.models import stages

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(3, epochs=4)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# We train the vanilla network again. To save time we use the library's version. Its score differs a
# little from lesson 2's, because it has another random start and a faster variant of Adam. It also
# has fewer parameters, because it keeps no rows for words that occur only in dev or test. Here is a
# question on which its best window holds the answer, and yet it answers something else.

# %%
if __name__ == "__main__":
    vanilla = lesson.train("vanilla", "vanilla")
    example = lesson.example(vanilla.looked_right & ~vanilla.right & ~vanilla.seen)
    show_reading(vanilla.readings[example])

# %% [markdown]
# ## The remedy
#
# Every window has an entity at its centre, its owner. So the attention is already an opinion about
# the answer, and we can use it directly: **answer with the owner of the window that has most
# attention.** That is what `predict` does with `point=True`. $E'$, $W$ and $b$ all go, and the
# table $E$ is the only weight left.

# %%
if __name__ == "__main__":
    show_network("pointer", highlight="z")

# %% [markdown]
# How do we train it? "Take the best window" has no useful gradient. Nor do we know which window is
# the right one, since the answer may be mentioned several times. So we add up the attention on each
# candidate's windows, and ask for the answer's total to be large. Let $A_k$ be the windows of
# candidate $k$, and $π_k$ their total:
#
# $$
# π_k = \sum_{j \in A_k} α_j \qquad L = -\log π_{k^*}
# $$
#
# The totals are positive and sum to 1, so the softmax of $\log π$ is $π$ itself. The head can
# therefore give $z_k = \log π_k$ to lesson 1's loss as its scores, and the training loop does not
# change.
#
# **Try it.** You are given $∂L/∂z_k$. Find $∂L/∂α_j$.
#
# **Hint.** Window $j$ counts towards one total only, that of its owner.

# %% [markdown] tags=["answer"]
# The logarithm divides the gradient by $π_k$, and a sum passes its gradient to each of its terms.
# So, where $k$ is the owner of window $j$,
#
# $$
# \frac{∂L}{∂α_j} = \frac{1}{π_k} \, \frac{∂L}{∂z_k}
# $$

# %% [markdown]
# `np.take_along_axis(x, owners, axis=1)` looks up a number for each window: its entry `[b, j]` is
# `x[b, owners[b, j]]`. A candidate that is only padding has the total 0, so we add 1e-30 to keep
# its logarithm finite.


# %%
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


pointer_model = partial(network, head=pointer)
STAGE = stages.POINTER  # the library's version

# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    show_errors(check_gradients(pointer_model, *tiny_problem(rng)))

# %% [markdown]
# ## What the gradient teaches
#
# Follow the gradient one step further, through lesson 2's `softmax_backward`. With $A$ for the
# answer's windows and $π$ for their total, everything simplifies to
#
# $$
# \frac{∂L}{∂s_j} = α_j - [j \in A] \, \frac{α_j}{π}
# $$
#
# As in lesson 1, this is a prediction minus a target. But here the target, $α_j / π$, is the
# model's own attention, restricted to the answer's windows and scaled to sum to 1. The mention that
# already fits the query best is pulled hardest. Nobody tells the network which mention is the
# evidence. It finds that out itself.
#
# Our code never uses this formula, so we can test each against the other. Here are four windows, of
# which the first and third hold the answer.

# %% tags=["show"]
if __name__ == "__main__":
    alpha = softmax(np.array([[0.9, 0.5, -0.2, 0.1]]), mask=np.ones((1, 4), bool))
    owners = np.array([[0, 1, 0, 2]])
    totals = sum_by_owner(alpha, owners, 3)
    d_z = softmax_loss_backward(np.log(totals), mask=np.ones((1, 3), bool), answer=np.array([0]))
    by_code = softmax_backward(pointer_backward(d_z, alpha, owners), alpha)
    by_formula = alpha - (owners == 0) * alpha / totals[0, 0]
    show_arrays(
        {"α": alpha, "d_s by the formula": by_formula, "d_s by the code": by_code},
        ["window holds", "answer", "other", "answer", "other"],
    )

# %% [markdown]
# ## The experiment
#
# We also score the pointer after 0 epochs, while $E$ is still random. That control is worth running
# for any model. It separates what the design gives you from what learning adds.

# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    examples, words, labels = encode_all(data)
    w = {"E": initial_weights(len(words), 1, DIM, rng)["E"]}
    before = fit(pointer_model, w, data, examples, 0, lesson.seed, point=True)
    after = fit(pointer_model, w, data, examples, lesson.epochs, lesson.seed, point=True)
    untrained = lesson.result("untrained pointer", before)
    trained = lesson.result("pointer", after)

# %% [markdown]
# **Try it.** Predict the untrained pointer's score. Will it be above or below the trained vanilla
# network's?

# %% tags=["answer"]
if __name__ == "__main__":
    counting = lesson.train("max-freq", "max-freq")
    lesson.table(counting, vanilla, untrained, trained)
    lesson.compare(
        trained,
        vanilla,
        ahead="Taking weights away has helped.",
        behind="The remedy hurts here: knowing names is worth more than matching windows.",
    )
    lesson.compare(trained, vanilla, "unseen", ahead="It can point at a name that it never gave.")
    lesson.compare(trained, vanilla, "seen", behind="On these, the rows of W were worth having.")
    lesson.compare(trained, counting, behind="The pointer still loses to counting.")
    lesson.plot_scores(counting, vanilla, untrained, trained)
    say("Here is the same question as before, put to the pointer.")
    lesson.revisit(trained, example, vanilla)

# %% [markdown]
# ## What does training add?
#
# Why should random embeddings point anywhere useful? Two random vectors in $d$ dimensions are
# nearly at right angles: their cosine is about $±1/\sqrt{d}$. A word's cosine with itself is 1. The
# dot product of two bags is a sum over all pairs of a word from each, so the pairs of equal words
# stand out, and the rest is noise. If a query of $|Q|$ words and a window of $|P|$ words share $n$
# words, then
#
# $$
# \cos(q, p) ≈ \frac{n}{\sqrt{|Q| \, |P|}}
# $$
#
# **An untrained pointer counts shared words**, as sim-window did. This holds even for words that
# training never meets, because they keep their random rows.
#
# Training can add two things. It can turn a query's words towards other words that stand around its
# answer, and it can shorten the vectors of words that mislead. Both matter most where the query and
# the answer's window have few words in common. So let us sort the questions by that.


# %%
def overlap(example: Example, target: int) -> int:
    """Return the most words that the query's window shares with any window of the answer."""
    query = set(example["query"][0]) - {0}
    windows_of_answer = example["windows"][example["owners"] == target]
    return max((len(query & set(window)) for window in windows_of_answer), default=0)


# %%
if __name__ == "__main__":
    pairs = zip(examples["test"], data["test"], strict=True)
    shared = np.array([overlap(one, question["target"]) for one, question in pairs])
    rows = [["words shared", "questions", "untrained EM", "trained EM"]]
    for n in np.unique(shared):
        marks = [f"{100 * result.right[shared == n].mean():.1f}" for result in (untrained, trained)]
        rows.append([str(n), f"{(shared == n).sum():,}", *marks])
    show_table(rows)
    lesson.compare(
        trained,
        untrained,
        ahead="That much is learning. The rest came with the design.",
        behind="Training has made the pointer worse on held-out questions.",
        level="As far as we can tell, the score comes from the design, not from training.",
    )
    lesson.compare(untrained, vanilla, ahead="It needs no training to beat the vanilla network.")

# %% [markdown]
# Here are pairs of frequent query words that training has brought close together, without any pair
# that is close to an earlier one. **Close does not mean synonymous.** Two words move together when
# one is in a query and the other is in the answer's window. So a pair may be two ways to say one
# thing, but more often its words are neighbours in a phrase, or come from two wordings of it.

# %%
if __name__ == "__main__":
    counts = np.bincount(np.concatenate([one["query"][0] for one in examples["train"]]))
    common = [i for i in np.argsort(-counts, kind="stable")[:101] if i and counts[i]]
    units = [run["w"]["E"][common] / norm(run["w"]["E"][common]) for run in (before, after)]
    first, last = (unit @ unit.T for unit in units)
    names, chosen, rows = [list(words)[i] for i in common], list[int](), []
    for i, j in sorted(zip(*np.triu_indices(len(common), 1), strict=True), key=lambda x: -last[x]):
        if len(chosen) < 16 and (last[[i, j]][:, chosen] < 0.55).all():
            chosen += [int(i), int(j)]
            rows.append([f"{names[i]}, {names[j]}", f"{first[i, j]:.2f}", f"{last[i, j]:.2f}"])
    show_table([["cosine of", "before training", "after"], *rows])
    chosen = chosen or list(range(len(common)))
    panels = [
        plots.heat_map(cosines[np.ix_(chosen, chosen)], [names[i] for i in chosen], title, 1)
        for title, cosines in (("cosines before training", first), ("after training", last))
    ]
    if chosen:
        lesson.plot("embeddings", *panels)

# %% [markdown]
# ## The dimension, the batch size and the learning rate
#
# So far we have taken these on trust. Each is a compromise.
#
# - **The dimension** d must drown the noise of $±1/\sqrt{d}$ between unrelated words. One shared
#   word adds about 0.2 to a cosine, and at d = 50 the noise is 0.14. A larger d lowers it slowly,
#   while time and memory grow in proportion.
# - **The batch size** trades the number of steps against their cost. A large batch takes few steps
#   in an epoch. A small one takes many noisy steps, and each must update the whole table.
# - **The learning rate** is about how far Adam moves a number in one step. It should be a small
#   share of the numbers' own size, which is 0.1. Much less, and training ends before anything has
#   moved. Much more, and one batch overwrites what the earlier ones taught.
#
# Such values are chosen on dev, by changing one at a time, in large steps. To be quick, we train on
# a third of the questions for two epochs.


# %%
def dev_score(
    data: dict[str, list[Question]],
    seed: int,
    d: int = DIM,
    batch_size: int = BATCH_SIZE,
    lr: float = LEARNING_RATE,
) -> float:
    """Train a pointer briefly with these hyperparameters, and return its exact match on dev."""
    training = data["train"][::3]
    examples, words, _ = encode_all({"train": training, "dev": data["dev"]})
    answers = np.array([question["target"] for question in training])
    rng = np.random.default_rng(seed)
    w = {"E": initial_weights(len(words), 1, d, rng)["E"]}
    list(train(pointer_model, w, examples["train"], answers, 2, rng, batch_size, lr))
    return score(data["dev"], list(predict(pointer_model, w, examples["dev"], point=True)))


# %%
if __name__ == "__main__":
    trials: list[dict[str, Any]] = [{}, {"d": 5}, {"d": 150}]
    trials += [{"batch_size": 4}, {"batch_size": 500}, {"lr": 0.0002}, {"lr": 1.0}]
    rows = [["change", "dev EM", "seconds"]]
    for change in trials:
        started = time.process_time()
        em = dev_score(data, lesson.seed, **change)
        about = ", ".join(f"{name} = {value}" for name, value in change.items()) or "none"
        rows.append([about, f"{em:.1f}", f"{time.process_time() - started:.1f}"])
    show_table(rows)

# %% [markdown]
# Look for the large differences only, since a few points are noise. The aim is a value in the
# middle of a wide range that works, at a low cost. The pointer forgives a very large rate, because
# a cosine ignores how long the vectors grow. Lesson 2's classifier does not: try `lr=1.0` in its
# test on one batch.

# %% [markdown]
# ## What is still wrong
#
# The pointer can still memorise. A name's embedding is part of its window, so training can turn it
# towards the queries that it has answered. The sign of that is a dev score that falls while the
# loss improves. Look for it here:

# %%
if __name__ == "__main__":
    lesson.training(trained)

# %% [markdown]
# The pointer also judges each window alone, as a bag of five tokens. It cannot add up evidence from
# several mentions when it answers, cannot tell left from right, and cannot prefer an entity for
# coming early in the passage. Here is one that it misses:

# %%
if __name__ == "__main__":
    show_reading(trained.readings[lesson.example(~trained.right)])

# %% [markdown]
# A classifier could weigh several clues, if its rows did not belong to names. That is the next
# lesson.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e03_pointer.py`. Its `max_by_owner` is
# `sum_by_owner` with a maximum in place of the sum. It ranks all the candidates by their best
# windows, where `predict` finds only the winner.
#
#     python -m lessons.check 3
#
# **On paper.** A colleague would train every mention of the answer, with the loss
# $L = -\sum_{j \in A} \log α_j / |A|$. Derive $∂L/∂s_j$. Which attention minimises this loss, and
# which minimises ours? Suppose that the answer has five mentions, and only one resembles the query.
# What does each loss teach the embeddings?
#
# **Hint.** The colleague's loss is a mean of lesson 1's losses, one for each mention.
#
# **Check.** With $α$ = (0.5, 0.3, 0.2), of which the first two windows hold the answer, the
# colleague's gradient is (0, -0.2, 0.2), and ours is (-0.125, -0.075, 0.2).
#
# **Experiment.** The data's setting `paraphrase` is the chance that a query rewords a phrase of the
# passage. Run with `--data toy-clinic:questions=3000,paraphrase=0`, and then with `paraphrase=1`.
# Predict both pointers' scores first. Then give `initial_weights` the values 5 and 500 in place of
# `DIM`, and explain the untrained pointer's score with the $±1/\sqrt{d}$ above.

# %%
if __name__ == "__main__":
    lesson.end()
