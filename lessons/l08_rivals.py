# %% [markdown]
# # Lesson 8: The rivals, by features and by recurrence
#
# **What does a reader know that a bag of five words does not?**
#
# The paper ends with its best memory network still well behind other readers. There are two ways to
# get ahead of it. You can think hard about what gives an answer away, and hand the model those
# clues. Or you can build a model that reads every word in order, and let it find its own. Chen,
# Bolton and Manning (2016) tried both, and so will we.
#
# These models are larger than ours, so in this lesson and the next we read and run the library's
# code, in the style that lesson 7 explained: an operation returns its result and a function
# `backward`. Reading every word is slow, so this lesson uses shorter passages, and fewer of them.

# %%
import time

import numpy as np

from lessons.kit import begin, say, show_code, show_reading, show_table
from minimemnet.backend import Array
from minimemnet.nn import gru
from minimemnet.rivals.passage_readers.attention_sum import AttentionSumReader, attention_sum
from minimemnet.rivals.window_readers.entity_features import WIDTHS, EntityFeatures

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(8, data="toy-clinic:questions=2000,candidates=6", epochs=3)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# In "fox chased hen", both entities have a window that holds all three words. The two bags are the
# same, so no embeddings, however well trained, could tell the pointer who did the chasing.

# %%
if __name__ == "__main__":
    pointer = lesson.train("pointer", "pointer")
    ranking = pointer.run.predict("[[fox]] chased [[hen]]", "___ chased [[hen]]")
    show_table([["___ chased hen", "probability"], *([name, f"{p:.3f}"] for name, p in ranking)])

# %% [markdown]
# ## First rival: clues chosen by a person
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
# also use a parser, and rank with boosted trees. We have no parser, and rank with one weight for
# each number, and lesson 1's loss:
#
# $$
# z_k = w·f_k \qquad \frac{∂L}{∂w} = \sum_k y_k \, f_k - f_{k^*}
# $$
#
# That is the features that the model expects, minus those that the answer has. Training ends when
# the two agree on average. There are so few weights that we can read them:

# %%
if __name__ == "__main__":
    show_code(EntityFeatures.forward)
    lesson.check(EntityFeatures())
    features = lesson.train("entity-features", "entity-features")
    w = iter(lesson.backend.to_host(features.run.weights["w"])[:, 0])
    rows = [[name, " ".join(f"{next(w):+.2f}" for _ in range(n))] for name, n in WIDTHS.items()]
    show_table([["feature", "weight"], *rows])

# %% [markdown]
# Ignore the weight of in-passage. Every candidate has that feature, and the gradients of the scores
# sum to 0, so its true gradient is 0. What is left is rounding error, which Adam scales up as it
# would any gradient.
#
# ## Second rival: read in order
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
# where D is the width of $x$, and each $U$ is (H, H).
#
# **Try it.** Lesson 1's two rules are all that you need, with $σ' = σ (1 - σ)$ and
# $\tanh' = 1 - \tanh^2$. Given $g = ∂L/∂h'$, find the gradients of $x$ and $h$.
#
# **Hint.** Count the uses first: $x$ has three, and $h$ has four.
#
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
# The rest is matrix products. If $y = x W$ has the gradient $δ$, then $x$ has $δ \, W^\top$, and
# $W$ has $x^\top δ$:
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
if __name__ == "__main__":
    show_code(gru.gru_step)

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
if __name__ == "__main__":
    show_code(gru.through_time)

# %% [markdown]
# What survives such a journey? At each step the gradient is multiplied by a matrix. If those shrink
# it, it **vanishes** exponentially, and the network cannot learn from distant words. If they
# stretch it, it **explodes**, and so these readers clip the gradient's norm. Now look at the last
# term of $∂L/∂h$. It passes through no matrix and no tanh: where $z$ is near 1, the gradient goes
# back almost untouched. That is what the gate is for. We can watch it, by setting the bias of $z$.


# %%
def reach(z_bias: float, rng: np.random.Generator, T: int = 41, H: int = 16) -> Array:
    """The size of the gradient at each token, counted back from the state that has the loss."""
    W, U = rng.normal(0, H**-0.5, (2, 3, H, H))
    b = np.zeros((3, 1, H))
    b[1] = z_bias
    steps = [slice(t, t + 1) for t in range(T)]
    states, backward = gru.through_time(rng.normal(0, 0.1, (T, H)), W, U, b, steps)
    d_states = np.zeros_like(states)
    d_states[-1] = 1
    sizes: Array = np.linalg.norm(backward(d_states)[0], axis=1)[::-1]
    return sizes / float(sizes[0])


# %%
if __name__ == "__main__":
    back, rows = [0, 5, 10, 20, 40], []
    for bias in (-4.0, 0.0, 4.0):
        name = f"bias {bias:+.0f}, so z ≈ {gru.sigmoid(np.array(bias)):.2f}"
        rows.append([name, *(f"{size:.0e}" for size in reach(bias, lesson.rng)[back])])
    show_table([["gradient, this many tokens back", *map(str, back)], *rows])

# %% [markdown]
# ## Three readers
#
# Run one GRU from the left and another from the right, and set their states side by side. Each
# token now has a vector $p_j$ that can depend on the whole passage: a window with no edges, and
# with word order. Another pair of GRUs gives $q$. From there on, you have met every part before.
#
# - **stanford** (Chen et al. 2016) attends with $s_j = q^\top A \, p_j$ for a learned matrix $A$,
#   blends, and classifies numbered entities. It is lesson 4's design, but with a score that has no
#   ceiling.
# - **attention-sum** (Kadlec et al. 2016) attends with $s_j = q·p_j$, and adds up the attention on
#   each candidate's mentions. It is lesson 3's design.
# - **gated-attention** (Dhingra et al. 2017) reads the passage more than once. Between readings it
#   multiplies each token's vector by the part of the query that the token attends to.
#
# We take the simplest as our stage, and check its gradient through all four GRUs.

# %%
STAGE = AttentionSumReader()

# %%
if __name__ == "__main__":
    show_code(attention_sum)
    lesson.check(STAGE)

# %% [markdown]
# ## The contest
#
# We add **word-distance** (Hermann et al. 2015), which learns nothing. It lays the query over the
# passage with its gap on a mention, and adds up how far each word is from its like. Every rival
# trains with its own default settings, but for this lesson's number of epochs.

# %%
if __name__ == "__main__":
    results, seconds = {}, {}
    for name in ("word-distance", "stanford", "attention-sum", "gated-attention"):
        started = time.perf_counter()
        results[name] = lesson.train(name, name)
        seconds[name] = time.perf_counter() - started
    distance, stanford, summing, gated = results.values()
    lesson.table(pointer, distance, features, stanford, summing, gated)
    say("Seconds taken: " + ", ".join(f"{name} {t:.1f}" for name, t in seconds.items()) + ".")
    lesson.compare(
        features,
        pointer,
        ahead="A handful of weights on good clues has beaten a table of embeddings.",
        behind="What the pointer learns about words is worth more here than these clues.",
    )
    lesson.compare(summing, stanford, ahead="As in lesson 4, pointing beats classifying.")
    lesson.compare(gated, summing, ahead="The deeper reader has earned its cost.")
    best = max(stanford, summing, gated, key=lambda r: r.run.metrics["dev"]["all"]["em"])
    say(f"Of the recurrent readers, {best.name} did best on dev. It meets the features:")
    lesson.compare(
        best,
        features,
        ahead="Here the learned clues are better than the chosen ones.",
        behind="With this much data and training, the chosen clues win.",
        level="For all its extra work, recurrence has not shown a gain.",
    )
    lesson.plot_training(pointer, features, stanford, summing, gated)
    lesson.plot_scores(pointer, distance, features, stanford, summing, gated)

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
# **Code.** Fill in `lessons/exercises/e08_rivals.py`.
#
#     python -m lessons.check 8
#
# **On paper.** Let every $U$ be 0, and let $z$ be the same number at every step. By what factor is
# the gradient of the state multiplied on its way back over $n$ tokens? With $W_z = 0$, what bias
# $b_z$ lets half of it survive 100 tokens? What does such a gate cost the network in the forward
# pass?
#
# **Experiment.** Which clue matters most? Train entity-features seven times, passing
# `without="n-gram"` and so on to `lesson.train`, and compare with the weights above. Why can a clue
# have a large weight and yet not be missed? Then raise `questions=` in `--data`, and `--epochs`,
# and see whether and where the recurrent readers pass the features.

# %%
if __name__ == "__main__":
    lesson.end()
