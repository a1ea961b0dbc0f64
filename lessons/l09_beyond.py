# %% [markdown]
# # Lesson 9: Beyond the paper
#
# **How well can a memory of windows read, if we use all that we have learned?**
#
# We know what to keep: one slot for each mention, and a pointer in place of a classifier. We know
# what to drop: weights that belong to names, the ceiling on attention, and bags that forget their
# order. This lesson builds `memnet-plus` on those lines, one ingredient at a time.
#
# The ingredients were chosen on real text. Generated text has no abbreviations, no plurals and no
# style, so expect several of them to find nothing in it. Its one difficulty is a short list of
# synonyms, which suits the pointer's embeddings. If you can, run this lesson again with
# `--data medmentions-cloze`, which is a download and takes some minutes.

# %%
from itertools import pairwise

import numpy as np

from lessons.kit import begin, plots, say, show_code, show_reading, show_table
from lessons.kit.lesson import Lesson
from lessons.kit.results import Result
from lessons.l05_attention_feature import ceiling
from minimemnet.rivals.shallow import INGREDIENTS, clues, spelling
from minimemnet.rivals.shallow.memnet_plus import MemNetPlus, window_scores

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(9, data="toy-clinic:questions=1200,candidates=10", epochs=4)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# Here is the library's pointer, on a question where it looks in the wrong place. Its weights are
# nearly even, as lesson 5 said they must be, so a poor match counts almost as much as a good one.

# %%
if __name__ == "__main__":
    pointer = lesson.train("pointer", "pointer")
    example = lesson.example(~pointer.right)
    show_reading(pointer.readings[example])

# %% [markdown]
# ## A new start: learn the score
#
# The cosine of two bags compares every word with every word, and weighs them all alike. In its
# place we describe window $j$ by a vector $x_j$ of F features, which we call **clues**, and learn
# what each is worth. To begin with there is one clue for each place of the window: is the word
# there the same as the word at that place beside the gap? The centre is left out, since the gap has
# no word to compare. Each clue comes with its mean over the candidate's windows.
#
# $$
# s_j = u·x_j \qquad α = \operatorname{softmax}(s)
# $$
#
# This mends three faults at once. Left and right are different clues. Nothing belongs to a name.
# And $u$ can grow without limit, so attention can peak. Once it can, the totals $π_k$ are worth
# trusting, and we answer with the candidate that has most attention in all.
#
# The loss is lesson 3's, and so is the gradient of $s$. Only the last step is new:
#
# $$
# \frac{∂L}{∂s_j} = α_j - [j \in A] \, \frac{α_j}{π} \qquad
# \frac{∂L}{∂u} = \sum_j \frac{∂L}{∂s_j} \, x_j
# $$
#
# The library's model is this base with a list of ingredients. We will take the first $n$ of them.


# %%
def with_first(n: int, lesson: Lesson) -> Result:
    name = f"+ {INGREDIENTS[n - 1]}" if n else "base"
    return lesson.train(name, "memnet-plus", without=",".join(INGREDIENTS[n:]))


# %%
if __name__ == "__main__":
    show_code(clues.alignment)
    lesson.check(MemNetPlus(ingredients=()))
    ladder = [with_first(0, lesson)]
    places = clues.beside(ladder[0].run.settings.window)
    u = lesson.backend.to_host(ladder[0].run.weights["u"])[: len(places), 0]
    show_table([["place", *(f"{p:+d}" for p in places)], ["u", *(f"{x:.2f}" for x in u)]])
    lesson.table(pointer, ladder[0])
    lesson.compare(
        ladder[0],
        pointer,
        ahead=f"It has {ladder[0].run.parameters} weights, and no embeddings.",
        behind="It matches words only exactly, and here the pointer's embeddings are worth more.",
    )

# %% [markdown]
# ## More clues
#
# Five ingredients only change $x$, so they need no new gradient.
#
# - **whole-query.** Until now we threw away all of the query but a window. Now every word of it may
#   be found near the mention, or in its sentence. Rare words count for more, as do those near the
#   gap.
# - **salience.** How often, how early and how lately the candidate is named: the lessons of
#   max-freq and of the numbering's leak, used openly.
# - **repeats.** Whether the query already names the candidate. To a bag, that looked like a match.
#   It is more often a reason to choose someone else.
# - **shapes.** Capitals, punctuation and length, for the mention and the words beside it.
# - **subwords.** Two words are alike if they share runs of three letters. This is lesson 3's
#   $n / \sqrt{|Q| \, |P|}$ again, with pieces of words in place of words, and it works on unseen
#   words:

# %%
if __name__ == "__main__":
    rows = [["", "shared pieces", "cosine"]]
    for pair in (("kidney", "kidneys"), ("renal failure", "renal disease"), ("kidney", "renal")):
        first, second = map(spelling.trigrams, pair)
        n = len(first & second)
        rows.append([" and ".join(pair), str(n), f"{n / np.sqrt(len(first) * len(second)):.2f}"])
    show_table(rows)
    ladder += [with_first(n, lesson) for n in range(1, 1 + INGREDIENTS.index("hidden-layer"))]
    lesson.table(*ladder)

# %% [markdown]
# ## A hidden layer
#
# A weighted sum cannot say "this clue matters only when that one holds". A **hidden layer** can.
# The function $\operatorname{relu}(z) = \max(z, 0)$ lets each of its H units switch on for some
# combination of clues. $W$ has the shape (F, H), and $b$ and $v$ have H numbers:
#
# $$
# z_j = x_j W + b \qquad h_j = \operatorname{relu}(z_j) \qquad s_j = u·x_j + v·h_j
# $$
#
# **Try it.** Given $g_j = ∂L/∂s_j$, find the gradients of $v$, $W$, $b$ and $x_j$.
#
# **Hint.** The slope of relu is 1 where a unit is on, and 0 where it is off. $x_j$ is used twice.
#
# Write $δ_j$ for the gradient of $z_j$. Every sum runs over all the windows of the batch:
#
# $$
# δ_j = g_j \, v ⊙ [z_j > 0] \qquad \frac{∂L}{∂x_j} = g_j \, u + δ_j W^\top
# $$
#
# $$
# \frac{∂L}{∂v} = \sum g_j \, h_j \qquad \frac{∂L}{∂W} = \sum x_j^\top δ_j \qquad
# \frac{∂L}{∂b} = \sum δ_j
# $$

# %%
if __name__ == "__main__":
    show_code(window_scores)

# %% [markdown]
# ## Two cures for memorising
#
# - **small-words.** We do want some embeddings: "in ___" asks for a place, and "said ___" for a
#   person. But lesson 2 showed what a network does with a vector for every name. So only short
#   words, which are mostly common ones, get a vector, and only beside the mention or the gap. These
#   vectors join $x$, which is why we needed its gradient. In training, **dropout** sets a random
#   share $p$ of their numbers to 0, and multiplies the rest by $1 / (1 - p)$. The gradient gets the
#   same factors.
# - **extra-questions.** Cloze questions are free. If the training set is small, we blank an entity
#   late in a training passage, and ask for it from the sentences before. No held-out text is used.
#
# That is the whole model.

# %%
STAGE = MemNetPlus(ingredients=INGREDIENTS)

# %%
if __name__ == "__main__":
    lesson.check(STAGE)
    ladder += [with_first(n, lesson) for n in range(len(ladder), 1 + len(INGREDIENTS))]
    lesson.table(*ladder)
    for before, after in pairwise(ladder):
        lesson.compare(after, before)
    scores = {"exact match": [result.scores["all"]["em"] for result in (pointer, *ladder)]}
    names = [result.name for result in (pointer, *ladder)]
    lesson.plot("ladder", plots.bars(names, scores, "exact match on held-out questions (%)"))

# %% [markdown]
# Read such a ladder with care. A step's gain depends on what came before it, since two clues may
# tell the same thing. A larger model may only be making faster use of our few epochs. And with
# eight comparisons, each fooled one time in twenty, chance alone could give us a false verdict in
# one run of three. Above all, do not use this table to choose ingredients. That is what dev is for:
# a held-out score that guided a choice is no longer held out.
#
# ## Where we have come to

# %%
if __name__ == "__main__":
    plus = Result("memnet-plus", ladder[-1].run, ladder[-1].readings)
    paper = lesson.train("attention-feat", "attention-feat")
    features = lesson.train("entity-features", "entity-features")
    lesson.table(paper, pointer, features, plus)
    lesson.compare(plus, paper, ahead="We have passed the paper's last remedy.")
    lesson.compare(
        plus,
        pointer,
        behind="On this data, the plain pointer is still the better.",
        level="On this data, all our ingredients have not shown a gain over the plain pointer.",
    )
    lesson.compare(plus, features, behind="On this data, lesson 8's few clues serve better.")
    n_windows = np.array([len(reading.attention) for reading in plus.readings])
    peaks = np.array([reading.attention.max() for reading in plus.readings])
    above = (peaks > ceiling(n_windows) + 1e-6).mean()
    say(
        f"> The largest attention weight now averages {peaks.mean():.2f}. It is above lesson 5's "
        f"ceiling in {above:.0%} of the questions. Here is the one that we began with."
    )
    lesson.revisit(plus, example, pointer)
    if not plus.right[example] and (plus.right & ~pointer.right).any():
        say("Here is one of the pointer's mistakes that it does mend.")
        show_reading(plus.readings[lesson.example(plus.right & ~pointer.right)])

# %% [markdown]
# ## What is still wrong
#
# This model matches, counts and measures. It does not understand: it cannot join two sentences into
# one fact, or see that "kidney" and "renal" are about the same thing. Most of what it knows, we put
# into its clues. What you can take away is the method. Derive the gradient and check it. Beat a
# baseline. Split the errors. Change one thing. Ask what else could explain the gain.
#
# Joining two sentences is what memory networks were first built for. Lesson 10 shows how.
#
# ## Exercises
#
# **Code.** Fill in `lessons/exercises/e09_beyond.py`.
#
#     python -m lessons.check 9
#
# **On paper.** Some clues describe only the gap, and so are the same for every window of a
# question. Show that their part of $u$ gets no gradient, whatever the data. Then show, with one
# hidden unit and two windows, that the hidden layer can make use of such a clue all the same.
#
# **Experiment.** Leave each ingredient out of the full model in turn, with `without="salience"` and
# so on, and judge by `result.run.metrics["dev"]`. Where does this disagree with the ladder, and
# why? Then read twenty dev questions that the model gets wrong, invent a clue that would mend some
# of them, and add it to `minimemnet/rivals/shallow/clues.py`. Does it beat the noise?

# %%
if __name__ == "__main__":
    lesson.end()
