# %% [markdown]
# # Lesson 0: The task, and the baselines to beat
#
# **How would you tell whether a program can read?**
#
# Teachers have an old trick. Give a pupil a passage, then a sentence about it with one phrase
# blanked out, and ask for the phrase. Such a **cloze question** can be made and marked by a
# program, which is why machine reading adopted it.
#
# This course follows one paper: Šuster, Sushil and Daelemans (2019), "Why can't memory networks
# read effectively?". Its authors set a well-regarded network to answer cloze questions about
# medical reports, and it lost to a rule that counts names. We will build that network from NumPy
# and the chain rule, find out why it fails, and mend it one part at a time.
#
# First we need the task, a way to score it, and a way to tell a real difference from luck. In a
# terminal, a line that starts with > is a conclusion drawn from the figures of your own run.

# %%
import numpy as np

from lessons.kit import begin, say, show_code, show_question, show_reading, show_table
from minimemnet.data.encoding import encode
from minimemnet.data.naming import real_names
from minimemnet.data.windows import windows
from minimemnet.models.baselines import Baseline, by_frequency
from minimemnet.models.stages import RANDOM, SIM_WINDOW
from minimemnet.training.metrics import exact_match, f1

# %%
if __name__ == "__main__":
    lesson = begin(0)  # in a notebook, try begin(0, data="toy-stories", seed=1)
    lesson.introduce()

# %% [markdown]
# ## One question
#
# A question has a **passage**, a **query** with a gap, and an **answer**. Some phrases of the
# passage are marked as **entities**, shown here in brackets. The answer is always one of them, so
# the passage's distinct entities are the **candidates**. Answer this one yourself before you look
# at its last line, and notice how you did it.

# %%
if __name__ == "__main__":
    not_first = np.array([q.target not in q.passage.mention_names()[:3] for q in lesson.questions])
    question = lesson.questions[lesson.example(not_first)]
    show_question(question)

# %% [markdown]
# ## Windows
#
# You probably did not read every word. You looked for a place where the words around an entity
# resemble the words around the gap. The network is built on the same idea. It keeps one **window**
# for each mention of an entity: the entity and two tokens to each side, cut at the sentence's
# ends. The windows are its **memory**, and the rest of the passage is thrown away. The query is
# cut to a window too, with an empty centre.
#
# An entity of several words is one token. Each token becomes an integer id, and id 0 is
# **padding**, shown as a dot: a place with no word in it. This is all the network will ever see.

# %%
if __name__ == "__main__":
    text = encode([question], real_names)
    memory = windows(text, width=2)
    rows = [["", "-2", "-1", "centre", "+1", "+2"]]
    rows.append(["query", *(text.words[w] or "·" for w in memory.queries[np.arange(1)][0])])
    n_windows = len(memory.owners)
    for j, ids in enumerate(memory.keys[np.arange(min(6, n_windows))]):
        rows.append([f"window {j}", *(text.words[w] or "·" for w in ids)])
    show_table(rows)
    n_candidates = len(question.passage.entities())
    say(f"In all, this question has M = {n_windows} windows and K = {n_candidates} candidates.")

# %% [markdown]
# ## Two scores
#
# **Exact match** (EM) is 1 if the prediction equals an accepted answer, and 0 if not. Case,
# punctuation and articles are ignored. **F1** gives part marks for shared words. If the prediction
# has n_p words, the answer n_a, and they share n, then
#
#     precision P = n / n_p      recall R = n / n_a      F1 = 2PR / (P + R) = 2n / (n_p + n_a)
#
# Both are averaged over the questions and given in percent. Look at the last row below: F1 counts
# words, not meaning. We will judge by exact match.

# %%
if __name__ == "__main__":
    accepted = ["acute renal failure"]
    rows = [[f'for "{accepted[0]}"', "EM", "F1"]]
    for guess in ("The acute renal failure.", "renal failure", "fever", "acute heart failure"):
        rows.append([guess, f"{exact_match(guess, accepted):.0f}", f"{f1(guess, accepted):.2f}"])
    show_table(rows)

# %% [markdown]
# ## Three baselines
#
# A score means nothing alone. Is 15% good? That depends on what can be had without trying. A
# **baseline** is a rule so simple that nobody would call it reading.
#
# - **random** picks any candidate. With K candidates it is right once in K times.
# - **max-freq** picks the entity that the passage mentions most. It never looks at the query.
# - **sim-window** picks the entity whose window is most like the query's. The paper compares
#   pretrained word vectors. We give each word a fixed random vector, so "most like" comes down to
#   "shares most words with". Lesson 3 explains why.
#
# Each lesson defines a STAGE, the model that it ends with. This one's is the whole of max-freq.

# %%
STAGE = Baseline(rule=by_frequency)

# %%
if __name__ == "__main__":
    show_code(by_frequency)
    chance = lesson.train("random", RANDOM)
    counting = lesson.train("max-freq", STAGE)
    matching = lesson.train("sim-window", SIM_WINDOW)
    lesson.table(chance, counting, matching)
    lesson.plot_scores(chance, counting, matching)

# %% [markdown]
# The table splits the questions in a way that will matter a great deal. An answer is **seen** if
# it was also the answer to some training question, and **unseen** if not. Baselines learn nothing,
# so they cannot know which is which.
#
# ## Is the difference real?
#
# Other questions would have given other scores. To compare two models, mark both on the same N
# questions. For each passage, let D be the number of its questions that the first got right, less
# the number that the second got right. The gap between the two scores is Σ D / N.
#
# Suppose that the models are equally good. Then each D was as likely to come out with the other
# sign, so Σ D has mean 0 and variance Σ D². Chance alone will stay, about 19 times in 20, within
#
#     noise = 2 √(Σ D²) / N
#
# We sum by passage because questions about one passage tend to go well or badly together. In this
# course a model is "ahead" only if the gap is larger than the noise. "Too close to call" does not
# mean equal: on twenty questions nearly everything is too close to call. Training has luck of its
# own, which this formula does not cover, so try another --seed before you trust a narrow lead.

# %%
if __name__ == "__main__":
    lesson.compare(
        counting,
        chance,
        ahead="Answers tend to be mentioned often, and no query is needed to use that.",
        behind="Here the most frequent entity is a worse bet than any other.",
    )
    lesson.compare(
        matching,
        counting,
        ahead="The words around the gap are a better clue than frequency.",
        behind="Here frequency is a better clue than the words around the gap.",
    )

# %% [markdown]
# ## What is still wrong
#
# None of these rules learns, so none can find out that "we ordered" and "we requested" mean the
# same. Here is a question that sim-window gets wrong. Each line is a window, in braces, with the
# weight that the rule gave it. Ask yourself what a model would have to know to do better.

# %%
if __name__ == "__main__":
    show_reading(matching.readings[lesson.example(~matching.right)])

# %% [markdown]
# To learn such things a network needs gradients, and we will have no library to find them for us.

# %%
if __name__ == "__main__":
    lesson.end()
