# %% [markdown]
# # Lesson 4: Anonymization
#
# **Can we keep the classifier, and still answer with a name that it has never seen?**
#
# The pointer solved the problem of new names by changing the network. The other remedy changes the
# data. In each passage, call the first entity @entity0, the second @entity1, and so on. Then no
# name is new, because every passage uses the same few. Hermann et al. (2015) did this to news
# stories so that a model could not answer from what it knew of the world, and it became a habit.

# %%
from dataclasses import replace

import numpy as np

from lessons import l02_vanilla, l03_pointer
from lessons.kit import begin, plots, say, show_code, show_reading, show_table
from minimemnet.backend import Array
from minimemnet.data.encoding import Encoded
from minimemnet.data.naming import numbered, shuffled
from minimemnet.models.baselines import Baseline
from minimemnet.models.classifier import Classifier
from minimemnet.models.stages import RANDOM
from minimemnet.nn import ops
from minimemnet.settings import Settings

# %%
if __name__ == "__main__":
    lesson = begin(4)  # in a notebook, try begin(4, data="toy-stories", seed=1)
    lesson.introduce()

# %% [markdown]
# ## The failure, and the renaming
#
# Here is a question with an unseen answer that the vanilla network misses. Under it are its
# candidates, with the number of training questions that each label was the answer to: first under
# its own name, then under its number. That count is how often its row of W was taught to say yes.

# %%
if __name__ == "__main__":
    vanilla = lesson.train("vanilla", l02_vanilla.STAGE)
    example = lesson.example(~vanilla.seen & ~vanilla.right)
    show_reading(vanilla.readings[example], top=2)
    targets = [question.target or "" for question in lesson.data.train.questions]
    places = [list(q.passage.entities()).index(q.target or "") for q in lesson.data.train.questions]
    question = lesson.questions[example]
    rows = [["name", "times the answer", "new name", "times the answer"]]
    for k, (name, symbol) in enumerate(numbered(list(question.passage.entities()), []).items()):
        if k < 4 or name == question.target:
            star = " *" if name == question.target else ""
            rows.append([name + star, str(targets.count(name)), symbol, str(places.count(k))])
    show_table(rows)
    show_code(numbered)

# %% [markdown]
# The same renaming is applied to the windows, the query and the labels. An entity that only the
# query has takes the next free number. The passage must be numbered first: if the query had a say
# in the passage's numbers, they could hint at the answer.
#
# ## Step 1: rename, and change nothing else
#
# We change one thing at a time, so we start from lesson 3's pointer.

# %%
RENAMED_POINTER = replace(l03_pointer.STAGE, naming=numbered)

# %% [markdown]
# What should happen? The pointer uses a name mostly to notice that the query and a window share
# it, and a number serves as well for that. It loses what a name means, such as that it is a drug.
# It gains a vector for each number, which is trained in nearly every batch.

# %%
if __name__ == "__main__":
    pointer = lesson.train("pointer", l03_pointer.STAGE)
    renamed = lesson.train("pointer, numbered", RENAMED_POINTER)
    lesson.table(pointer, renamed)
    lesson.compare(
        renamed,
        pointer,
        ahead="Here the numbers serve the pointer better than the names did.",
        behind="The names held something that the pointer was using.",
        level="We cannot see that the pointer needed the names.",
    )

# %% [markdown]
# ## Step 2: put the classifier back

# %%
STAGE = replace(RENAMED_POINTER, head=Classifier())

# %% [markdown]
# This is lesson 2's network, equation for equation, but W now has only as many rows as the longest
# passage has entities. How can the row of @entity7 mean anything, if @entity7 is a drug in one
# passage and a disease in the next? Follow the answer through the network. The best window has
# @entity7 at its centre, so o holds a little of E'[@entity7]:
#
#     z_k = W[c_k]·h + b[c_k]          o = Σ_j α_j (E'[centre_j] + E'[its neighbours]) / |P_j|
#
# If the part of W[c] that meets o lines up with E'[c], then z_k grows with the attention on
# candidate k's windows. **The classifier can learn to be a pointer**, one number at a time.
#
# No formula for a gradient changes. What changes is how many terms each sum has. A name was a
# candidate in a few questions of the whole set, but @entity0 is one in every question:
#
#     d_b[c] = Σ (y_c - [c is the answer]) / B          over the questions that have label c
#
# Rule 2 is now at work in every row, so `d_b[labels] += d_z` would lose nearly all the gradient.

# %%
if __name__ == "__main__":
    show_code(ops.label_bias)
    lesson.check(STAGE)
    anonymized = lesson.train("anonymized", STAGE)
    lesson.table(vanilla, pointer, renamed, anonymized)
    lesson.compare(anonymized, vanilla, "unseen", ahead="The classifier can now give new answers.")
    lesson.compare(anonymized, vanilla, "seen", behind="That is the price of forgetting the names.")
    lesson.compare(anonymized, vanilla, behind="In all, this remedy does harm on this data.")
    lesson.compare(
        anonymized,
        renamed,
        ahead="On the same text, the classifier finds something that the pointer cannot use.",
        behind="The text is the same, so the fault lies in the head.",
    )

# %% [markdown]
# ## What the numbering leaks
#
# Look at d_b once more. It is zero when, summed over the training questions, the probability given
# to label c equals the number of times that c is the answer. So the classifier learns how often
# each number wins. That would be harmless if the numbers meant nothing. But we gave them out in
# order, so a number says **where an entity first appears**, and writers put their subject first.
#
# Two controls will tell us what that is worth. One is a baseline that uses the leak alone:


# %%
def earliest(text: Encoded, i: int, settings: Settings) -> Array:
    """Always answer @entity0."""
    return -np.arange(text.candidates.lengths[text.passage_of[i]], dtype=np.float32)


# %% [markdown]
# The other is our classifier with the leak stopped: each passage's numbers are shuffled.

# %%
SHUFFLED = replace(STAGE, naming=shuffled)

# %%
if __name__ == "__main__":
    first = lesson.train("always @entity0", Baseline(rule=earliest))
    chance = lesson.train("random", RANDOM)
    mixed = lesson.train("anonymized, shuffled", SHUFFLED)
    orders: dict[str, list[int]] = {
        "the answer": [list(q.passage.entities()).index(q.target or "") for q in lesson.questions],
        anonymized.name: [int(r.probabilities.argmax()) for r in anonymized.readings],
        mixed.name: [int(r.probabilities.argmax()) for r in mixed.readings],
    }
    shares = {name: 100 * np.bincount(k, minlength=10)[:10] / len(k) for name, k in orders.items()}
    say("How often is the answer the passage's k-th entity, and how often does a model pick that?")
    rows = [[name, *(f"{x:.0f}%" for x in share)] for name, share in shares.items()]
    show_table([["k", *map(str, range(10))], *rows])
    curves = {name: dict(enumerate(share)) for name, share in shares.items()}
    lesson.plot("leak", plots.lines(curves, "entity, in order of first mention", "% of questions"))
    lesson.table(chance, first, mixed, anonymized)
    lesson.compare(
        first,
        chance,
        ahead="Position alone is a clue in this data.",
        behind="In this data the first entity is a poor bet, which is a clue too.",
    )
    lesson.compare(
        anonymized,
        mixed,
        ahead="That much of the classifier's score rests on the order of the numbers.",
        behind="The order of the numbers has done the classifier no good here.",
        level="We cannot see that the classifier profits from the order of the numbers.",
    )
    lesson.compare(
        anonymized,
        first,
        ahead="It does more than bet on the first entity.",
        behind="The leak alone would have served it better.",
        level="The leak alone could explain the classifier's whole score.",
    )
    lesson.plot_scores(vanilla, renamed, first, mixed, anonymized)

# %% [markdown]
# Is using the leak cheating? No: position is a fair clue, and a person would use it too. The
# mistake would be to report its gain as better reading. Preprocessing is part of the model.
#
# ## What is still wrong
#
# In the paper, anonymization raised exact match only from 12.8 to 13.3, while the pointer reached
# 27.5. We showed that the classifier could imitate the pointer. What stops it? All that it learns
# of the passage comes through o, so in the next lesson we look hard at o.
#
# ## Exercises
#
# **Code.** Fill in the two functions of lessons/exercises/e04_anonymization.py.
#
#     python -m lessons.check 4
#
# **On paper.** Keep only the bias, z_c = b[c], and let every passage have the same K entities. A
# share f_c > 0 of the training answers have number c. Set the gradient to zero, and find b and the
# least loss. What is this model's exact match? What do all three become if numbers are shuffled?
#
# **Experiment.** Write a naming that numbers the entities from last to first, and one that numbers
# them in alphabetical order, and train STAGE with each. Predict which will behave like `numbered`
# and which like `shuffled`. What does the number 0 leak in each? Try real data if you have some.

# %%
if __name__ == "__main__":
    lesson.end()
