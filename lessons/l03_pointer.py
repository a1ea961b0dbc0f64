# %% [markdown]
# # Lesson 3: The pointer
#
# **If the weights that belong to single answers are the trouble, can we do without them?**
#
# The vanilla network can say a name only through that name's row of W. You need no such thing.
# Asked about a drug you have never heard of, you find the right sentence and put your finger on
# it. This lesson lets the network do the same, by deleting most of it.

# %%
from dataclasses import replace

import numpy as np

from lessons import l00_task, l02_vanilla
from lessons.kit import begin, say, show_code, show_reading, show_table
from minimemnet.corpus.question import Question
from minimemnet.data.encoding import encode
from minimemnet.data.naming import real_names
from minimemnet.data.windows import windows
from minimemnet.models.pointer import Pointer
from minimemnet.nn import ops, selection

# %%
if __name__ == "__main__":
    lesson = begin(3)  # in a notebook, try begin(3, data="toy-stories", seed=1)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# We train lesson 2's network again, and look for a question on which its best window holds the
# answer, and it says something else all the same.

# %%
if __name__ == "__main__":
    vanilla = lesson.train("vanilla", l02_vanilla.STAGE)
    example = lesson.example(vanilla.looked_right & ~vanilla.right & ~vanilla.seen)
    show_reading(vanilla.readings[example])

# %% [markdown]
# ## The remedy
#
# Every window has an entity at its centre. So attention on windows is already an opinion about
# the answer, and we can use it as it is: **answer with the entity in the window that has most
# attention.** E', W and b all go, and the table E is the only weight left. It is one change:

# %%
STAGE = replace(l02_vanilla.STAGE, head=Pointer())

# %% [markdown]
# How do we train it? "Take the best window" has no useful gradient. Nor do we know which window
# is the right one, since the answer may be mentioned several times. So we add up the attention on
# each candidate's windows, and ask for the answer's total to be large. Let A be the answer's
# windows:
#
#     a_k = Σ α_j over candidate k's windows        α: (B, M)   a: (B, K)
#     L = -log a_answer = -log Σ_{j in A} α_j
#
# The totals are positive and sum to 1, so softmax(log a) = a. The head can therefore hand log a
# to lesson 1's loss as its scores, and the training loop need not know that anything has changed.
#
# ## Its gradient
#
# Write a for the answer's total. Only the windows in A count towards it, so
#
#     d_α[j] = -[j in A] / a
#
# Put that through lesson 2's softmax, d_s[j] = α_j (d_α[j] - Σ_i α_i d_α[i]). The sum inside is
# -Σ_{i in A} α_i / a = -1, which leaves
#
#     d_s[j] = α_j - [j in A] α_j / a               s, d_s: (B, M)
#
# Once again it is belief less truth. But the "truth", α_j / a, is the model's own attention, cut
# down to the answer's windows and scaled to sum to 1. The mention that already fits the query best
# is pulled hardest. Nobody tells the network which mention is the evidence: it works that out.
#
# The code takes small steps, a sum and a logarithm, and never uses this formula. So we can test
# each against the other, on four windows of which the first and third hold the answer.

# %%
if __name__ == "__main__":
    show_code(Pointer, selection.sum_by_owner)
    s, owners = np.array([[0.9, 0.5, -0.2, 0.1]]), np.array([[0, 1, 0, 2]])
    alpha, softmax_backward = ops.softmax(s, np.ones((1, 4), bool))
    totals, sum_backward = selection.sum_by_owner(alpha, owners, 3)
    z, log_backward = selection.log(totals)
    _, loss_backward = ops.softmax_loss(z, np.ones((1, 3), bool), answer=np.array([0]))
    columns = {
        "α": alpha,
        "d_s by the formula": alpha - (owners == 0) * alpha / totals[0, 0],
        "d_s by the code": softmax_backward(sum_backward(log_backward(loss_backward()))),
    }
    rows = [[name, *(f"{x:.4f}" for x in array[0])] for name, array in columns.items()]
    show_table([["window holds", "answer", "other", "answer", "other"], *rows])
    lesson.check(STAGE)

# %% [markdown]
# ## The experiment
#
# We also score the pointer before any training, while E is still random. That is a control worth
# running for any model: it separates what the design gives you from what learning adds.

# %%
if __name__ == "__main__":
    counting = lesson.train("max-freq", l00_task.STAGE)
    untrained = lesson.train("untrained pointer", STAGE, epochs=0)
    pointer = lesson.train("pointer", STAGE)
    lesson.table(counting, vanilla, untrained, pointer)
    lesson.compare(
        pointer,
        vanilla,
        ahead="Taking weights away has helped.",
        behind="The remedy hurts here: knowing names is worth more than matching windows.",
    )
    lesson.compare(pointer, vanilla, "unseen", ahead="It can point at a name that it never gave.")
    lesson.compare(pointer, vanilla, "seen", behind="On these, the rows of W were worth having.")
    lesson.compare(pointer, counting, behind="The pointer has not cleared the first bar.")
    lesson.plot_scores(counting, vanilla, untrained, pointer)
    say("Here is the same question as before, put to the pointer.")
    show_reading(pointer.readings[example])

# %% [markdown]
# ## What does training add?
#
# Why should random embeddings point anywhere useful? Two random vectors in d dimensions are nearly
# at right angles: their cosine is about ±1/√d. A word's cosine with itself is 1. So in
#
#     q·p = Σ E[u]·E[w] / (|Q| |P|)          over the words u of the query and w of the window
#
# the pairs with u = w stand out, and the rest is noise. If the two bags share n words, then
#
#     cos(q, p) ≈ n / √(|Q| |P|)
#
# **An untrained pointer counts shared words**, as sim-window did. This holds even for words that
# training never met, because we give such a word a random vector that depends on its spelling.
#
# Training can add two things. It can turn words that mean the same towards each other, and it can
# shorten the vectors of words that mislead. Both matter most where the query and the answer's
# window have few words in common. So let us sort the questions by that.


# %%
def shared_words(question: Question, width: int) -> int:
    """The most words that the query's window shares with any window of the answer."""
    text = encode([question], real_names)
    memory = windows(text, width)
    query = set(memory.queries[np.arange(1)][0]) - {0}
    of_answer = memory.keys[np.flatnonzero(memory.owners == text.answers[0])]
    return max(len(query & set(window)) for window in of_answer)


# %%
if __name__ == "__main__":
    shared = np.array([shared_words(q, lesson.settings.window) for q in lesson.questions])
    rows = [["words shared", "questions", "untrained EM", "trained EM"]]
    for n in np.unique(shared):
        marks = [f"{100 * result.right[shared == n].mean():.1f}" for result in (untrained, pointer)]
        rows.append([str(n), f"{(shared == n).sum():,}", *marks])
    show_table(rows)
    lesson.compare(
        pointer,
        untrained,
        ahead="That much is learning. The rest came with the design.",
        behind="Training has made the pointer worse on held-out questions.",
        level="As far as we can tell, the score comes from the design, not from training.",
    )
    lesson.compare(untrained, vanilla, ahead="Without one step of training, it beats lesson 2's.")

# %% [markdown]
# ## What is still wrong
#
# The pointer can still memorise. A name's embedding is part of its window, so training can turn it
# towards the queries that it has answered. The sign of that is a dev score that falls while the
# loss improves. Look for it here:

# %%
if __name__ == "__main__":
    lesson.training(pointer)

# %% [markdown]
# It also judges each window alone, as a bag of five tokens. It cannot add up evidence from
# several mentions when it answers, cannot tell left from right, and cannot prefer an entity for
# coming early in the passage. Here is one that it misses:

# %%
if __name__ == "__main__":
    show_reading(pointer.readings[lesson.example(~pointer.right)])

# %% [markdown]
# A classifier could weigh several clues, if only its rows did not belong to names. That is next.
#
# ## Exercises
#
# **Code.** Fill in the three functions of lessons/exercises/e03_pointer.py.
#
#     python -m lessons.check 3
#
# **On paper.** A colleague would train every mention of the answer, with the loss
# L = -Σ_{j in A} log α_j / |A|. Derive d_s. Which attention minimises this loss, and which
# minimises ours? Suppose that the answer has five mentions, and only one resembles the query.
# What does each loss teach the embeddings?
#
# **Experiment.** Run with --data toy-clinic:paraphrase=0, and then with paraphrase=1. Predict both
# pointers' scores first. Then pass dim=5 and dim=500 to `lesson.train` for the untrained pointer,
# and explain what you see with the ±1/√d above.

# %%
if __name__ == "__main__":
    lesson.end()
