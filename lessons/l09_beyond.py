# %% [markdown]
# # Lesson 9: Beyond the paper
#
# **How well can a memory of windows read, if we use all that we have learned?**
#
# We know what to keep: one slot for each mention, and a pointer in place of a classifier. We know
# what to drop: weights that belong to names, the ceiling on attention, and bags that forget their
# order. First we make four small changes to the pointer, which give `sharp-pointer`. Then we hand a
# model some features of our own making, which gives `memnet-plus`.
#
# On real text many clues overlap, and the gain of one step can be lost in the noise. To watch each
# step work we use generated puzzles of random words. There are eleven kinds, called tasks, and each
# is built around one kind of clue. `docs/results.md` has both models on real text.

# %%
from itertools import pairwise

import numpy as np

from lessons.kit import begin, plots, say, show_code, show_question, show_table
from lessons.kit.lesson import Lesson
from lessons.kit.results import Result
from lessons.l05_attention_feature import ceiling
from minimemnet.nn.layers import gated_sum
from minimemnet.rivals.window_readers import spelling, window_features
from minimemnet.rivals.window_readers.memnet_plus import INGREDIENTS, MemNetPlus, window_scores
from minimemnet.rivals.window_readers.sharp_pointer import CHANGES, SharpPointer

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(9, data="toy-puzzles", epochs=4)
    lesson.introduce()


# %% tags=["hide"]
def show_tasks(lesson: Lesson, *tasks: str) -> None:
    """One question of each task, if the data has it."""
    for task in tasks:
        for question in [q for q in lesson.questions if q.task == task][:1]:
            say(f"Task {task}:")
            show_question(question, whole=True)


def by_task(results: list[Result], *tasks: str) -> None:
    """Exact match on all questions, and on each of these tasks that the data has."""
    present = [task for task in tasks if task in results[0].scores.get("tasks", {})]
    rows = [["% right", "all", *present]]
    for result in results:
        scores = [result.scores["all"], *(result.scores["tasks"][task] for task in present)]
        rows.append([result.name, *(f"{score['em']:.0f}" for score in scores)])
    show_table(rows)


# %% [markdown]
# ## Four puzzles for the pointer
#
# **Try it.** For each question, say which words tell you the answer. Then work out what lesson 3's
# pointer does: it compares two bags of words, and answers with its single best window.

# %%
if __name__ == "__main__":
    show_tasks(lesson, "centre", "order", "votes", "crowd")

# %% [markdown]
# Each puzzle asks for one change.
#
# 1. **Leave out the centre.** The gap has no word, so a window's centre has nothing to be compared
#    with. It matches only when the query names that entity elsewhere, which is no reason to pick
#    it.
# 2. **Give each place a gate.** A bag cannot tell left from right. So we multiply the word vector
#    at place $t$ by a learned vector $g_t$. The gates start random, so a word matches itself well
#    only at the same place.
# 3. **Answer with the sum.** The pointer trains on each candidate's total attention $π_k$, and then
#    answers with the best single window. If we answer with the total, several windows can vote.
# 4. **Learn a scale.** Under lesson 5's ceiling, attention is nearly even, so the total mostly
#    counts mentions. A learned number $β$ lets one good match outweigh a crowd of poor ones.
#
# With $x_{jt}$ for the word vector at place $t$ of window $j$, and the query encoded in the same
# way:
#
# $$
# p_j = \sum_t g_t ⊙ x_{jt} \qquad α = \operatorname{softmax}(β \cos(q, p_j))
# $$
#
# **Try it.** You are given $∂L/∂p_j$. Find the gradients of $x_{jt}$ and $g_t$.
#
# **Hint.** In a product, each factor gets the gradient times the other factor. All windows share
# one gate for each place.
#
# $$
# \frac{∂L}{∂x_{jt}} = g_t ⊙ \frac{∂L}{∂p_j} \qquad
# \frac{∂L}{∂g_t} = \sum_j x_{jt} ⊙ \frac{∂L}{∂p_j}
# $$
#
# The query passes through the same gates, so it counts as one more $j$ in that sum. The scale is a
# product too: its gradient is $\sum_j \cos(q, p_j) \, ∂L/∂s_j$. The library's `sharp-pointer` has
# all four changes, and flags to take them away. We add them one at a time.


# %%
def sharpened(n: int, lesson: Lesson) -> Result:
    """The pointer with the first n changes."""
    name = f"+ {(*CHANGES, 'scale')[n - 1]}" if n else "pointer"
    attention = "scaled" if n == 4 else "cosine"
    return lesson.train(name, "sharp-pointer", without=",".join(CHANGES[n:]), attention=attention)


# %%
if __name__ == "__main__":
    show_code(gated_sum)
    lesson.check(SharpPointer())
    steps = [sharpened(n, lesson) for n in range(5)]
    by_task(steps, "centre", "order", "votes", "crowd")
    pointer, sharp = steps[0], Result("sharp-pointer", steps[4].run, steps[4].readings)
    lesson.compare(sharp, pointer, ahead="None of the four changes is a hand-made feature.")
    n_windows = np.array([len(reading.attention) for reading in sharp.readings])
    peaks = np.array([reading.attention.max() for reading in sharp.readings])
    above = (peaks > ceiling(n_windows) + 1e-6).mean()
    say(f"> Its largest weight is above lesson 5's ceiling in {above:.0%} of the questions.")

# %% [markdown]
# Read down each column. A task's score should jump at the change that it asks for. The crowd is
# different: the first pointer can solve it, the sum breaks it, and the scale mends it again. A
# change can be harmful alone and useful with another, so try promising changes together. The scale
# has a price too: it magnifies chance likenesses between random words, so a weak vote is sometimes
# lost.
#
# ## What a window cannot see
#
# In the other seven tasks, the words beside the gap do not match the right window any better than
# a wrong one. In latest the answer is the last entity named, and in capital it is the only one with
# a capital. In plural the query has the right words, but with an s added. We will come to small
# later. Here are the other three.

# %%
if __name__ == "__main__":
    show_tasks(lesson, "far", "repeat", "agree")
    example = lesson.example(
        ~sharp.right & np.array([q.task in ("far", "") for q in lesson.questions])
    )

# %% [markdown]
# ## A new start: learn the score
#
# With enough text, a larger network could learn such clues. With little, we can supply them. In
# place of the cosine we describe window $j$ by a vector $x_j$ of F features, which we call
# **clues**, and learn what each is worth. To begin with there is one clue for each place of the
# window: is the word there the same as the word at that place beside the gap? The centre is left
# out, since the gap has no word to compare. Each clue is given twice: for this window, and as a
# mean over all the windows of its candidate, so that they can support each other.
#
# $$
# s_j = u·x_j \qquad α = \operatorname{softmax}(s)
# $$
#
# All four changes are still here: there is no centre, each place has its own weight, $u$ can grow
# without limit, and we answer with the sum.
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
    show_code(window_features.alignment)
    lesson.check(MemNetPlus(ingredients=()))
    ladder = [with_first(0, lesson)]
    places = window_features.beside(ladder[0].run.settings.window)
    u = lesson.backend.to_host(ladder[0].run.weights["u"])[: len(places), 0]
    show_table([["place", *(f"{p:+d}" for p in places)], ["u", *(f"{x:.2f}" for x in u)]])
    by_task([sharp, ladder[0]], "centre", "order", "votes", "crowd")
    say(
        f"> The base has {ladder[0].run.parameters} weights: two for each place, and one for a "
        "flag that marks the extra questions below. With no embeddings it cannot learn, as "
        "sharp-pointer can, that two different words go together."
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
    by_task(ladder, "far", "latest", "repeat", "capital", "plural")

# %% [markdown]
# One weighted sum must serve all the tasks, so a new clue can also pull an earlier task down.
#
# ## A hidden layer
#
# In the task agree, a plural is right only if the word after the gap is one too. A weighted sum
# cannot say "this clue matters only when that one holds". A **hidden layer** can.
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
# ## Two last ingredients
#
# - **small-words.** We do want some embeddings: "in ___" asks for a place, and "said ___" for a
#   person. But lesson 2 showed what a network does with a vector for every name. So only short
#   words, which are mostly common ones, get a vector, and only beside the mention or the gap. These
#   vectors join $x$, which is why we needed its gradient. In training, **dropout** sets a random
#   share $p$ of their numbers to 0, and multiplies the rest by $1 / (1 - p)$. The gradient gets the
#   same factors.
# - **extra-questions.** Cloze questions are free. If the training set is small, we blank an entity
#   late in a training passage, and ask for it from the sentences before. No held-out text is used.
#   This needs a passage whose sentences have to do with each other, so we leave it out here.
#
# That is the whole model. In the task small, "in ___" asks for the entity after "at", and "of ___"
# for the one after "by".

# %%
STAGE = MemNetPlus(ingredients=INGREDIENTS)

# %%
if __name__ == "__main__":
    lesson.check(STAGE)
    ladder += [with_first(n, lesson) for n in range(len(ladder), len(INGREDIENTS))]
    by_task(ladder[-3:], "agree", "small")
    for before, after in pairwise(ladder):
        lesson.compare(after, before)
    scores = {"exact match": [result.scores["all"]["em"] for result in (*steps, *ladder)]}
    names = [result.name for result in (*steps, *ladder)]
    lesson.plot("ladder", plots.bars(names, scores, "exact match on held-out questions (%)"))

# %% [markdown]
# Read such a ladder with care. We built these puzzles to suit the steps. On real text a step's gain
# depends on what came before it, since two clues may tell the same thing. A step that solves one
# task of eleven may still be too close to call over all questions, since it also reshuffles the
# guesses on the others. And with seven comparisons, each fooled one time in twenty, chance alone
# could give us a false verdict in one run of three. Above all, do not use this table to choose
# ingredients. That is what dev is for: a held-out score that guided a choice is no longer held out.
#
# Here is a question that `sharp-pointer` got wrong.

# %%
if __name__ == "__main__":
    plus = Result("memnet-plus", ladder[-1].run, ladder[-1].readings)
    lesson.revisit(plus, example, sharp)

# %% [markdown]
# ## What is still wrong
#
# This model matches, counts and measures. It does not understand: it cannot join two sentences into
# one fact, or see that "kidney" and "renal" are about the same thing. Most of what it knows, we put
# into its clues, so more questions teach it little. On the Children's Book Test at full size, the
# library's `deep-pointer` does better with no such clues. What you can take away is the method.
# Derive the gradient and check it. Beat a baseline. Split the errors. Change one thing. Ask what
# else could explain the gain.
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
# of them, and add it to `minimemnet/rivals/window_readers/window_features.py`. Does it beat
# the noise? Use
# `--data medmentions-cloze`, which is a download and takes some minutes.

# %%
if __name__ == "__main__":
    lesson.end()
