# %% [markdown]
# # Lesson 2: The vanilla memory network, and how it fails
#
# **Can a network with every gradient right lose to counting?**
#
# In the paper it did. On medical reports the memory network scored 12.8 in exact match, and
# max-freq 14.6. In this lesson we build that network and train it. Then we do what matters more
# than either: find out what it has learned.

# %%
import numpy as np

from lessons import l00_task
from lessons.kit import begin, say, show_code, show_reading, show_table
from minimemnet.models.attention import CosineAttention
from minimemnet.models.classifier import Classifier
from minimemnet.models.memnet import MemNet
from minimemnet.models.query_only import QueryOnly
from minimemnet.nn import ops
from minimemnet.training.run import score_predictions

# %%
if __name__ == "__main__":
    lesson = begin(2)  # in a notebook, try begin(2, data="toy-stories", seed=1)
    lesson.introduce()

# %% [markdown]
# ## The network in four equations
#
#     1  encode     q, p_j = means of rows of E            q: (B, d)   p: (B, M, d)
#     2  attend     α = softmax(cos(q, p_j))               α: (B, M)
#     3  read       o = Σ_j α_j p'_j                       o: (B, d)
#     4  classify   z = W [o; q; o + q; o ⊙ q] + b         z: (B, K)
#
# You know the first. The second turns similarities into **attention**: weights that are positive
# and sum to 1. The third blends the windows with those weights. It encodes them afresh as p'_j,
# from a second table E', since what makes a window easy to find need not be what is worth reading
# in it. The fourth is a linear classifier, in which ";" sets vectors side by side.
#
# The classifier's classes, or **labels**, are the C entities of the training passages. W has shape
# (C, 4d) and b has C numbers: **one row for every name**. A question uses only the rows of its K
# candidates, and their scores go into lesson 1's loss.
#
# In code, Eq. 1 and 2 are the body of a `MemNet`, and Eq. 3 and 4 are its **head**.

# %%
STAGE = MemNet(head=Classifier())

# %% [markdown]
# ## Backwards through it
#
# The loss gives us d_z. Four steps lead from there to the cosine, where lesson 1 takes over.
#
# **The output layer.** Call the classifier's input h, and candidate k's label c_k, so that
# z_k = W[c_k]·h + b[c_k]. The gradient of a dot product with respect to one side is the other
# side. h is used by all K candidates, and a label may occur in several questions of the batch:
#
#     d_h = Σ_k d_z[k] W[c_k]         d_W[c] = Σ d_z[k] h         d_b[c] = Σ d_z[k]
#
# The last two sums run over every candidate in the batch whose label is c.
#
# **The interactions.** h = [o; q; o + q; o ⊙ q], so cut d_h, (B, 4d), into four pieces g1 to g4.
# o is used in three of them, and so is q:
#
#     d_o = g1 + g3 + g4 ⊙ q          d_q = g2 + g3 + g4 ⊙ o
#
# **The weighted sum.** o = Σ_j α_j p'_j is linear in each of its inputs:
#
#     d_p'_j = α_j d_o                d_α[j] = p'_j · d_o
#
# So a window asks for more attention when its content points the way that o should move.

# %%
if __name__ == "__main__":
    show_code(ops.label_scores, ops.interactions, ops.weighted_sum)

# %% [markdown]
# **The softmax**, this time without a loss attached. Every α_i depends on every s_j, through the
# denominator. The logarithm makes it easy, as it did in lesson 1:
#
#     log α_i = s_i - log Σ_k exp s_k        so        ∂α_i/∂s_j = α_i ([i = j] - α_j)
#
# That is an (M, M) matrix, but we never build it. Put it into the chain rule:
#
#     d_s[j] = Σ_i d_α[i] α_i ([i = j] - α_j) = α_j (d_α[j] - Σ_i α_i d_α[i])
#
# The bracket compares window j with the weighted average. Attention is a fixed budget, so a
# window gains only by being more useful than the rest. As a test, d_s always sums to 0.

# %%
if __name__ == "__main__":
    show_code(ops.softmax)

# %% [markdown]
# ## The whole model
#
# Here it all is. Each `backward` calls those of its `forward` in reverse order. Watch q: it goes
# into the cosine and into the classifier, so its two gradients are added. (`read_memory` is
# `weighted_sum` applied to `mean_of_bags`, joined to save time.) Then comes the check of every
# weight, on a tiny copy of the model.

# %%
if __name__ == "__main__":
    show_code(MemNet.forward, CosineAttention.forward, Classifier.forward)
    lesson.check(STAGE)

# %% [markdown]
# ## Training
#
# After each epoch we score the **dev** questions, which are never trained on, and we keep the
# epoch that did best there. The held-out questions are used only at the end. As a yardstick for
# the loss, an even guess among K candidates has the loss log K.

# %%
if __name__ == "__main__":
    vanilla = lesson.train("vanilla", STAGE)
    counting = lesson.train("max-freq", l00_task.STAGE)
    lesson.training(vanilla)
    sample = lesson.data.train.questions[:: 1 + len(lesson.data.train.questions) // 2000]
    guess = np.mean([np.log(len(question.passage.entities())) for question in sample])
    fitted = score_predictions(vanilla.run.read(sample), [vanilla.run])["all"]["em"]
    say(
        f"An even guess would have a loss of {guess:.2f}. We keep epoch {vanilla.run.epoch}, which "
        f"answers {fitted:.1f}% of {len(sample):,} training questions. On the held-out ones:"
    )
    lesson.table(counting, vanilla)
    lesson.compare(
        vanilla,
        counting,
        ahead="Unlike in the paper, the network beats counting here. But is it by reading?",
        behind="As in the paper, the network loses to a rule that never sees the query.",
        level="For all its parameters, the network has not shown that it beats counting.",
    )

# %% [markdown]
# ## First diagnosis: split the questions
#
# An average can hide a lot. Look again at the seen and unseen columns, and then at one question
# with an unseen answer that the network got wrong. Compare where it looked with what it said.

# %%
if __name__ == "__main__":
    show_reading(vanilla.readings[lesson.example(~vanilla.seen & ~vanilla.right)])
    lesson.compare(vanilla, counting, "seen", ahead="It does well on names it was trained to give.")
    lesson.compare(vanilla, counting, "unseen", behind="New answers are where it fails.")

# %% [markdown]
# The gradient tells us what to expect. Take a label c that is a candidate in training, but never
# the answer. Then [k = a] is always 0, and what is left of d_z is
#
#     d_b[c] = Σ y_k > 0              d_W[c] = Σ y_k h
#
# Every step that meets this label lowers its score, and none ever raises it. The network is being
# taught that this name is wrong, whatever a passage may say about it. A name that training never
# met at all has no row, and scores 0 whatever the passage says. Nor does anything that is learned
# about one name carry over to another, since each row of W is on its own. Let us look:

# %%
if __name__ == "__main__":
    answers = vanilla.run.origin.answers
    b = lesson.backend.to_host(vanilla.run.weights["b"])[1:, 0]  # row 0 is padding
    was_answer = np.array([label in answers for label in vanilla.run.vocabulary.labels[1:]])
    groups = {"an answer at least once": b[was_answer], "never an answer": b[~was_answer]}
    rows = [[name, f"{len(x):,}", f"{(x > 0).sum():,}"] for name, x in groups.items()]
    show_table([["in training", "labels", "with b > 0"], *rows])
    familiar = np.mean([reading.answer.lower() in answers for reading in vanilla.readings])
    say(
        f"> Of the held-out questions, {vanilla.seen.mean():.0%} have a seen answer. The network "
        f"gives a seen answer to {familiar:.0%}."
    )

# %% [markdown]
# ## Second diagnosis: take the passage away
#
# If you think that a model uses something, remove that thing and train again. The **query-only**
# model is z = W q + b. It is told the candidates, but it sees no window and has no attention.
# Whatever it scores can be had without reading.

# %%
if __name__ == "__main__":
    blind = lesson.train("query-only", QueryOnly())
    lesson.table(counting, vanilla, blind)
    lesson.compare(
        vanilla,
        blind,
        ahead="That lead is all that the memory is worth here.",
        behind="The network does better without its memory.",
        level="We have no evidence that the network gets anything from its memory.",
    )
    lesson.plot_training(vanilla, blind)
    lesson.plot_scores(counting, vanilla, blind)

# %% [markdown]
# ## What is still wrong
#
# The network has two ways to lower its training loss. It can learn to read, or it can learn which
# names go with which queries. With a private row of W for every name, the second is far easier,
# and it is of no use when the answer is new. In the paper's data, about 60% of answers were new.
#
# ## Exercises
#
# **Code.** Fill in the four backward passes of lessons/exercises/e02_vanilla.py. With lesson 1's,
# you will have written the gradient of every equation of the network.
#
#     python -m lessons.check 2
#
# **On paper.** Give the attention a temperature τ: α = softmax(s / τ). Derive d_s and d_τ, given
# d_α. Show that d_τ is 0 when all the s_j are equal, and say in words when training would lower τ.
#
# **Experiment.** Run this lesson with --data toy-clinic:questions=3000,unseen=0, then 0.3, then
# 0.9. Predict the network's exact match first, from the seen and unseen columns above. Does it ever
# overtake max-freq? Does it read any better there? Let query-only be the judge.

# %%
if __name__ == "__main__":
    lesson.end()
